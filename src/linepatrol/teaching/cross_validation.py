"""Grouped cross-validation on the user's own photos, which are too few to hold any out."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from linepatrol.data.annotations import LabeledPhoto
from linepatrol.data.leakage_groups import group_related_photos
from linepatrol.data.splits import split_groups
from linepatrol.evaluation.matching import ClassMatches, match_class_detections
from linepatrol.media.perceptual_hash import PerceptualHash
from linepatrol.model_io.model_card import MIN_CONCLUSIVE_BOX_COUNT
from linepatrol.structures.detections import Detections

FOLD_COUNT = 3


class Folds(NamedTuple):
    classes: list[str]  # The classes that have enough boxes and locations for a figure.
    # The scored photos of each fold. Photos of one tower, video or view share a fold.
    photos: list[list[LabeledPhoto]]

    def match_detections(self, detections: Mapping[Path, Detections]) -> dict[str, ClassMatches]:
        photos = [photo for fold in self.photos for photo in fold]
        ordered = [detections[photo.path] for photo in photos]
        return {name: match_class_detections(name, photos, ordered) for name in self.classes}


def plan_folds(
    photos: Sequence[LabeledPhoto],
    fingerprints: Mapping[Path, PerceptualHash],
    seen_paths: Collection[Path],
    known_classes: Collection[str],
) -> Folds:
    """Split `photos` into folds. There are none if no class has enough photos.

    The starting model was trained on `seen_paths`, so `known_classes` are not scored on them.
    """
    unseen = [
        replace(p, annotated_classes=p.annotated_classes.difference(known_classes))
        if p.path in seen_paths
        else p
        for p in photos
    ]
    scored = [photo for photo in unseen if photo.annotated_classes]
    groups = group_related_photos(scored, fingerprints) if scored else []
    box_counts: Counter[str] = Counter()
    group_counts: Counter[str] = Counter()
    for group in groups:
        labels = [
            label
            for photo in group
            for label in photo.ground_truth.labels.tolist()
            if label in photo.annotated_classes
        ]
        box_counts.update(labels)
        group_counts.update({*labels})
    classes = sorted(
        name
        for name, box_count in box_counts.items()
        if box_count >= MIN_CONCLUSIVE_BOX_COUNT and group_counts[name] >= FOLD_COUNT
    )
    if not classes:
        return Folds([], [])
    folds = split_groups(groups, [1 / FOLD_COUNT] * FOLD_COUNT)
    return Folds(classes, [fold for fold in folds if fold])
