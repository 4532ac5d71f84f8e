"""Backfill of `image_digest` for photos that format 1 or 2 stored with a file digest only."""

from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING

from linepatrol.media.identity import ImageIdentity, compute_image_identity
from linepatrol.storage.records import PhotoRecord
from linepatrol.utils.concurrency import map_in_order
from linepatrol.utils.errors import PhotoError
from linepatrol.utils.filesystem import compute_file_digest

if TYPE_CHECKING:  # `open_run` imports this module.
    from linepatrol.storage.run_store import RunStore


def backfill_reported_photos(store: RunStore) -> None:
    """Backfill only checked photos and those with findings: a whole flight takes minutes."""
    numbers = {finding.photo_number for finding in store.findings.list_findings()}
    photos = store.images.list_photos()
    backfill_identities(store, (p for p in photos if p.is_checked or p.number in numbers))


def backfill_identities(store: RunStore, photos: Iterable[PhotoRecord]) -> None:
    """Skip missing and modified files. No transaction is held while files are read."""

    def identify_original(photo: PhotoRecord) -> ImageIdentity | None:
        for path in photo.file.get_candidate_paths(store.directory.absolute()):
            with suppress(OSError, PhotoError):
                if path.is_file() and compute_file_digest(path) == photo.digest:
                    return compute_image_identity(path)
        return None

    if pending := {photo.digest: photo for photo in photos if photo.image_digest is None}:
        identities = list(map_in_order(identify_original, pending.values()))
        with store.begin_write():
            for digest, identity in zip(pending, identities, strict=True):
                if identity:
                    store.images.set_identity(digest, identity)
            store.config.increment_revision()


def find_reviewed_numbers(store: RunStore) -> set[int]:
    """Return the numbers of the photos that are checked or have a reviewed finding."""
    checked = set(store.images.list_checked_numbers())
    return checked | {f.photo_number for f in store.findings.list_findings() if f.reviewed}


def map_image_digests(store: RunStore, photos: Iterable[PhotoRecord]) -> dict[str, str]:
    """Map each image digest to a photo digest.

    Formats 1 and 2 may hold one image as several photos. The first reviewed one represents it, or
    else the first one.
    """
    reviewed_numbers = find_reviewed_numbers(store)
    ranked = sorted(photos, key=lambda photo: (photo.number in reviewed_numbers, -photo.number))
    return {photo.image_digest: photo.digest for photo in ranked if photo.image_digest}
