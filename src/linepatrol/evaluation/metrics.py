"""Per-class metrics: precision-recall curves, COCO and Pascal VOC AP, and threshold selection."""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from linepatrol.evaluation.matching import ClassMatcher, ClassMatches
from linepatrol.evaluation.overlaps import BoolArray, IndexArray
from linepatrol.model_io.model_card import MIN_CONCLUSIVE_BOX_COUNT, ClassMetrics
from linepatrol.structures.box_ops import FloatArray

RECALL_THRESHOLDS = np.linspace(0, 1, 101)

_CANDIDATE_THRESHOLDS = np.arange(10, 91) / 100
_SMOOTHING_SIGMA = 0.05
_MIN_F_BETA = 0.25  # Below this, even the best threshold reports mostly false positives.


def compute_precision_curves(matches: ClassMatches) -> FloatArray:
    """Return the interpolated precision at `RECALL_THRESHOLDS`, shape (IoU thresholds, 101).

    The result is all NaN if there are no ground-truth boxes.
    """
    photo_weights = np.ones((1, len(matches.box_counts_by_photo)), np.int32)
    return np.asarray(_compute_weighted_curves(matches, photo_weights)[0])


def compute_average_precision(matches: ClassMatches) -> FloatArray:
    """Return COCO's 101-point average precision (AP) at each IoU threshold."""
    return np.asarray(compute_precision_curves(matches).mean(axis=1))


def compute_bootstrap_ap(matches: ClassMatches, photo_weights: NDArray[np.int32]) -> FloatArray:
    """Return the AP of each bootstrap sample, shape (samples, IoU thresholds).

    `photo_weights` (samples, photos) is the number of times that a photo occurs in a sample.
    """
    return np.asarray(_compute_weighted_curves(matches, photo_weights).mean(axis=2))


def count_true_and_false_positives(matches: ClassMatches, threshold: float) -> tuple[int, int]:
    """Count the detections that score at least `threshold`, at the first IoU threshold."""
    mask = matches.scores >= threshold
    return int(matches.true_positives[mask, 0].sum()), int(matches.false_positives[mask, 0].sum())


def compute_class_metrics(matches: ClassMatches, threshold: float) -> ClassMetrics:
    true_positive_count, false_positive_count = count_true_and_false_positives(matches, threshold)
    ap_by_iou = compute_average_precision(matches)
    return ClassMetrics(
        photos=matches.photo_count,
        boxes=matches.box_count,
        found=true_positive_count,
        false_alarms=false_positive_count,
        ap50=round(float(ap_by_iou[0]), 4) if matches.box_count else None,
        ap=round(float(ap_by_iou.mean()), 4) if matches.box_count else None,
    )


def select_score_threshold(matches: ClassMatches, beta: float = 1) -> float | None:
    """Return the score threshold that maximizes the smoothed F-beta at IoU 0.5.

    Return None if there are too few ground-truth boxes, or if F-beta is too low at every threshold.
    """
    if matches.box_count < MIN_CONCLUSIVE_BOX_COUNT:
        return None
    true_positives, false_positives = np.array(
        [count_true_and_false_positives(matches, threshold) for threshold in _CANDIDATE_THRESHOLDS]
    ).T
    denominator = true_positives + false_positives + beta**2 * matches.box_count
    f_beta = (1 + beta**2) * true_positives / denominator
    if f_beta.max() < _MIN_F_BETA:
        return None
    # With a few dozen boxes, the maximum of the unsmoothed curve is mostly sampling noise.
    distances = _CANDIDATE_THRESHOLDS[:, None] - _CANDIDATE_THRESHOLDS
    kernel = np.exp(-0.5 * (distances / _SMOOTHING_SIGMA) ** 2)
    return float(_CANDIDATE_THRESHOLDS[np.argmax(kernel @ f_beta / kernel.sum(axis=1))])


