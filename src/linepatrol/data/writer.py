"""Dataset export: photos under unique file names, their labels and a manifest."""

import hashlib
import logging
import shutil
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, count
from pathlib import Path

from linepatrol.data.annotations import LabeledPhoto, collect_class_names
from linepatrol.data.deduplication import scan_photos
from linepatrol.data.file_index import normalize_stem
from linepatrol.data.formats import coco, cvat, label_studio, voc, yolo
from linepatrol.data.incomplete_labels import skip_unconfirmed_backgrounds
from linepatrol.data.leakage_groups import has_video_keyword
from linepatrol.data.loader import DetectionDataset, read_dataset
from linepatrol.data.manifest import DatasetManifest
from linepatrol.data.validation import (
    DatasetIssue,
    filter_blocking_issues,
    log_warnings,
    raise_on_blocking_issues,
)
from linepatrol.media.discovery import SKIP_MARKER_FILE_NAME
from linepatrol.utils.errors import RefusedError
from linepatrol.utils.filesystem import (
    create_directory_atomically,
    get_temporary_directory,
    read_stat_signature,
    require_empty_directory,
    write_atomically,
)
from linepatrol.utils.progress import ProgressCallback, track_progress

type _LabelWriter = Callable[[Sequence[LabeledPhoto], Sequence[str], Path], None]

_WRITERS: dict[str, tuple[str, _LabelWriter]] = {
    "voc": (voc.IMAGE_DIRECTORY, voc.write_annotations),
    "yolo": (yolo.IMAGE_DIRECTORY, yolo.write_annotations),
    "coco": (coco.IMAGE_DIRECTORY, coco.write_annotations),
    "cvat": (cvat.IMAGE_DIRECTORY, cvat.write_annotations),
    "label-studio": (label_studio.IMAGE_DIRECTORY, label_studio.write_annotations),
}
_TRAINING_FORMATS = ("voc", "yolo", "coco")
_RESERVED_STEMS = ("classes", "train", "val", "test")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class WrittenDataset:
    folder: Path
    format: str
    photos: list[LabeledPhoto]  # Paths are relative to `folder`.
    left_out: list[DatasetIssue]  # The blocking issues that excluded source photos.


class DatasetWriter:
    """Writes the valid photos of a source dataset as a new dataset.

    A photo with a blocking issue is excluded entirely, because dropping only the invalid box would
    train its object as background.
    """

    def __init__(
        self,
        source: DetectionDataset,
        label_format: str | None,
        progress: ProgressCallback,
        model_version: str | None = None,
        with_keypoints: bool = False,
    ) -> None:
        """`model_version` marks the boxes as predictions. `with_keypoints` is for `scan_photos`."""
        if not source.formats:
            raise RefusedError(
                f"Dataset '{source.name}' sets `unlabelled`, so it has no labels to write. "
                "Pass a labelled dataset."
            )
        self.scan_result = scan_photos(source.photos, progress, with_keypoints)
        self._model_version = model_version
        self._source = source
        self._progress = progress
        self._blocking_issues = filter_blocking_issues([*source.issues, *self.scan_result.issues])
        excluded_paths = {issue.photo for issue in self._blocking_issues}
        self.photos = [photo for photo in source.photos if photo.path not in excluded_paths]
        if not self.photos:
            raise_on_blocking_issues(self._blocking_issues)
        for issue in self._blocking_issues:
            log.warning("Left out: %s", issue)
        log_warnings(source.issues)
        default_format = source.formats[0] if source.formats[0] in _TRAINING_FORMATS else "coco"
        self._format = (label_format or default_format).lower()

    def copy_photos(self, photos: Sequence[LabeledPhoto], output_directory: Path) -> WrittenDataset:
        """Copy `photos` byte for byte into `output_directory`, and write their labels.

        The copies stay in a hidden staging directory until all exist, so a retry copies only the
        rest.
        """
        output_photos = self.assign_output_paths(photos, [photo.path.name for photo in photos])
        copy_directory = get_temporary_directory(output_directory, "copies")
        copy_directory.mkdir(parents=True, exist_ok=True)
        copies = (
            _copy_if_missing(photo.path, output_photo.path, copy_directory)
            for photo, output_photo in zip(photos, output_photos, strict=True)
        )
        staged_paths = list(track_progress(copies, len(photos), "Copying", self._progress))
        with self.stage_dataset(output_directory, output_photos) as staging_directory:
            for staged_path, output_photo in zip(staged_paths, output_photos, strict=True):
                staged_path.rename(staging_directory / output_photo.path)
        shutil.rmtree(copy_directory)
        return self.build_result(output_directory, output_photos)

    def assign_output_paths(
        self, photos: Sequence[LabeledPhoto], file_names: Sequence[str]
    ) -> list[LabeledPhoto]:
        """Return `photos` with paths relative to the new dataset.

        Colliding file names are prefixed with the names of their source directories.
        """
        directory_template, _ = _WRITERS[self._format]
        stem_counts = Counter(map(normalize_stem, chain(file_names, _RESERVED_STEMS)))
        used_stems = {*_RESERVED_STEMS, *(stem for stem in stem_counts if stem_counts[stem] == 1)}
        output_photos = []
        for photo, name in zip(photos, file_names, strict=True):
            directories = photo.path.parts[len(self._source.root.parts) : -1]
            is_video_frame = any(map(has_video_keyword, directories))  # Kept for leakage grouping.
            if (
                is_video_frame
                or stem_counts[normalize_stem(name)] > 1
                or name != _sanitize_file_name(name)
            ):
                name = _reserve_unique_name(
                    _sanitize_file_name("-".join([*directories, name])), used_stems
                )
            output_photos.append(
                replace(photo, path=Path(directory_template.format(split=photo.split), name))
            )
        return output_photos

    @contextmanager
    def stage_dataset(
        self, output_directory: Path, output_photos: Sequence[LabeledPhoto], synthetic: bool = False
    ) -> Iterator[Path]:
        """Yield a staging directory that has the labels and manifest. The caller adds photos."""
        _, write_labels = _WRITERS[self._format]
        if self._format == "label-studio":
            write_labels = partial(
                label_studio.write_annotations, model_version=self._model_version
            )
        clipped_photos = [
            _clip_boxes(photo, keep_crowds=self._format == "coco") for photo in output_photos
        ]
        crowd_count = sum(len(photo.crowd_regions) for photo in output_photos)
        if crowd_count and self._format != "coco":
            log.warning("Skipping %d crowd boxes, which only COCO supports.", crowd_count)
        with create_directory_atomically(output_directory) as staging_directory:
            write_labels(clipped_photos, self._source.classes, staging_directory)
            _build_manifest(self._source.manifest, output_photos, synthetic).write_manifest(
                staging_directory
            )
            if output_directory.resolve().is_relative_to(self._source.root.resolve()):
                (staging_directory / SKIP_MARKER_FILE_NAME).touch()
            for directory in {photo.path.parent for photo in output_photos}:
                (staging_directory / directory).mkdir(parents=True)
            yield staging_directory

    def build_result(
        self, output_directory: Path, output_photos: list[LabeledPhoto]
    ) -> WrittenDataset:
        return WrittenDataset(output_directory, self._format, output_photos, self._blocking_issues)


