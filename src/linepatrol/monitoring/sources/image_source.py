"""The source for cameras that upload a still image to a directory every few minutes."""

import logging
import math
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from linepatrol.media.image_io import ImageArray, convert_to_gray, read_photo, resize_image
from linepatrol.media.video_io import create_thumbnail
from linepatrol.monitoring.camera import CameraMonitor
from linepatrol.monitoring.context import MonitoringContext
from linepatrol.monitoring.frames import CameraFrame
from linepatrol.monitoring.health import CAMERA_SILENT, CAMERA_UNREADABLE
from linepatrol.monitoring.sources.capture_time import read_capture_time
from linepatrol.monitoring.sources.cursor_compaction import compact_cursors
from linepatrol.monitoring.sources.directory_poller import (
    DirectoryPoller,
    format_file_signature,
    get_arrival_time,
)
from linepatrol.structures.detections import Detections
from linepatrol.utils.concurrency import map_in_order
from linepatrol.utils.errors import PhotoError, capture_photo_error

_MIN_POLL_INTERVAL_SECONDS = 0.5
_POLL_INTERVAL_TO_DURATION_RATIO = 10  # Bounds the time spent on scanning a large tree.
_BACKLOG_TIME_SLICE_SECONDS = 5  # Processing time between two polls.
_MIN_BATCH_SIZE = 8
_WRITE_TIMEOUT_SECONDS = 60  # How long an unreadable file may stay unchanged before it is a fault.
_MAX_LIVE_AGE_SECONDS = 15 * 60
_COMPACTION_INTERVAL_SECONDS = 3600
_MAX_MISSED_INTERVAL_COUNT = 3
_MIN_SILENCE_TIMEOUT_SECONDS = 15 * 60
_DEFAULT_SILENCE_TIMEOUT_SECONDS = 3 * 3600  # Applies while the capture interval is unknown.

log = logging.getLogger(__name__)


@dataclass(frozen=True, order=True)
class StillImageFile:
    timestamp: float  # The capture time, as Unix time in seconds.
    path: Path
    signature: str
    is_history: bool  # It was there when its source was first watched.

    @property
    def is_old(self) -> bool:
        return time.time() - self.timestamp > _MAX_LIVE_AGE_SECONDS


@dataclass
class _CameraQueue:
    camera: CameraMonitor
    last_received_time: float
    directories: list[Path] = field(default_factory=list)
    pending: deque[StillImageFile] = field(default_factory=deque)
    # The pending and unreadable files, which must not be queued again until they change.
    signature_by_path: dict[Path, str] = field(default_factory=dict)
    # The error, file and time of each failed read.
    unreadable_files: dict[Path, tuple[PhotoError, StillImageFile, float]] = field(
        default_factory=dict
    )
    capture_times: deque[float] = field(default_factory=lambda: deque(maxlen=8))

    @property
    def silence_timeout_seconds(self) -> float:
        intervals = np.diff(self.capture_times)
        return self.camera.settings.silence or (
            max(_MIN_SILENCE_TIMEOUT_SECONDS, _MAX_MISSED_INTERVAL_COUNT * np.median(intervals))
            if len(intervals)
            else _DEFAULT_SILENCE_TIMEOUT_SECONDS
        )


