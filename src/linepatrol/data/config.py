"""Default options for dataset splitting and corruption."""

DEFAULT_SPLIT_RATIO = "8:1:1"
DEFAULT_CORRUPTION_SEVERITY = 0.5
