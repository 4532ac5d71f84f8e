"""Geodesy, map datums and tower lists."""
