"""Inference on labelled photos, for evaluation and calibration."""

from collections.abc import Sequence
from dataclasses import replace

from linepatrol.data.annotations import LabeledPhoto
from linepatrol.data.transforms.corruptions import apply_corruption, create_photo_rng
from linepatrol.evaluation.matching import ClassMatcher, ClassMatches
from linepatrol.evaluation.overlaps import build_overlap_index
from linepatrol.inference.pipeline import InferencePipeline
from linepatrol.media.image_io import read_photo
from linepatrol.structures.class_metadata import canonicalize_class_names
from linepatrol.structures.detections import Detections
from linepatrol.utils.concurrency import map_in_order
from linepatrol.utils.errors import PhotoError, capture_photo_error
from linepatrol.utils.progress import ProgressCallback, ignore_progress, track_progress

_CORRUPTION_LONG_SIDE_PX = 1600  # Independent of the effort, so that all efforts get equal noise.


def predict_photos(
    pipeline: InferencePipeline,
    photos: Sequence[LabeledPhoto],
    corruption: str | None = None,
    worker_count: int | None = None,
    progress: ProgressCallback = ignore_progress,
) -> list[Detections | PhotoError]:
    """Return the detections or the read error of each photo, after applying any `corruption`.

    Decoding and inference are those of `detect`, but the class thresholds are not applied.
    """

    @capture_photo_error
    def predict_photo(sample: LabeledPhoto) -> Detections:
        if corruption is None:
            return pipeline(pipeline.read_photo(sample.path))
        photo = read_photo(sample.path, _CORRUPTION_LONG_SIDE_PX)
        pixels = apply_corruption(photo.pixels, corruption, create_photo_rng(sample.path))
        return pipeline(replace(photo, pixels=pixels))

    results = map_in_order(predict_photo, photos, worker_count)
    return list(track_progress(results, len(photos), corruption or "Detecting", progress))


def predict_readable_photos(
    pipeline: InferencePipeline,
    photos: Sequence[LabeledPhoto],
    corruption: str | None = None,
    worker_count: int | None = None,
) -> list[Detections]:
    """Return the detections of `photos` that were validated before. Raise any `PhotoError`."""
    detections = []
    for result in predict_photos(pipeline, photos, corruption, worker_count):
        if isinstance(result, PhotoError):
            raise result
        detections.append(result)
    return detections


def fill_missing_results(
    results: Sequence[Detections | PhotoError | None], classes: Sequence[str]
) -> list[Detections]:
    """Return detections with labels spelt as in `classes`, empty for a photo without a result."""
    detections = [r if isinstance(r, Detections) else Detections.from_lists() for r in results]
    labels = [*{label for result in detections for label in set(result.labels.tolist())}]
    if canonicalize_class_names(labels, classes) == labels:  # Avoids a copy of every label.
        return detections
    return [result.canonicalize_labels(classes) for result in detections]


def predict_and_match_photos(
    pipeline: InferencePipeline, photos: Sequence[LabeledPhoto], worker_count: int | None = None
) -> dict[str, ClassMatches]:
    """Return the matches between detections and ground truth for each class of `pipeline`."""
    detections = predict_readable_photos(pipeline, photos, worker_count=worker_count)
    index = build_overlap_index([*pipeline.predictor.class_metadata], photos, detections)
    return {label: ClassMatcher(index, label).match_detections() for label in index.classes}
