"""Score threshold calibration on the calibration split, with metrics on the validation split."""

from collections.abc import Mapping, Sequence

from linepatrol.data.merged_dataset import DatasetSplits
from linepatrol.evaluation.evaluator import predict_readable_photos
from linepatrol.evaluation.image_level_metrics import compute_image_level_metrics
from linepatrol.evaluation.matching import ClassMatches, match_class_detections
from linepatrol.evaluation.metrics import compute_class_metrics, select_score_threshold
from linepatrol.inference.config import DEFAULT_SCORE_THRESHOLD
from linepatrol.inference.pipeline import InferencePipeline
from linepatrol.model_io.model_card import ClassCalibration, ImageLevelMetrics
from linepatrol.structures.class_metadata import ClassMetadata
from linepatrol.structures.detections import Detections
from linepatrol.utils.grouping import group_by

_FINDING_F_BETA = 2  # Favour recall: a missed defect costs far more than a false positive.
_MAX_FINDINGS_PER_BACKGROUND = 0.02


def select_class_threshold(matches: ClassMatches, metadata: ClassMetadata) -> float | None:
    """Return the best threshold for a class in its role, or None if `matches` are inconclusive."""
    return select_score_threshold(matches, _FINDING_F_BETA if metadata.is_finding else 1)


def calibrate_thresholds(
    pipeline: InferencePipeline, splits: DatasetSplits, inherited_thresholds: Mapping[str, float]
) -> tuple[dict[str, ClassCalibration], ImageLevelMetrics]:
    """Return each class's threshold with its validation metrics, and the image-level metrics.

    If the calibration split is inconclusive for a class, its threshold comes from
    `inherited_thresholds`, or else is the default.
    """
    class_metadata = pipeline.predictor.class_metadata
    photos = splits.calibration_split
    predictions = predict_readable_photos(pipeline, photos)
    selected_thresholds = {
        name: select_class_threshold(match_class_detections(name, photos, predictions), metadata)
        for name, metadata in class_metadata.items()
    }
    thresholds = {
        name: threshold or inherited_thresholds.get(name, DEFAULT_SCORE_THRESHOLD)
        for name, threshold in selected_thresholds.items()
    }
    thresholds |= _limit_background_findings(
        {name: thresholds[name] for name in thresholds if class_metadata[name].is_finding},
        [d for photo, d in zip(photos, predictions, strict=True) if photo.is_background],
    )

    predictions = predict_readable_photos(pipeline, splits.validation_split)
    calibrations = {
        name: ClassCalibration(
            threshold=threshold,
            threshold_is_default=selected_thresholds[name] is None,
            validation=compute_class_metrics(
                match_class_detections(name, splits.validation_split, predictions), threshold
            ),
        )
        for name, threshold in thresholds.items()
    }
    return calibrations, count_validation_findings(predictions, splits, thresholds, class_metadata)


def count_validation_findings(
    predictions: Sequence[Detections],
    splits: DatasetSplits,
    thresholds: Mapping[str, float],
    class_metadata: Mapping[str, ClassMetadata],
) -> ImageLevelMetrics:
    """Return the image-level metrics of `predictions`, which are those of the validation split."""
    dataset_name_by_path = {
        photo.path: dataset.name for dataset in splits.datasets for photo in dataset.photos
    }
    reported = (detections.filter_by_score(thresholds) for detections in predictions)
    results_by_dataset = group_by(
        zip(splits.validation_split, reported, strict=True),
        lambda result: dataset_name_by_path[result[0].path],
    )
    return compute_image_level_metrics(results_by_dataset, class_metadata)


def _limit_background_findings(
    thresholds: Mapping[str, float], background_predictions: Sequence[Detections]
) -> dict[str, float]:
    """Return `thresholds`, raised until few background photos have a finding.

    F-beta alone tolerates false positives in proportion to the labelled objects, but most photos
    in use show none. The default threshold is the limit, so that one outlier silences no class.
    """
    findings = [
        (score, label)
        for detections in background_predictions
        for label, score, _ in detections
        if label in thresholds and score >= thresholds[label]
    ]
    allowed_count = int(_MAX_FINDINGS_PER_BACKGROUND * len(background_predictions))
    raised = dict(thresholds)
    for score, label in sorted(findings, reverse=True)[allowed_count:]:
        next_threshold = (int(100 * score) + 1) / 100
        raised[label] = max(raised[label], min(next_threshold, DEFAULT_SCORE_THRESHOLD))
    return raised
