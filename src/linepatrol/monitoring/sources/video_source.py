"""The sources for video files and live RTSP streams."""

import logging
import os
import ssl
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import takewhile
from pathlib import Path

from linepatrol.media.image_io import ImageArray
from linepatrol.media.video_io import (
    DecodedFrame,
    FrameWriter,
    StreamError,
    open_video_writer,
    read_frames,
    read_stream,
)
from linepatrol.monitoring.backoff import wait_with_backoff
from linepatrol.monitoring.camera import CameraMonitor
from linepatrol.monitoring.config import parse_host
from linepatrol.monitoring.frames import CameraFrame
from linepatrol.monitoring.health import CAMERA_SILENT
from linepatrol.monitoring.motion import FramePlan, MotionGatedDetector
from linepatrol.monitoring.snapshots import format_file_stem
from linepatrol.monitoring.sources.capture_time import clamp_file_time
from linepatrol.structures.detections import Detections
from linepatrol.utils.concurrency import map_in_order
from linepatrol.utils.errors import PhotoError
from linepatrol.utils.filesystem import read_stat_signature

_DEFAULT_FILE_FPS = 5
_DEFAULT_STREAM_FPS = 2
_DEFAULT_SILENCE_TIMEOUT_SECONDS = 30
_MAX_BACKOFF_SECONDS = 30
_SEGMENT_SECONDS = 600  # A stream is recorded in segments, so that the quota can delete old ones.

log = logging.getLogger(__name__)


class _VideoSource:
    def __init__(
        self, camera: CameraMonitor, stop_event: threading.Event, save_video: bool
    ) -> None:
        self._camera = camera
        self._stop_event = stop_event
        self._save_video = save_video
        self._detector = MotionGatedDetector(camera.context.detector.pipeline, camera.min_score)
        self._writer_stack = ExitStack()
        self._frame_writer: FrameWriter | None = None
        self._segment_start_time = 0.0

    def _process_frame(
        self,
        plan: FramePlan,
        detections: Detections,
        timestamp: float,
        cursor: tuple[Path, str] | None = None,
    ) -> None:
        frame = plan.frame

        def load_pixels() -> ImageArray:
            return frame.pixels

        self._camera.process_frame(
            CameraFrame(
                timestamp, frame.size_wh, frame.thumbnail, load_pixels, load_pixels, cursor=cursor
            ),
            *self._detector.merge_detections(plan, detections),
        )
        # On a full disk, the recording would take the space that was freed for events.
        if (
            self._save_video
            and self._camera.context.storage.snapshots.disk_space.has_room_for_video()
        ):
            try:
                self._write_annotated_frame(frame, timestamp, is_live=cursor is None)
            except (OSError, ValueError) as error:  # These include the FFmpeg errors.
                log.warning("Stopped saving the video of camera '%s': %s", self._camera.name, error)
                self._save_video = False

    @contextmanager
    def _finish_on_exit(self) -> Iterator[None]:
        try:
            yield
        finally:
            with suppress(OSError, ValueError):  # A fragmented MP4 plays even if this fails.
                self._writer_stack.close()
        self._camera.frame_buffer.flush_frames()
        self._camera.save_checkpoint()

    def _write_annotated_frame(self, frame: DecodedFrame, timestamp: float, is_live: bool) -> None:
        event_writer, storage = self._camera.context.event_writer, self._camera.context.storage
        if self._frame_writer is None or (
            is_live and timestamp - self._segment_start_time > _SEGMENT_SECONDS
        ):
            self._writer_stack.close()
            directory = storage.snapshots.directory if is_live else storage.run_directory
            path = directory / f"marked {format_file_stem(self._camera.name, timestamp)}.mp4"
            if is_live:
                self._writer_stack.callback(storage.snapshots.register_file, path)
            log.info("Writing %s", path)
            self._frame_writer = self._writer_stack.enter_context(
                open_video_writer(path, frame.size_wh)
            )
            self._segment_start_time = timestamp
        self._frame_writer(
            event_writer.annotate_frame(frame.pixels, self._camera.visible_detections),
            round(1000 * (timestamp - self._segment_start_time)),
        )


