"""`DiskSpace`: detects a full disk, and holds back some space for the database."""

import math
import os
import shutil
from contextlib import suppress
from pathlib import Path

_RESERVE_FILE_NAME = ".reserve"
_MAX_RESERVE_BYTES = 8_000_000
_MAX_RESERVE_FRACTION = 0.05  # Of a very small disk.
# Levels of free space, in multiples of the reserve. Deleting images alone does not end the fault.
_IMAGE_LEVEL = 1
_CLEANUP_LEVEL = 2
_FULL_LEVEL = 3
_RECOVERED_LEVEL = 6


class DiskSpace:
    """A reserve file is deleted when the disk fills up, so that events can still be stored."""

    def __init__(self, run_directory: Path) -> None:
        self._reserve_path = run_directory / _RESERVE_FILE_NAME
        total_bytes = shutil.disk_usage(run_directory).total
        self._reserve_bytes = min(_MAX_RESERVE_BYTES, int(_MAX_RESERVE_FRACTION * total_bytes))

    def update_reserve(self, was_full: bool) -> bool:
        """Return whether the disk is full, and release or restore the reserve accordingly."""
        level = _RECOVERED_LEVEL if was_full else _FULL_LEVEL
        if self._get_free_bytes() < level * self._reserve_bytes:
            self.release_reserve()
            return True
        with suppress(OSError):
            if not self._reserve_path.exists() and self._get_free_bytes() >= (
                _RECOVERED_LEVEL * self._reserve_bytes
            ):
                # A file system may compress zeros.
                self._reserve_path.write_bytes(os.urandom(self._reserve_bytes))
        return False

    def release_reserve(self) -> None:
        with suppress(OSError):
            self._reserve_path.unlink()

    def has_room_for_images(self) -> bool:
        return self._get_free_bytes() >= _IMAGE_LEVEL * self._reserve_bytes

    def has_room_for_video(self) -> bool:
        return self._get_free_bytes() >= _FULL_LEVEL * self._reserve_bytes

    def get_missing_bytes(self) -> float:
        """Return how many bytes of old images should be deleted, which may be negative."""
        return _CLEANUP_LEVEL * self._reserve_bytes - self._get_free_bytes()

    def _get_free_bytes(self) -> float:
        try:
            return shutil.disk_usage(self._reserve_path.parent).free
        except OSError:  # An unreachable share is not full. The database reports it.
            return math.inf
