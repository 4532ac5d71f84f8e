"""Merging of datasets by class name into training, calibration and validation splits."""

import logging
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from linepatrol.data.annotations import LabeledPhoto, Split, collect_class_names
from linepatrol.data.deduplication import find_duplicates, find_overlapping_crops, scan_photos
from linepatrol.data.incomplete_labels import skip_unconfirmed_backgrounds
from linepatrol.data.leakage_groups import group_related_photos
from linepatrol.data.loader import (
    DetectionDataset,
    open_background_dataset,
    read_datasets,
    validate_unique_photo_paths,
)
from linepatrol.data.overlapping_crops import Keypoints, read_keypoints
from linepatrol.data.splits import PhotoList, split_groups
from linepatrol.data.validation import log_warnings, raise_on_blocking_issues
from linepatrol.media.perceptual_hash import PerceptualHash
from linepatrol.utils.concurrency import map_in_order
from linepatrol.utils.errors import RefusedError
from linepatrol.utils.progress import ProgressCallback, ignore_progress, track_progress

_HOLDOUT_FRACTION = 0.1
_MAX_VALIDATION_FRACTION = 0.6

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class DatasetSplits:
    classes: list[str]
    datasets: list[DetectionDataset] = field(default_factory=list)
    train_split: PhotoList = field(default_factory=list)
    calibration_split: PhotoList = field(default_factory=list)  # Selects thresholds and precision.
    validation_split: PhotoList = field(default_factory=list)  # Used only for reported metrics.
    is_crop_dataset: bool = False  # Each photo is a crop of one component.
    fingerprints: Mapping[Path, PerceptualHash] = field(default_factory=dict)

    @property
    def photos(self) -> PhotoList:
        """The photos of all three splits, which excludes the datasets' test photos."""
        return [*self.train_split, *self.calibration_split, *self.validation_split]

    def has_scorable_boxes(self, photos: Iterable[LabeledPhoto]) -> bool:
        """Return whether any of `photos` has a box of one of `classes`."""
        return not {*self.classes}.isdisjoint(collect_class_names(photos))


def build_dataset_splits(
    dataset_paths: Sequence[Path],
    background_paths: Sequence[Path] = (),
    canonical_names: Iterable[str] = (),
    rename: Mapping[str, str] | None = None,
    learned_classes: Collection[str] = (),
    progress: ProgressCallback = ignore_progress,
) -> DatasetSplits:
    """Load, validate and merge datasets, and assign their photos to splits.

    `canonical_names` sets the spelling of classes that differ only in case or spacing. If the
    datasets add no class to `learned_classes`, a learned class needs no box: it is kept if training
    photos are annotated as not containing it.
    """
    canonical_names = [*learned_classes, *canonical_names]
    datasets = read_datasets(dataset_paths, rename, canonical_names)
    datasets = [*map(skip_unconfirmed_backgrounds, datasets)]
    issues = [issue for dataset in datasets for issue in dataset.issues]
    raise_on_blocking_issues(issues)
    if background_paths:
        photos = (photo for dataset in datasets for photo in dataset.photos)
        known_classes = frozenset([*canonical_names, *collect_class_names(photos)])
        datasets += [open_background_dataset(path, known_classes) for path in background_paths]
        validate_unique_photo_paths(datasets)
    datasets = [replace(dataset, photos=_prepare_training_photos(dataset)) for dataset in datasets]
    scan_result = scan_photos((photo for dataset in datasets for photo in dataset.photos), progress)
    raise_on_blocking_issues(scan_result.issues)
    log_warnings(issues)

    # A validation-only dataset, as in `train data/train data/val`, serves all the other datasets.
    has_shared_validation = any(
        not _get_split_photos(dataset, "train") and _get_split_photos(dataset, "val")
        for dataset in datasets[: len(dataset_paths)]
    )
    splits = DatasetSplits([], datasets, fingerprints=scan_result.fingerprints)
    for index, dataset in enumerate(datasets):
        has_validation = _get_split_photos(dataset, "val") or (
            has_shared_validation and index < len(dataset_paths)
        )
        validation_fraction = (
            0 if has_validation or dataset.manifest.synthetic else _HOLDOUT_FRACTION
        )
        if validation_fraction:
            log.info(
                "Dataset '%s' has no validation split. Holding out about 10%% of its photos.",
                dataset.name,
            )
        splits = _add_dataset(
            splits,
            dataset,
            _get_split_photos(dataset, "train"),
            _get_split_photos(dataset, "val"),
            validation_fraction,
        )
    splits = _remove_duplicates(splits, _read_real_keypoints(splits, progress))

    if not splits.classes:
        raise RefusedError(
            f"No training photo in '{', '.join(map(str, dataset_paths))}' has a box. Pass "
            "labelled photos that are outside the val and test directories."
        )
    annotated_classes = {
        name
        for photo in splits.train_split
        if not photo.is_background
        for name in photo.annotated_classes
    }
    classes = {*splits.classes}
    if classes <= {*learned_classes}:
        classes |= annotated_classes.intersection(learned_classes)
    if untrained_classes := {*collect_class_names(splits.photos)} - classes:
        log.warning(
            "Skipping classes that have no training box: %s.", ", ".join(sorted(untrained_classes))
        )
    return replace(splits, classes=sorted(classes))


