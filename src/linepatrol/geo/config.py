"""Default distances for grouping photos and assigning them to towers."""

DEFAULT_TOWER_GAP_M = 60
DEFAULT_MAX_TOWER_DISTANCE_M = 150
