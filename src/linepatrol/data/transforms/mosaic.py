"""Mosaic and copy-paste augmentation: affine patches of labeled photos, composed on a canvas."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, cast

import cv2
import numpy as np
from numpy.random import Generator

from linepatrol.data.annotations import LabeledPhoto
from linepatrol.data.image_cache import ImagePyramidCache
from linepatrol.media.image_io import ImageArray
from linepatrol.structures.box_ops import Box, FloatArray, compute_box_ioa
from linepatrol.structures.detections import Detections

CLASS_MASK_CELL_PX = 32  # Mosaic patches meet on this grid, so each cell lies in one photo.
PASTE_FEATHER_PX = 8  # The width of the border over which a pasted patch fades in.

_MIN_VISIBLE_FRACTION = 0.35
_MIN_RECOGNIZABLE_SIDE_PX = 32  # A segment of an insulator string this large is still recognizable.
_MIN_BOX_SIDE_PX = 2
_PASTE_ATTEMPT_COUNT = 8
_MAX_OCCLUDED_FRACTION = 0.1


class MosaicPatch(NamedTuple):
    pixels: ImageArray
    ground_truth: Detections
    ignore_regions: Detections  # Truncated objects that count as neither object nor background.
    photo: LabeledPhoto


def extract_patch(
    photo: LabeledPhoto,
    image_cache: ImagePyramidCache,
    linear_transform: FloatArray,
    source_xy: FloatArray,
    target_xy: FloatArray,
    size_wh: tuple[int, int],
    padding_value: int,
) -> MosaicPatch:
    """Return a patch of `size_wh` from `photo` under the (2, 2) `linear_transform`.

    The photo's point `source_xy` lands as close to the patch's `target_xy` as possible without
    exposing more padding, which carries no training signal.
    """
    extent_wh = _transform_extents(np.array(photo.size_wh), linear_transform)
    corner = (linear_transform @ photo.size_wh - extent_wh) / 2
    shift_limits = -corner, size_wh - corner - extent_wh
    translation = (target_xy - linear_transform @ source_xy).clip(
        np.minimum(*shift_limits), np.maximum(*shift_limits)
    )

    zoom = np.sqrt(abs(np.linalg.det(linear_transform)))
    level = image_cache.get_level(photo.path, zoom * max(photo.size_wh))
    level_transform = linear_transform * np.divide(photo.size_wh, level.shape[1::-1])
    # Box coordinates start at a pixel's corner, and OpenCV's at its center.
    affine = np.column_stack([level_transform, translation + level_transform.sum(axis=1) / 2 - 0.5])
    pixels = cv2.warpAffine(level, affine, size_wh, borderValue=(padding_value,) * 3)
    return MosaicPatch(
        cast(ImageArray, pixels),
        *_transform_boxes(photo.ground_truth, linear_transform, translation, size_wh),
        photo,
    )


def _transform_extents(extents_wh: FloatArray, linear_transform: FloatArray) -> FloatArray:
    """Return the extents of each box's inscribed ellipse. Rotated corners give loose boxes."""
    return np.asarray(np.sqrt(extents_wh**2 @ linear_transform.T**2))


