"""Error analysis at IoU 0.5: false negatives, false positives and the confusion matrix."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from linepatrol.evaluation.matching import match_pairs_greedily
from linepatrol.evaluation.overlaps import BoolArray, IndexArray, OverlapIndex

_IOU_THRESHOLD = 0.5


@dataclass(frozen=True, eq=False)
class ErrorAnalysis:
    index: OverlapIndex
    is_reported: BoolArray  # By detection: whether it reaches the threshold of its class.
    false_negatives: IndexArray  # Rows of `index.ground_truth`.
    false_positives: IndexArray  # Rows of `index.detections`.
    # The key is (ground-truth class, detected class), where None is the background.
    confusion_matrix: Counter[tuple[str | None, str | None]]
    occluded_counts: Counter[str]
    occluded_true_positive_counts: Counter[str]


def analyze_errors(index: OverlapIndex, thresholds: Mapping[str, float]) -> ErrorAnalysis:
    """Collect the errors of the detections that reach their class's score in `thresholds`."""
    detection_ids, box_ids = index.detections.class_ids, index.ground_truth.class_ids
    min_scores = np.array([thresholds[name] for name in index.classes], np.float32)
    is_reported = index.detections.scores >= min_scores[detection_ids]
    pairs = index.pairs
    true_rows, found_rows = _match_rows(
        index, index.is_same_class_pair & is_reported[pairs.detection_rows]
    )
    is_false_positive = is_reported & (index.crowd_ioa < _IOU_THRESHOLD)
    is_missed = np.ones(len(box_ids), dtype=bool)
    is_false_positive[true_rows] = is_missed[found_rows] = False

    # A false positive on a missed box of another class is one misclassification, not two errors.
    confused_rows, confused_box_rows = _match_rows(
        index, is_false_positive[pairs.detection_rows] & is_missed[pairs.box_rows]
    )
    labels = [*index.classes, None]  # ID -1 is the background.
    true_ids = np.full(len(detection_ids), -1)
    true_ids[true_rows], true_ids[confused_rows] = box_ids[found_rows], box_ids[confused_box_rows]
    is_counted = is_false_positive | (true_ids >= 0)
    counts = np.zeros((len(labels), len(labels)), np.intp)
    np.add.at(counts, (true_ids[is_counted], detection_ids[is_counted]), 1)
    np.add.at(counts[:, -1], np.delete(box_ids, np.append(found_rows, confused_box_rows)), 1)
    return ErrorAnalysis(
        index,
        is_reported,
        np.flatnonzero(is_missed),
        np.flatnonzero(is_false_positive),
        Counter({(labels[i], labels[j]): int(counts[i, j]) for i, j in np.argwhere(counts)}),
        Counter(index.classes[i] for i in box_ids[index.is_occluded]),
        Counter(index.classes[i] for i in box_ids[index.is_occluded & ~is_missed]),
    )


def _match_rows(index: OverlapIndex, pair_mask: BoolArray) -> tuple[IndexArray, IndexArray]:
    """Return the detection row and the ground-truth row of each match among the masked pairs."""
    pairs = index.pairs.select_rows(pair_mask)
    rows, box_rows = match_pairs_greedily(index, pairs, np.array([_IOU_THRESHOLD]))
    is_matched = box_rows[:, 0] >= 0
    return rows[is_matched], box_rows[is_matched, 0]
