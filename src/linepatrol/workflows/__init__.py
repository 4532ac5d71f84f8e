"""The Python API: one function for each command."""
