"""The boxes of all photos as flat tables, with the sparse list of the pairs that overlap.

Every metric matches the same pairs, so IoU is computed once and matching has no loop over photos.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import repeat
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from linepatrol.data.annotations import LabeledPhoto
from linepatrol.structures.box_ops import FloatArray, compute_box_ioa, compute_box_iou
from linepatrol.structures.detections import Detections

type IndexArray = NDArray[np.intp]
type BoolArray = NDArray[np.bool_]

MIN_PAIR_IOU = 0.3

_INCLUSIVE_OFFSET = np.array([0, 0, 1, 1])  # A VOC box includes its last row and column of pixels.


class BoxTable(NamedTuple):
    photo_indices: IndexArray  # (N,), ascending.
    class_ids: IndexArray  # (N,), indices into `OverlapIndex.classes`.
    xyxy: FloatArray  # (N, 4)
    scores: FloatArray  # (N,), descending within a photo.

    def select_rows(self, rows: IndexArray | BoolArray) -> Self:
        return type(self)(*_select_rows(self, rows))


class BoxPairs(NamedTuple):
    detection_rows: IndexArray  # (K,), ascending.
    box_rows: IndexArray  # (K,), rows of the ground truth.
    iou: FloatArray  # (K,), descending within a detection.
    voc_iou: FloatArray  # (K,), with inclusive pixel coordinates.

    def select_rows(self, rows: IndexArray | BoolArray) -> Self:
        return type(self)(*_select_rows(self, rows))


@dataclass(frozen=True, eq=False)
class OverlapIndex:
    """The detections and ground truth of `classes`, in the photos in which each is annotated."""

    classes: Sequence[str]
    photos: Sequence[LabeledPhoto]
    detections: BoxTable
    crowd_ioa: FloatArray  # By detection: the largest IoA with a crowd region of its class.
    ground_truth: BoxTable
    areas: FloatArray  # By ground-truth box, as are the next two fields.
    is_difficult: BoolArray
    is_occluded: BoolArray
    pairs: BoxPairs  # Of any two classes, with either IoU at least `MIN_PAIR_IOU`.

    @property
    def is_same_class_pair(self) -> BoolArray:
        detection_ids = self.detections.class_ids[self.pairs.detection_rows]
        return np.asarray(detection_ids == self.ground_truth.class_ids[self.pairs.box_rows])


def build_overlap_index(
    classes: Sequence[str], photos: Sequence[LabeledPhoto], detections: Sequence[Detections]
) -> OverlapIndex:
    empty = Detections.from_lists()
    detection_tables, box_tables, crowd_ioas, box_attributes, pair_lists = [], [], [], [], []
    detection_count = box_count = 0
    # The extra photo supplies the shapes and dtypes if `photos` is empty.
    samples = [*zip(photos, detections, strict=True), (LabeledPhoto(Path(), (1, 1), empty), empty)]
    for photo_index, (photo, photo_detections) in enumerate(samples):
        id_by_class = {name: i for i, name in enumerate(classes) if name in photo.annotated_classes}
        ranked, rows = _build_table(photo_detections, id_by_class, photo_index)
        boxes, box_rows = _build_table(photo.ground_truth, id_by_class, photo_index)
        crowd_ioa = np.zeros(len(rows), np.float32)
        if len(crowds := photo.crowd_regions):
            is_same_class = photo_detections.labels[rows, None] == crowds.labels
            crowd_ioa = (compute_box_ioa(ranked.xyxy, crowds.xyxy) * is_same_class).max(axis=1)
        attributes = np.zeros((len(photo.ground_truth), 3))
        attributes[:, 0] = photo.areas
        attributes[[*photo.difficult_indices], 1] = attributes[[*photo.occluded_indices], 2] = 1

        pair_lists.append(_find_pairs(ranked.xyxy, boxes.xyxy, detection_count, box_count))
        detection_tables.append(ranked)
        box_tables.append(boxes)
        crowd_ioas.append(crowd_ioa)
        box_attributes.append(attributes[box_rows])
        detection_count += len(rows)
        box_count += len(box_rows)

    areas, is_difficult, is_occluded = np.concatenate(box_attributes).T
    return OverlapIndex(
        classes,
        photos,
        BoxTable(*map(np.concatenate, zip(*detection_tables, strict=True))),
        np.concatenate(crowd_ioas),
        BoxTable(*map(np.concatenate, zip(*box_tables, strict=True))),
        areas,
        is_difficult > 0,
        is_occluded > 0,
        BoxPairs(*map(np.concatenate, zip(*pair_lists, strict=True))),
    )


def compute_group_ranks(sorted_keys: IndexArray) -> IndexArray:
    """Return the position of each of `sorted_keys` among the keys that equal it."""
    positions = np.arange(len(sorted_keys))
    return positions - np.maximum.accumulate(positions * (np.diff(sorted_keys, prepend=-1) != 0))


def _select_rows(columns: Iterable[NDArray[Any]], rows: IndexArray | BoolArray) -> list[Any]:
    return [column[rows] for column in columns]


def _build_table(
    boxes: Detections, id_by_class: dict[str, int], photo_index: int
) -> tuple[BoxTable, IndexArray]:
    """Return the `boxes` of the classes in `id_by_class` by descending score, and their indices."""
    class_ids = np.fromiter(map(id_by_class.get, boxes.labels.tolist(), repeat(-1)), np.intp)
    rows = (-boxes.scores).argsort(kind="stable")
    rows = rows[class_ids[rows] >= 0]
    photo_indices = np.full(len(rows), photo_index)
    return BoxTable(photo_indices, class_ids[rows], boxes.xyxy[rows], boxes.scores[rows]), rows


def _find_pairs(
    detections: FloatArray, boxes: FloatArray, detection_offset: int, box_offset: int
) -> BoxPairs:
    iou = compute_box_iou(boxes, detections)  # NumPy is faster with the long axis last.
    voc_iou = compute_box_iou(boxes + _INCLUSIVE_OFFSET, detections + _INCLUSIVE_OFFSET)
    columns, rows = (np.maximum(iou, voc_iou) >= MIN_PAIR_IOU).nonzero()
    order = np.lexsort((-iou[columns, rows], rows))
    columns, rows = pairs = columns[order], rows[order]
    return BoxPairs(rows + detection_offset, columns + box_offset, iou[pairs], voc_iou[pairs])