def _transform_boxes(
    ground_truth: Detections,
    linear_transform: FloatArray,
    translation: FloatArray,
    size_wh: tuple[int, int],
) -> tuple[Detections, Detections]:
    """Return the boxes that are visible enough to train on, and the truncated remainder."""
    starts, ends = ground_truth.xyxy[:, :2], ground_truth.xyxy[:, 2:]
    centers = (starts + ends) / 2 @ linear_transform.T + translation
    half_wh = _transform_extents(ends - starts, linear_transform) / 2
    transformed_xyxy = np.hstack([centers - half_wh, centers + half_wh]).astype(np.float32)
    clipped_xyxy = transformed_xyxy.clip(0, np.array(size_wh * 2, np.float32))
    visible_wh = clipped_xyxy[:, 2:] - clipped_xyxy[:, :2]
    short_side = visible_wh.min(axis=1)
    fraction_wh = visible_wh / np.maximum(2 * half_wh, 1e-9)
    is_mostly_visible = fraction_wh.prod(axis=1) >= _MIN_VISIBLE_FRACTION
    is_segment = fraction_wh.max(axis=1) >= 2 * _MIN_VISIBLE_FRACTION
    is_trainable = (is_mostly_visible & (short_side >= _MIN_BOX_SIDE_PX)) | (
        is_segment & (short_side >= _MIN_RECOGNIZABLE_SIDE_PX)
    )
    visible = Detections(clipped_xyxy, ground_truth.scores, ground_truth.labels)
    return visible[is_trainable], visible[~is_trainable & (short_side > 0)]


class MosaicCanvas:
    """An image under construction, with its boxes and the classes annotated in each region.

    `annotated_class_mask` has the shape (H / 32, W / 32, classes). It is False where the source
    photo does not annotate a class, and on ignore regions.
    """

    def __init__(self, size_wh: tuple[int, int], classes: Sequence[str]) -> None:
        width, height = size_wh
        self.pixels = np.empty((height, width, 3), dtype=np.uint8)
        self.ground_truth = Detections.from_lists()
        self.annotated_class_mask = np.ones(
            (height // CLASS_MASK_CELL_PX, width // CLASS_MASK_CELL_PX, len(classes)), bool
        )
        self.classes = classes
        self.source_paths: list[Path] = []

    def place_patch(self, patch: MosaicPatch, left: int, top: int) -> None:
        height, width = patch.pixels.shape[:2]
        self.pixels[top : top + height, left : left + width] = patch.pixels
        self.ground_truth = Detections.concatenate(
            [self.ground_truth, patch.ground_truth.translate_boxes(left, top)]
        )
        cells = _compute_cell_slices((left, top, left + width, top + height))
        self.annotated_class_mask[cells] &= [
            c in patch.photo.annotated_classes for c in self.classes
        ]
        for label, _, box in patch.ignore_regions.translate_boxes(left, top):
            self.annotated_class_mask[*_compute_cell_slices(box), self.classes.index(label)] = False
        self.source_paths.append(patch.photo.path)

    def blend_patch(self, patch: MosaicPatch, rng: Generator) -> None:
        """Blend `patch` in at a random position that occludes no object, or skip it."""
        height, width = patch.pixels.shape[:2]
        max_start_xy = np.subtract(self.pixels.shape[1::-1], (width, height))
        starts = rng.integers(max_start_xy + 1, size=(_PASTE_ATTEMPT_COUNT, 2))
        candidates = np.hstack([starts, starts + np.array([width, height])])
        occluded_fractions = compute_box_ioa(self.ground_truth.xyxy, candidates)
        is_free = (occluded_fractions <= _MAX_OCCLUDED_FRACTION).all(axis=0)
        if not is_free.any():
            return
        x0, y0, x1, y1 = candidates[is_free.argmax()].tolist()
        edge_distances = (np.minimum(np.arange(n), np.arange(n)[::-1]) for n in (height, width))
        opacity = ((np.minimum.outer(*edge_distances) + 1) / PASTE_FEATHER_PX).clip(max=1)[
            ..., None
        ]
        blend = opacity * patch.pixels + (1 - opacity) * self.pixels[y0:y1, x0:x1]
        self.place_patch(patch._replace(pixels=blend.round().astype(np.uint8)), x0, y0)


def _compute_cell_slices(box: Box) -> tuple[slice, slice]:
    """Return the rows and columns of the class mask that `box` touches."""
    x0, y0, x1, y1 = (side / CLASS_MASK_CELL_PX for side in box)
    return slice(math.floor(y0), math.ceil(y1)), slice(math.floor(x0), math.ceil(x1))
