"""Storage of the durable message queue, and of the progress and state of `watch`."""

import os
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from linepatrol.storage.camera_records import Message, MessageStatus, WatchState
from linepatrol.storage.repositories.base import Repository
from linepatrol.storage.repositories.files import decode_path

_BY_KEY = "destination = ? AND idempotency_key = ?"


class MessageRepository(Repository):
    def enqueue_message(self, message: Message) -> None:
        sql = "INSERT INTO messages (destination, json) VALUES (?, ?)"
        self._execute_sql(sql, message.destination, message.payload)

    def list_log_messages(self) -> list[Message]:
        return self._query_messages("destination = 'log'")

    def list_deliveries(self, status: MessageStatus | None = None) -> list[Message]:
        """Return the messages for receivers, the oldest first."""
        return self._query_messages("destination != 'log' AND status = coalesce(?, status)", status)

    def set_status(self, message: Message, status: MessageStatus, error: str | None) -> None:
        sql = f"UPDATE messages SET status = ?, error = ? WHERE {_BY_KEY}"
        self._execute_sql(sql, status, error, message.destination, message.idempotency_key)

    def delete_message(self, message: Message) -> None:
        sql = f"DELETE FROM messages WHERE {_BY_KEY}"
        self._execute_sql(sql, message.destination, message.idempotency_key)

    def _query_messages(self, condition: str, *parameters: object) -> list[Message]:
        rows = self._execute_sql(
            f"SELECT destination, json, id, status, error FROM messages WHERE {condition} "
            "ORDER BY id",
            *parameters,
        )
        return [Message(*row) for row in rows]


class WatchRepository(Repository):
    def get_state(self) -> WatchState:
        return WatchState.model_validate_json(
            self._query_value("SELECT json FROM watch_state") or "{}"
        )

    def save_state(self, state: WatchState) -> None:
        self._execute_sql(
            "REPLACE INTO watch_state (rowid, json) VALUES (1, ?)", state.model_dump_json()
        )

    def get_data_version(self) -> int:
        """Return a number that changes whenever another connection has committed."""
        return int(self._query_value("PRAGMA data_version"))

    def get_history_timestamps(self) -> dict[Path, float]:
        """Return, by directory or pattern, the arrival time up to which its stills are backlog."""
        rows = self._execute_sql("SELECT source, history_timestamp FROM still_sources")
        return {decode_path(source): timestamp for source, timestamp in rows}

    def save_history_timestamp(self, source: Path, timestamp: float) -> None:
        self._execute_sql(
            "REPLACE INTO still_sources VALUES (?, ?)", os.fsencode(source), timestamp
        )

    def get_file_cursors(self) -> dict[Path, dict[str, str]]:
        """Return by directory and file name a stat signature, and for a video also a timestamp."""
        cursors: dict[Path, dict[str, str]] = defaultdict(dict)
        for directory, filename, cursor in self._execute_sql("SELECT * FROM file_cursors"):
            cursors[decode_path(directory)][os.fsdecode(filename)] = cursor
        return dict(cursors)

    def save_file_cursor(self, path: Path, cursor: str) -> None:
        sql = "REPLACE INTO file_cursors VALUES (?, ?, ?)"
        self._execute_sql(sql, os.fsencode(path.parent), os.fsencode(path.name), cursor)

    def delete_file_cursors(self, paths: Iterable[Path]) -> None:
        self._connection.executemany(
            "DELETE FROM file_cursors WHERE directory = ? AND filename = ?",
            ((os.fsencode(path.parent), os.fsencode(path.name)) for path in paths),
        )
