"""Generators of the synthetic training datasets of the bundled models."""
