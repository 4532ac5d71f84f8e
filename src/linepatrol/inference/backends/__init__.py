"""Inference backends. Each imports its runtime only when it is selected."""