def open_dataset_writer(
    source_path: Path,
    output_directory: Path,
    label_format: str | None,
    rename: Mapping[str, str] | None,
    progress: ProgressCallback,
    with_keypoints: bool = False,
) -> DatasetWriter:
    """Validate `output_directory` and `label_format`, then read the dataset at `source_path`."""
    validate_dataset_output(output_directory, label_format)
    source = skip_unconfirmed_backgrounds(read_dataset(source_path, rename))
    return DatasetWriter(source, label_format, progress, with_keypoints=with_keypoints)


def validate_dataset_output(output_directory: Path, label_format: str | None) -> None:
    require_empty_directory(output_directory)
    if label_format is not None and label_format.lower() not in _WRITERS:
        raise RefusedError(
            f"Cannot write label format '{label_format}'. Pass one of: {', '.join(_WRITERS)}."
        )


def _copy_if_missing(source: Path, relative_path: Path, staging_directory: Path) -> Path:
    cache_key = ascii((source.resolve(), read_stat_signature(source), relative_path))
    staged_path = staging_directory / hashlib.sha256(cache_key.encode()).hexdigest()[:32]
    if not staged_path.exists() or staged_path.stat().st_size != source.stat().st_size:
        with write_atomically(staged_path, sync=False) as temporary_path:
            shutil.copyfile(source, temporary_path)
    return staged_path


def _sanitize_file_name(name: str) -> str:
    """Return `name` made safe for a UTF-8 list file with one name per line."""
    stem, dot, suffix = "".join(c if c.isprintable() else "_" for c in name).rpartition(".")
    return f"{stem.strip()}{dot}{suffix}"


def _reserve_unique_name(name: str, used_stems: set[str]) -> str:
    path = Path(name)
    names = chain([name], (f"{path.stem}-{n}{path.suffix}" for n in count(2)))
    unique_name = next(name for name in names if normalize_stem(name) not in used_stems)
    used_stems.add(normalize_stem(unique_name))
    return unique_name


def _clip_boxes(photo: LabeledPhoto, keep_crowds: bool) -> LabeledPhoto:
    """Clip boxes to the image, because other trainers drop a photo with an out-of-bounds box."""
    return replace(
        photo,
        ground_truth=photo.ground_truth.clip_to_image(photo.size_wh),
        crowd_regions=photo.crowd_regions if keep_crowds else photo.crowd_regions[:0],
    )


def _build_manifest(
    source: DatasetManifest, photos: Sequence[LabeledPhoto], synthetic: bool
) -> DatasetManifest:
    classes_without_boxes = frozenset.union(
        *(photo.annotated_classes for photo in photos)
    ).difference(collect_class_names(photos))
    covered_names = [
        photo.path.name for photo in photos if photo.annotated_classes >= classes_without_boxes
    ]
    return DatasetManifest(
        source=source.source,
        terms=source.terms,
        synthetic=source.synthetic or synthetic,
        covers=sorted(classes_without_boxes),
        does_not_cover=source.does_not_cover,
        weight=source.weight,
        covers_photos="*" if len(covered_names) == len(photos) else covered_names,
    )
