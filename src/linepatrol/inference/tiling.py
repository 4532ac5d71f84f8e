"""Tiling and crop planning: the regions of a photo to enlarge, and their layout on canvases."""

from collections.abc import Collection, Mapping
from itertools import product

import numpy as np
from numpy.typing import NDArray

from linepatrol.inference.predictor import Canvas, Crop
from linepatrol.media.image_io import scale_size_to_long_side
from linepatrol.structures.box_ops import (
    FloatArray,
    compute_box_area,
    compute_box_ioa,
    compute_box_long_side,
    compute_centered_window,
    compute_component_window,
    is_inside_window,
)
from linepatrol.structures.class_metadata import ClassMetadata
from linepatrol.structures.detections import Detections

# Scales are relative to the full-image pass, and lengths are in the pixels of that pass.
MAX_CROP_SCALE = 1.75  # Nine small-object windows fill the canvas of a 640-pixel model.
TILE_SCALE = 2.5
TILE_OVERLAP_PX = 64
LARGE_OBJECT_SIDE_PX = 160
_MIN_CROP_SCALE = 1.3
_OVERVIEW_SCALE_RANGE = (0.35, 0.5)
_CONTEXT_MARGIN_PX = 12
_SMALL_OBJECT_SIDE_PX = 64
_SMALL_OBJECT_WINDOW_PX = 88

_MIN_COMPONENT_SCORE = 0.2
_MIN_DEFECT_SCORE = 0.05
_MAX_COMPONENT_COUNT = 12
_CROP_GAP_PX = 8  # In canvas pixels.
_COMPONENT_CANVAS_SIDE_RATIO = 1.2  # Relative to the input size of the defect model.


class CropPacker:
    """Packs crops of one photo onto a square canvas, in the order in which they are added.

    `base_scale` is the scale of the full-image pass, in network pixels per photo pixel.
    """

    def __init__(self, canvas_side: int, photo_wh: tuple[int, int], base_scale: float) -> None:
        self._crops: list[Crop] = []
        self.canvas = Canvas(self._crops, canvas_side)
        self._close_up_windows: list[FloatArray] = []  # Those of all crops but the overview.
        self._free_rectangles = [(0, 0, canvas_side, canvas_side)]
        self._photo_wh = photo_wh
        self._inverse_base_scale = 1 / base_scale

    def add_box(self, box: FloatArray, min_scale: float = _MIN_CROP_SCALE) -> bool:
        """Add a crop around `box` if none covers it, and return whether the canvas covers it."""
        window_wh = np.maximum(
            box[2:] - box[:2] + 2 * _CONTEXT_MARGIN_PX * self._inverse_base_scale,
            _SMALL_OBJECT_SIDE_PX * self._inverse_base_scale,
        )
        window = compute_centered_window(box, window_wh, self._photo_wh)
        return bool(self._covers_boxes(box[None])[0]) or self._pack_window(window, min_scale)

    def add_small_objects(self, detections: Detections) -> None:
        """Add windows around small detections, by descending total uncertainty, while they fit."""
        small = detections[self._compute_long_sides(detections) <= _SMALL_OBJECT_SIDE_PX]
        uncertainties = np.sqrt(small.scores) * (1 - small.scores) * ~self._covers_boxes(small.xyxy)
        windows = compute_centered_window(
            small.xyxy, _SMALL_OBJECT_WINDOW_PX * self._inverse_base_scale, self._photo_wh
        )
        is_in_window = is_inside_window(small.xyxy[None], windows[:, None])  # (windows, boxes)
        while uncertainties.any():
            best_index = (is_in_window @ uncertainties).argmax()
            if not self._pack_window(windows[best_index]):
                return
            uncertainties[is_in_window[best_index]] = 0

    def add_overview(self, detections: Detections) -> None:
        """Add the whole photo at a reduced scale, if one of `detections` is large.

        A network splits an object that exceeds the sizes of its training samples into fragments.
        """
        if (self._compute_long_sides(detections) > LARGE_OBJECT_SIDE_PX).any():
            self._pack_window(np.array([0, 0, *self._photo_wh], float), *_OVERVIEW_SCALE_RANGE)

    def _compute_long_sides(self, detections: Detections) -> FloatArray:
        return compute_box_long_side(detections.xyxy) / self._inverse_base_scale

    def _covers_boxes(self, xyxy: FloatArray) -> NDArray[np.bool_]:
        is_covered = compute_box_ioa(xyxy, np.reshape(self._close_up_windows, (-1, 4))) > 0.95
        return np.asarray(is_covered.any(axis=1))

    def _pack_window(
        self,
        window: FloatArray,
        min_scale: float = _MIN_CROP_SCALE,
        max_scale: float = MAX_CROP_SCALE,
    ) -> bool:
        """Put `window` in the smallest of the free rectangles that allow the largest scale.

        Return False if that scale is below `min_scale`.
        """
        window_wh = (window[2:] - window[:2]) / self._inverse_base_scale
        free_xyxy = np.array(self._free_rectangles)
        free_wh = free_xyxy[:, 2:] - free_xyxy[:, :2]
        scales = (free_wh / window_wh).min(axis=1).clip(max=max_scale)
        best_index = int(np.lexsort((compute_box_area(free_xyxy), -scales))[0])
        if scales[best_index] < min_scale:
            return False
        left, top, right, bottom = self._free_rectangles.pop(best_index)
        width, height = np.maximum(window_wh * scales[best_index], 1).astype(int).tolist()
        self._crops.append(Crop(window, (left, top, left + width, top + height)))
        if max_scale > 1:
            self._close_up_windows.append(window)

        # A guillotine split of the remainder, in the direction that maximizes the larger part.
        x, y = left + width + _CROP_GAP_PX, top + height + _CROP_GAP_PX
        if (right - x) * (bottom - top) > (bottom - y) * (right - left):
            self._free_rectangles += [(x, top, right, bottom), (left, y, left + width, bottom)]
        else:
            self._free_rectangles += [(left, y, right, bottom), (x, top, right, top + height)]
        return True


