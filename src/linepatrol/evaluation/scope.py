"""The scope of an evaluation: the selection of photos to score, and what was omitted.

The selection is the evaluation split, without the photos that a model was trained on.
"""

import logging
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Literal

from linepatrol.data.annotations import LabeledPhoto
from linepatrol.data.deduplication import find_duplicates, scan_photos
from linepatrol.data.file_index import infer_split_from_path, parse_split_name
from linepatrol.data.loader import DetectionDataset
from linepatrol.data.merged_dataset import DatasetSplits, resplit_datasets
from linepatrol.data.validation import IssueKind
from linepatrol.evaluation.photo_hashes import find_photo_uses
from linepatrol.media.perceptual_hash import PerceptualHash
from linepatrol.model_io.model_card import DatasetAttribution, ModelCard, PhotoUse
from linepatrol.structures.class_metadata import normalize_class_name
from linepatrol.utils.errors import RefusedError
from linepatrol.utils.progress import ProgressCallback

type SplitName = Literal["val", "test", "held_out", "all"]
type OverlapCheck = Literal["photo_hashes", "dataset_names", "none"]

_FORMAT_1_VALIDATION_FRACTION = 0.1  # Of a dataset without a validation split.
_SPLIT_DESCRIPTIONS = {
    "val": "the validation split",
    "test": "the test split",
    "held_out": "those that the model has not seen, of a dataset without a validation split",
    "all": "the whole dataset, which has no validation or test split",
}
_OVERLAP_DESCRIPTIONS = {
    "photo_hashes": "none found by the photo hashes on the model card",
    "dataset_names": "none known; the model card lists datasets by name, without photo hashes",
    "none": "unknown; a predictions file or an imported model does not list its training photos",
}
OMISSION_DESCRIPTIONS = {
    "training": "used for training",
    "calibration": "used to choose the thresholds",
    "duplicate": "duplicating a photo that the model has seen",
    "unlabelled": "without labels",
}

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class PhotoSelection:
    split: SplitName
    photos: list[LabeledPhoto]
    omitted: dict[Path, str]  # The reason: a `PhotoUse` other than "validation", or "unlabelled".
    overlap_check: OverlapCheck  # The least reliable method used to identify training photos.
    training_photo_count: int  # Of `photos`. It is 0 unless the caller asked to include them.


@dataclass(frozen=True)
class EvaluationScope:
    selection: PhotoSelection
    unreadable: dict[Path, str]  # The cause of each read error. The boxes count as missed.
    without_prediction: list[Path]  # Their boxes count as missed.
    classes_not_in_data: list[str]  # Not scored.
    classes_not_in_model: list[str]  # Their boxes count as missed.
    thresholds: dict[str, float | None]  # By scored class. None if the model lacks the class.

    def to_dict(self) -> dict[str, object]:
        return {
            "split": self.selection.split,
            "photos": len(self.selection.photos),
            "training_photos_scored": self.selection.training_photo_count,
            "training_overlap_check": self.selection.overlap_check,
            "unreadable": [
                {"photo": str(path), "cause": cause} for path, cause in self.unreadable.items()
            ],
            "without_prediction": [str(path) for path in self.without_prediction],
            "omitted": [
                {"photo": str(path), "reason": reason}
                for path, reason in self.selection.omitted.items()
            ],
            "classes_not_in_data": self.classes_not_in_data,
            "classes_not_in_model": self.classes_not_in_model,
            "thresholds": self.thresholds,
        }

    def format_rows(self) -> list[tuple[str, str]]:
        """Return (heading, text) rows for display. The metrics tables show the thresholds."""
        selection = self.selection
        overlap = _OVERLAP_DESCRIPTIONS[selection.overlap_check]
        if overlap_count := selection.training_photo_count:
            overlap = f"{overlap_count}, so these figures overstate the accuracy on new photos"
        omissions = [
            f"{count} {OMISSION_DESCRIPTIONS[reason]}"
            for reason, count in Counter(selection.omitted.values()).most_common()
        ]
        return [
            ("Photos scored", f"{len(selection.photos)}: {_SPLIT_DESCRIPTIONS[selection.split]}"),
            ("Training photos scored", overlap),
            ("Photos omitted", ", ".join(omissions) or "none"),
            ("Unreadable photos (scored as missed)", str(len(self.unreadable) or "none")),
            (
                "Photos without a prediction (scored as missed)",
                str(len(self.without_prediction) or "none"),
            ),
            (
                "Classes only in the dataset (scored as missed)",
                ", ".join(self.classes_not_in_model) or "none",
            ),
            (
                "Classes only in the model or predictions (not scored)",
                ", ".join(self.classes_not_in_data) or "none",
            ),
        ]


