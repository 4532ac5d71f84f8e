"""Close-ups of the false negatives and false positives, each with the boxes around it."""

import math
from collections.abc import Sequence
from functools import partial
from itertools import chain
from typing import Literal, NamedTuple

import numpy as np

from linepatrol.evaluation.error_analysis import ErrorAnalysis
from linepatrol.evaluation.overlaps import BoolArray, BoxTable, IndexArray
from linepatrol.media.annotators import compute_close_up_decode_side, compute_close_up_window
from linepatrol.media.image_io import crop_and_resize, read_photo, scale_size_to_long_side
from linepatrol.reports.templating import encode_data_uri
from linepatrol.structures.box_ops import compute_box_area, compute_box_iou
from linepatrol.structures.detections import Detection
from linepatrol.utils.concurrency import map_in_order
from linepatrol.utils.errors import PhotoError
from linepatrol.utils.grouping import group_by

type ErrorKind = Literal["miss", "false_alarm"]

MAX_CLOSE_UP_COUNT = 3000  # About 60 MB, which a browser still opens quickly.

_CROP_SIDE_PX = 400
_MAX_NEIGHBOR_COUNT = 4
_MIN_NEIGHBOR_IOU = 0.1


class ErrorCloseUp(NamedTuple):
    photo_path: str
    photo_name: str
    window_xywh: list[float]  # In pixels of the photo, as are the boxes.
    data_uri: str  # Empty if the photo is unreadable or absent.
    # The error itself is the first label of a miss, or the first prediction of a false alarm.
    labels: list[Detection]
    predictions: list[Detection]


class ErrorGallery(NamedTuple):
    error_count: int
    close_ups: list[ErrorCloseUp]


class _Request(NamedTuple):
    kind: ErrorKind
    row: int


def build_error_galleries(analysis: ErrorAnalysis) -> dict[tuple[str, ErrorKind], ErrorGallery]:
    """Return the gallery of each class and kind, with the largest miss or highest score first."""
    index = analysis.index
    tables: dict[ErrorKind, BoxTable] = {
        "miss": index.ground_truth,
        "false_alarm": index.detections,
    }
    misses, false_alarms = analysis.false_negatives, analysis.false_positives
    ranked_rows: dict[ErrorKind, IndexArray] = {
        "miss": misses[np.argsort(-compute_box_area(index.ground_truth.xyxy[misses]))],
        "false_alarm": false_alarms[np.argsort(-index.detections.scores[false_alarms])],
    }
    rows_by_gallery = {
        (label, kind): rows[tables[kind].class_ids[rows] == class_id]
        for class_id, label in enumerate(index.classes)
        for kind, rows in ranked_rows.items()
    }
    max_size = _compute_max_gallery_size([*map(len, rows_by_gallery.values())])
    requests = {
        (label, kind): [_Request(kind, row) for row in rows[:max_size].tolist()]
        for (label, kind), rows in rows_by_gallery.items()
    }
    requests_by_photo = group_by(
        chain.from_iterable(requests.values()),
        lambda request: int(tables[request.kind].photo_indices[request.row]),
    )
    rendered = map_in_order(partial(_render_close_ups, analysis), requests_by_photo.items())
    close_ups = dict(chain.from_iterable(rendered))
    return {
        key: ErrorGallery(len(rows), [close_ups[request] for request in requests[key]])
        for key, rows in rows_by_gallery.items()
    }


def _compute_max_gallery_size(error_counts: Sequence[int]) -> int:
    """Return the largest gallery size at which the total stays within `MAX_CLOSE_UP_COUNT`."""
    sizes = np.arange(MAX_CLOSE_UP_COUNT + 1)
    totals = np.minimum(sizes[:, None], error_counts).sum(axis=1)
    return int(sizes[totals <= MAX_CLOSE_UP_COUNT][-1])


def _render_close_ups(
    analysis: ErrorAnalysis, job: tuple[int, list[_Request]]
) -> list[tuple[_Request, ErrorCloseUp]]:
    """Render the requests of one photo, which is decoded once."""
    (photo_index, requests), index = job, analysis.index
    photo = index.photos[photo_index]
    label_rows, prediction_rows = (
        np.arange(*table.photo_indices.searchsorted([photo_index, photo_index + 1]))
        for table in (index.ground_truth, index.detections)
    )
    prediction_rows = prediction_rows[analysis.is_reported[prediction_rows]]
    errors = [
        _get_box(index.ground_truth if kind == "miss" else index.detections, row, index.classes)
        for kind, row in requests
    ]
    decode_side = max(
        compute_close_up_decode_side(error.box, photo.size_wh, _CROP_SIDE_PX) for error in errors
    )
    try:
        decoded = read_photo(photo.path, decode_side)
    except PhotoError:
        decoded = None

    close_ups = []
    for request, error in zip(requests, errors, strict=True):
        window = compute_close_up_window(error.box, photo.size_wh)
        width, height = (window[2:] - window[:2]).tolist()
        long_side = min(_CROP_SIDE_PX, math.ceil(max(width, height)))
        crop_wh = scale_size_to_long_side((width, height), long_side)
        labels = _find_neighbors(error, index.ground_truth, label_rows, index.classes)
        predictions = _find_neighbors(error, index.detections, prediction_rows, index.classes)
        same_kind = labels if request.kind == "miss" else predictions
        same_kind[:] = [error, *(box for box in same_kind if box != error)]
        close_up = ErrorCloseUp(
            str(photo.path),
            photo.path.name,
            [*window[:2].tolist(), width, height],
            encode_data_uri(crop_and_resize(decoded, window, crop_wh)) if decoded else "",
            labels,
            predictions,
        )
        close_ups.append((request, close_up))
    return close_ups


def _find_neighbors(
    error: Detection, table: BoxTable, rows: IndexArray, classes: Sequence[str]
) -> list[Detection]:
    """Return the boxes in `rows` that overlap `error` most. Those of its class need only touch."""
    iou = compute_box_iou(np.array([error.box]), table.xyxy[rows])[0]
    is_same_class = table.class_ids[rows] == classes.index(error.label)
    is_near: BoolArray = iou > np.where(is_same_class, 0, _MIN_NEIGHBOR_IOU)
    nearest_rows = rows[is_near][np.argsort(-iou[is_near])[:_MAX_NEIGHBOR_COUNT]]
    return [_get_box(table, row, classes) for row in nearest_rows.tolist()]


def _get_box(table: BoxTable, row: int, classes: Sequence[str]) -> Detection:
    box = tuple(table.xyxy[row].tolist())
    return Detection(classes[table.class_ids[row]], float(table.scores[row]), box)
