"""Transforms of labelled images."""
