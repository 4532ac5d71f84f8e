"""Event images and recordings under a disk quota, and the newest image of each camera."""

import hashlib
import logging
import os
import re
import threading
from collections.abc import Container
from contextlib import suppress
from datetime import datetime
from pathlib import Path, PurePosixPath
from typing import Literal

import numpy as np

from linepatrol.media.discovery import create_output_directory
from linepatrol.media.image_io import ImageArray, encode_jpeg, read_photo, resize_to_long_side
from linepatrol.monitoring.disk_space import DiskSpace
from linepatrol.storage.camera_records import CameraEvent
from linepatrol.utils.errors import PhotoError
from linepatrol.utils.filesystem import write_atomically, write_bytes_atomically
from linepatrol.utils.text import sanitize_file_name

# The frame before an event, its first frame without and with the box, and the frame at its end.
type ImageKind = Literal["before", "plain", "annotated", "after"]

SNAPSHOT_DIRECTORY_NAME = "snapshots"

_PREVIEW_DIRECTORY_NAME = "camera-views"
_MAX_PREVIEW_SIDE_PX = 1280
_MAX_DEFERRED_BYTES = 100_000_000
_EVENT_ID_PATTERN = re.compile(r" ([0-9a-f]{16})(?: [a-z]+)?\.jpg$")

log = logging.getLogger(__name__)


class SnapshotStore:
    """It is thread-safe, and never raises for a full disk, which must not suppress an alarm."""

    def __init__(self, run_directory: Path, quota_mb: float) -> None:
        self.directory = run_directory / SNAPSHOT_DIRECTORY_NAME
        self.disk_space = DiskSpace(run_directory)
        self.quota_mb = quota_mb
        create_output_directory(self.directory)
        create_output_directory(run_directory / _PREVIEW_DIRECTORY_NAME)
        paths = [path for path in self.directory.iterdir() if path.suffix in (".jpg", ".mp4")]
        paths.sort(key=lambda path: path.stat().st_mtime_ns)
        self._size_by_path = {path: path.stat().st_size for path in paths}  # The oldest first.
        self._total_bytes = sum(self._size_by_path.values())
        self._last_cleanup = 0, quota_mb  # The total and the quota after it.
        self._deferred_jpegs: dict[Path, bytes] = {}
        self._lock = threading.RLock()

    def save_snapshot(self, path: Path, jpeg: bytes) -> None:
        """Write `jpeg` to `path`, or else keep it in memory until the disk has room."""
        if not (self.disk_space.has_room_for_images() and self._write_snapshot(path, jpeg)):
            with self._lock:
                self._deferred_jpegs[path] = jpeg
                while sum(map(len, self._deferred_jpegs.values())) > _MAX_DEFERRED_BYTES:
                    del self._deferred_jpegs[oldest_path := next(iter(self._deferred_jpegs))]
                    log.warning("Image '%s' is lost, because the disk is full.", oldest_path)

    def write_deferred_snapshots(self, is_final: bool = False) -> None:
        with self._lock:
            for path, jpeg in [*self._deferred_jpegs.items()]:
                has_room = is_final or self.disk_space.has_room_for_images()
                if has_room and self._write_snapshot(path, jpeg):
                    del self._deferred_jpegs[path]
                elif is_final:
                    log.warning("Image '%s' is lost, because it cannot be written.", path)
                else:
                    return

    def register_file(self, path: Path) -> None:
        """Count the complete file at `path` against the quota."""
        with self._lock, suppress(OSError):
            size = path.stat().st_size
            self._total_bytes += size - self._size_by_path.get(path, 0)
            self._size_by_path[path] = size

    def needs_space(self) -> bool:
        has_changed = (self._total_bytes, self.quota_mb) != self._last_cleanup
        is_over_quota = has_changed and self._total_bytes > self.quota_mb * 1e6
        return is_over_quota or self.disk_space.get_missing_bytes() > 0

    def free_space(self, confirmed_ids: Container[str], open_ids: Container[str]) -> None:
        """Delete the oldest files until the quota holds and the disk has room.

        The images of confirmed and open events stay. Those of confirmed events do not count
        against the quota, or they would leave no room for new events.
        """
        with self._lock:
            id_by_path = {path: _parse_event_id(path) for path in self._size_by_path}
            paths = [path for path, event_id in id_by_path.items() if event_id not in confirmed_ids]
            excess_bytes = max(
                sum(self._size_by_path[path] for path in paths) - self.quota_mb * 1e6,
                self.disk_space.get_missing_bytes(),
            )
            for path in (path for path in paths if id_by_path[path] not in open_ids):
                if excess_bytes <= 0:
                    break
                with suppress(OSError):
                    path.unlink(missing_ok=True)
                    self._total_bytes -= (size := self._size_by_path.pop(path))
                    excess_bytes -= size
            self._last_cleanup = self._total_bytes, self.quota_mb

    def load_preview(self, camera_name: str) -> ImageArray | None:
        try:
            return read_photo(get_preview_path(self.directory.parent, camera_name)).pixels
        except PhotoError:
            return None

    def save_preview(self, camera_name: str, pixels: ImageArray, timestamp: float) -> None:
        """Save `pixels` as the camera's newest image, with `timestamp` as the file's mtime."""
        path = get_preview_path(self.directory.parent, camera_name)
        with suppress(OSError), write_atomically(path, sync=False) as temporary_path:
            temporary_path.write_bytes(encode_preview(pixels))
            os.utime(temporary_path, (timestamp, timestamp))

    def _write_snapshot(self, path: Path, jpeg: bytes) -> bool:
        try:
            write_bytes_atomically(path, jpeg)
        except OSError:
            return False
        self.register_file(path)
        return True


def encode_preview(pixels: ImageArray) -> bytes:
    return encode_jpeg(resize_to_long_side(pixels, min(_MAX_PREVIEW_SIDE_PX, max(pixels.shape))))


def create_placeholder_image() -> ImageArray:
    """Return a gray image for the events of a camera that has never sent a frame."""
    return np.full((360, 640, 3), 64, np.uint8)


def get_preview_path(run_directory: Path, camera_name: str) -> Path:
    digest = hashlib.sha256(camera_name.encode()).hexdigest()[:8]  # Sanitized names can collide.
    name = f"{sanitize_file_name(camera_name)}-{digest}.jpg"
    return run_directory / _PREVIEW_DIRECTORY_NAME / name


def get_image_path(run_directory: Path, event: CameraEvent, kind: ImageKind) -> Path:
    """Return the path of an image of `event`, which need not exist."""
    stem = PurePosixPath(event.snapshot or event.id).stem
    name = f"{stem}.jpg" if kind == "annotated" else f"{stem} {kind}.jpg"
    return run_directory / SNAPSHOT_DIRECTORY_NAME / name


def format_file_stem(camera_name: str, timestamp: float) -> str:
    """Return the local time and the camera's name, such as `20260601-070000 gate`."""
    return f"{datetime.fromtimestamp(timestamp):%Y%m%d-%H%M%S} {sanitize_file_name(camera_name)}"


def _parse_event_id(path: Path) -> str:
    """Return the ID in the name of an event's image, or an empty string for a recording."""
    return match[1] if (match := _EVENT_ID_PATTERN.search(path.name)) else ""
