"""Incremental ingest of a flight: process the files that the run lacks, and save the results."""

import logging
import time
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from linepatrol.inference.defect_groups import build_defect_groups
from linepatrol.inspection.file_registry import FileRegistry
from linepatrol.inspection.findings import attach_components, reconcile_findings
from linepatrol.inspection.processor import (
    MediaJob,
    MediaResult,
    ProcessedMediaIndex,
    ProcessedPhoto,
)
from linepatrol.inspection.tower_assignment import (
    TowerChanges,
    select_default_list,
    update_flight_lists,
)
from linepatrol.media.identity import ImageIdentity
from linepatrol.media.image_io import reorient_box
from linepatrol.storage.migrations.identities import map_image_digests
from linepatrol.storage.migrations.legacy_photos import LegacyPhotoIndex
from linepatrol.storage.records import FileLocation, Finding, ImageRecord, PhotoRecord, RunConfig
from linepatrol.storage.run_store import RunStore
from linepatrol.structures.box_ops import Box, round_box
from linepatrol.structures.class_metadata import normalize_class_name
from linepatrol.structures.detections import Detections
from linepatrol.utils.progress import ProgressCallback

type JobExecutor = Callable[[Sequence[MediaJob], ProcessedMediaIndex], Generator[MediaResult]]

_SAVE_INTERVAL_SECONDS = 1

log = logging.getLogger(__name__)


@dataclass
class Ingestor:
    """Ingests one flight. The caller holds the run's lock."""

    store: RunStore
    run_config: RunConfig
    process_jobs: JobExecutor
    progress: ProgressCallback
    _saved_digests: set[str] = field(default_factory=set, init=False)

    def ingest_files(
        self,
        files_by_source: Mapping[Path, Sequence[Path]],
        tower_changes: TowerChanges,
        legacy_photos: LegacyPhotoIndex,
    ) -> None:
        registry = FileRegistry(self.store, files_by_source)
        with self.store.begin_write():
            self.store.config.save_run_config(self.run_config)
            select_default_list(self.store, registry.files, tower_changes)
            unchanged_digests = registry.register_files()

        photos = self.store.images.list_photos(current_only=False)
        index = _index_photos(self.store, photos, legacy_photos)
        jobs = _create_jobs(registry.files, unchanged_digests, photos, index)
        with closing(self.process_jobs(jobs, index)) as results:
            self._save_periodically(results, len(jobs), index)
        with self.store.begin_write():
            if tower_changes:
                update_flight_lists(
                    self.store, self._saved_digests, registry.sources, tower_changes
                )
            registry.remove_stale_records()

    def _save_periodically(
        self, results: Iterable[MediaResult], job_count: int, index: ProcessedMediaIndex
    ) -> None:
        pending: list[MediaResult] = []
        last_save_time, finding_count = time.monotonic(), 0
        for done_count, result in enumerate(results, start=1):
            pending.append(result)
            if result.error:
                log.warning("Not inspected: %s: %s", result.file.display_path, result.error)
            is_due = time.monotonic() - last_save_time > _SAVE_INTERVAL_SECONDS
            if is_due or done_count == job_count:
                with self.store.begin_write():
                    self.store.config.increment_revision()
                    for pending_result in pending:
                        self._save_result(pending_result, index)
                pending, last_save_time = [], time.monotonic()
            finding_count += sum(len(photo.sightings) for photo in result.processed_photos)
            status = f"{done_count}/{job_count} photos, {finding_count} findings"
            self.progress("Inspecting", done_count, job_count, status)

    def _save_result(self, result: MediaResult, index: ProcessedMediaIndex) -> None:
        images, digest, identity = self.store.images, result.digest, result.identity
        self.store.files.set_file_result(result.file.location, digest, result.error)
        if digest is None or identity is None:
            return
        # Among copies of one image, the first that has a position supplies the metadata.
        if digest in self._saved_digests and not (
            result.capture_metadata
            and result.capture_metadata.position
            and (stored := images.find_photo(digest, None))
            and not stored.capture_metadata.position
            and stored.orientation == identity.orientation
        ):
            return
        self._saved_digests.add(digest)
        for photo in result.processed_photos:
            index.config_digests[digest] = photo.record.config_digest  # Later copies are skipped.
            _save_processed_photo(self.store, photo, self.run_config)
        images.update_photo_file(digest, result.file, identity, result.capture_metadata)


