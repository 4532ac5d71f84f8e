"""Per-class and overall metrics of an evaluation, with bootstrap confidence intervals."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from linepatrol.data.annotations import LabeledPhoto
from linepatrol.evaluation.error_analysis import ErrorAnalysis, analyze_errors
from linepatrol.evaluation.matching import COCO_IOU_THRESHOLDS, ClassMatcher
from linepatrol.evaluation.metrics import (
    compute_average_precision,
    compute_bootstrap_ap,
    compute_precision_curves,
    compute_voc_ap,
    count_true_and_false_positives,
)
from linepatrol.evaluation.overlaps import MIN_PAIR_IOU, build_overlap_index
from linepatrol.structures.box_ops import FloatArray
from linepatrol.structures.detections import Detections

_IOU_THRESHOLDS = np.append(MIN_PAIR_IOU, COCO_IOU_THRESHOLDS)
_AREA_RANGES_PX = {"small": (0, 32**2), "medium": (32**2, 96**2), "large": (96**2, np.inf)}
_BOOTSTRAP_SAMPLE_COUNT = 300


@dataclass(frozen=True)
class Metrics:
    """The metrics of `evaluate --json`. Rates and APs are fractions, or None if undefined."""

    ap: float | None
    ap50: float | None
    ap75: float | None
    ap_interval: tuple[float, float] | None  # The 95% interval of a bootstrap over photos.
    ap50_interval: tuple[float, float] | None
    ap_by_iou: dict[str, float | None]
    ap_by_size: dict[str, float | None]
    voc_ap: float | None
    # The remaining fields are measured at the score thresholds and IoU 0.5.
    boxes: int
    found: int  # True positives.
    false_alarms: int  # False positives.
    precision: float | None
    recall: float | None  # Power utilities call this found/true.
    f1: float | None
    false_per_true: float | None  # False positives per ground-truth box.
    obscured_boxes: int  # Ground-truth boxes marked as occluded or truncated.
    obscured_recall: float | None


@dataclass(frozen=True, eq=False)
class EvaluationSummary:
    overall: Metrics  # APs are means over the classes that have boxes, and counts are sums.
    classes: dict[str, Metrics]
    precision_curves: dict[str, FloatArray]  # At IoU 0.5.
    error_analysis: ErrorAnalysis
    bootstrap_ap50: FloatArray  # The seed is fixed, so the samples of two models are paired.


class _DetectionCounts(NamedTuple):
    box_count: int
    true_positive_count: int
    false_positive_count: int
    occluded_count: int
    occluded_true_positive_count: int


@dataclass(frozen=True, eq=False)
class _ClassStatistics:
    """The statistics of one class, in a form that can be averaged or summed over classes."""

    ap_by_iou: FloatArray  # At `_IOU_THRESHOLDS`.
    ap_by_size: FloatArray  # In `_AREA_RANGES_PX`.
    voc_ap: float
    bootstrap_ap: FloatArray  # (bootstrap samples, COCO IoU thresholds)
    counts: _DetectionCounts


def summarize_detections(
    photos: Sequence[LabeledPhoto],
    detections: Sequence[Detections],
    thresholds: Mapping[str, float],
) -> EvaluationSummary:
    """Score the classes in `thresholds`, which maps each class name to its score threshold."""
    classes = [*thresholds]
    index = build_overlap_index(classes, photos, detections)
    errors = analyze_errors(index, thresholds)
    bootstrap_weights = (
        np.random.default_rng(0)
        .multinomial(len(photos), np.full(len(photos), 1 / len(photos)), _BOOTSTRAP_SAMPLE_COUNT)
        .astype(np.int32)
    )

    statistics: dict[str, _ClassStatistics] = {}
    precision_curves = {}
    for label, threshold in thresholds.items():
        matcher = ClassMatcher(index, label)
        matches = matcher.match_detections()
        loose_matches = matcher.match_detections(_IOU_THRESHOLDS[:1])
        curves = compute_precision_curves(matches)
        matches_by_size = (matcher.match_detections(area_range=a) for a in _AREA_RANGES_PX.values())
        statistics[label] = _ClassStatistics(
            ap_by_iou=np.append(compute_average_precision(loose_matches), curves.mean(axis=1)),
            ap_by_size=np.array([compute_average_precision(m).mean() for m in matches_by_size]),
            voc_ap=compute_voc_ap(matcher),
            bootstrap_ap=compute_bootstrap_ap(matches, bootstrap_weights),
            counts=_DetectionCounts(
                matches.box_count,
                *count_true_and_false_positives(matches, threshold),
                errors.occluded_counts[label],
                errors.occluded_true_positive_counts[label],
            ),
        )
        if matches.box_count:
            precision_curves[label] = curves[0]
    return EvaluationSummary(
        overall=_aggregate_metrics([*statistics.values()]),
        classes={label: _aggregate_metrics([statistics[label]]) for label in classes},
        precision_curves=precision_curves,
        error_analysis=errors,
        bootstrap_ap50=_average_over_classes([s.bootstrap_ap[:, 0] for s in statistics.values()]),
    )


def compute_mean_ap50(
    photos: Sequence[LabeledPhoto], detections: Sequence[Detections], classes: Sequence[str]
) -> float | None:
    """Return the mean AP50 of the `classes` that have ground-truth boxes, or None if none has."""
    index = build_overlap_index(classes, photos, detections)
    matches_by_class = (
        ClassMatcher(index, label).match_detections(COCO_IOU_THRESHOLDS[:1]) for label in classes
    )
    return _to_optional_float(
        _average_over_classes([compute_average_precision(m)[0] for m in matches_by_class])
    )


def _aggregate_metrics(class_statistics: Sequence[_ClassStatistics]) -> Metrics:
    iou_aps = _average_over_classes([s.ap_by_iou for s in class_statistics])
    size_aps = _average_over_classes([s.ap_by_size for s in class_statistics])
    bootstrap_aps = _average_over_classes([s.bootstrap_ap for s in class_statistics])
    ap_by_iou = {
        f"{iou_threshold:.2g}": _to_optional_float(ap)
        for iou_threshold, ap in zip(_IOU_THRESHOLDS, iou_aps, strict=True)
    }
    totals = _DetectionCounts(*np.sum([s.counts for s in class_statistics], axis=0).tolist())
    detection_count = totals.true_positive_count + totals.false_positive_count
    return Metrics(
        ap=_to_optional_float(iou_aps[1:].mean()),
        ap50=ap_by_iou["0.5"],
        ap75=ap_by_iou["0.75"],
        ap_interval=_compute_confidence_interval(bootstrap_aps.mean(axis=1)),
        ap50_interval=_compute_confidence_interval(bootstrap_aps[:, 0]),
        ap_by_iou=ap_by_iou,
        ap_by_size=dict(zip(_AREA_RANGES_PX, map(_to_optional_float, size_aps), strict=True)),
        voc_ap=_to_optional_float(_average_over_classes([s.voc_ap for s in class_statistics])),
        boxes=totals.box_count,
        found=totals.true_positive_count,
        false_alarms=totals.false_positive_count,
        precision=_compute_ratio(totals.true_positive_count, detection_count),
        recall=_compute_ratio(totals.true_positive_count, totals.box_count),
        f1=_compute_ratio(2 * totals.true_positive_count, detection_count + totals.box_count),
        false_per_true=_compute_ratio(totals.false_positive_count, totals.box_count),
        obscured_boxes=totals.occluded_count,
        obscured_recall=_compute_ratio(totals.occluded_true_positive_count, totals.occluded_count),
    )


def _average_over_classes(values_by_class: ArrayLike) -> FloatArray:
    """Return the mean over the first axis, ignoring the NaNs of classes without boxes."""
    values = np.asarray(values_by_class)
    with np.errstate(invalid="ignore"):  # `np.nanmean` would warn if every class is NaN.
        return np.asarray(np.nansum(values, axis=0) / (~np.isnan(values)).sum(axis=0))


def _to_optional_float(value: FloatArray | np.floating) -> float | None:
    return None if np.isnan(value) else float(value)


def _compute_ratio(numerator: int, denominator: int) -> float | None:
    return numerator / denominator if denominator else None


def _compute_confidence_interval(values: FloatArray) -> tuple[float, float] | None:
    if np.isnan(values).all():
        return None
    lower_bound, upper_bound = np.nanquantile(values, [0.025, 0.975]).tolist()
    return lower_bound, upper_bound
