"""Comparison of image regions across the frames of a fixed camera, regardless of lighting."""

from functools import cached_property

import cv2
import numpy as np

from linepatrol.media.image_io import ImageArray
from linepatrol.storage.camera_records import Appearance
from linepatrol.structures.box_ops import Box, FloatArray

# A similarity between these two is inconclusive.
MIN_SAME_SIMILARITY = 0.6
MAX_DIFFERENT_SIMILARITY = 0.25

_PATCH_SIDE_PX = 32
_MIN_WINDOW_SIDE_PX = 8  # In thumbnail pixels.
_MAX_SHIFT_PX = 2  # In patch pixels. A camera sways, and a box jitters.
_LOCAL_CONTRAST_SIGMA = 4.0
_CONTRAST_NOISE_FLOOR = 3.0  # In gray levels.
_FLAT_PATCH_ENERGY = 0.02  # Makes two patches without texture similar.
_BRIGHTNESS_TOLERANCE = 0.25


class FrameView:
    """A frame, reduced to what comparisons need. Its boxes are in fractions of the frame."""

    def __init__(self, timestamp: float, gray_thumbnail: ImageArray) -> None:
        self.timestamp = timestamp
        self.gray_thumbnail = gray_thumbnail

    @cached_property
    def brightness(self) -> float:
        return float(cv2.mean(self.gray_thumbnail)[0])

    def has_similar_brightness(self, brightness: float) -> bool:
        return abs(self.brightness - brightness) <= _BRIGHTNESS_TOLERANCE * brightness

    def crop_patch(self, box: Box, scale: float = 1) -> ImageArray:
        """Return a square patch of the window that is `scale` times as wide and high as `box`."""
        corners = np.reshape(box, (2, 2)) * self.gray_thumbnail.shape[::-1]
        window_wh = scale * np.maximum(corners[1] - corners[0], _MIN_WINDOW_SIDE_PX)
        window = cv2.getRectSubPix(
            self.gray_thumbnail, window_wh.round().astype(int), corners.mean(axis=0) - 0.5
        )
        size_wh = (round(scale * _PATCH_SIDE_PX),) * 2
        return np.asarray(cv2.resize(window, size_wh, interpolation=cv2.INTER_AREA), np.uint8)

    def describe_box(self, box: Box) -> Appearance:
        patch = self.crop_patch(box).tobytes()
        return Appearance(box=box, frame_brightness=self.brightness, patch=patch)

    def compute_similarity(self, appearance: Appearance, box: Box | None = None) -> float:
        """Return from -1 to 1 how much `box`, by default its own, looks like `appearance`."""
        stored_patch = np.frombuffer(appearance.patch, np.uint8).reshape(_PATCH_SIDE_PX, -1)
        inner = np.s_[_MAX_SHIFT_PX:-_MAX_SHIFT_PX]
        template = _normalize_contrast(stored_patch)[inner, inner]
        patch = _normalize_contrast(self.crop_patch(box or appearance.box))
        difference = cv2.matchTemplate(patch, template, cv2.TM_SQDIFF).min() / template.size
        energy = np.mean(template**2) + np.mean(patch[inner, inner] ** 2) + _FLAT_PATCH_ENERGY
        return float(1 - difference / energy)


def normalize_box(xyxy: FloatArray | Box, size_wh: tuple[int, int]) -> Box:
    """Convert xyxy pixels to fractions of `size_wh`."""
    x0, y0, x1, y1 = np.divide(xyxy, size_wh * 2).tolist()
    return x0, y0, x1, y1


def _normalize_contrast(patch: ImageArray) -> FloatArray:
    gray = cv2.GaussianBlur(patch.astype(np.float32), (0, 0), 0.8)
    high_pass = gray - cv2.GaussianBlur(gray, (0, 0), _LOCAL_CONTRAST_SIGMA)
    contrast = np.sqrt(cv2.GaussianBlur(high_pass * high_pass, (0, 0), _LOCAL_CONTRAST_SIGMA))
    return np.asarray(high_pass / (contrast + _CONTRAST_NOISE_FLOOR), np.float32)
