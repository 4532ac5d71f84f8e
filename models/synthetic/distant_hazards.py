"""Placement of cranes, machinery, flames and smoke at a tower camera's distance."""

import numpy as np
from numpy.random import Generator

from synthetic.compositing import (
    blend_sprite,
    find_mask_box,
    match_atmosphere,
    sample_log_uniform,
    transform_sprite,
)
from synthetic.cranes import draw_crane
from synthetic.cutouts import sample_cutout, sample_distractor, sample_flame
from synthetic.scene import Floats, Scene
from synthetic.smoke import draw_smoke
from synthetic.sources import SourcePhotos


def place_sprite(
    scene: Scene, sprite: Floats, label: str, long_side: float, min_row: float, rng: Generator
) -> None:
    """Composite `sprite` with its base below `min_row`, unless it overlaps a box or is invisible.

    An empty `label` adds no box.
    """
    sprite = transform_sprite(
        np.ascontiguousarray(sprite[:, :: rng.choice([-1, 1])]),
        long_side / max(sprite.shape[:2]),
        rng.normal(0, 2),
    )
    if label != "flame":
        sprite = match_atmosphere(sprite, scene, rng)
    width, height = scene.size_wh
    left = int(rng.uniform(0, max(width - sprite.shape[1], 1)))
    top = max(int(rng.uniform(min(min_row, height - 1), height)) - len(sprite), 0)
    box = find_mask_box(sprite[..., 3], left, top, scene, 0.12)
    if box is None or scene.overlaps_box(box):
        return
    region = scene.pixels[top : top + len(sprite), left : left + sprite.shape[1]]
    composite = region.copy()
    blend_sprite(composite, sprite, 0, 0)
    if np.quantile(np.abs(composite - region).max(axis=2), 0.97) > 0.1:
        region[:] = composite
        if label:
            scene.add_box(label, box)


def add_distant_hazards(
    scene: Scene, sources: SourcePhotos, min_row: float, rng: Generator
) -> None:
    for kind in rng.choice(
        ["machinery", "crane", "drawn_crane", "flame", "smoke", ""],
        rng.integers(5, 11),
        p=[0.23, 0.08, 0.2, 0.12, 0.12, 0.25],
    ):
        label, size_range = str(kind), (16, 90)
        match kind:
            case "machinery":
                sprite = sample_cutout(sources, "machinery", label, rng)
            case "crane":
                sprite, size_range = (
                    sample_cutout(sources, "cranes", label, rng),
                    (28, 100),
                )
            case "drawn_crane":
                sprite, label, size_range = draw_crane(sources, rng), "crane", (40, 380)
            case "flame":
                sprite, size_range = sample_flame(sources, rng), (12, 60)
            case "smoke":
                sprite, size_range = draw_smoke(rng), (50, 400)
            case _:
                sprite = sample_distractor(sources, rng)
        place_sprite(scene, sprite, label, sample_log_uniform(*size_range, rng), min_row, rng)