def compute_voc_ap(matcher: ClassMatcher) -> float:
    """Return the Pascal VOC AP, or NaN if the class has no ground-truth boxes.

    This is the definition since 2010: IoU 0.5 and all-point interpolation.
    """
    is_true_positive, box_count = matcher.match_voc_detections()
    if not box_count:
        return np.nan
    ranks = np.flatnonzero(is_true_positive) + 1
    precision = np.arange(1, len(ranks) + 1) / ranks
    return float(np.maximum.accumulate(precision[::-1])[::-1].sum() / box_count)


def _compute_weighted_curves(matches: ClassMatches, photo_weights: NDArray[np.int32]) -> FloatArray:
    """Return the precision curves, shape (samples, IoU thresholds, 101).

    Precision peaks only at true positives, so it is computed only there.
    """
    box_counts = photo_weights @ matches.box_counts_by_photo
    required_counts = _compute_required_counts(np.maximum(box_counts, 1))
    accumulate = partial(_accumulate_weights, photo_weights, matches.photo_indices)
    is_counted = matches.true_positives | matches.false_positives
    is_ever_counted, is_ever_true = is_counted.any(axis=1), matches.true_positives.any(axis=1)
    shared_totals = accumulate(is_ever_counted, is_ever_true)
    curves = []
    for is_true, is_counted_here in zip(matches.true_positives.T, is_counted.T, strict=True):
        true_counts = accumulate(is_true, is_true)
        totals = shared_totals.compress(is_true[is_ever_true], axis=1)
        if (is_ignored := is_ever_counted & ~is_counted_here).any():
            totals -= accumulate(is_ignored | is_true, is_true) - true_counts
        curves.append(_interpolate_precision(true_counts, totals, required_counts))
    return np.where(box_counts[:, None, None] > 0, np.stack(curves, axis=1), np.nan)


def _accumulate_weights(
    photo_weights: NDArray[np.int32],
    photo_indices: IndexArray,
    is_included: BoolArray,
    is_reported: BoolArray,
) -> NDArray[np.int32]:
    """Return the cumulative weight of the included detections at each reported one, per sample.

    `is_reported` is a subset of `is_included`.
    """
    ends = np.flatnonzero(is_reported[is_included]) + 1
    sums = np.empty((len(photo_weights), len(ends)), np.int32)
    if len(ends):
        indices, starts = photo_indices[is_included][: ends[-1]], np.append(0, ends[:-1])
        if len(ends) == len(indices):
            sums = photo_weights.take(indices, axis=1)
        else:
            for weights, sample_sums in zip(photo_weights, sums, strict=True):
                np.add.reduceat(weights.take(indices), starts, dtype=np.int32, out=sample_sums)
    return sums.cumsum(axis=1, dtype=np.int32, out=sums)


def _compute_required_counts(box_counts: IndexArray) -> NDArray[np.int32]:
    """Return the fewest true positives that reach each recall threshold, shape (samples, 101)."""
    counts = np.round(box_counts[:, None] * RECALL_THRESHOLDS).astype(np.int32)
    # Dividing, as pycocotools does, gives the same floating-point rounding.
    return np.asarray(counts + (counts / box_counts[:, None] < RECALL_THRESHOLDS))


def _interpolate_precision(
    true_counts: NDArray[np.int32], totals: NDArray[np.int32], required_counts: NDArray[np.int32]
) -> FloatArray:
    """Return the highest precision with at least `required_counts` true positives, per sample."""
    # The last column is the precision of 0 at the recall thresholds that are never reached.
    precision = np.zeros((len(totals), totals.shape[1] + 1))
    np.divide(true_counts, np.maximum(totals, 1), out=precision[:, :-1])
    starts = np.array([*map(np.ndarray.searchsorted, true_counts, required_counts, strict=True)])
    starts += np.arange(len(precision))[:, None] * precision.shape[1]
    peaks = np.maximum.reduceat(precision.ravel(), starts.ravel()).reshape(starts.shape)
    return np.maximum.accumulate(peaks[:, ::-1], axis=1)[:, ::-1]
