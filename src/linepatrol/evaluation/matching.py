"""Greedy matching of detections to ground-truth boxes, as in the COCO evaluation."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from linepatrol.data.annotations import LabeledPhoto
from linepatrol.evaluation.overlaps import (
    BoolArray,
    BoxPairs,
    IndexArray,
    OverlapIndex,
    build_overlap_index,
    compute_group_ranks,
)
from linepatrol.structures.box_ops import FloatArray, compute_box_area
from linepatrol.structures.detections import Detections

COCO_IOU_THRESHOLDS = np.linspace(0.5, 0.95, 10)
_MAX_DETECTIONS_PER_CLASS_AND_PHOTO = 100
_VOC_IOU_THRESHOLD = 0.5


@dataclass(frozen=True, eq=False)
class ClassMatches:
    """The N detections of one class in P photos, by descending score, at T IoU thresholds.

    A detection on a crowd region, or outside the area range, is ignored: it is neither a true
    positive nor a false positive.
    """

    scores: FloatArray  # (N,)
    true_positives: BoolArray  # (N, T)
    false_positives: BoolArray  # (N, T)
    photo_indices: IndexArray  # (N,)
    box_counts_by_photo: IndexArray  # (P,), of ground-truth boxes in the area range.
    photo_count: int  # Of the photos in which the class is annotated.

    @property
    def box_count(self) -> int:
        return int(self.box_counts_by_photo.sum())


class ClassMatcher:
    """Matches the detections of class `label` in `index`, at any IoU thresholds and area range."""

    def __init__(self, index: OverlapIndex, label: str) -> None:
        class_id, detections = index.classes.index(label), index.detections
        rows = np.flatnonzero(detections.class_ids == class_id)
        ranks = compute_group_ranks(detections.photo_indices[rows])
        order = np.argsort(-detections.scores[rows], kind="stable")
        self._index = index
        self._all_rows = rows[order]
        rows = self._all_rows[ranks[order] < _MAX_DETECTIONS_PER_CLASS_AND_PHOTO]
        self._position_by_row = np.full(len(detections.scores), -1, np.int32)
        self._position_by_row[rows] = np.arange(len(rows))
        self._detections, self._crowd_ioa = detections.select_rows(rows), index.crowd_ioa[rows]
        self._areas = compute_box_area(self._detections.xyxy)
        self._is_class_box = index.ground_truth.class_ids == class_id
        self._pairs = index.pairs.select_rows(
            self._is_class_box[index.pairs.box_rows]
            & (detections.class_ids[index.pairs.detection_rows] == class_id)
        )
        self._photo_count = sum(label in photo.annotated_classes for photo in index.photos)

    def match_detections(
        self,
        iou_thresholds: FloatArray = COCO_IOU_THRESHOLDS,
        area_range: tuple[float, float] = (0, np.inf),
    ) -> ClassMatches:
        """Match as COCO does. `area_range` is in square pixels."""
        index, detections = self._index, self._detections
        is_counted_box = self._is_class_box & _is_in_area_range(index.areas, area_range)
        rows, box_rows = match_pairs_greedily(index, self._pairs, iou_thresholds, is_counted_box)
        is_ranked = self._position_by_row[rows] >= 0
        positions, box_rows = self._position_by_row[rows[is_ranked]], box_rows[is_ranked]
        # Column-major, because the metrics read one threshold at a time.
        false_positives = (
            (self._crowd_ioa < iou_thresholds[:, None]) & _is_in_area_range(self._areas, area_range)
        ).T
        false_positives[positions] &= box_rows < 0
        true_positives = np.zeros_like(false_positives)
        true_positives[positions] = (box_rows >= 0) & is_counted_box[box_rows]
        box_counts = np.bincount(
            index.ground_truth.photo_indices[is_counted_box], minlength=len(index.photos)
        )
        return ClassMatches(
            detections.scores,
            true_positives,
            false_positives,
            detections.photo_indices,
            box_counts,
            self._photo_count,
        )

    def match_voc_detections(self) -> tuple[BoolArray, int]:
        """Return the true positive flags by descending score, and the ground-truth box count.

        Boxes marked `difficult` and their detections are ignored. Unlike in COCO, a detection whose
        best box is already matched is a false positive, even if it overlaps another box.
        """
        index = self._index
        pairs = self._pairs.select_rows(self._pairs.voc_iou >= _VOC_IOU_THRESHOLD)
        pairs = pairs.select_rows(
            np.lexsort((pairs.box_rows, -pairs.voc_iou, pairs.detection_rows))
        )
        best = pairs.select_rows(compute_group_ranks(pairs.detection_rows) == 0)
        _, first_indices = np.unique(best.box_rows, return_index=True)
        ignored_rows = best.detection_rows[index.is_difficult[best.box_rows]]
        rows = self._all_rows[~np.isin(self._all_rows, ignored_rows)]
        box_count = int((self._is_class_box & ~index.is_difficult).sum())
        return np.isin(rows, best.detection_rows[first_indices]), box_count


def match_class_detections(
    label: str,
    photos: Sequence[LabeledPhoto],
    detections: Sequence[Detections],
    iou_thresholds: FloatArray = COCO_IOU_THRESHOLDS,
) -> ClassMatches:
    """Match the detections of class `label` in each photo.

    Photos in which `label` is not annotated are skipped, because their ground truth is unknown.
    """
    index = build_overlap_index([label], photos, detections)
    return ClassMatcher(index, label).match_detections(iou_thresholds)


def match_pairs_greedily(
    index: OverlapIndex,
    pairs: BoxPairs,
    iou_thresholds: FloatArray,
    is_preferred: BoolArray | None = None,
) -> tuple[IndexArray, IndexArray]:
    """Return the detection rows (N,) that may match, and their box rows or -1, shape (N, T).

    In order of score, each detection takes the unmatched box of `pairs` with the highest IoU. It
    takes a box for which `is_preferred` is false only if no preferred box reaches the threshold.
    Photos are independent, so step k matches the k-th detection of every photo at once.
    """
    pairs = pairs.select_rows(np.flatnonzero(pairs.iou >= iou_thresholds.min()))
    is_first_pair = np.diff(pairs.detection_rows, prepend=-1) != 0
    rows, positions = pairs.detection_rows[is_first_pair], is_first_pair.cumsum() - 1
    steps = compute_group_ranks(index.detections.photo_indices[rows])[positions]
    is_fallback = False if is_preferred is None else ~is_preferred[pairs.box_rows]
    order = np.lexsort(
        (2 * positions + is_fallback, steps.astype(np.min_scalar_type(steps.max(initial=0))))
    )
    positions, box_rows = positions[order], pairs.box_rows[order]
    reaches_threshold = pairs.iou[order, None] >= iou_thresholds

    matched_rows = np.full((len(rows), len(iou_thresholds)), -1)
    is_unmatched = np.ones((len(index.areas), len(iou_thresholds)), dtype=bool)
    for start, end in pairwise([0, *np.bincount(steps).cumsum()]):
        is_candidate = reaches_threshold[start:end] & is_unmatched[box_rows[start:end]]
        columns, candidates = is_candidate.T.nonzero()
        candidates += start
        # A detection's candidates at one threshold are adjacent, and the best is the first.
        is_best = np.diff(columns * len(rows) + positions[candidates], prepend=-1) != 0
        columns, best = columns[is_best], candidates[is_best]
        matched_rows[positions[best], columns] = box_rows[best]
        is_unmatched[box_rows[best], columns] = False
    return rows, matched_rows


def _is_in_area_range(areas: FloatArray, area_range: tuple[float, float]) -> BoolArray:
    return (areas >= area_range[0]) & (areas <= area_range[1])
