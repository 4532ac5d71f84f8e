"""Conversion of a daylight photo to night, with the lamps and floodlights that resemble flames."""

import cv2
import numpy as np
from numpy.random import Generator

from synthetic.compositing import convert_hsv, generate_noise, sample_log_uniform
from synthetic.cutouts import sample_flame
from synthetic.distant_hazards import place_sprite
from synthetic.scene import Floats, Scene
from synthetic.sources import SourcePhotos

_WARM_LIGHT_PROBABILITY = 0.8
_MIN_ROW_FRACTION = 0.3  # Flames are on the ground.


def convert_to_night(scene: Scene, sources: SourcePhotos, rng: Generator) -> None:
    """Darken `scene` and add artificial lights, and sometimes labeled flames among them."""
    albedo = scene.pixels
    probabilities = _compute_light_probabilities(albedo)
    ambient_color = convert_hsv(rng.choice([0.05, 0.62, 0.75]), rng.uniform(0.1, 0.6), 1)
    scene.pixels = albedo * ambient_color * np.float32(sample_log_uniform(0.1, 0.8, rng))
    for _ in range(rng.integers(1, 7)):
        _add_floodlight(scene, albedo, _sample_position(probabilities, rng), rng)
    haze = np.float32(rng.uniform(0, 0.8) ** 2)
    scene.pixels += haze * (ambient_color * np.float32(rng.uniform(0.2, 0.8)) - scene.pixels)
    for _ in range(rng.integers(1, 5)):
        center_xy, spread_px = _sample_position(probabilities, rng), rng.uniform(20, 120)
        for _ in range(rng.integers(1, 9)):
            _add_lamp(scene, center_xy + rng.normal(0, (spread_px, spread_px / 4)), rng)
    scene.pixels = scene.pixels.clip(0, 1)
    for _ in range(rng.choice([0, 0, 1, 2, 3])):
        long_side, min_row = sample_log_uniform(16, 110, rng), _MIN_ROW_FRACTION * len(albedo)
        place_sprite(scene, sample_flame(sources, rng), "flame", long_side, min_row, rng)
    scene.pixels += rng.uniform(0, 0.025) * rng.standard_normal(albedo.shape, np.float32)


def _add_floodlight(scene: Scene, albedo: Floats, center_xy: Floats, rng: Generator) -> None:
    """Light an irregular area, such as a tree or a wall, so that it keeps its texture."""
    radii = sample_log_uniform(12, 70, rng) * rng.uniform(0.6, 1.4, 2)
    distances = _compute_squared_distances(scene, center_xy, radii)
    distances *= np.exp(0.4 * generate_noise(albedo.shape, radii.min(), rng))
    irradiance = np.exp(-(distances ** rng.uniform(1, 4)))
    gray = cv2.cvtColor(albedo, cv2.COLOR_RGB2GRAY)
    reflectance = gray / max(float(np.average(gray, weights=irradiance + 1e-9)), 0.05)
    brightness = irradiance * reflectance ** rng.uniform(1, 2.5) * rng.uniform(0.25, 0.8)
    scene.pixels += brightness[..., None] * _sample_light_color(rng)


def _add_lamp(scene: Scene, center_xy: Floats, rng: Generator) -> None:
    """Add a core that saturates the sensor, and its halo."""
    radii = sample_log_uniform(0.8, 5, rng) * rng.uniform(0.8, 1.3, 2)
    distances = _compute_squared_distances(scene, center_xy, radii)
    core = sample_log_uniform(0.8, 8, rng) * np.exp(-distances)
    halo = rng.uniform(0.1, 0.7) / (1 + distances / rng.uniform(2, 8))
    scene.pixels += (core + halo)[..., None] * _sample_light_color(rng)


def _compute_light_probabilities(albedo: Floats) -> Floats:
    """Prefer textured areas, such as foliage and buildings, because no light falls on the sky."""
    edges = np.abs(cv2.Laplacian(albedo[::2, ::2, 1].copy(), cv2.CV_32F))
    weights = cv2.blur(edges, (15, 15)).astype(float) ** 3 + 1e-12
    return np.asarray(weights / weights.sum())


def _sample_position(probabilities: Floats, rng: Generator) -> Floats:
    """Return (x, y) in scene pixels. `probabilities` has half the scene's resolution."""
    index = rng.choice(probabilities.size, p=probabilities.ravel())
    row, column = divmod(index, probabilities.shape[1])
    return 2.0 * np.array([column, row])


def _sample_light_color(rng: Generator) -> Floats:
    if rng.random() < _WARM_LIGHT_PROBABILITY:  # Sodium and incandescent lamps.
        return convert_hsv(rng.uniform(0.03, 0.13), rng.uniform(0.35, 0.9), 1)
    return convert_hsv(rng.random(), rng.uniform(0, 0.4), 1)


def _compute_squared_distances(scene: Scene, center_xy: Floats, radii: Floats) -> Floats:
    """Return the squared distance of each pixel from `center_xy`, in units of `radii`."""
    x, y = (
        ((np.arange(side) - center) / radius).astype(np.float32) ** 2
        for side, center, radius in zip(scene.size_wh, center_xy, radii, strict=True)
    )
    return np.asarray(x + y[:, None])
