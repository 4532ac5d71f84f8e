"""Presets of the published methods, ablations and trials."""
