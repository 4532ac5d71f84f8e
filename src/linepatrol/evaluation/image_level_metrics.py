"""Image-level metrics at a model's thresholds: flagged photos, and false findings per photo."""

from collections.abc import Collection, Iterable, Mapping, Sequence

import numpy as np

from linepatrol.data.annotations import LabeledPhoto
from linepatrol.model_io.model_card import ImageLevelCount, ImageLevelMetrics
from linepatrol.structures.class_metadata import ClassMetadata
from linepatrol.structures.detections import Detections

type PhotoDetections = tuple[LabeledPhoto, Detections]  # The detections are filtered by score.


def compute_image_level_metrics(
    results_by_dataset: Mapping[str, Sequence[PhotoDetections]],
    class_metadata: Mapping[str, ClassMetadata],
) -> ImageLevelMetrics:
    all_results = [result for results in results_by_dataset.values() for result in results]
    finding_classes = {name for name, metadata in class_metadata.items() if metadata.is_finding}
    flagged_counts = {
        dataset_name: _count_flagged_photos(results, finding_classes)
        for dataset_name, results in results_by_dataset.items()
    }
    parents = {name: metadata.parent for name, metadata in class_metadata.items()}
    false_defect_counts = {
        component: _count_false_defects(
            all_results, component, {name for name in parents if parents[name] == component}
        )
        for component in sorted({parent for parent in parents.values() if parent})
    }
    return ImageLevelMetrics(
        flagged={name: count for name, count in flagged_counts.items() if count.photos},
        false_on_healthy={
            name: count for name, count in false_defect_counts.items() if count.photos
        },
        false_on_backgrounds=_sum_photo_counts(
            _count_detections(detections, finding_classes)
            for photo, detections in all_results
            if photo.is_background
        ),
    )


def _count_flagged_photos(
    results: Sequence[PhotoDetections], finding_classes: set[str]
) -> ImageLevelCount:
    """Count the photos with a detected finding, among those with a ground-truth finding.

    Only a photo's annotated classes can flag it, because the others have no ground truth.
    """
    return _sum_photo_counts(
        _count_detections(detections, finding_classes & photo.annotated_classes) > 0
        for photo, detections in results
        if _count_detections(photo.ground_truth, finding_classes)
    )


def _count_false_defects(
    results: Sequence[PhotoDetections], component_class: str, defect_classes: set[str]
) -> ImageLevelCount:
    """Count the defects detected in photos of `component_class` that are annotated as healthy."""
    return _sum_photo_counts(
        _count_detections(detections, defect_classes)
        for photo, detections in results
        if component_class in photo.ground_truth.labels
        and defect_classes <= photo.annotated_classes
        and not _count_detections(photo.ground_truth, defect_classes)
    )


def _count_detections(detections: Detections, labels: Collection[str]) -> int:
    return int(np.isin(detections.labels, [*labels]).sum())


def _sum_photo_counts(counts_by_photo: Iterable[int]) -> ImageLevelCount:
    counts = list(counts_by_photo)
    return ImageLevelCount(count=sum(counts), photos=len(counts))