def resplit_datasets(splits: DatasetSplits, validation_fraction: float) -> DatasetSplits:
    """Reassign all photos of `splits`, ignoring the datasets' original splits."""
    used_paths = {photo.path for photo in splits.photos}
    new_splits = DatasetSplits([], splits.datasets, fingerprints=splits.fingerprints)
    for dataset in splits.datasets:
        photos = [photo for photo in dataset.photos if photo.path in used_paths]
        new_splits = _add_dataset(new_splits, dataset, photos, [], validation_fraction)
    return _remove_duplicates(new_splits, keypoints={})


def _get_split_photos(dataset: DetectionDataset, split: Split) -> PhotoList:
    return [photo for photo in dataset.photos if photo.split == split]


def _prepare_training_photos(dataset: DetectionDataset) -> PhotoList:
    """Return the non-test photos in path order, with boxes clipped to the image."""
    if test_count := len(_get_split_photos(dataset, "test")):
        log.info(
            "Dataset '%s' has a test split. Its %d photos are not used.", dataset.name, test_count
        )
    return [
        # The objects in a crowd region have no boxes, so their class is not fully annotated.
        replace(
            photo,
            ground_truth=photo.ground_truth.clip_to_image(photo.size_wh),
            annotated_classes=photo.annotated_classes - {*photo.crowd_regions.labels.tolist()},
        )
        for photo in sorted(dataset.photos, key=lambda photo: photo.path.parts)
        if photo.split != "test"
    ]


def _add_dataset(
    splits: DatasetSplits,
    dataset: DetectionDataset,
    unassigned_photos: PhotoList,
    validation_photos: PhotoList,
    validation_fraction: float,
) -> DatasetSplits:
    """Return `splits` extended with the photos of `dataset`.

    Of `unassigned_photos`, `validation_fraction` joins `validation_photos`, a tenth goes to
    calibration and the rest to training.
    """
    if dataset.manifest.synthetic:  # Metrics and thresholds must come from real photos.
        return replace(splits, train_split=splits.train_split + unassigned_photos)
    groups = group_related_photos(unassigned_photos, splits.fingerprints)
    photo_count = len(unassigned_photos)
    validation_holdout, is_grouped = _select_holdout(
        groups, validation_fraction * photo_count, max_count=_MAX_VALIDATION_FRACTION * photo_count
    )
    if not is_grouped:
        log.warning(
            "Nearly all of dataset '%s' shows one tower, video or view, which leaks into its "
            "validation split and inflates the metrics. Add photos from other locations.",
            dataset.name,
        )
    remaining_groups = [
        remaining
        for group in groups
        if (remaining := [p for p in group if p not in validation_holdout])
    ]
    calibration_count = _HOLDOUT_FRACTION * photo_count
    calibration_holdout, _ = _select_holdout(
        remaining_groups, calibration_count, max_count=2 * calibration_count + 1
    )
    holdout = validation_holdout | calibration_holdout
    return replace(
        splits,
        train_split=[*splits.train_split, *(p for p in unassigned_photos if p not in holdout)],
        calibration_split=[
            *splits.calibration_split,
            *(photo for photo in unassigned_photos if photo in calibration_holdout),
        ],
        validation_split=[
            *splits.validation_split,
            *validation_photos,
            *(photo for photo in unassigned_photos if photo in validation_holdout),
        ],
    )


