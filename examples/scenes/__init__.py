"""Rendered tower scenes with exact ground truth, for the example flight, the tests and training."""

from scenes.saving import write_dataset, write_flight
from scenes.tower import DEFECTS, Scene, render_scene

__all__ = ["DEFECTS", "Scene", "render_scene", "write_dataset", "write_flight"]