def select_photos(
    dataset: DetectionDataset,
    cards: Sequence[ModelCard],
    include_training_photos: bool,
    progress: ProgressCallback,
) -> PhotoSelection:
    """Select the `val` split, else `test`, else all, without the photos that `cards` have seen."""
    split, photos = _select_split(dataset)
    finder = _SeenPhotoFinder(dataset, photos, progress)
    seen_uses: dict[Path, PhotoUse] = {}
    for card in cards:
        seen_uses |= finder.match_hashes(card)
        if split == "all":
            seen_uses |= finder.match_dataset_names(card, include_training_photos)

    omitted = dict.fromkeys(_find_unlabeled_photos(dataset, split), "unlabelled")
    overlap_check = _get_overlap_check(cards)
    if include_training_photos or not seen_uses:
        return PhotoSelection(split, photos, omitted, overlap_check, len(seen_uses))
    unseen_photos = [photo for photo in photos if photo.path not in seen_uses]
    if not unseen_photos:
        raise RefusedError(
            f"The model was trained or calibrated on all {len(photos)} photos to score in "
            f"'{dataset.root}'. Pass photos that it has not seen, such as the validation split, "
            "or pass --include-training-photos."
        )
    log.warning(
        "Omitting %d of %d photos, because the model has seen them in training. Pass "
        "--include-training-photos to score them too.",
        len(photos) - len(unseen_photos),
        len(photos),
    )
    omitted |= {photo.path: seen_uses[photo.path] for photo in photos if photo.path in seen_uses}
    return PhotoSelection(
        "held_out" if split == "all" else split, unseen_photos, omitted, overlap_check, 0
    )


