"""Box geometry. A box is `[x0, y0, x1, y1]` in pixels, from the top left corner of the image."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

FloatArray = NDArray[np.floating[Any]]
Box = tuple[float, float, float, float]

# Relative to the long side, and added on every side: a broken disc protrudes from its string.
_COMPONENT_MARGIN_FRACTION = 0.08


def compute_box_long_side(xyxy: FloatArray) -> FloatArray:
    return np.asarray((xyxy[..., 2:] - xyxy[..., :2]).max(axis=-1))


def compute_box_area(xyxy: FloatArray) -> FloatArray:
    """Return the areas of the boxes `xyxy` (..., 4). An inverted box has an area of 0."""
    width, height = xyxy[..., 2] - xyxy[..., 0], xyxy[..., 3] - xyxy[..., 1]
    return np.maximum(width, 0) * np.maximum(height, 0)


def compute_box_iou(first_xyxy: FloatArray, second_xyxy: FloatArray) -> FloatArray:
    """Return the pairwise intersection over union of boxes (N, 4) and (M, 4), shape (N, M)."""
    intersection = _compute_intersection_area(first_xyxy, second_xyxy)
    union = compute_box_area(first_xyxy)[:, None] + compute_box_area(second_xyxy) - intersection
    return intersection / np.maximum(union, 1e-9)


def compute_box_ioa(boxes: FloatArray, regions: FloatArray) -> FloatArray:
    """Return the intersection with `regions` (M, 4) over the area of `boxes` (N, 4), as (N, M)."""
    return _compute_intersection_area(boxes, regions) / np.maximum(
        compute_box_area(boxes)[:, None], 1e-9
    )


def _compute_intersection_area(first_xyxy: FloatArray, second_xyxy: FloatArray) -> FloatArray:
    x0, y0, x1, y1 = first_xyxy.T[..., None]
    # The copy is contiguous, which makes the broadcasts far faster.
    other_x0, other_y0, other_x1, other_y1 = second_xyxy.T.copy()
    width = np.minimum(x1, other_x1) - np.maximum(x0, other_x0)
    height = np.minimum(y1, other_y1) - np.maximum(y0, other_y0)
    return np.asarray(np.maximum(width, 0) * np.maximum(height, 0))


def compute_centered_window(
    xyxy: ArrayLike, window_wh: ArrayLike, image_wh: tuple[int, int]
) -> FloatArray:
    """Return xyxy windows centered on `xyxy` (..., 4), shifted or shrunk to fit the image."""
    boxes, size_wh = np.asarray(xyxy), np.minimum(window_wh, image_wh)
    start = ((boxes[..., :2] + boxes[..., 2:] - size_wh) / 2).clip(0, image_wh - size_wh)
    return np.concatenate([start, start + size_wh], axis=-1)


def compute_component_window(box: FloatArray, photo_wh: tuple[int, int]) -> FloatArray:
    """Return the xyxy crop of a component that a defect model gets in training and inference."""
    size_wh = box[2:] - box[:2]
    return compute_centered_window(
        box, size_wh + 2 * _COMPONENT_MARGIN_FRACTION * size_wh.max(), photo_wh
    )


def is_inside_window(xyxy: FloatArray, window: FloatArray) -> NDArray[np.bool_]:
    """Return whether each box of `xyxy` (..., 4) lies within `window` (..., 4), broadcasting."""
    is_after_start = (xyxy[..., 0] >= window[..., 0]) & (xyxy[..., 1] >= window[..., 1])
    is_before_end = (xyxy[..., 2] <= window[..., 2]) & (xyxy[..., 3] <= window[..., 3])
    return np.asarray(is_after_start & is_before_end)


def compute_bounding_box(points: Iterable[tuple[float, float]]) -> Box:
    xs, ys = zip(*points, strict=True)
    return min(xs), min(ys), max(xs), max(ys)


def round_coordinate(value: float) -> float:
    """Round to two decimals. Return an int if possible, since many VOC parsers require one."""
    value = round(value, 2)
    return int(value) if value == int(value) else value


def round_box(box: Box) -> Box:
    """Round to a tenth of a pixel, the precision at which runs store boxes."""
    x0, y0, x1, y1 = (round(side, 1) for side in box)
    return x0, y0, x1, y1
