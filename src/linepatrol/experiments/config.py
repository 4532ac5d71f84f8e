"""Defaults of comparisons and of the scale search."""

DEFAULT_SEED_COUNT = 3
DEFAULT_SCALED_RECIPE = "efficientdet-ca"
DEFAULT_COMPONENT_TARGET = 0.85
DEFAULT_DEFECT_TARGET = 0.87
DEFAULT_MAX_SCALE = 7
