"""`CameraConsole`: what an operator sees and does, from any process, while `watch` runs or not."""

import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple, get_args

from linepatrol.monitoring.event_histogram import count_events_by_hour
from linepatrol.monitoring.health import CAMERA_TURNED
from linepatrol.monitoring.heartbeat import read_heartbeat
from linepatrol.monitoring.snapshots import ImageKind, get_image_path, get_preview_path
from linepatrol.monitoring.zone_store import Points, Zone, ZoneKind, ZoneStore
from linepatrol.monitoring.zones import CameraZones
from linepatrol.storage.camera_records import CameraEvent, Message, ReviewedEvent
from linepatrol.storage.records import Camera
from linepatrol.storage.run_store import RunStore, open_run
from linepatrol.utils.coded_errors import CodedError
from linepatrol.utils.text import sanitize_text

type CameraState = Literal["alarm", "down", "turned", "fine"]  # In descending priority.


class WatchStatus(NamedTuple):
    is_running: bool
    heartbeat_timestamp: float | None
    storage_faults: list[str]  # The labels of the open storage alarms.
    config_path: Path | None  # None if `watch` was not started with a cameras.toml.
    config_error: str | None  # Why the latest edit of that file is not in effect.


class CameraStatus(NamedTuple):
    id: int
    name: str
    state: CameraState
    is_watched: bool  # False if it has been removed from the sources.
    image_path: Path | None  # The newest image.
    image_timestamp: float | None  # Its capture time.
    hazards: list[str]  # The labels of its open events, as are `faults`.
    faults: list[str]
    unacknowledged_count: int

    @property
    def are_zones_suspended(self) -> bool:
        return CAMERA_TURNED in self.faults


