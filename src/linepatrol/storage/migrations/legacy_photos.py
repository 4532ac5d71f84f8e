"""Recognition of the photos that format 1 or 2 stored with a file digest only."""

from collections import Counter, defaultdict
from datetime import datetime
from pathlib import Path

from linepatrol.inference.detector import FileDetector
from linepatrol.media.discovery import is_video_file
from linepatrol.storage.migrations.duplicate_photos import remove_duplicate_photos
from linepatrol.storage.migrations.identities import backfill_identities
from linepatrol.storage.migrations.photo_comparison import (
    LegacyPhoto,
    StillComparison,
    compute_untagged_digest,
    is_same_video,
)
from linepatrol.storage.run_store import RunStore
from linepatrol.utils.filesystem import compute_file_digest


class LegacyPhotoIndex:
    """The run's photos that have no `image_digest`. It can be pickled for a cluster's workers."""

    def __init__(self, store: RunStore) -> None:
        self._run_directory = store.directory.absolute()
        self.photos_by_digest = _load_legacy_photos(store)
        self._photos_by_name: dict[str, list[LegacyPhoto]] = defaultdict(list)
        for photo in reversed(self.photos_by_digest.values()):
            self._photos_by_name[photo.records[0].file.location.name].append(photo)
        # A renamed file is found by its time, except in a burst, whose photos look alike.
        times = [(p.records[0].capture_metadata.time, p) for p in self.photos_by_digest.values()]
        time_counts = Counter(time for time, _ in times)
        self._photos_by_time: dict[datetime | None, list[LegacyPhoto]] = {
            time: [photo] for time, photo in times if time and time_counts[time] == 1
        }

    def find_digest(self, path: Path, detector: FileDetector) -> str | None:
        """Return the digest of the legacy photo whose image the file at `path` holds."""
        if not self.photos_by_digest:
            return None
        if (digest := compute_file_digest(path)) in self.photos_by_digest:
            return digest
        candidates = self._photos_by_name.get(path.name, [])
        if is_video_file(path):
            matches = (p for p in candidates if is_same_video(p.records, path, self._run_directory))
            return next((photo.records[0].digest for photo in matches), None)
        if (digest := compute_untagged_digest(path)) in self.photos_by_digest:
            return digest
        comparison = StillComparison(path, detector)
        same_time = self._photos_by_time.get(comparison.capture_metadata.time, [])
        match = next(filter(comparison.is_same_photo, same_time + candidates), None)
        return match.records[0].digest if match else None


def upgrade_legacy_photos(store: RunStore, detector: FileDetector) -> LegacyPhotoIndex:
    """Backfill identities, remove duplicates, and index the photos that still have no identity."""
    listed = {record.digest for record in store.files.list_files()}
    backfill_identities(store, (p for p in store.images.list_photos() if p.digest in listed))
    index = LegacyPhotoIndex(store)
    if not index.photos_by_digest:
        return index
    remove_duplicate_photos(store, index.photos_by_digest, detector)
    return LegacyPhotoIndex(store)


def _load_legacy_photos(store: RunStore) -> dict[str, LegacyPhoto]:
    records_by_digest = defaultdict(list)
    for photo in store.images.list_photos(current_only=False):
        if photo.image_digest is None:
            records_by_digest[photo.digest].append(photo)
    if not records_by_digest:
        return {}
    renderings = store.directory.absolute().glob("report-pictures/*-photo-*.jpg")
    rendering_paths = {path.name.partition("-photo-")[0]: path for path in renderings}
    return {
        digest: LegacyPhoto(
            records,
            store.images.get_detections(records[0].number),
            has_findings=bool(store.findings.list_image_findings(records[0].number)),
            rendering_path=rendering_paths.get(records[0].cache_key),
        )
        for digest, records in records_by_digest.items()
    }
