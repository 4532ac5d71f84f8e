"""Repair of runs in which format 1 or 2 stored a photo again after its metadata was edited."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from linepatrol.inference.detector import FileDetector
from linepatrol.media.identity import ImageIdentity, compute_image_identity
from linepatrol.storage.migrations.identities import find_reviewed_numbers
from linepatrol.storage.migrations.photo_comparison import (
    LegacyPhoto,
    StillComparison,
    compute_untagged_digest,
)
from linepatrol.storage.records import PhotoRecord
from linepatrol.storage.run_store import RunStore
from linepatrol.utils.errors import PhotoError

log = logging.getLogger(__name__)


def remove_duplicate_photos(
    store: RunStore, legacy_photos: Mapping[str, LegacyPhoto], detector: FileDetector
) -> None:
    """Of each photo that is stored twice, keep the reviewed record, or else the newer one.

    If both are reviewed, both stay, so that no decision is lost.
    """
    for older, newer, path, identity in list(_find_duplicates(store, legacy_photos, detector)):
        with store.begin_write():
            reviewed_numbers = find_reviewed_numbers(store)
            duplicate = newer if older.number in reviewed_numbers else older
            if duplicate is newer:
                store.images.set_identity(older.digest, identity)
                store.files.set_file_result(path, older.digest, None)
            store.config.increment_revision()
            if duplicate.number in reviewed_numbers:
                log.warning(
                    "Photos P%d and P%d are both '%s', and both are reviewed. "
                    "Reject or merge the repeated findings in review.",
                    *(older.number, newer.number, newer.file.display_path),
                )
                continue
            store.images.set_from_previous_sd_card([duplicate.digest], False)
            findings = store.findings.list_image_findings(duplicate.number)
            store.findings.save_findings(
                f.model_copy(update={"is_withdrawn": True}) for f in findings
            )


def _find_duplicates(
    store: RunStore, legacy_photos: Mapping[str, LegacyPhoto], detector: FileDetector
) -> Iterator[tuple[PhotoRecord, PhotoRecord, Path, ImageIdentity]]:
    """Yield the older and newer record of each duplicate, and the path and identity of its file."""
    listed_digests = {file.digest for file in store.files.list_files()}
    photos = [photo for photo in store.images.list_photos() if photo.video_ms is None]
    # The key has the capture time, so that the photos of earlier SD cards are not decoded.
    listed_photos = defaultdict(list)
    for photo in photos:
        if photo.image_digest and photo.digest in listed_digests:
            listed_photos[photo.file.location.name, photo.capture_metadata.time].append(photo)
    for older in photos:
        if older.image_digest or older.digest in listed_digests:
            continue
        for newer in listed_photos[older.file.location.name, older.capture_metadata.time]:
            path = newer.file.location
            with suppress(OSError, PhotoError):
                identity = compute_image_identity(path)
                comparison = StillComparison(path, detector)
                if identity.digest == newer.image_digest and (
                    compute_untagged_digest(path) == older.digest
                    or comparison.is_same_photo(legacy_photos[older.digest])
                ):
                    yield older, newer, path, identity
                    break
