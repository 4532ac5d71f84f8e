"""The photos that have no labels: backgrounds in a YOLO dataset, and otherwise skipped."""

from collections.abc import Collection, Sequence
from pathlib import Path

from linepatrol.data.annotations import LabeledPhoto
from linepatrol.data.file_index import DatasetFileIndex, normalize_stem
from linepatrol.data.formats.yolo import YAML_SUFFIXES
from linepatrol.data.validation import DatasetIssue, IssueKind
from linepatrol.media.image_io import read_header
from linepatrol.structures.detections import Detections
from linepatrol.utils.errors import PhotoError


def find_unlabeled_photos(
    file_index: DatasetFileIndex, labeled_paths: Collection[Path], issues: Sequence[DatasetIssue]
) -> list[Path]:
    """Return the photos that are in neither `labeled_paths` nor `issues`.

    An explicitly selected label file applies only to directories in which it labels a photo.
    """
    known_paths = {*labeled_paths, *(issue.photo for issue in issues)}
    paths = [photo for photo in file_index.photos if photo not in known_paths]
    labeled_stems = {(p.parent, normalize_stem(p.name)) for p in (labeled_paths if paths else ())}
    labeled_directories = {directory for directory, _ in labeled_stems}
    selected_file = file_index.selected_file
    is_single_split_file = selected_file and selected_file.suffix.lower() not in YAML_SUFFIXES

    def is_in_scope(photo: Path) -> bool:
        is_mask = photo.parent.name.lower().startswith(("segmentation", "masks"))
        return photo.parent in labeled_directories or not (is_single_split_file or is_mask)

    return [
        path
        for path in paths
        if is_in_scope(path) and (path.parent, normalize_stem(path.name)) not in labeled_stems
    ]


def select_yolo_backgrounds(
    file_index: DatasetFileIndex, labeled_paths: Collection[Path], unlabeled_paths: Sequence[Path]
) -> list[Path]:
    """Return the `unlabeled_paths` that are backgrounds by YOLO's convention.

    They are in or under a directory with labelled photos, or in a split that has some. A dataset
    that has no configuration, no splits and mostly unlabelled photos is still being labelled.
    """
    labeled_directories = {path.parent for path in labeled_paths}
    labeled_splits = {*map(file_index.infer_split, labeled_paths)} - {None}
    is_configured = file_index.find_files_by_suffix(*YAML_SUFFIXES, ".data")
    if not (is_configured or labeled_splits) and len(unlabeled_paths) > len(labeled_paths):
        return []
    ancestors = labeled_directories - {file_index.root}
    return [
        path
        for path in unlabeled_paths
        if path.parent in labeled_directories
        or not ancestors.isdisjoint(path.parents)
        or file_index.infer_split(path) in labeled_splits
    ]


def read_backgrounds(paths: Sequence[Path]) -> tuple[list[LabeledPhoto], list[DatasetIssue]]:
    """Return the readable `paths` as photos without objects, and an issue for each path."""
    message = (
        "The photo has no label file, so YOLO counts it as a background. Add an empty label file "
        "to confirm that, or set `skip_unlabelled = true` in dataset.toml."
    )
    photos, issues = [], []
    for path in paths:
        try:
            photos.append(LabeledPhoto(path, read_header(path).size_wh, Detections.from_lists()))
            issues.append(DatasetIssue(path, IssueKind.ASSUMED_BACKGROUND, message, path))
        except PhotoError:
            issues.append(build_skipped_photo_issue(path))
    return photos, issues


def build_skipped_photo_issue(path: Path) -> DatasetIssue:
    message = (
        "The photo has no labels and is skipped. If it has no objects, add an empty label file."
    )
    return DatasetIssue(path, IssueKind.UNLABELLED_PHOTO, message, path)
