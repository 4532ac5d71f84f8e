"""Format 5: the tables of monitoring."""

import sqlite3

_STATEMENTS: tuple[str, ...] = (
    # Whether the latest `watch` has a source for the camera.
    "ALTER TABLE cameras ADD COLUMN is_watched INTEGER NOT NULL DEFAULT 1",
    "ALTER TABLE cameras ADD COLUMN checkpoint TEXT NOT NULL DEFAULT '{}'",
    "ALTER TABLE events ADD COLUMN appearances TEXT NOT NULL DEFAULT '[]'",
    "ALTER TABLE events ADD COLUMN acknowledged_by TEXT",
    "ALTER TABLE events ADD COLUMN acknowledged_timestamp REAL",
    # On a camera_turned event: the operator has accepted the new view.
    "ALTER TABLE events ADD COLUMN is_view_accepted INTEGER NOT NULL DEFAULT 0",
    "CREATE INDEX events_by_camera ON events (camera_id, start_timestamp)",
    "CREATE INDEX open_events ON events (camera_id) WHERE NOT is_over",
    "ALTER TABLE messages ADD COLUMN status TEXT NOT NULL DEFAULT 'pending'",
    "ALTER TABLE messages ADD COLUMN error TEXT",
    "ALTER TABLE messages ADD COLUMN idempotency_key TEXT "
    "AS (json_extract(json, '$.id') || '-' || json_extract(json, '$.state'))",
    "CREATE INDEX messages_by_key ON messages (idempotency_key)",
    """CREATE TABLE camera_views (
        camera_id INTEGER NOT NULL REFERENCES cameras,
        timestamp REAL NOT NULL,
        json TEXT NOT NULL,
        PRIMARY KEY (camera_id, timestamp)
    )""",
    # Each directory or pattern of stills. Files that arrived by `history_timestamp` are backlog.
    "CREATE TABLE still_sources (source BLOB PRIMARY KEY, history_timestamp REAL NOT NULL)",
    # At most one row.
    "CREATE TABLE watch_state (json TEXT NOT NULL)",
)


def upgrade_schema(connection: sqlite3.Connection) -> None:
    for statement in _STATEMENTS:
        connection.execute(statement)
