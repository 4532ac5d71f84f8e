"""`CameraRunner`: runs one thread for each source, and applies changes of the configuration."""

import logging
import threading
from collections.abc import Callable, Hashable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from linepatrol.monitoring.camera import CameraMonitor
from linepatrol.monitoring.config import SourceKind
from linepatrol.monitoring.config_validation import WatchPlan
from linepatrol.monitoring.context import MonitoringContext
from linepatrol.monitoring.sources.camera_pattern import CameraPattern
from linepatrol.monitoring.sources.image_source import ImageDirectorySource
from linepatrol.monitoring.sources.video_source import RtspStreamSource, VideoFileSource
from linepatrol.storage.run_store import RunStore
from linepatrol.utils.errors import PhotoError

type _Task = Callable[[threading.Event], None]  # Runs until it is done or the event is set.

log = logging.getLogger(__name__)


class StoppableThread(NamedTuple):
    thread: threading.Thread
    stop_event: threading.Event


class CameraRunner:
    """A camera's monitor outlives the thread of its source, so a restart of that loses nothing."""

    def __init__(self, context: MonitoringContext, save_video: bool, once: bool) -> None:
        self.unreadable_paths: list[Path] = []
        self.errors: list[Exception] = []  # Camera faults become events, so these are fatal.
        self._context = context
        self._save_video = save_video
        self._once = once
        self._threads: dict[Hashable, StoppableThread] = {}  # By their settings.
        self._monitors: dict[str, CameraMonitor] = {}
        self._pattern_by_camera: dict[str, str] = {}

    def is_running(self) -> bool:
        return any(stoppable.thread.is_alive() for stoppable in self._threads.values())

    def apply_plan(self, plan: WatchPlan) -> None:
        """Restart the sources whose settings have changed, and retire the removed cameras."""
        config, storage = plan.config, self._context.storage
        tasks: dict[Hashable, _Task] = {
            (name, config.get_camera_config(name).model_dump_json()): partial(
                self._watch_camera, plan, name
            )
            for name in plan.source_kinds
        }
        camera_settings = config.model_dump_json(include={"defaults", "cameras", "discover"})
        tasks |= {
            (pattern, camera_settings): partial(self._watch_pattern, plan, pattern)
            for pattern in config.discover
        }
        stop_threads([self._threads.pop(key) for key in self._threads.keys() - tasks.keys()])
        storage.outbox.set_transports(plan.transports)
        storage.snapshots.quota_mb = config.quota_mb
        self._pattern_by_camera = {
            name: pattern
            for name, pattern in [*self._pattern_by_camera.items()]
            if pattern in config.discover and name not in plan.source_kinds
        }
        for pattern in config.discover:
            for name in self._find_unreachable_cameras(pattern) - plan.camera_names:
                self._pattern_by_camera.setdefault(name, pattern)
        watched_names = plan.camera_names | self._pattern_by_camera.keys()
        for name in {*self._monitors} - watched_names:
            self._monitors[name].end_all_events()
        if not self._once:  # Such runs may take turns with different sources.
            self._context.end_stored_events(keep_names=watched_names)

        def mark_watched_cameras(store: RunStore) -> None:
            for camera in store.cameras.list_cameras():
                store.cameras.set_watched(camera, camera.name in watched_names)

        storage.write_queue.submit_write("watched cameras", mark_watched_cameras)
        for key in (key for key in tasks if key not in self._threads):
            self._threads[key] = self.start_thread(tasks[key])

    def stop_sources(self) -> None:
        stop_threads([*self._threads.values()])

    def start_thread(self, task: _Task) -> StoppableThread:
        def run_task() -> None:
            try:
                task(stop_event)
            except Exception as error:
                self.errors.append(error)

        stop_event = threading.Event()
        thread = threading.Thread(target=run_task, daemon=True)
        thread.start()
        return StoppableThread(thread, stop_event)

    def _find_unreachable_cameras(self, pattern: str) -> set[str]:
        """Return the earlier cameras of `pattern` if none is left, as on an unmounted share."""
        camera_pattern = CameraPattern(pattern)
        if camera_pattern.discover_directories():
            return set()
        return camera_pattern.match_camera_names([*self._context.file_cursors])

    def _watch_camera(self, plan: WatchPlan, name: str, stop_event: threading.Event) -> None:
        source, kind = plan.config.cameras[name].source or "", plan.source_kinds[name]
        if kind == "stills":
            path = Path(source).absolute()
            self._watch_stills(plan, path, lambda: {name: [path]}, stop_event)
            return
        camera = self._get_monitor(plan, kind, name)
        if kind == "stream":
            RtspStreamSource(camera, stop_event, self._save_video).watch_stream(source)
            return
        try:
            VideoFileSource(camera, stop_event, self._save_video).watch_file(Path(source))
        except PhotoError as error:
            log.warning("Not inspected: %s", error)
            self.unreadable_paths.append(error.file)

    def _watch_pattern(self, plan: WatchPlan, pattern: str, stop_event: threading.Event) -> None:
        def find_directories() -> dict[str, list[Path]]:
            # A known camera without a directory still needs a queue, to be reported as silent.
            known: dict[str, list[Path]] = {name: [] for name in [*self._pattern_by_camera]}
            discovered = CameraPattern(pattern).discover_directories()
            return {
                name: directories
                for name, directories in (known | discovered).items()
                if name not in plan.source_kinds
                and self._pattern_by_camera.setdefault(name, pattern) == pattern
            }

        self._watch_stills(plan, Path(pattern).absolute(), find_directories, stop_event)

    def _watch_stills(
        self,
        plan: WatchPlan,
        path: Path,
        find_directories: Callable[[], dict[str, list[Path]]],
        stop_event: threading.Event,
    ) -> None:
        get_camera = partial(self._get_monitor, plan, "stills")
        source = ImageDirectorySource(path, find_directories, get_camera, self._context)
        source.watch_directories(stop_event, self._once)
        self.unreadable_paths += source.unreadable_paths

    def _get_monitor(self, plan: WatchPlan, kind: SourceKind, name: str) -> CameraMonitor:
        settings = plan.config.get_camera_config(name)
        if name in self._monitors:
            self._monitors[name].apply_settings(kind, settings)
        else:
            self._monitors[name] = CameraMonitor(name, kind, settings, self._context)
        return self._monitors[name]


def stop_threads(threads: list[StoppableThread]) -> None:
    for stoppable in threads:
        stoppable.stop_event.set()
    for stoppable in threads:
        stoppable.thread.join()
