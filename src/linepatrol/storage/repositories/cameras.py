"""Storage of fixed cameras and their events."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence

from pydantic import TypeAdapter

from linepatrol.storage.camera_records import (
    Appearance,
    CameraCheckpoint,
    CameraEvent,
    HistoricalView,
    ReviewedEvent,
)
from linepatrol.storage.records import Camera
from linepatrol.storage.repositories.base import Repository

_CAMERA_ID = "(SELECT id FROM cameras WHERE name = ?)"
# An event's own finding is the first on its image.
_EVENTS_WITH_FINDINGS = """
    events JOIN cameras ON cameras.id = camera_id
    LEFT JOIN images ON event_id = events.id
    LEFT JOIN findings ON image_number = images.number AND mark = 1
"""
_REVIEW_STATE = "coalesce(json_extract(findings.json, '$.state'), 'open')"
_NEEDS_ACKNOWLEDGEMENT = (
    "acknowledged_timestamp IS NULL AND NOT coalesce(json_extract(events.json, '$.is_backlog'), 0) "
    f"AND {_REVIEW_STATE} = 'open'"
)


class CameraRepository(Repository):
    def list_cameras(self, watched_only: bool = False) -> list[Camera]:
        sql = "SELECT id, name FROM cameras WHERE is_watched OR NOT ? ORDER BY name"
        return [Camera(*row) for row in self._execute_sql(sql, watched_only)]

    def ensure_camera(self, name: str) -> Camera:
        """Return the camera called `name`, which is inserted if it is new."""
        self._execute_sql("INSERT OR IGNORE INTO cameras (name) VALUES (?)", name)
        return Camera(self._query_value("SELECT id FROM cameras WHERE name = ?", name), name)

    def set_watched(self, camera: Camera, is_watched: bool) -> None:
        self._execute_sql("UPDATE cameras SET is_watched = ? WHERE id = ?", is_watched, camera.id)

    def get_zones_json(self, camera: Camera) -> str:
        """Return the zones that cameras.toml configures, not those drawn in the browser."""
        return str(self._query_value("SELECT zones FROM cameras WHERE id = ?", camera.id))

    def set_zones_json(self, camera: Camera, zones_json: str) -> None:
        self._execute_sql("UPDATE cameras SET zones = ? WHERE id = ?", zones_json, camera.id)

    def get_checkpoint(self, camera: Camera) -> CameraCheckpoint:
        sql = "SELECT checkpoint FROM cameras WHERE id = ?"
        return CameraCheckpoint.model_validate_json(self._query_value(sql, camera.id))

    def save_checkpoint(self, camera_name: str, checkpoint: CameraCheckpoint) -> None:
        sql = "UPDATE cameras SET checkpoint = ? WHERE name = ?"
        self._execute_sql(sql, checkpoint.model_dump_json(), camera_name)

    def list_views(self, camera: Camera) -> list[HistoricalView]:
        sql = "SELECT json FROM camera_views WHERE camera_id = ? ORDER BY timestamp"
        rows = self._execute_sql(sql, camera.id)
        return [HistoricalView.model_validate_json(text) for (text,) in rows]

    def replace_views(self, camera_name: str, views: Sequence[HistoricalView]) -> None:
        """Make `views` the camera's history, writing only those that are not stored yet."""
        camera_id = self.ensure_camera(camera_name).id
        rows = self._execute_sql(
            "SELECT timestamp FROM camera_views WHERE camera_id = ?", camera_id
        )
        stored_timestamps = {timestamp for (timestamp,) in rows}
        self._connection.executemany(
            "DELETE FROM camera_views WHERE camera_id = ? AND timestamp = ?",
            ((camera_id, t) for t in stored_timestamps - {view.timestamp for view in views}),
        )
        self._connection.executemany(
            "INSERT INTO camera_views VALUES (?, ?, ?)",
            (
                (camera_id, view.timestamp, view.model_dump_json())
                for view in views
                if view.timestamp not in stored_timestamps
            ),
        )


