"""Polling of camera directories for new images."""

import math
import os
import time
from collections.abc import Generator, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from linepatrol.media.discovery import SKIP_MARKER_FILE_NAME, is_photo_file, is_system_name

_MTIME_TOLERANCE_SECONDS = 3  # Some filesystems have a coarse mtime.
# Overwriting a file leaves the mtime of its directory unchanged, so active directories are
# rescanned anyway: on every poll if they have few enough images, and otherwise periodically.
_ACTIVE_DIRECTORY_SECONDS = 7 * 86400
_MAX_OVERWRITTEN_FILE_COUNT = 3
_RESCAN_INTERVAL_SECONDS = 60


class _DirectoryListing(NamedTuple):
    mtime: float
    expires_at: float  # The time of the next scan if `mtime` does not change.
    subdirectories: list[Path]


class DirectoryPoller:
    """Scans only the directories that have changed, because a tree may hold years of images."""

    def __init__(self, file_cursors: Mapping[Path, Mapping[str, str]]) -> None:
        self._file_cursors = file_cursors
        self._listings: dict[Path, _DirectoryListing] = {}

    def find_new_files(
        self, directory: Path, compacted_until: float
    ) -> Iterator[tuple[Path, os.stat_result]]:
        """Yield each new or modified image under `directory`.

        An image that arrived by `compacted_until` is not new, although it has no cursor.
        """
        with suppress(OSError):  # An unreachable network share is reported as a silent camera.
            mtime, listing = directory.stat().st_mtime, self._listings.get(directory)
            if listing is None or listing.mtime != mtime or listing.expires_at < time.time():
                new_listing = yield from self._scan_directory(directory, mtime, compacted_until)
                for path in {*(listing.subdirectories if listing else ())}.difference(
                    new_listing.subdirectories
                ):
                    self._forget_directory(path)
                self._listings[directory] = new_listing
            for subdirectory in self._listings[directory].subdirectories:
                yield from self.find_new_files(subdirectory, compacted_until)

    def _forget_directory(self, directory: Path) -> None:
        if listing := self._listings.pop(directory, None):
            for subdirectory in listing.subdirectories:
                self._forget_directory(subdirectory)

    def _scan_directory(
        self, directory: Path, mtime: float, compacted_until: float
    ) -> Generator[tuple[Path, os.stat_result], None, _DirectoryListing]:
        """Yield the new images in `directory`, and return its listing."""
        entries, now = [*os.scandir(directory)], time.time()
        if any(entry.name == SKIP_MARKER_FILE_NAME for entry in entries):
            return _DirectoryListing(mtime, math.inf, [])
        entries = [entry for entry in entries if not is_system_name(entry.name)]
        cursors = self._file_cursors.get(directory, {})
        is_settled = now - mtime > _MTIME_TOLERANCE_SECONDS
        image_mtimes = []
        for entry in (e for e in entries if is_photo_file(Path(e.name)) and not e.is_dir()):
            with suppress(OSError):
                image_mtimes.append((status := entry.stat()).st_mtime)
                # A new file also changes its directory, unlike a change of owner or permissions.
                arrival_time = max(status.st_mtime, min(get_arrival_time(status), mtime))
                is_compacted = entry.name not in cursors and 0 < compacted_until >= arrival_time
                if not is_compacted and cursors.get(entry.name) != format_file_signature(status):
                    is_settled = False
                    yield Path(entry.path), status
        expires_at = math.inf
        if image_mtimes and now - max(image_mtimes) < _ACTIVE_DIRECTORY_SECONDS:
            expires_at = now + (
                _RESCAN_INTERVAL_SECONDS if len(image_mtimes) > _MAX_OVERWRITTEN_FILE_COUNT else 0
            )
        subdirectories = [Path(e.path) for e in entries if e.is_dir(follow_symlinks=False)]
        return _DirectoryListing(mtime, expires_at if is_settled else 0, subdirectories)


def format_file_signature(stat_result: os.stat_result) -> str:
    return f"{stat_result.st_size} {stat_result.st_mtime_ns}"


def get_arrival_time(stat_result: os.stat_result) -> float:
    """Return when the file was put there. A copy may keep its mtime, but not its ctime."""
    return (
        stat_result.st_ctime if os.name != "nt" else max(stat_result.st_ctime, stat_result.st_mtime)
    )