@dataclass(frozen=True)
class _SeenPhotoFinder:
    """Finds the photos that influenced a model. It decodes photos only if a card requires it."""

    dataset: DetectionDataset
    photos: list[LabeledPhoto]
    progress: ProgressCallback

    @cached_property
    def _fingerprints(self) -> Mapping[Path, PerceptualHash]:
        return scan_photos(self.photos, self.progress).fingerprints

    @cached_property
    def _readable_photos(self) -> list[LabeledPhoto]:
        photos = (photo for photo in self.photos if photo.path in self._fingerprints)
        return sorted(photos, key=lambda photo: photo.path.parts)

    def match_hashes(self, card: ModelCard) -> dict[Path, PhotoUse]:
        """Return the photos whose hashes `card` lists as seen, and altered copies of them."""
        if card.photo_history is None:
            return {}
        uses = find_photo_uses(card.photo_history, self._fingerprints)
        seen_uses: dict[Path, PhotoUse] = {p: use for p, use in uses.items() if use != "validation"}
        new_photos = [photo for photo in self._readable_photos if photo.path not in uses]
        seen_photos = [photo for photo in self._readable_photos if photo.path in seen_uses]
        for duplicate in find_duplicates(new_photos, seen_photos, self._fingerprints):
            seen_uses[duplicate.photo.path] = "duplicate"
        return seen_uses

    def match_dataset_names(self, card: ModelCard, allow_unknown: bool) -> dict[Path, PhotoUse]:
        """Return the seen photos of a dataset that `card` identifies only by its name and size.

        The training split is recomputed, and accepted if its size is the one on the card.
        Otherwise the dataset is refused or, with `allow_unknown`, all its photos count as seen.
        """
        candidates = [
            attribution
            for attribution in card.get_photo_history().unhashed_data
            if attribution.training_photos <= len(self.photos)
        ]
        name_matches = [c for c in candidates if c.name in self._dataset_names]
        if not name_matches and not self._is_renamed_dataset(card, candidates):
            return {}
        splits = self._training_splits
        for attribution in name_matches:
            if attribution.training_photos == len(splits.train_split):
                continue
            if allow_unknown:
                return {photo.path: "training" for photo in self.photos}
            raise RefusedError(
                f"The model was trained on {attribution.training_photos} photos of a dataset named "
                f"'{attribution.name}', and its card does not record which of the "
                f"{len(self.photos)} photos in '{self.dataset.root}' were held out. Pass the "
                "validation split, rename the directory if it is a different dataset, or pass "
                "--include-training-photos."
            )
        photos_by_use: dict[PhotoUse, Iterable[LabeledPhoto]] = {
            "training": splits.train_split,
            "calibration": splits.calibration_split,
            "duplicate": {*splits.datasets[0].photos} - {*splits.photos},
        }
        return {photo.path: use for use, photos in photos_by_use.items() for photo in photos}

    def _is_renamed_dataset(self, card: ModelCard, candidates: list[DatasetAttribution]) -> bool:
        """Return whether the split reproduces the card's validation boxes and a training size."""
        expected_box_counts = Counter(
            {normalize_class_name(c.name): c.standard.validation.boxes for c in card.classes}
        )
        # The first two conditions avoid decoding the photos of most unrelated datasets.
        return (
            bool(candidates)
            and Counter() < expected_box_counts <= _count_boxes(self.photos)
            and _count_boxes(self._training_splits.validation_split) == expected_box_counts
            and len(self._training_splits.train_split) in {c.training_photos for c in candidates}
        )

    @cached_property
    def _training_splits(self) -> DatasetSplits:
        # Format 1 training skipped the YOLO photos without a label file.
        photos = [photo for photo in self._readable_photos if photo.label_file]
        dataset = replace(self.dataset, photos=photos)
        splits = DatasetSplits([], [dataset], train_split=photos, fingerprints=self._fingerprints)
        return resplit_datasets(splits, _FORMAT_1_VALIDATION_FRACTION)

    @cached_property
    def _dataset_names(self) -> set[str]:
        """The possible names, including `NAME` for `NAME/train` or `NAME/images/train`."""
        directory = self.dataset.root.resolve()
        names = {self.dataset.name, directory.name}
        while parse_split_name(directory.name) or directory.name.lower() == "images":
            directory = directory.parent
            names.add(directory.name)
        return names


def _select_split(dataset: DetectionDataset) -> tuple[SplitName, list[LabeledPhoto]]:
    for split in ("val", "test"):
        if photos := [photo for photo in dataset.photos if photo.split == split]:
            return split, photos
    return "all", dataset.photos


def _find_unlabeled_photos(dataset: DetectionDataset, split: SplitName) -> list[Path]:
    """Return the photos without labels, except those in a directory of another split."""
    return [
        issue.file
        for issue in dataset.issues
        if issue.kind == IssueKind.UNLABELLED_PHOTO
        and (split == "all" or infer_split_from_path(*issue.file.parts[-3:-1]) in (split, None))
    ]


def _get_overlap_check(cards: Sequence[ModelCard]) -> OverlapCheck:
    if not cards or any(card.is_imported for card in cards):
        return "none"
    return "photo_hashes" if all(card.photo_history for card in cards) else "dataset_names"


def _count_boxes(photos: Sequence[LabeledPhoto]) -> Counter[str]:
    return Counter(
        normalize_class_name(label)
        for photo in photos
        for label in photo.ground_truth.labels.tolist()
    )
