"""Placing the number tags of boxes where they cover neither a box nor another tag."""

from collections.abc import Sequence

import numpy as np

from linepatrol.structures.box_ops import FloatArray

_GAPS_IN_TAG_SIZES = (0, 1, 2, 4)


def place_tags(
    boxes: FloatArray, tag_sizes_wh: Sequence[Sequence[int]], image_wh: Sequence[int]
) -> list[FloatArray]:
    """Return the xyxy box of each tag: the nearest free candidate, or else the least covering."""
    obstacles, tag_boxes = boxes, []
    for box, size_wh in zip(boxes, map(np.array, tag_sizes_wh), strict=True):
        corners = _list_candidate_corners(box, size_wh).clip(0, np.maximum(image_wh - size_wh, 0))
        candidates = np.hstack([corners, corners + size_wh])
        starts = np.maximum(candidates[:, None, :2], obstacles[:, :2])
        ends = np.minimum(candidates[:, None, 2:], obstacles[:, 2:])
        # As a fraction of each obstacle, so that a tag rather covers a large box than a small one.
        areas = (obstacles[:, 2:] - obstacles[:, :2]).prod(1).clip(1)
        coverage = ((ends - starts).clip(0).prod(2) / areas).sum(1)
        tag_boxes.append(candidates[coverage.round(9).argmin()])
        obstacles = np.vstack([obstacles, tag_boxes[-1]])
    return tag_boxes


def _list_candidate_corners(box: FloatArray, size_wh: FloatArray) -> FloatArray:
    """Return top-left corners, the nearest first. Defects on a string are usually stacked."""
    (x0, y0, x1, y1), (width, height), corners = box, size_wh, []
    for gap in _GAPS_IN_TAG_SIZES:
        left, right = x0 - (1 + gap) * width, x1 + gap * width
        top, bottom = y0 - (1 + gap) * height, y1 + gap * height
        corners += [(x, y) for y in (y0, y1 - height) for x in (left, right)]
        corners += [(x, y) for x in (x0, x1 - width, left, right) for y in (top, bottom)]
    return np.array(corners)