class ImageDirectorySource:
    """Processes the cameras of one directory or pattern, `source`, in round-robin order."""

    def __init__(
        self,
        source: Path,
        find_directories: Callable[[], Mapping[str, list[Path]]],
        get_camera: Callable[[str], CameraMonitor],
        context: MonitoringContext,
    ) -> None:
        self.unreadable_paths: list[Path] = []
        self._source = source
        self._find_directories = find_directories
        self._get_camera = get_camera
        self._context = context
        self._poller = DirectoryPoller(context.file_cursors)
        self._queues: dict[str, _CameraQueue] = {}
        self._last_compaction_time = -math.inf

    def watch_directories(self, stop_event: threading.Event, run_once: bool) -> None:
        """Process images until `stop_event` is set or, with `run_once`, one poll's are done."""
        is_first_poll, poll_durations = True, deque([0.0], maxlen=3)
        while not stop_event.is_set():
            poll_start = time.monotonic()
            if is_first_poll:
                self._poll_at_start()
            elif not run_once:
                self._poll_directories(history_timestamp=0)
            is_first_poll = False
            # A poll that finds many stills is slow only once, and must not delay the next ones.
            poll_durations.append(time.monotonic() - poll_start)
            interval_seconds = _POLL_INTERVAL_TO_DURATION_RATIO * min(poll_durations)
            deadline = time.monotonic() + max(_BACKLOG_TIME_SLICE_SECONDS, interval_seconds)
            while not stop_event.is_set() and time.monotonic() < deadline and self._process_batch():
                pass
            for queue in (queue for queue in self._queues.values() if not queue.pending):
                self._check_idle_camera(queue, run_once)
            if not any(queue.pending for queue in self._queues.values()):
                self._set_history_timestamp(0)
                self._compact_cursors()
                if run_once:
                    return
                stop_event.wait(max(_MIN_POLL_INTERVAL_SECONDS, interval_seconds))

    def _poll_at_start(self) -> None:
        """Only the first start of a source finds history, which later starts may have to finish."""
        history_timestamp = self._context.history_timestamps.get(self._source)
        if history_timestamp is None:
            # The stills may have been watched through another pattern, or by an older version.
            roots = {path for paths in self._find_directories().values() for path in paths}
            was_watched = any(
                not roots.isdisjoint([directory, *directory.parents])
                for directory in [*self._context.file_cursors]
            )
            self._poll_directories(0 if was_watched else math.inf)
            self._set_history_timestamp(0 if was_watched else time.time())
        else:
            self._poll_directories(history_timestamp)

    def _set_history_timestamp(self, timestamp: float) -> None:
        if self._context.history_timestamps.get(self._source) != timestamp:
            self._context.history_timestamps[self._source] = timestamp
            self._context.storage.write_queue.submit_write(
                object(), lambda store: store.watch.save_history_timestamp(self._source, timestamp)
            )

    def _poll_directories(self, history_timestamp: float) -> None:
        run_directory = self._context.storage.run_directory.absolute()
        for name, directories in self._find_directories().items():
            if {*directories} == {run_directory}:
                continue  # The pattern also matches the output directory.
            if name not in self._queues:
                self._queues[name] = _CameraQueue(self._get_camera(name), time.time())
            queue = self._queues[name]
            queue.directories = directories
            images = {
                StillImageFile(
                    read_capture_time(path, status.st_mtime),
                    path,
                    signature,
                    is_history=get_arrival_time(status) <= history_timestamp,
                )
                for directory in directories
                for path, status in self._poller.find_new_files(
                    directory, queue.camera.compacted_until
                )
                if queue.signature_by_path.get(path) != (signature := format_file_signature(status))
            }
            queue.pending += sorted(images)
            queue.signature_by_path |= {image.path: image.signature for image in images}

    def _check_idle_camera(self, queue: _CameraQueue, run_once: bool) -> None:
        queue.camera.frame_buffer.flush_frames()
        queue.camera.apply_operator_changes()
        self._expire_unreadable_files(queue, run_once)
        if not run_once and time.time() - queue.last_received_time > queue.silence_timeout_seconds:
            queue.camera.start_fault(CAMERA_SILENT, queue.last_received_time)

    def _compact_cursors(self) -> None:
        if time.monotonic() - self._last_compaction_time >= _COMPACTION_INTERVAL_SECONDS:
            self._last_compaction_time = time.monotonic()
            directories_by_camera = {q.camera: q.directories for q in self._queues.values()}
            compact_cursors(self._context, self._source, directories_by_camera)

    def _process_batch(self) -> bool:
        """Process some images of every camera, so that no backlog delays the other cameras.

        Return whether there were any.
        """
        queues = [queue for queue in self._queues.values() if queue.pending]
        batch = [
            (queue, queue.pending.popleft())
            for queue in queues
            for _ in range(min(-(-_MIN_BATCH_SIZE // len(queues)), len(queue.pending)))
        ]
        results = map_in_order(lambda item: _detect_in_image(item[0].camera, item[1]), batch)
        with closing(results):
            for (queue, image), result in zip(batch, results, strict=True):
                if isinstance(result, PhotoError):  # The file is read again if it changes.
                    queue.unreadable_files[image.path] = result, image, time.time()
                    continue
                queue.camera.process_frame(*result)
                queue.unreadable_files.pop(image.path, None)
                if queue.signature_by_path.get(image.path) == image.signature:
                    del queue.signature_by_path[image.path]
                queue.last_received_time = time.time()
                queue.capture_times.append(image.timestamp)
                if not queue.signature_by_path:
                    queue.camera.frame_buffer.flush_frames()
        return bool(batch)

    def _expire_unreadable_files(self, queue: _CameraQueue, run_once: bool) -> None:
        for path, (error, image, failure_time) in [*queue.unreadable_files.items()]:
            if run_once or time.time() - failure_time >= _WRITE_TIMEOUT_SECONDS:
                del queue.unreadable_files[path]
                queue.signature_by_path.pop(path, None)
                # A missing file was a temporary one, or is polled again when it reappears.
                if (exists := path.exists()) or run_once or not path.parent.exists():
                    log.warning("Not inspected: %s", error)
                    self.unreadable_paths.append(path)
                if exists:
                    is_backlog = image.is_history and image.is_old
                    queue.camera.start_fault(CAMERA_UNREADABLE, failure_time, is_backlog)
                    queue.camera.save_checkpoint((path, image.signature))


@capture_photo_error
def _detect_in_image(
    camera: CameraMonitor, image: StillImageFile
) -> tuple[CameraFrame, Detections]:
    pipeline = camera.context.detector.pipeline
    photo = pipeline.read_photo(image.path)

    def load_full_resolution() -> ImageArray:
        with suppress(OSError, PhotoError):  # The file may have been removed or overwritten.
            if (
                photo.pixels.shape[1] < photo.size_wh[0]
                and format_file_signature(image.path.stat()) == image.signature
            ):
                return read_photo(image.path).pixels
        return resize_image(photo.pixels, photo.size_wh)

    frame = CameraFrame(
        image.timestamp,
        photo.size_wh,
        create_thumbnail(convert_to_gray(photo.pixels)),
        load_full_resolution,
        lambda: photo.pixels,
        is_backlog=image.is_old and image.is_history,
        is_late=image.is_old and not image.is_history,
        cursor=(image.path, image.signature),
    )
    return frame, pipeline(photo, camera.min_score)