def _select_holdout(
    groups: list[PhotoList], target_count: float, max_count: float
) -> tuple[set[LabeledPhoto], bool]:
    """Return about `target_count` photos, and whether they consist of whole groups.

    If the groups are too large, runs of photos with adjacent file names are selected instead.
    """
    photos = sorted((photo for group in groups for photo in group), key=lambda p: p.path.parts)
    if round(target_count) < 1 or len(photos) < 2:
        return set(), True
    fractions = 1 - target_count / len(photos), target_count / len(photos)
    _, holdout = split_groups(groups, fractions)
    if target_count / 4 <= len(holdout) <= max_count:
        return {*holdout}, True
    return {*split_groups([[photo] for photo in photos], fractions)[1]}, False


def _get_synthetic_photos(splits: DatasetSplits) -> set[LabeledPhoto]:
    return {p for dataset in splits.datasets if dataset.manifest.synthetic for p in dataset.photos}


def _read_real_keypoints(
    splits: DatasetSplits, progress: ProgressCallback
) -> dict[Path, Keypoints]:
    """Return the keypoints of the photos that are not synthetic."""
    synthetic_photos = _get_synthetic_photos(splits)
    paths = [photo.path for photo in splits.photos if photo not in synthetic_photos]
    results = track_progress(map_in_order(read_keypoints, paths), len(paths), "Checking", progress)
    return {keypoints.path: keypoints for keypoints in results}


def _remove_duplicates(splits: DatasetSplits, keypoints: Mapping[Path, Keypoints]) -> DatasetSplits:
    """Remove duplicates across splits, so that no model is evaluated on its own training data.

    A synthetic duplicate is removed in favour of the real photo. Otherwise the training photo
    stays. Overlapping crops count as duplicates among the photos that have `keypoints`.
    """

    def exclude_duplicates(
        photos: PhotoList, reference_photos: PhotoList, split_name: str, reference_split_name: str
    ) -> PhotoList:
        duplicates = {
            duplicate.photo: duplicate
            for duplicate in find_duplicates(photos, reference_photos, splits.fingerprints)
        }
        other_photos = [photo for photo in photos if photo not in duplicates]
        for crop in find_overlapping_crops(other_photos, reference_photos, keypoints):
            duplicates[crop.photo] = crop
        if first := next(iter(duplicates.values()), None):
            log.warning(
                "%d of %d %s photos are copies of %s photos and are excluded. The first, '%s', "
                "is %s.",
                len(duplicates),
                len(photos),
                split_name,
                reference_split_name,
                first.photo.path,
                first.format_description(),
            )
        return [photo for photo in photos if photo not in duplicates]

    all_synthetic = _get_synthetic_photos(splits)
    real_train = [photo for photo in splits.train_split if photo not in all_synthetic]
    calibration = exclude_duplicates(
        splits.calibration_split, real_train, "calibration", "training"
    )
    validation = exclude_duplicates(
        splits.validation_split, real_train + calibration, "validation", "training"
    )
    synthetic_train = [photo for photo in splits.train_split if photo in all_synthetic]
    retained = {
        *real_train,
        *exclude_duplicates(synthetic_train, calibration + validation, "synthetic", "held-out"),
    }
    train = [photo for photo in splits.train_split if photo in retained]
    return replace(
        splits,
        classes=sorted(collect_class_names(train)),
        train_split=train,
        calibration_split=calibration,
        validation_split=validation,
    )
