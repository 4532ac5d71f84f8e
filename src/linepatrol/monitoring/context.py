"""What the cameras of one `watch` share, and what they resume from."""

from collections.abc import Container
from dataclasses import dataclass, field
from pathlib import Path

from linepatrol.inference.detector import Detector
from linepatrol.media.image_io import read_photo
from linepatrol.monitoring.event_writer import EventWriter, WriteBatch
from linepatrol.monitoring.snapshots import create_placeholder_image, get_image_path
from linepatrol.monitoring.storage_worker import StorageWorker
from linepatrol.monitoring.write_queue import Write
from linepatrol.monitoring.zone_store import ZoneStore
from linepatrol.storage.camera_records import (
    Appearance,
    CameraCheckpoint,
    CameraEvent,
    HistoricalView,
)
from linepatrol.storage.records import RunConfig
from linepatrol.storage.run_store import RunStore
from linepatrol.utils.errors import PhotoError


@dataclass
class StoredCamera:
    checkpoint: CameraCheckpoint = field(default_factory=CameraCheckpoint)
    views: list[HistoricalView] = field(default_factory=list)
    open_events: list[tuple[CameraEvent, list[Appearance]]] = field(default_factory=list)


class MonitoringContext:
    """Holds all stored state in memory, so that no camera needs to read the database."""

    def __init__(
        self, store: RunStore, storage: StorageWorker, run_config: RunConfig, detector: Detector
    ) -> None:
        self.detector = detector
        self.storage = storage
        self.event_writer = EventWriter(run_config, storage)
        self.zone_store = ZoneStore(store.directory)
        self.file_cursors = store.watch.get_file_cursors()
        self.history_timestamps = store.watch.get_history_timestamps()
        self._stored_cameras = {
            camera.name: StoredCamera(
                store.cameras.get_checkpoint(camera), store.cameras.list_views(camera)
            )
            for camera in store.cameras.list_cameras()
        }
        for event in store.events.list_events(open_only=True):
            appearances = store.events.get_appearances(event.id)
            self._stored_cameras[event.camera].open_events.append((event, appearances))

    def restore_camera(self, name: str, is_stream: bool) -> StoredCamera:
        """Return what camera `name` resumes from, including a stream's unsaved events."""
        stored = self._stored_cameras.pop(name, StoredCamera())
        unsaved_events = self.storage.journal.take_events(name)
        open_events = {event.id: (event, appearances) for event, appearances in stored.open_events}
        batch: WriteBatch = {}
        for event in unsaved_events if is_stream else ():  # Files are read again instead.
            if event.id not in open_events:
                self._repeat_start(batch, event.model_copy(update={"is_over": False}))
                open_events[event.id] = event, []
            if event.is_over:
                self.event_writer.end_event(batch, event, None)
                del open_events[event.id]
        self.storage.write_queue.submit_writes(batch)
        stored.open_events = [*open_events.values()]
        return stored

    def end_stored_events(self, keep_names: Container[str]) -> None:
        """End the open events of the cameras that were removed while `watch` was stopped."""
        batch: WriteBatch = {}
        for name, stored in [*self._stored_cameras.items()]:
            while name not in keep_names and stored.open_events:
                self.event_writer.end_event(batch, stored.open_events.pop(0)[0], None)
        self.storage.write_queue.submit_writes(batch)

    def set_file_cursor(self, path: Path, cursor: str) -> Write:
        """Set the cursor in memory, and return the write that stores it."""
        self.file_cursors.setdefault(path.parent, {})[path.name] = cursor
        return Write(lambda store: store.watch.save_file_cursor(path, cursor))

    def _repeat_start(self, batch: WriteBatch, event: CameraEvent) -> None:
        try:
            pixels = read_photo(get_image_path(self.storage.run_directory, event, "plain")).pixels
        except PhotoError:
            pixels = create_placeholder_image()
        self.event_writer.start_event(batch, event, pixels, event.started)
