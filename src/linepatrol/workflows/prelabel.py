"""The `data prelabel` workflow: detections as a dataset to correct in a labelling tool."""

import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Unpack

import numpy as np
import tomli_w

from linepatrol.data.annotations import LabeledPhoto
from linepatrol.data.loader import DetectionDataset
from linepatrol.data.manifest import DatasetManifest
from linepatrol.data.validation import DatasetIssue, IssueKind
from linepatrol.data.writer import DatasetWriter, WrittenDataset, validate_dataset_output
from linepatrol.inference.config import DEFAULT_MODEL, DetectorConfig, DetectorOptions
from linepatrol.inference.detector import load_detector
from linepatrol.inference.results import UnreadPhoto
from linepatrol.inspection.source_files import locate_original
from linepatrol.media.discovery import SKIP_MARKER_FILE_NAME, find_photos
from linepatrol.storage.records import PhotoRecord
from linepatrol.storage.run_store import RUN_FILENAME, open_run
from linepatrol.structures.class_metadata import ClassMetadata
from linepatrol.structures.detections import Detections
from linepatrol.utils.concurrency import map_in_order
from linepatrol.utils.errors import PhotoError, RefusedError
from linepatrol.utils.filesystem import PathLike, to_path_list, write_text
from linepatrol.utils.grouping import group_by
from linepatrol.utils.progress import ProgressCallback, ignore_progress, track_progress

CLASSES_FILE_NAME = "classes.toml"

log = logging.getLogger(__name__)


@dataclass
class _Prelabels:
    model: str
    class_metadata: Mapping[str, ClassMetadata]
    photos: list[LabeledPhoto] = field(default_factory=list)
    issues: list[DatasetIssue] = field(default_factory=list)

    def add_photo(self, path: Path, size_wh: tuple[int, int], detections: Detections) -> None:
        classes = frozenset(self.class_metadata)
        self.photos.append(LabeledPhoto(path.absolute(), size_wh, detections, classes))

    def add_unreadable_photo(self, path: Path, cause: str) -> None:
        self.issues.append(DatasetIssue(path, IssueKind.UNREADABLE_PHOTO, cause, path))


def prelabel(
    paths: PathLike | Iterable[PathLike],
    out: PathLike,
    model: PathLike | None = None,
    *,
    format: str,
    progress: ProgressCallback = ignore_progress,
    **options: Unpack[DetectorOptions],
) -> WrittenDataset:
    """Copy photos to `out`, with the detections of `model` as labels in `format`.

    `paths` are photos, directories or one run. Without `model`, a run gives its own detections as
    they were reviewed. `options` are those of `load`.
    """
    sources, output_directory = to_path_list(paths), Path(out)
    config = DetectorConfig.from_options(model or DEFAULT_MODEL, options, DetectorOptions)
    validate_dataset_output(output_directory, format)
    if not any((source / RUN_FILENAME).is_file() for source in sources):
        prelabels = _detect_photos(find_photos(sources), config, progress)
    elif len(sources) > 1:
        raise RefusedError(f"The {len(sources)} paths include a run. Pass the run alone.")
    elif model is None and config != DetectorConfig.from_options(
        DEFAULT_MODEL, {}, DetectorOptions
    ):
        raise RefusedError(
            f"Detection options do not apply to the stored results of run '{sources[0]}'. Remove "
            "them, or pass --model to detect again."
        )
    else:
        prelabels = _read_run(sources[0])
        if model is not None:
            missing_photo_issues = prelabels.issues
            prelabels = _detect_photos([photo.path for photo in prelabels.photos], config, progress)
            prelabels.issues += missing_photo_issues

    directories = [photo.path.parent for photo in prelabels.photos]
    dataset = DetectionDataset(
        output_directory.name,
        DatasetManifest(source=f"Model-labelled by {prelabels.model}"),
        prelabels.photos,
        Path(os.path.commonpath(directories or [output_directory])),
        [format],
        [*prelabels.class_metadata],
        prelabels.issues,
    )
    writer = DatasetWriter(dataset, format, progress, model_version=prelabels.model)
    result = writer.copy_photos(writer.photos, output_directory)
    _write_class_metadata(prelabels.class_metadata, output_directory / CLASSES_FILE_NAME)
    if any(output_directory.resolve().is_relative_to(source.resolve()) for source in sources):
        (output_directory / SKIP_MARKER_FILE_NAME).touch()
    return result


def _detect_photos(
    paths: Sequence[Path], config: DetectorConfig, progress: ProgressCallback
) -> _Prelabels:
    detector = load_detector(config)
    prelabels = _Prelabels(Path(config.model).name, detector.card.class_metadata)
    results = map_in_order(detector.detect_file, paths)
    for result in track_progress(results, len(paths), "Detecting", progress):
        if isinstance(result, UnreadPhoto):
            prelabels.add_unreadable_photo(result.path, result.error)
        else:
            prelabels.add_photo(result.path, result.size_wh, result.detections)
    return prelabels


def _read_run(run_directory: Path) -> _Prelabels:
    """Return each photo's components and its findings that were not rejected or withdrawn."""
    with open_run(run_directory) as store, store.begin_read():
        run_config = store.config.get_run_config()
        class_metadata = dict(run_config.classes)
        prelabels = _Prelabels(Path(run_config.model).name, class_metadata)
        components = [name for name, metadata in class_metadata.items() if not metadata.is_finding]
        findings = [
            finding
            for finding in store.findings.list_findings()
            if finding.state == "confirmed"
            or (finding.state == "open" and not finding.is_withdrawn)
        ]
        for finding in findings:
            class_metadata.setdefault(finding.label, ClassMetadata())
        findings_by_photo = group_by(findings, lambda finding: finding.photo_number)
        images = store.images.list_images()
        records = [r for r in images if isinstance(r, PhotoRecord) and r.video_ms is None]
        if not records:
            raise RefusedError(f"Run '{run_directory}' has no still photos. Pass photos instead.")
        if frame_count := len(images) - len(records):
            log.warning("Skipping %d video and camera frames.", frame_count)
        for record in records:
            try:
                path = locate_original(record, store.directory)
            except PhotoError as error:
                prelabels.add_unreadable_photo(error.file, error.cause)
                continue
            stored, kept = (
                store.images.get_detections(record.number),
                findings_by_photo[record.number],
            )
            defects = Detections.from_lists(
                [finding.label for finding in kept],
                [finding.box for finding in kept],
                [finding.by_model.score if finding.by_model else 1 for finding in kept],
            )
            detections = Detections.concatenate(
                [defects, stored[np.isin(stored.labels, components)]]
            )
            prelabels.add_photo(path, record.size_wh, detections)
    return prelabels


def _write_class_metadata(class_metadata: Mapping[str, ClassMetadata], path: Path) -> None:
    """Write the file that `--classes` reads, since no label format has roles."""
    classes = {name: m.model_dump(exclude_defaults=True) for name, m in class_metadata.items()}
    write_text(path, tomli_w.dumps({"classes": classes}))
