"""Format 4: rows with IDs for towers and merged defects, images that events own, and new names.

Every table is rebuilt, so an upgraded run has exactly the schema of a new one.
"""

import json
import sqlite3
from pathlib import Path

from linepatrol.storage.migrations.format_4_merge_copies import remove_merge_copies

# Children come before their parents, which is the order in which they can be dropped.
_OLD_TABLES = (
    *("findings", "photos", "tower_lists", "setup", "files"),
    *("steps", "reports", "events", "messages", "cameras", "watched"),
)
_COPY_ROWS = """
INSERT INTO run_config SELECT revision, json_remove(json, '$.towers', '$.tower_reach')
    FROM old_setup;
INSERT INTO files SELECT * FROM old_files ORDER BY rowid;
INSERT INTO undo_steps SELECT * FROM old_steps;
INSERT INTO reports SELECT * FROM old_reports ORDER BY rowid;
INSERT INTO messages SELECT * FROM old_messages;
INSERT INTO file_cursors SELECT * FROM old_watched;

INSERT INTO cameras SELECT * FROM old_cameras;
INSERT OR IGNORE INTO cameras (name) SELECT json_extract(json, '$.camera') FROM old_events;
INSERT INTO events
    SELECT old_events.id, cameras.id, started, is_over, json_remove(json, '$.camera')
    FROM old_events JOIN cameras ON name = json_extract(json, '$.camera')
    ORDER BY old_events.rowid;

-- The digest of an event's image was the SHA-256 of its file, a space and the event's ID.
INSERT INTO images
    SELECT number, CASE WHEN camera IS NOT NULL THEN substr(digest, 66) END, substr(digest, 1, 64),
        video_ms, shown, location, from_run, folders, search, width, height,
        time, latitude, longitude, altitude, flying_height, yaw, pitch,
        flaws, detections, classes, reviewed_classes, is_of_earlier_card, is_checked,
        image_digest, orientation, CASE WHEN camera IS NULL THEN tower_list END
    FROM old_photos;

-- One defect for each merge target keeps chains and cycles of links as undo steps expect them.
INSERT INTO defects (lead_number)
    SELECT DISTINCT merged_into FROM old_findings WHERE merged_into IS NOT NULL ORDER BY 1;
INSERT INTO findings
    SELECT photo_number, mark, id, is_withdrawn, is_reviewed, json_remove(json, '$.merged_into')
    FROM old_findings
    LEFT JOIN defects ON lead_number = coalesce(merged_into, 'P' || photo_number || '-' || mark);
"""


def create_schema(connection: sqlite3.Connection) -> None:
    connection.executescript(Path(__file__).with_suffix(".sql").read_text(encoding="utf-8"))


def upgrade_schema(connection: sqlite3.Connection) -> None:
    connection.executescript("DROP VIEW current_photos; DROP INDEX files_by_digest;")
    for table in _OLD_TABLES:
        connection.execute(f"ALTER TABLE {table} RENAME TO old_{table}")
    create_schema(connection)
    _copy_tower_lists(connection)
    connection.executescript(_COPY_ROWS)
    remove_merge_copies(connection)
    for table in _OLD_TABLES:
        connection.execute(f"DROP TABLE old_{table}")


def _copy_tower_lists(connection: sqlite3.Connection) -> None:
    """Parse the JSON in Python, whose conversion of coordinates to floats is exact."""
    tower_ids: dict[tuple[object, ...], int] = {}
    for old_id, text in connection.execute(
        "SELECT number, json FROM old_tower_lists UNION ALL SELECT NULL, json FROM old_setup"
    ).fetchall():
        fields = json.loads(text)
        list_id = connection.execute(
            "INSERT INTO tower_lists VALUES (?, ?, ?)",
            (old_id, fields["tower_reach"], old_id is None),
        ).lastrowid
        for index, (line, name, position) in enumerate(fields["towers"]):
            values = (line, name, *(position or (None, None)))
            row = (tower_ids.setdefault(values, len(tower_ids) + 1), *values)
            connection.execute("INSERT OR IGNORE INTO towers VALUES (?, ?, ?, ?, ?)", row)
            connection.execute(
                "INSERT INTO tower_list_entries VALUES (?, ?, ?, ?, ?, ?, ?)",
                (list_id, index, *row),
            )