class EventRepository(Repository):
    _appearances_adapter = TypeAdapter(list[Appearance], config={"defer_build": True})

    def list_events(self, open_only: bool = False) -> list[CameraEvent]:
        """Return events in the order of their start."""
        rows = self._execute_sql(
            "SELECT json, name FROM events JOIN cameras ON cameras.id = camera_id "
            f"WHERE {'NOT is_over' if open_only else 1} ORDER BY start_timestamp, events.rowid"
        )
        return [CameraEvent(**json.loads(text), camera=name) for text, name in rows]

    def list_reviewed_events(
        self,
        camera: Camera | None = None,
        *,
        open_only: bool = False,
        unacknowledged_only: bool = False,
        limit: int = -1,
        offset: int = 0,
    ) -> list[ReviewedEvent]:
        """Return events by descending start time, including the rejected ones."""
        conditions = {
            f"camera_id = {camera.id if camera else 0}": camera is not None,
            "NOT is_over": open_only,
            _NEEDS_ACKNOWLEDGEMENT: unacknowledged_only,
        }
        condition = " AND ".join(sql for sql, is_used in conditions.items() if is_used) or "1"
        return self._query_reviewed_events(
            f"{condition} ORDER BY start_timestamp DESC, events.rowid DESC LIMIT ? OFFSET ?",
            limit,
            offset,
        )

    def find_event(self, event_id: str) -> ReviewedEvent | None:
        # SQLite cannot bind a lone surrogate, which user input may contain.
        events = (
            self._query_reviewed_events("events.id = ?", event_id) if event_id.isascii() else []
        )
        return next(iter(events), None)

    def save_event(self, event: CameraEvent) -> None:
        """Insert or update `event`, whose camera must be stored."""
        self._execute_sql(
            "INSERT INTO events (id, camera_id, start_timestamp, is_over, json) "
            f"VALUES (?, {_CAMERA_ID}, ?, ?, ?) "
            "ON CONFLICT DO UPDATE SET is_over = excluded.is_over, json = excluded.json",
            event.id,
            event.camera,
            event.started,
            event.is_over,
            event.model_dump_json(exclude={"camera"}),
        )

    def get_appearances(self, event_id: str) -> list[Appearance]:
        """Return how the event's hazard looked at its start, and when it was last seen."""
        text = self._query_value("SELECT appearances FROM events WHERE id = ?", event_id)
        return self._appearances_adapter.validate_json(text)

    def save_appearances(self, event_id: str, appearances: Iterable[Appearance]) -> None:
        text = self._appearances_adapter.dump_json([*appearances]).decode()
        self._execute_sql("UPDATE events SET appearances = ? WHERE id = ?", text, event_id)

    def acknowledge_event(self, event_id: str, operator: str, timestamp: float) -> None:
        """An event keeps its first acknowledgement."""
        self._execute_sql(
            "UPDATE events SET acknowledged_by = ?, acknowledged_timestamp = ? "
            "WHERE id = ? AND acknowledged_timestamp IS NULL",
            operator,
            timestamp,
            event_id,
        )

    def accept_view(self, event_id: str) -> None:
        self._execute_sql("UPDATE events SET is_view_accepted = 1 WHERE id = ?", event_id)

    def list_accepted_view_ids(self) -> set[str]:
        sql = "SELECT id FROM events WHERE NOT is_over AND is_view_accepted"
        return {event_id for (event_id,) in self._execute_sql(sql)}

    def list_confirmed_ids(self) -> set[str]:
        """Return the events with a confirmed finding on their image, be it their own or drawn."""
        rows = self._execute_sql(
            "SELECT event_id FROM findings JOIN images ON images.number = image_number "
            f"WHERE event_id IS NOT NULL AND NOT is_withdrawn AND {_REVIEW_STATE} = 'confirmed'"
        )
        return {event_id for (event_id,) in rows}

    def list_rejected_events(self) -> list[CameraEvent]:
        """Return the rejected events with the labels that the model gave them."""
        rows = self._execute_sql(
            f"SELECT events.json, name FROM {_EVENTS_WITH_FINDINGS} "
            f"WHERE is_reviewed AND {_REVIEW_STATE} = 'rejected'"
        )
        return [CameraEvent(**json.loads(text), camera=name) for text, name in rows]

    def count_events(self) -> Counter[tuple[str, str]]:
        """Count all events by camera name and the label that the model gave them."""
        rows = self._execute_sql(
            "SELECT name, json_extract(json, '$.label') AS label, count(*) "
            "FROM events JOIN cameras ON cameras.id = camera_id GROUP BY name, label"
        )
        return Counter({(name, label): count for name, label, count in rows})

    def count_unacknowledged_alarms(self) -> Counter[str]:
        """Count by camera name the alarms that are neither acknowledged nor reviewed."""
        sql = f"SELECT name, count(*) FROM {_EVENTS_WITH_FINDINGS} WHERE {_NEEDS_ACKNOWLEDGEMENT}"
        return Counter(dict(self._execute_sql(f"{sql} GROUP BY name")))

    def _query_reviewed_events(self, condition: str, *parameters: object) -> list[ReviewedEvent]:
        rows = self._execute_sql(
            "SELECT events.json, name, json_extract(coalesce(findings.json, events.json), "
            f"'$.label'), {_REVIEW_STATE}, acknowledged_by, acknowledged_timestamp "
            f"FROM {_EVENTS_WITH_FINDINGS} WHERE {condition}",
            *parameters,
        )
        return [
            ReviewedEvent(CameraEvent(**json.loads(text) | {"label": label}, camera=name), *rest)
            for text, name, label, *rest in rows
        ]
