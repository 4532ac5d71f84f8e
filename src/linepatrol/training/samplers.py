"""Repeat-factor sampling, dataset weights and class weights, which counter imbalance."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from linepatrol.data.annotations import LabeledPhoto
from linepatrol.data.loader import DetectionDataset
from linepatrol.data.merged_dataset import DatasetSplits
from linepatrol.structures.box_ops import FloatArray
from linepatrol.utils.errors import RefusedError

_REPEAT_THRESHOLD = 0.2  # A class on a smaller fraction of the photos is oversampled.
_MAX_REPEAT_FACTOR = 3.0
_MAX_CLASS_WEIGHT = 3.0


class RepeatFactorSampler:
    def __init__(
        self, splits: DatasetSplits, background_fraction: float, repeat_rare_photos: bool
    ) -> None:
        self._photos = splits.train_split
        self._box_counts = _count_boxes_by_class(splits)
        synthetic_paths = {
            photo.path
            for dataset in splits.datasets
            if dataset.manifest.synthetic
            for photo in dataset.photos
        }
        # Synthetic photos are neither repeated nor pasted, so that they remain a minority.
        real_labels: list[list[str]] = [
            [] if photo.path in synthetic_paths else photo.ground_truth.labels.tolist()
            for photo in self._photos
        ]
        self._photo_weights = _compute_repeat_factors([set(labels) for labels in real_labels])
        if not repeat_rare_photos:
            self._photo_weights.fill(1)
        is_background = np.array([photo.is_background for photo in self._photos])
        if any(dataset.manifest.weight for dataset in splits.datasets):
            self._apply_dataset_weights(splits.datasets)
        elif is_background.any():
            total_weight = self._photo_weights[~is_background].sum() / (1 / background_fraction - 1)
            self._photo_weights[is_background] = min(1, total_weight / is_background.sum())

        mean_count = self._box_counts.total() / len(self._box_counts)
        self._rare_objects = [
            (photo, box_index)
            for photo, labels in zip(self._photos, real_labels, strict=True)
            for box_index, label in enumerate(labels)
            if self._box_counts[label] < mean_count
        ]
        self._rare_weights = self._compute_rarity_weights(
            [photo.ground_truth.labels[box_index] for photo, box_index in self._rare_objects]
        )

    def sample_photo(self, rng: Generator) -> LabeledPhoto:
        return self._photos[_sample_index(self._photo_weights, rng)]

    def sample_box(self, photo: LabeledPhoto, rng: Generator) -> FloatArray:
        """Sample an xyxy box of `photo`, with higher probability for rarer classes."""
        weights = self._compute_rarity_weights([*photo.ground_truth.labels])
        return np.asarray(photo.ground_truth.xyxy[_sample_index(weights, rng)])

    def sample_rare_object(self, rng: Generator) -> tuple[LabeledPhoto, FloatArray] | None:
        """Sample a photo and box of a class with a below-average box count, if there is one."""
        if not self._rare_objects:
            return None
        photo, box_index = self._rare_objects[_sample_index(self._rare_weights, rng)]
        return photo, photo.ground_truth.xyxy[box_index]

    def _apply_dataset_weights(self, datasets: Sequence[DetectionDataset]) -> None:
        """Scale the photo weights so that those of each dataset sum to its `weight`."""
        for dataset in datasets:
            paths = {photo.path for photo in dataset.photos}
            is_member = np.array([photo.path in paths for photo in self._photos])
            if is_member.any() and dataset.manifest.weight:
                total_weight = self._photo_weights[is_member].sum()
                self._photo_weights[is_member] *= dataset.manifest.weight / total_weight

    def _compute_rarity_weights(self, labels: list[str]) -> FloatArray:
        return np.array([self._box_counts[label] ** -0.5 for label in labels])


def validate_dataset_weights(datasets: Sequence[DetectionDataset]) -> None:
    unweighted_names = [dataset.name for dataset in datasets if not dataset.manifest.weight]
    if 0 < len(unweighted_names) < len(datasets):
        raise RefusedError(
            f"Some datasets have a sampling `weight`, but not {', '.join(unweighted_names)}. "
            "Set it in the manifest of every dataset, or of none."
        )


def compute_class_weights(splits: DatasetSplits, exponent: float) -> list[float]:
    """Return a loss weight per class, so that the most frequent classes do not dominate."""
    counts = np.array([*map(_count_boxes_by_class(splits).__getitem__, splits.classes)])
    counts[counts == 0] = counts.max()  # A class without boxes gets weight 1.
    return [*map(float, ((counts.max() / counts) ** exponent).clip(max=_MAX_CLASS_WEIGHT))]


def _count_boxes_by_class(splits: DatasetSplits) -> Counter[str]:
    return Counter(
        label for photo in splits.train_split for label in photo.ground_truth.labels.tolist()
    )


def _compute_repeat_factors(classes_per_photo: list[set[str]]) -> FloatArray:
    """Return each photo's repeat factor, which its rarest class determines."""
    photo_counts = Counter(label for labels in classes_per_photo for label in labels)
    rarest_counts = [
        min((photo_counts[label] for label in labels), default=len(classes_per_photo))
        for labels in classes_per_photo
    ]
    threshold_count = _REPEAT_THRESHOLD * sum(map(bool, classes_per_photo))
    return np.asarray(
        np.sqrt(np.divide(threshold_count, rarest_counts)).clip(1, _MAX_REPEAT_FACTOR)
    )


def _sample_index(weights: FloatArray, rng: Generator) -> int:
    return int(rng.choice(len(weights), p=weights / weights.sum()))
