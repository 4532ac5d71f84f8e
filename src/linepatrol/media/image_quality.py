"""Detection of blur, underexposure and overexposure, which call for retaking a photo."""

from typing import Literal

import cv2
import numpy as np

from linepatrol.media.image_io import ImageArray, convert_to_gray, resize_to_long_side
from linepatrol.structures.box_ops import FloatArray

type QualityIssue = Literal["blurred", "too dark", "too bright"]

_ANALYSIS_SIDE_PX = 512  # Below the decode size of every effort, so that all efforts agree.
_TILE_GRID_WH = 8, 6
_SAMPLE_STRIDE_PX = 2
_MIN_HIGHLIGHT_LEVEL = 60  # For the 99th percentile of gray levels.
_MAX_SHADOW_LEVEL = 170  # For the 1st percentile of gray levels.
_SATURATION_LEVEL = 250
_MAX_SATURATED_FRACTION = 0.85
_MIN_SHARPNESS = 0.42
_GRADIENT_NOISE_FLOOR = 2  # In gray levels. Weaker gradients are only noise.


def detect_quality_issues(pixels: ImageArray) -> tuple[QualityIssue, ...]:
    gray = convert_to_gray(resize_to_long_side(pixels, _ANALYSIS_SIDE_PX))
    samples = gray[::2, ::2].ravel()
    cdf = np.bincount(samples, minlength=256).cumsum() / samples.size
    shadow_level, highlight_level = np.searchsorted(cdf, [0.01, 0.99])
    if highlight_level < _MIN_HIGHLIGHT_LEVEL:
        return ("too dark",)
    if shadow_level > _MAX_SHADOW_LEVEL or 1 - cdf[_SATURATION_LEVEL] > _MAX_SATURATED_FRACTION:
        return ("too bright",)
    return ("blurred",) if compute_sharpness(gray) < _MIN_SHARPNESS else ()


def compute_sharpness(gray: ImageArray) -> float:
    """Return the RMS ratio of second to first derivatives in the second-sharpest tile of `gray`.

    Each tile is scored in its blurriest direction. An insulator in focus against a blurred
    background therefore scores high, and an image with motion blur scores low.
    """
    if min(gray.shape) < 3 * max(_TILE_GRID_WH):
        return 0
    tiles_yx = _TILE_GRID_WH[::-1]
    row_count, column_count = (np.array(gray.shape) - 2) // _SAMPLE_STRIDE_PX // tiles_yx * tiles_yx

    def sample_pixels(offset_y: int, offset_x: int) -> FloatArray:
        samples = gray[1 + offset_y :: _SAMPLE_STRIDE_PX, 1 + offset_x :: _SAMPLE_STRIDE_PX]
        return samples[:row_count, :column_count].astype(np.float32)

    def compute_tile_rms(differences: FloatArray) -> FloatArray:
        energy = cv2.resize(differences * differences, _TILE_GRID_WH, interpolation=cv2.INTER_AREA)
        return np.asarray(np.sqrt(energy), np.float32)

    ratios, center = [], sample_pixels(0, 0)
    for offset_y, offset_x in ((0, 1), (1, 0), (1, 1), (1, -1)):
        forward_difference = sample_pixels(offset_y, offset_x) - center
        backward_difference = center - sample_pixels(-offset_y, -offset_x)
        ratios.append(
            compute_tile_rms(forward_difference - backward_difference)
            / (compute_tile_rms(forward_difference + backward_difference) + _GRADIENT_NOISE_FLOOR)
        )
    return float(np.sort(np.min(ratios, axis=0), axis=None)[-2])
