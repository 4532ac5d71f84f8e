"""Photometric augmentation, which moves no box: color jitter, occlusion and corruption."""

from typing import cast

import cv2
import numpy as np
from numpy.random import Generator

from linepatrol.data.transforms.corruptions import CORRUPTIONS, apply_corruption
from linepatrol.media.image_io import ImageArray, resize_image
from linepatrol.structures.box_ops import FloatArray, compute_box_ioa, compute_centered_window

_LUMA_WEIGHTS = np.array([0.299, 0.587, 0.114])
_MAX_OCCLUDED_FRACTION = 0.4
_SEVERITY_RANGE = (0.2, 0.8)


def apply_color_jitter(pixels: ImageArray, contrast_pivot: int, rng: Generator) -> ImageArray:
    """Jitter saturation, white balance, exposure, and contrast around `contrast_pivot` (0-255)."""
    saturation = rng.uniform(0.5, 1.4)
    contrast = rng.uniform(0.75, 1.25)
    gains = np.exp(rng.uniform(-0.3, 0.25) + rng.uniform(-0.07, 0.07, (3, 1)))
    mix = contrast * (saturation * np.eye(3) + (1 - saturation) * _LUMA_WEIGHTS)
    matrix = gains * np.column_stack([mix, np.full(3, (1 - contrast) * contrast_pivot)])
    return cast(ImageArray, cv2.transform(pixels, matrix))


def apply_random_occlusion(pixels: ImageArray, xyxy: FloatArray, rng: Generator) -> ImageArray:
    """Draw an occluding bar across one box of `xyxy`, unless it covers too much of any box."""
    if not len(xyxy):
        return pixels
    height, width = pixels.shape[:2]
    box = xyxy[rng.integers(len(xyxy))]
    bar_center = np.tile(rng.uniform(box[:2], box[2:]), 2)
    size_fractions = rng.permutation([rng.uniform(0.1, 0.3), rng.uniform(0.5, 2)])
    bar = compute_centered_window(
        bar_center, (box[2:] - box[:2]) * size_fractions, (width, height)
    ).round()
    if compute_box_ioa(xyxy, bar[None]).max() > _MAX_OCCLUDED_FRACTION:
        return pixels
    x0, y0, x1, y1 = bar.astype(int)
    occluded = pixels.copy()
    occluded[y0:y1, x0:x1] = pixels[rng.integers(height), rng.integers(width)]
    return occluded


def apply_random_corruption(pixels: ImageArray, rng: Generator) -> ImageArray:
    """Apply a random corruption, sometimes magnified as in a close-up of a small photo."""
    height, width = pixels.shape[:2]
    magnification = max(1, rng.uniform(0, 1.8))
    downscaled = resize_image(pixels, (round(width / magnification), round(height / magnification)))
    corruption = [*CORRUPTIONS][rng.choice(len(CORRUPTIONS))]
    corrupted = apply_corruption(downscaled, corruption, rng, rng.uniform(*_SEVERITY_RANGE))
    return resize_image(corrupted, (width, height))
