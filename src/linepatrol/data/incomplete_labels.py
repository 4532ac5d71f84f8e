"""Recognition of a YOLO training split that is still being labelled.

Evaluation follows YOLO's convention that a photo without a label file is a background. Training
and written datasets need more evidence, because a false background suppresses its objects' classes.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from linepatrol.data.annotations import LabeledPhoto
from linepatrol.data.loader import DetectionDataset
from linepatrol.data.unlabeled_photos import build_skipped_photo_issue
from linepatrol.data.validation import IssueKind

_MAX_BACKGROUND_FRACTION = 0.2  # Twice the fraction that Ultralytics recommends at most.


def skip_unconfirmed_backgrounds(dataset: DetectionDataset) -> DetectionDataset:
    """Return `dataset` without its assumed training backgrounds, if its labels look incomplete."""
    assumed_paths = {i.file for i in dataset.issues if i.kind == IssueKind.ASSUMED_BACKGROUND}
    photos = [photo for photo in dataset.photos if photo.split == "train"]
    paths = {photo.path for photo in photos if photo.path in assumed_paths}
    if not paths or not _has_incomplete_labels(photos, paths):
        return dataset
    return replace(
        dataset,
        photos=[photo for photo in dataset.photos if photo.path not in paths],
        issues=[
            build_skipped_photo_issue(issue.file) if issue.file in paths else issue
            for issue in dataset.issues
        ],
    )


def _has_incomplete_labels(
    photos: Sequence[LabeledPhoto], unlabeled_paths: Collection[Path]
) -> bool:
    if len(unlabeled_paths) > _MAX_BACKGROUND_FRACTION * len(photos):
        return True
    labeled_photos = [photo for photo in photos if photo.path not in unlabeled_paths]
    # Pre-labels, for example, have an empty file for each background.
    has_explicit_backgrounds = any(not len(photo.ground_truth) for photo in labeled_photos)
    # Labelling tools show the photos in name order.
    is_interrupted = min(unlabeled_paths) > max(photo.path for photo in labeled_photos)
    return has_explicit_backgrounds or is_interrupted