class CameraConsole:
    """It is thread-safe, because every call opens the run anew."""

    def __init__(self, run_directory: Path) -> None:
        self.run_directory = run_directory

    def get_watch_status(self) -> WatchStatus:
        with open_run(self.run_directory) as store:
            state = store.watch.get_state()
        return WatchStatus(
            *read_heartbeat(self.run_directory),
            [fault.label for fault in state.storage_faults],
            Path(state.config_path) if state.config_path else None,
            state.config_error,
        )

    def list_cameras(self) -> list[CameraStatus]:
        """Return the cameras by name. One that nothing watches is down, unless it is in alarm."""
        is_running = read_heartbeat(self.run_directory).is_running
        with open_run(self.run_directory) as store, store.begin_read():
            cameras = store.cameras.list_cameras()
            watched_cameras = {*store.cameras.list_cameras(watched_only=True)}
            open_events = store.events.list_reviewed_events(open_only=True)
            unacknowledged_counts = store.events.count_unacknowledged_alarms()
        statuses = []
        for camera in cameras:
            entries = [entry for entry in open_events if entry.event.camera == camera.name]
            hazards = [
                e.event.label for e in entries if e.event.box and e.review_state != "rejected"
            ]
            faults = [entry.event.label for entry in entries if not entry.event.box]
            is_down = not (is_running and camera in watched_cameras) or {*faults} - {CAMERA_TURNED}
            statuses.append(
                CameraStatus(
                    camera.id,
                    camera.name,
                    "alarm" if hazards else "down" if is_down else "turned" if faults else "fine",
                    camera in watched_cameras,
                    *self._find_newest_image(camera),
                    hazards,
                    faults,
                    unacknowledged_counts[camera.name],
                )
            )
        return statuses

    def list_events(
        self,
        camera_id: int | None = None,
        *,
        unacknowledged_only: bool = False,
        limit: int = 100,
        offset: int = 0,
    ) -> list[ReviewedEvent]:
        """Return the events of one camera or of all, the latest start first.

        An alarm is unacknowledged until it is acknowledged or reviewed. Backlog raises no alarm.
        """
        with open_run(self.run_directory) as store:
            return store.events.list_reviewed_events(
                None if camera_id is None else _get_camera(store, camera_id),
                unacknowledged_only=unacknowledged_only,
                limit=limit,
                offset=offset,
            )

    def get_event(self, event_id: str) -> ReviewedEvent:
        with open_run(self.run_directory) as store:
            return _get_event(store, event_id)

    def find_event_images(self, event: CameraEvent) -> dict[ImageKind, Path]:
        """Return the images of `event` that exist."""
        kinds: tuple[ImageKind, ...] = get_args(ImageKind.__value__)
        paths = {kind: get_image_path(self.run_directory, event, kind) for kind in kinds}
        return {kind: path for kind, path in paths.items() if path.is_file()}

    def acknowledge_events(self, event_ids: Iterable[str], operator: str) -> None:
        with open_run(self.run_directory) as store, store.begin_write():
            for event_id in event_ids:
                _get_event(store, event_id)
                store.events.acknowledge_event(event_id, sanitize_text(operator), time.time())

    def count_events_by_hour(self) -> dict[str, dict[str, list[int]]]:
        """Count hazards by camera, reviewed class and local hour, without the rejected ones."""
        with open_run(self.run_directory) as store:
            entries = store.events.list_reviewed_events()
        return count_events_by_hour(e.event for e in entries if e.review_state != "rejected")

    def list_deliveries(self) -> list[Message]:
        """Return the undelivered messages, the oldest first: the failed and the waiting ones."""
        with open_run(self.run_directory) as store:
            return store.messages.list_deliveries()

    def retry_delivery(self, message_id: int) -> None:
        """Queue a failed message again. A running `watch` sends it within a second."""
        with open_run(self.run_directory) as store, store.begin_write():
            store.messages.set_status(_get_failed_message(store, message_id), "requeued", None)

    def dismiss_delivery(self, message_id: int) -> None:
        with open_run(self.run_directory) as store, store.begin_write():
            store.messages.delete_message(_get_failed_message(store, message_id))

    def list_zones(self, camera_id: int) -> list[Zone]:
        """Return the camera's zones and masks. A deleted one has no points, and can be undone."""
        return ZoneStore(self.run_directory).list_zones(*self._get_configured_zones(camera_id))

    def add_zone(self, camera_id: int, kind: ZoneKind, points: Points) -> Zone:
        camera_name, _ = self._get_configured_zones(camera_id)
        return ZoneStore(self.run_directory).add_zone(camera_name, kind, points)

    def edit_zone(self, camera_id: int, zone_id: str, version: int, points: Points) -> Zone:
        camera_name, configured = self._get_configured_zones(camera_id)
        return ZoneStore(self.run_directory).edit_zone(
            camera_name, configured, zone_id, version, points
        )

    def delete_zone(self, camera_id: int, zone_id: str, version: int) -> Zone:
        camera_name, configured = self._get_configured_zones(camera_id)
        return ZoneStore(self.run_directory).edit_zone(
            camera_name, configured, zone_id, version, None
        )

    def undo_zone(self, camera_id: int, zone_id: str, version: int) -> Zone:
        camera_name, configured = self._get_configured_zones(camera_id)
        return ZoneStore(self.run_directory).undo_zone(camera_name, configured, zone_id, version)

    def accept_view(self, camera_id: int) -> None:
        """Make a turned camera's view its normal one, which puts its zones back into effect."""
        with open_run(self.run_directory) as store, store.begin_write():
            camera = _get_camera(store, camera_id)
            for entry in store.events.list_reviewed_events(camera, open_only=True):
                if entry.event.label == CAMERA_TURNED:
                    store.events.accept_view(entry.event.id)

    def _find_newest_image(self, camera: Camera) -> tuple[Path | None, float | None]:
        path = get_preview_path(self.run_directory, camera.name)
        with suppress(FileNotFoundError):
            return path, path.stat().st_mtime
        return None, None

    def _get_configured_zones(self, camera_id: int) -> tuple[str, CameraZones]:
        with open_run(self.run_directory) as store:
            camera = _get_camera(store, camera_id)
            return camera.name, CameraZones.model_validate_json(
                store.cameras.get_zones_json(camera)
            )


def _get_camera(store: RunStore, camera_id: int) -> Camera:
    for camera in store.cameras.list_cameras():
        if camera.id == camera_id:
            return camera
    raise CodedError("not_found", f"The run has no camera with ID {camera_id}. Reload the cameras.")


def _get_event(store: RunStore, event_id: str) -> ReviewedEvent:
    if entry := store.events.find_event(event_id):
        return entry
    raise CodedError("not_found", f"The run has no event {event_id!r}. Reload the events.")


def _get_failed_message(store: RunStore, message_id: int) -> Message:
    for message in store.messages.list_deliveries("failed"):
        if message.id == message_id:
            return message
    raise CodedError(
        "not_found", f"The run has no failed delivery {message_id}. Reload the deliveries."
    )
