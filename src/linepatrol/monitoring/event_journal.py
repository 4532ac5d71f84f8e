"""`EventJournal`: a file with the events that the database has not accepted yet."""

import threading
from collections.abc import Iterable
from contextlib import suppress

from pydantic import TypeAdapter, ValidationError

from linepatrol.storage.camera_records import CameraEvent
from linepatrol.storage.run_store import RunStore
from linepatrol.utils.filesystem import write_bytes_atomically

_JOURNAL_FILE_NAME = "unsaved-events.json"
_EVENTS_ADAPTER = TypeAdapter(list[CameraEvent])


class EventJournal:
    """Lets a restart continue a stream's events, whose frames cannot be read again.

    It is thread-safe, and never raises for a full disk, which must not suppress an alarm.
    """

    def __init__(self, store: RunStore) -> None:
        self._path = store.directory / _JOURNAL_FILE_NAME
        self._lock = threading.Lock()
        self._saved_events: list[CameraEvent] = []
        with suppress(OSError, ValidationError):
            self._saved_events = _EVENTS_ADAPTER.validate_json(self._path.read_bytes())
        # The previous process may have stopped between a commit and the update of the file.
        self._recovered_events = [
            event
            for event in self._saved_events
            if not (stored := store.events.find_event(event.id))
            or (event.is_over and not stored.event.is_over)
        ]

    def take_events(self, camera_name: str) -> list[CameraEvent]:
        """Remove and return the events of `camera_name` that the previous process left."""
        with self._lock:
            events = self._recovered_events
            self._recovered_events = [event for event in events if event.camera != camera_name]
        return [event for event in events if event.camera == camera_name]

    def save_events(self, unsaved_events: Iterable[CameraEvent]) -> None:
        """Make the file hold the last state of each of `unsaved_events`."""
        with self._lock, suppress(OSError):
            events = [*{e.id: e for e in (*self._recovered_events, *unsaved_events)}.values()]
            if events == self._saved_events:
                return
            if events:
                write_bytes_atomically(self._path, _EVENTS_ADAPTER.dump_json(events))
            else:
                self._path.unlink(missing_ok=True)
            self._saved_events = events
