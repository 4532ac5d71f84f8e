"""A camera's frames, and the buffer from which its images are taken."""

import math
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from linepatrol.media.image_io import ImageArray
from linepatrol.monitoring.snapshots import SnapshotStore

_PREVIEW_INTERVAL_SECONDS = 3


class CameraFrame(NamedTuple):
    timestamp: float  # The capture time, as Unix time in seconds.
    size_wh: tuple[int, int]
    gray_thumbnail: ImageArray
    load_pixels: Callable[[], ImageArray]  # Lazy, because few frames are needed at full size.
    load_preview_pixels: Callable[[], ImageArray]  # At any size that is cheap.
    is_backlog: bool = False
    is_late: bool = False
    cursor: tuple[Path, str] | None = None  # Where the source resumes after a restart.


class FrameBuffer:
    """Keeps a camera's newest image, and the last one before any hazard that is yet to start."""

    def __init__(self, camera_name: str, snapshots: SnapshotStore) -> None:
        self._camera_name = camera_name
        self._snapshots = snapshots
        self._newest_frame: CameraFrame | None = None
        self._before_frame: CameraFrame | None = None
        self._last_save_time = -math.inf

    def add_frame(self, frame: CameraFrame, has_tentative_hazard: bool) -> None:
        self._newest_frame = frame
        if not has_tentative_hazard:
            self._before_frame = frame
        if time.monotonic() - self._last_save_time >= _PREVIEW_INTERVAL_SECONDS:
            self._save_preview(frame)

    def flush_frames(self) -> None:
        """Save the newest image and release its pixels, of which many cameras hold too many."""
        if frame := self._newest_frame:
            self._save_preview(frame)
            self._newest_frame = None
            if self._before_frame is frame:
                self._before_frame = None

    def load_newest_pixels(self) -> ImageArray | None:
        return self._load_pixels(self._newest_frame)

    def load_before_pixels(self) -> ImageArray | None:
        return self._load_pixels(self._before_frame)

    def _load_pixels(self, frame: CameraFrame | None) -> ImageArray | None:
        if frame:
            return frame.load_preview_pixels()
        return self._snapshots.load_preview(self._camera_name)

    def _save_preview(self, frame: CameraFrame) -> None:
        self._last_save_time = time.monotonic()
        self._snapshots.save_preview(
            self._camera_name, frame.load_preview_pixels(), frame.timestamp
        )
