"""Dataset loading: labels in any supported format, split assignment and validation issues."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path

from linepatrol.data.annotation_matching import AnnotationMatcher
from linepatrol.data.annotations import LabeledPhoto, collect_class_names
from linepatrol.data.archives import extract_archive, is_archive
from linepatrol.data.class_mapping import ClassMapper
from linepatrol.data.file_index import DatasetFileIndex
from linepatrol.data.formats.reader import LABEL_FILE_SUFFIXES, read_labels
from linepatrol.data.manifest import MANIFEST_FILE_NAME, DatasetManifest, load_manifest
from linepatrol.data.split_discovery import assign_splits
from linepatrol.data.unlabeled_photos import (
    build_skipped_photo_issue,
    find_unlabeled_photos,
    read_backgrounds,
    select_yolo_backgrounds,
)
from linepatrol.data.validation import (
    DatasetIssue,
    log_warnings,
    raise_on_blocking_issues,
)
from linepatrol.media.discovery import find_photos
from linepatrol.media.image_io import read_header
from linepatrol.structures.class_metadata import canonicalize_class_names
from linepatrol.structures.detections import Detections
from linepatrol.utils.errors import RefusedError

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class DetectionDataset:
    name: str
    manifest: DatasetManifest
    photos: list[LabeledPhoto]
    root: Path = Path()
    formats: list[str] = field(default_factory=list)  # The primary format is first.
    classes: list[str] = field(default_factory=list)  # In declared order, including unused ones.
    issues: list[DatasetIssue] = field(default_factory=list)
    # By class index, after renaming. None if the class is dropped.
    declared_classes: list[str | None] = field(default_factory=list)


def open_dataset(
    path: Path, rename: Mapping[str, str] | None = None, require_photos: bool = True
) -> DetectionDataset:
    """Read a dataset, raise `RefusedError` on a blocking issue, and log the warnings."""
    dataset = read_dataset(path, rename, require_photos)
    raise_on_blocking_issues(dataset.issues)
    log_warnings(dataset.issues)
    return dataset


def read_dataset(
    path: Path,
    rename: Mapping[str, str] | None = None,
    require_photos: bool = True,
    skip_unlabeled: bool = False,
) -> DetectionDataset:
    """Read the dataset at `path`, collecting its issues instead of raising them.

    `path` is the dataset's directory, its ZIP archive, its manifest or one of its label files.
    With `skip_unlabeled`, YOLO photos without a label file are not backgrounds.
    """
    name, manifest, file_index = _index_dataset(path)
    root = file_index.root
    if manifest.unlabelled:
        return _read_unlabeled_dataset(name, manifest, file_index, rename)
    annotations_by_format, read_issues = read_labels(file_index)
    annotations = [*chain.from_iterable(annotations_by_format.values())]
    if not annotations:
        raise_on_blocking_issues(read_issues)
        raise RefusedError(
            f"{path if is_archive(path) else root}: No Pascal VOC, YOLO, COCO, CVAT, Label Studio "
            "or LabelMe labels found. Pass the directory that contains both the photos and their "
            "labels."
        )
    if require_photos and not file_index.photos:
        raise RefusedError(
            f"{root}: No photos found. Pass the directory that contains both the photos and their "
            "labels."
        )

    class_mapper = ClassMapper(annotations, manifest.rename | dict(rename or {}))
    if unused_renames := class_mapper.find_unused_renames():
        log.warning(
            "Dataset '%s' has no box of these classes to rename: %s.",
            name,
            ", ".join(sorted(unused_renames)),
        )
    matcher = AnnotationMatcher(file_index, require_photos, manifest.labels_ignore_exif)
    matches = matcher.match_annotations([*map(class_mapper.map_annotation, annotations)])
    split_by_photo = {
        photo.path: annotation.split for photo, annotation in matches if annotation.split
    }
    labeled_paths = matcher.label_file_by_photo
    unlabeled_paths = find_unlabeled_photos(file_index, labeled_paths, read_issues)
    background_paths = []
    # An archive without photos may cover only some of the photos beside it.
    skip_unlabeled = skip_unlabeled or manifest.skip_unlabelled or file_index.label_root is not None
    if [*annotations_by_format] == ["yolo"] and not skip_unlabeled:
        background_paths = select_yolo_backgrounds(file_index, labeled_paths, unlabeled_paths)
    backgrounds, unlabeled_issues = read_backgrounds(background_paths)
    unlabeled_issues += map(
        build_skipped_photo_issue, sorted({*unlabeled_paths} - {*background_paths})
    )
    photos, split_issues = assign_splits(
        [*(photo for photo, _ in matches), *backgrounds], file_index, split_by_photo
    )

    class_lists = [*filter(None, dict.fromkeys(a.declared_classes for a in annotations))]
    task_lists = {a.declared_classes for a in annotations if a.covers_declared_classes}
    box_labels = sorted({obj.label for annotation in annotations for obj in annotation.objects})
    return DetectionDataset(
        name,
        manifest,
        _set_annotated_classes(photos, manifest, chain.from_iterable(task_lists), class_mapper),
        root,
        [*annotations_by_format],
        class_mapper.map_class_names(
            [*chain.from_iterable(class_lists), *box_labels, *manifest.covers]
        ),
        [
            *read_issues,
            *matcher.issues,
            *split_issues,
            *class_mapper.find_spelling_issues(),
            *unlabeled_issues,
        ],
        [*map(class_mapper.map_class_name, class_lists[0])] if len(class_lists) == 1 else [],
    )


def read_datasets(
    paths: Sequence[Path],
    rename: Mapping[str, str] | None = None,
    canonical_names: Iterable[str] = (),
    skip_unlabeled: bool = False,
) -> list[DetectionDataset]:
    """Read datasets and unify their class names.

    Each class is spelt as in `canonical_names`, or else as in the first dataset that has it.
    """
    datasets = [read_dataset(path, rename, skip_unlabeled=skip_unlabeled) for path in paths]
    validate_unique_photo_paths(datasets)
    canonical_names = [
        *canonical_names,
        *(name for dataset in datasets for name in dataset.classes),
    ]
    return [_normalize_class_names(dataset, canonical_names) for dataset in datasets]


def validate_unique_photo_paths(datasets: Sequence[DetectionDataset]) -> None:
    if len(datasets) < 2:
        return
    dataset_by_path: dict[Path, DetectionDataset] = {}
    for dataset in datasets:
        for photo in dataset.photos:
            if dataset_by_path.setdefault(photo.path.resolve(), dataset) is not dataset:
                raise RefusedError(
                    f"Photo '{photo.path}' occurs twice in the datasets. Pass each photo once."
                )


def open_background_dataset(path: Path, classes: frozenset[str]) -> DetectionDataset:
    """Read the photos of a directory or manifest as negatives for all of `classes`."""
    if path.is_file() and path.suffix.lower() != ".toml":
        raise RefusedError(
            f"Background path '{path}' is a file but not a manifest. Pass --background a "
            "directory or a dataset's TOML file."
        )
    name, manifest, root = load_manifest(path)
    photos = [
        replace(photo, annotated_classes=classes, is_background=True)
        for photo in _read_photo_headers(find_photos(root))
    ]
    return DetectionDataset(
        name, manifest, assign_splits(photos, DatasetFileIndex(root), {})[0], root
    )


def _read_unlabeled_dataset(
    name: str,
    manifest: DatasetManifest,
    file_index: DatasetFileIndex,
    rename: Mapping[str, str] | None,
) -> DetectionDataset:
    if not file_index.photos:
        raise RefusedError(f"{file_index.root}: No photos found. Pass a directory of photos.")
    photos, issues = assign_splits(_read_photo_headers(file_index.photos), file_index, {})
    class_mapper = ClassMapper([], manifest.rename | dict(rename or {}))
    return DetectionDataset(
        name,
        manifest,
        _set_annotated_classes(photos, manifest, (), class_mapper),
        file_index.root,
        classes=class_mapper.map_class_names(manifest.covers),
        issues=issues,
    )


def _read_photo_headers(paths: Iterable[Path]) -> list[LabeledPhoto]:
    return [
        LabeledPhoto(path, read_header(path).size_wh, Detections.from_lists()) for path in paths
    ]


def _normalize_class_names(
    dataset: DetectionDataset, canonical_names: list[str]
) -> DetectionDataset:
    names = dataset.classes + dataset.manifest.covers + dataset.manifest.covers_in_training
    if canonicalize_class_names(names, canonical_names) == names:
        return dataset
    photos = [photo.normalize_class_names(canonical_names) for photo in dataset.photos]
    return replace(
        dataset, photos=photos, classes=canonicalize_class_names(dataset.classes, canonical_names)
    )


def _set_annotated_classes(
    photos: list[LabeledPhoto],
    manifest: DatasetManifest,
    task_classes: Iterable[str],
    class_mapper: ClassMapper,
) -> list[LabeledPhoto]:
    """Mark each photo as annotated for the classes that have a box or that `manifest` covers.

    If it covers none, `task_classes`, which a labelling tool offered, are covered. The class lists
    of other formats are ignored, because they are copied between projects.
    """
    labeled_classes = frozenset(collect_class_names(photos))
    declared_classes = labeled_classes.union(
        class_mapper.map_class_names(manifest.covers or task_classes)
    )
    training_classes = class_mapper.map_class_names(manifest.covers_in_training)

    def get_annotated_classes(photo: LabeledPhoto) -> frozenset[str]:
        is_declared = declared_classes > labeled_classes and manifest.has_declared_classes(
            photo.path
        )
        classes = declared_classes if is_declared else labeled_classes
        if training_classes and photo.split == "train":
            classes = classes.union(training_classes)
        if uncovered_classes := manifest.get_uncovered_classes(photo.path):
            classes = classes.difference(class_mapper.map_class_names(uncovered_classes))
        return classes

    return [replace(photo, annotated_classes=get_annotated_classes(photo)) for photo in photos]


def _index_dataset(path: Path) -> tuple[str, DatasetManifest, DatasetFileIndex]:
    """Return the name, manifest and files of the dataset at `path`."""
    if is_archive(path):
        return _index_archive(path)
    selected_file = path if path.suffix.lower() in LABEL_FILE_SUFFIXES and path.is_file() else None
    # An annotations directory is a sibling of the photo directories, so the root is its parent.
    is_in_annotations_directory = selected_file and path.parent.name.lower() == "annotations"
    name, manifest, root = load_manifest(
        path.parent.parent if is_in_annotations_directory else path
    )
    file_index = DatasetFileIndex(root, selected_file)
    if not selected_file and (archives := file_index.find_files_by_suffix(".zip")):
        log.warning(
            "Archive '%s' is not read. If it has the labels to use, pass it as the dataset.",
            archives[0],
        )
    return name, manifest, file_index


def _index_archive(path: Path) -> tuple[str, DatasetManifest, DatasetFileIndex]:
    """Index an archive. If it has no photos, they are under the directory that contains it."""
    directory = extract_archive(path)
    if len(entries := [*directory.iterdir()]) == 1 and (entries[0] / MANIFEST_FILE_NAME).exists():
        directory = entries[0]
    _, manifest, root = load_manifest(directory)
    if (file_index := DatasetFileIndex(root)).photos:
        return path.stem, manifest, file_index
    _, manifest, root = load_manifest(path)
    return path.stem, manifest, DatasetFileIndex(root, path, directory)
