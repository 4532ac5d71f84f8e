"""Eleven image corruptions that simulate sensor noise, lighting and weather, after Song et al.

Each takes a float32 RGB image, shape (H, W, 3), with values in [0, 1], and a severity in [0, 1].
None of them changes the boxes.
"""

import os
from collections.abc import Callable
from pathlib import Path
from typing import cast
from zlib import crc32

import cv2
import numpy as np
from numpy.random import Generator

from linepatrol.data.config import DEFAULT_CORRUPTION_SEVERITY
from linepatrol.media.image_io import ImageArray
from linepatrol.structures.box_ops import FloatArray


def _add_salt_and_pepper_noise(image: FloatArray, severity: float, rng: Generator) -> FloatArray:
    samples = rng.random((*image.shape[:2], 1), np.float32)
    return np.where(samples < 0.06 * severity, samples < 0.03 * severity, image)


def _add_poisson_noise(image: FloatArray, severity: float, rng: Generator) -> FloatArray:
    photon_count = 10 / severity**2
    return np.asarray(rng.poisson(image * photon_count) / photon_count)


def _add_gaussian_noise(image: FloatArray, severity: float, rng: Generator) -> FloatArray:
    return image + 0.16 * severity * rng.standard_normal(image.shape, np.float32)


def _boost_saturation(image: FloatArray, severity: float, _: Generator) -> FloatArray:
    gray = _to_grayscale(image)
    return gray + (1 + 2.4 * severity) * (image - gray)


def _apply_overexposure(image: FloatArray, severity: float, _: Generator) -> FloatArray:
    return image * (1 + 1.2 * severity) + 0.1 * severity


def _stretch_contrast(image: FloatArray, severity: float, _: Generator) -> FloatArray:
    quantiles = [0.16 * severity, 1 - 0.16 * severity]
    low, high = np.quantile(_to_grayscale(image)[::4, ::4], quantiles).tolist()
    return cast(FloatArray, (image - low) / max(high - low, 0.05))


def _apply_motion_blur(image: FloatArray, severity: float, rng: Generator) -> FloatArray:
    return _apply_directional_blur(image, 0.02 * severity, rng.uniform(0, np.pi))


def _add_rain(image: FloatArray, severity: float, rng: Generator) -> FloatArray:
    drops = _draw_particle_mask(image, 4000 * severity, 1 / 1600, rng)
    streaks = _apply_directional_blur(drops, 0.035, np.pi / 2 + rng.uniform(-0.35, 0.35))
    return _blend_with_gray(
        image * (1 - 0.3 * severity), (0.15 * severity + 6 * streaks).clip(max=0.7), 0.85
    )


def _add_snow(image: FloatArray, severity: float, rng: Generator) -> FloatArray:
    flakes = _apply_directional_blur(
        _draw_particle_mask(image, 3000 * severity, 1 / 400, rng), 0.005, rng.uniform(1, 2)
    )
    return _blend_with_gray(image, (0.3 * severity + flakes).clip(max=0.95), 0.97)


def _add_fog(image: FloatArray, severity: float, rng: Generator) -> FloatArray:
    density = cv2.resize(
        rng.random((4, 5), np.float32), image.shape[1::-1], interpolation=cv2.INTER_CUBIC
    )
    return _blend_with_gray(image, 1 - np.exp(-severity * (1 + 1.2 * density)), 0.82)


def _simulate_night(image: FloatArray, severity: float, rng: Generator) -> FloatArray:
    darkened = image ** (1 + severity) * (1 - severity * np.array([0.95, 0.92, 0.8], np.float32))
    return _add_gaussian_noise(darkened, 0.15 * severity, rng)


CORRUPTIONS: dict[str, Callable[[FloatArray, float, Generator], FloatArray]] = {
    "salt_and_pepper": _add_salt_and_pepper_noise,
    "poisson_noise": _add_poisson_noise,
    "gaussian_noise": _add_gaussian_noise,
    "colour_boost": _boost_saturation,
    "overexposure": _apply_overexposure,
    "grey_stretch": _stretch_contrast,
    "motion_blur": _apply_motion_blur,
    "rain": _add_rain,
    "snow": _add_snow,
    "fog": _add_fog,
    "night": _simulate_night,
}


def apply_corruption(
    pixels: ImageArray,
    corruption_name: str,
    rng: Generator,
    severity: float = DEFAULT_CORRUPTION_SEVERITY,
) -> ImageArray:
    """Return the uint8 RGB `pixels` with the corruption `corruption_name` applied."""
    corrupted = CORRUPTIONS[corruption_name](pixels.astype(np.float32) / 255, severity, rng)
    return np.asarray(corrupted.clip(0, 1) * 255 + 0.5, dtype=np.uint8)


def create_photo_rng(photo_path: Path) -> Generator:
    """Return a generator seeded by the file name, so that moving a dataset changes no result."""
    return np.random.default_rng(crc32(os.fsencode(photo_path.name)))


def _to_grayscale(image: FloatArray) -> FloatArray:
    return cast(FloatArray, cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)[..., None])


def _blend_with_gray(image: FloatArray, opacity: FloatArray, gray_level: float) -> FloatArray:
    return image + opacity[..., None] * (gray_level - image)


def _draw_particle_mask(
    image: FloatArray, particle_count: float, radius_fraction: float, rng: Generator
) -> FloatArray:
    """Return an (H, W) mask of random discs. `radius_fraction` is relative to the long side."""
    height, width = image.shape[:2]
    mask = np.zeros((height, width), np.float32)
    upper_bounds = width, height, radius_fraction * max(height, width)
    for x, y, radius in (rng.random((round(particle_count), 3)) * upper_bounds).tolist():
        cv2.circle(mask, (int(x), int(y)), round(radius), 1, cv2.FILLED)
    return mask


def _apply_directional_blur(
    image: FloatArray, length_fraction: float, angle_radians: float
) -> FloatArray:
    radius = max(1, round(length_fraction * max(image.shape) / 2))
    x, y = round(radius * np.cos(angle_radians)), round(radius * np.sin(angle_radians))
    kernel = np.zeros((2 * radius + 1,) * 2, np.float32)
    cv2.line(kernel, (radius - x, radius - y), (radius + x, radius + y), 1)
    return cast(FloatArray, cv2.filter2D(image, -1, kernel / kernel.sum()))