class VideoFileSource(_VideoSource):
    def watch_file(self, path: Path) -> None:
        """Process the video at `path`, resuming from its stored cursor, `signature@milliseconds`.

        The file's mtime counts as the capture time of its first frame.
        """
        camera, path = self._camera, path.absolute()
        signature = f"{camera.name} {read_stat_signature(path)}"
        camera.video_start = start_time = clamp_file_time(path.stat().st_mtime)
        cursor = camera.context.file_cursors.get(path.parent, {}).get(path.name, "")
        stored_signature, _, stored_ms = cursor.rpartition("@")
        resume_ms = float(stored_ms) if stored_signature == signature else -1
        if resume_ms == float("inf"):
            log.warning(
                "Video '%s' was already processed to its end. Pass another --out to repeat it.",
                path,
            )
            return
        fps = _DEFAULT_FILE_FPS if camera.settings.fps is None else camera.settings.fps
        decode_errors = []

        def iter_frame_plans() -> Iterator[FramePlan]:
            try:
                for frame in takewhile(
                    lambda _: not self._stop_event.is_set(), read_frames(path, fps)
                ):
                    if frame.timestamp_ms > resume_ms:
                        yield self._detector.plan_frame(frame, frame.timestamp_ms / 1000)
            except PhotoError as error:  # Deferred until the prefetched frames are processed.
                decode_errors.append(error)

        with self._finish_on_exit():
            for plan, detections in map_in_order(
                lambda plan: (plan, self._detector.run_inference(plan)), iter_frame_plans()
            ):
                frame_ms = plan.frame.timestamp_ms
                self._process_frame(
                    plan,
                    detections,
                    start_time + frame_ms / 1000,
                    (path, f"{signature}@{frame_ms}"),
                )
        if not self._stop_event.is_set():
            camera.end_all_events(None if decode_errors else (path, f"{signature}@inf"))
            if decode_errors:
                raise decode_errors[0]


class RtspStreamSource(_VideoSource):
    def watch_stream(self, url: str) -> None:
        """Process the newest frame repeatedly, so a slow machine drops frames but does not lag."""
        camera = self._camera
        fps = _DEFAULT_STREAM_FPS if camera.settings.fps is None else camera.settings.fps
        timeout_seconds = camera.settings.silence or _DEFAULT_SILENCE_TIMEOUT_SECONDS
        self._frame_available = threading.Event()
        threading.Thread(target=self._receive_frames, args=(url,), daemon=True).start()
        timestamp = time.time()
        with self._finish_on_exit():
            while not self._stop_event.is_set():
                next_frame_time = time.monotonic() + (1 / fps if fps else 0)
                if self._frame_available.wait(0.25):
                    self._frame_available.clear()
                    frame, timestamp = self._latest_frame
                    plan = self._detector.plan_frame(frame, timestamp)
                    self._process_frame(plan, self._detector.run_inference(plan), timestamp)
                    log.debug("Camera '%s': latency %.3f s", camera.name, time.time() - timestamp)
                    self._stop_event.wait(next_frame_time - time.monotonic())
                    continue
                camera.apply_operator_changes()
                if time.time() - timestamp > timeout_seconds:
                    camera.start_fault(CAMERA_SILENT, timestamp)

    def _receive_frames(self, url: str) -> None:
        """Keep `_latest_frame` current, and reconnect when the stream fails."""
        scheme, _, address = url.partition("://")
        url, delay_seconds = f"{scheme.lower()}://{address}", 0.0  # FFmpeg needs lower case.
        ca_file, hint = None, ""
        if url.startswith("rtsps"):
            _bypass_environment_proxy(url)
            ca_file = self._camera.settings.ca_file or ssl.get_default_verify_paths().cafile
            hint = ". If its certificate is self-signed, set ca_file"
        while not self._stop_event.is_set():
            try:
                for frame, lag_seconds in takewhile(
                    lambda _: not self._stop_event.is_set(),
                    read_stream(url, Path(ca_file) if ca_file else None),
                ):
                    self._latest_frame: tuple[DecodedFrame, float] = (
                        frame,
                        time.time() - lag_seconds,
                    )
                    self._frame_available.set()
                    delay_seconds = 0
            except StreamError as error:
                delay_seconds = wait_with_backoff(
                    f"Cannot read the stream of camera '{self._camera.name}': {error}{hint}",
                    delay_seconds,
                    _MAX_BACKOFF_SECONDS,
                    self._stop_event,
                )


def _bypass_environment_proxy(url: str) -> None:
    """FFmpeg tunnels TLS through `http_proxy`, and only the environment can exempt a host."""
    if "http_proxy" in os.environ:
        hosts = os.environ.get("no_proxy"), parse_host(url)
        os.environ["no_proxy"] = ",".join(filter(None, hosts))