def plan_close_ups(
    detections: Detections, class_metadata: Mapping[str, ClassMetadata], packer: CropPacker
) -> Canvas:
    """Pack components with a possible defect, an overview, small objects, and other components."""
    parents = {name: entry.parent for name, entry in class_metadata.items() if entry.parent}
    component_xyxy = select_component_boxes(detections, parents.values())
    defects = detections[np.isin(detections.labels, [*parents])]
    is_on_component = compute_box_ioa(defects.xyxy, component_xyxy) > 0.5
    defect_scores = (is_on_component.T * defects.scores).max(axis=1, initial=0)
    order = np.argsort(-defect_scores, kind="stable")[:_MAX_COMPONENT_COUNT]
    has_defect = defect_scores[order] >= _MIN_DEFECT_SCORE
    for box in component_xyxy[order[has_defect]]:
        packer.add_box(box)
    # Components gain nothing from an overview, and most photos have a large one.
    finding_labels = [name for name, entry in class_metadata.items() if entry.is_finding]
    packer.add_overview(detections[np.isin(detections.labels, finding_labels)])
    packer.add_small_objects(detections)
    for box in component_xyxy[order[~has_defect]]:
        packer.add_box(box)
    return packer.canvas


def plan_packed_component_crops(
    component_xyxy: FloatArray, input_size: int, photo_wh: tuple[int, int]
) -> list[Canvas]:
    """Pack every component, however long, onto as many canvases as that takes."""
    canvas_side = round(input_size * _COMPONENT_CANVAS_SIDE_RATIO)
    packers: list[CropPacker] = []
    for box in component_xyxy:
        if not any(packer.add_box(box) for packer in packers):
            packers.append(CropPacker(canvas_side, photo_wh, input_size / max(photo_wh)))
            packers[-1].add_box(box, min_scale=0)
    return [packer.canvas for packer in packers]


def plan_single_component_crops(
    component_xyxy: FloatArray, input_size: int, photo_wh: tuple[int, int]
) -> list[Canvas]:
    """Return one canvas per component, with the crop resized to a long side of `input_size`."""
    canvases = []
    for box in component_xyxy:
        window = compute_component_window(box, photo_wh)
        crop_wh = scale_size_to_long_side(tuple(window[2:] - window[:2]), input_size)
        canvases.append(Canvas([Crop(window, (0, 0, *crop_wh))], input_size))
    return canvases


def plan_tiles(max_tile_side: int, photo_wh: tuple[int, int], base_scale: float) -> list[Crop]:
    """Return the fewest equal tiles that cover the photo with the minimum overlap."""
    scale = TILE_SCALE * base_scale
    overlap = min(TILE_OVERLAP_PX * TILE_SCALE, max_tile_side / 2) / scale
    max_stride = max_tile_side / scale - overlap
    tile_counts = np.ceil(np.subtract(photo_wh, overlap) / max_stride).clip(min=1)
    tile_wh = (photo_wh + (tile_counts - 1) * overlap) / tile_counts
    starts = map(np.linspace, (0, 0), photo_wh - tile_wh, tile_counts.astype(int), strict=True)
    width, height = np.maximum(tile_wh * scale, 1).round().astype(int).tolist()
    return [
        Crop(np.concatenate([start, start + tile_wh]), (0, 0, width, height))
        for start in product(*starts)
    ]


def select_component_boxes(detections: Detections, labels: Collection[str]) -> FloatArray:
    """Return the boxes (N, 4) of the classes in `labels` that are confident enough for a crop."""
    return detections.xyxy[
        np.isin(detections.labels, [*labels]) & (detections.scores >= _MIN_COMPONENT_SCORE)
    ]
