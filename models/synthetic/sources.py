"""The real training photos from which synthetic images are made."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from numpy.random import Generator

from linepatrol.data.annotations import LabeledPhoto
from linepatrol.data.manifest import DatasetManifest
from linepatrol.data.merged_dataset import build_dataset_splits

_MODELS_DIRECTORY = Path(__file__).parents[1]
_UNLABELED_DATASET_NAMES = {"skies", "streets"}


@dataclass(frozen=True)
class SourcePhotos:
    photos_by_dataset: Mapping[str, Sequence[LabeledPhoto]]

    @classmethod
    def load(cls, data_directory: Path, dataset_names: Collection[str]) -> Self:
        """Load the training split of each dataset, without its calibration or validation photos."""
        unlabeled_names = sorted(_UNLABELED_DATASET_NAMES.intersection(dataset_names))
        labeled_names = sorted({*dataset_names} - _UNLABELED_DATASET_NAMES)
        splits = build_dataset_splits(
            [data_directory / name for name in labeled_names],
            [data_directory / name for name in unlabeled_names],
        )
        training_photos = {*splits.train_split}
        return cls(
            {
                name: [
                    # The unlabelled datasets are split as backgrounds, but cover no class.
                    replace(photo, annotated_classes=frozenset()) if photo.is_background else photo
                    for photo in dataset.photos
                    if photo in training_photos
                ]
                for name, dataset in zip(
                    labeled_names + unlabeled_names, splits.datasets, strict=True
                )
            }
        )

    def sample_photo(self, dataset_name: str, rng: Generator) -> LabeledPhoto:
        photos = self.photos_by_dataset[dataset_name]
        return photos[int(rng.integers(len(photos)))]


def read_dataset_terms(dataset_name: str) -> str:
    """Return the terms of a real dataset, as the manifests of the bundled models declare them."""
    return DatasetManifest.from_toml(min(_MODELS_DIRECTORY.glob(f"*/*/{dataset_name}.toml"))).terms