def _index_photos(
    store: RunStore, photos: Sequence[PhotoRecord], legacy_photos: LegacyPhotoIndex
) -> ProcessedMediaIndex:
    frame_timestamps_ms: dict[str, set[int]] = {}
    for photo in photos:
        if photo.video_ms is not None:
            frame_timestamps_ms.setdefault(photo.digest, set()).add(photo.video_ms)
    return ProcessedMediaIndex(
        photo_digests=map_image_digests(store, photos),
        config_digests={photo.digest: photo.config_digest for photo in photos},
        orientations={photo.digest: photo.orientation for photo in photos if photo.image_digest},
        frame_timestamps_ms=frame_timestamps_ms,
        legacy_photos=legacy_photos,
    )


def _create_jobs(
    files: Mapping[Path, FileLocation],
    unchanged_digests: Mapping[Path, str],
    photos: Sequence[PhotoRecord],
    index: ProcessedMediaIndex,
) -> list[MediaJob]:
    """An unchanged file is read again only if the stored metadata may be that of another copy."""
    copy_counts = Counter(unchanged_digests.values())
    stored_identities = {
        photo.file.location: (photo.digest, ImageIdentity(photo.image_digest, photo.orientation))
        for photo in photos
        if photo.image_digest
        and unchanged_digests.get(photo.file.location) == photo.digest
        and index.photo_digests[photo.image_digest] == photo.digest
        and copy_counts[photo.digest] == 1
    }
    return [MediaJob(file, stored_identities.get(path)) for path, file in files.items()]


def _save_processed_photo(store: RunStore, result: ProcessedPhoto, run_config: RunConfig) -> None:
    """Replace the classes that the model of `run_config` detects, and keep all other classes."""
    photo, detections, sightings = result
    classes, preserved_labels = [*run_config.card.class_metadata], set[str]()
    if previous := store.images.find_photo(photo.digest, photo.video_ms):
        detectable = {*map(normalize_class_name, classes)}
        preserved_labels = {
            name for name in run_config.classes if normalize_class_name(name) not in detectable
        }
        classes += sorted(store.images.get_image_classes(previous.number)[0] & preserved_labels)
        stored = store.images.get_detections(previous.number)
        retained = [detection for detection in stored if detection.label in preserved_labels]
        if previous.image_digest and previous.orientation != photo.orientation:
            update = partial(_reorient_finding, previous=previous, current=photo)
            findings = store.findings.list_image_findings(previous.number)
            store.findings.save_findings(map(update, findings))
            store.undo_steps.update_findings(previous.number, update)
            retained = [d._replace(box=_reorient_box(d.box, previous, photo)) for d in retained]
            # The same model has reported all of the findings in the same pixels.
            if previous.config_digest == photo.config_digest:
                preserved_labels = {*run_config.classes}
        if retained:
            labels, scores, boxes = zip(*retained, strict=True)
            merged = Detections.concatenate(
                [detections, Detections.from_lists(labels, boxes, scores)]
            )
            detections = merged.sort_by_score().link_components(run_config.classes)
    number = store.images.save_image(photo, detections, classes)
    groups = build_defect_groups(run_config.card.class_metadata)
    findings = reconcile_findings(
        number, store.findings.list_image_findings(number), sightings, preserved_labels, groups
    )
    store.findings.save_findings(attach_components(findings, detections, run_config.classes))


def _reorient_box(box: Box, previous: ImageRecord, current: ImageRecord) -> Box:
    return round_box(reorient_box(box, previous.size_wh, previous.orientation, current.orientation))


def _reorient_finding(finding: Finding, previous: ImageRecord, current: ImageRecord) -> Finding:
    reorient = partial(_reorient_box, previous=previous, current=current)
    sighting, component = finding.by_model, finding.component
    return finding.model_copy(
        update={
            "box": reorient(finding.box),
            "by_model": sighting and sighting._replace(box=reorient(sighting.box)),
            "component": component and component._replace(box=reorient(component.box)),
        }
    )
