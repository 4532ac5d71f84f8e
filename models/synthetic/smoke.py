"""Smoke plumes: chains of puffs that expand and fade with age, warped by turbulence."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from synthetic.compositing import convert_hsv, create_sprite, generate_noise, sample_log_uniform
from synthetic.scene import Floats, Scene

PUFF_COUNT = 40
HORIZON_PLUME_ATTEMPT_COUNT = 5
MIN_CONTRAST = 14 / 255  # A fainter plume is not visible.

generate_fine_noise = partial(generate_noise, octave_count=4, max_grid_side=1024)


class PlumeStyle(NamedTuple):
    max_wind_radians: float
    blur_range_px: tuple[float, float]
    density_range: tuple[float, float]
    generate_turbulence: Callable[[tuple[int, ...], float, Generator], Floats]


def render_plume_opacity(
    shape: tuple[int, ...], source_xy: Floats, length: float, style: PlumeStyle, rng: Generator
) -> Floats:
    """Return the opacity map of a plume of `length` pixels that starts at `source_xy`."""
    ages = np.linspace(0.02, 1, PUFF_COUNT)
    wind = rng.uniform(-style.max_wind_radians, style.max_wind_radians)
    headings = wind * ages ** rng.uniform(0.1, 0.6) + rng.normal(0, 0.3, PUFF_COUNT)
    directions = np.array([np.sin(headings), -np.cos(headings)])
    centers = source_xy + directions.cumsum(axis=1).T * length / PUFF_COUNT
    density, spread = np.zeros(shape, np.float32), length * rng.uniform(0.12, 0.3)
    for age, center in zip(ages[::-1], centers[::-1], strict=True):
        radius = 1 + spread * (age + 0.12) * rng.uniform(0.5, 1)
        center_xy = rng.normal(center, radius / 4).astype(int).tolist()
        cv2.circle(density, center_xy, round(radius), 1.2 - 0.8 * age, cv2.FILLED)
    sample_turbulence = partial(style.generate_turbulence, shape, length / 4, rng)
    y, x = (axis + 0.03 * length * sample_turbulence() for axis in np.indices(shape, np.float32))
    blurred = cv2.GaussianBlur(density, (0, 0), rng.uniform(*style.blur_range_px))
    warped = cv2.remap(blurred, x, y, cv2.INTER_LINEAR)
    optical_depth = rng.uniform(*style.density_range) * warped * np.exp(0.35 * sample_turbulence())
    return np.asarray(1 - np.exp(-optical_depth))


def draw_smoke(rng: Generator) -> Floats:
    """Return the sprite of a plume that rises from its bottom center."""
    shape, style = (160, 256), PlumeStyle(1.3, (1.5, 5), (0.9, 3), generate_noise)
    alpha = render_plume_opacity(shape, np.array([128.0, 150.0]), 100, style, rng)
    color = convert_hsv(
        float(rng.choice([0.08, 0.6])),
        rng.uniform(0, 0.12),
        float(rng.choice([0.2, 0.6, 0.75, 0.9])),
    )
    return create_sprite(color + 0.04 * generate_noise(shape, 20, rng)[..., None], alpha)


def add_horizon_plumes(scene: Scene, rng: Generator) -> None:
    """Add plumes beside the real one, the first box of `scene`, whose base marks the horizon."""
    for _ in range(HORIZON_PLUME_ATTEMPT_COUNT):
        _add_horizon_plume(scene, scene.boxes[0][3], rng)


def _add_horizon_plume(scene: Scene, horizon_y: float, rng: Generator) -> None:
    shape = height, width = scene.pixels.shape[:2]
    source_xy = np.array([rng.uniform(0.08, 0.92) * width, horizon_y + rng.uniform(-8, 45)])
    length = width * sample_log_uniform(0.025, 0.25, rng)
    blur_range_px = 0.6 + 0.01 * length, 0.6 + 0.05 * length
    style = PlumeStyle(1.5, blur_range_px, (0.5, 2.5), generate_fine_noise)
    opacity = render_plume_opacity(shape, source_xy, length, style, rng)
    x, y, box_width, box_height = cv2.boundingRect(
        (opacity > 0.25 * opacity.max()).astype(np.uint8)
    )
    margins = 2 + rng.uniform(0.03, 0.12, 4) * ([box_width, box_height] * 2)
    box = np.array([x, y, x + box_width, y + box_height]) + margins * [-1, -1, 1, 1]
    box = box.clip(0, [width, height] * 2)

    # Distant smoke takes the color of the haze above the horizon.
    haze = scene.pixels[int(max(horizon_y - 50, 0)) : int(horizon_y)].mean(axis=(0, 1))
    color = haze + rng.uniform(0, 0.6) * (haze.mean() - haze) + rng.uniform(-35, 50) / 255
    shading = rng.uniform(2, 12) / 255 * generate_fine_noise(shape, length / 5, rng)
    difference = opacity[..., None] * ((color + shading[..., None]).clip(0, 1) - scene.pixels)
    if np.abs(difference).mean(axis=2).max() >= MIN_CONTRAST and not scene.overlaps_box(box):
        scene.pixels += difference
        scene.add_box("smoke", box)
