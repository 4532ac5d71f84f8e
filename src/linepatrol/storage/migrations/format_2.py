"""Format 2: camera events, and the classes that each photo was searched and reviewed for.

Format 1 gained these columns and tables without a new version, so any of them may exist already.
"""

import json
import sqlite3

_ADD_CLASSES = (
    "ALTER TABLE photos ADD classes TEXT NOT NULL DEFAULT '[]'",
    "ALTER TABLE photos ADD reviewed_classes TEXT",
    # Only the classes of the last model are known.
    """UPDATE photos SET classes = (
        SELECT json_group_array(json_extract(value, '$.name'))
        FROM setup, json_each(setup.json, '$.card.classes')
    )""",
    """UPDATE photos SET reviewed_classes = classes WHERE is_checked
        OR EXISTS (SELECT 1 FROM findings WHERE photo_number = number AND is_reviewed)""",
)
_ADD_EVENTS = (
    "ALTER TABLE photos ADD camera TEXT",
    """CREATE TABLE events (
        id TEXT PRIMARY KEY, started REAL NOT NULL, is_over INTEGER NOT NULL, json TEXT NOT NULL
    )""",
    """CREATE TABLE messages (
        number INTEGER PRIMARY KEY, destination TEXT NOT NULL, json TEXT NOT NULL
    )""",
    """CREATE TABLE cameras (
        number INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, zones TEXT NOT NULL
    )""",
    """CREATE TABLE watched (
        folder BLOB, name BLOB, mark TEXT NOT NULL, PRIMARY KEY (folder, name)
    ) WITHOUT ROWID""",
    "DROP VIEW current_photos",
    """CREATE VIEW current_photos AS
    SELECT * FROM photos
    WHERE is_of_earlier_card OR is_checked OR camera IS NOT NULL
        OR EXISTS (SELECT 1 FROM files WHERE files.digest = photos.digest)
        OR EXISTS (SELECT 1 FROM findings WHERE photo_number = number AND is_reviewed)""",
)


def upgrade_schema(database: sqlite3.Connection) -> None:
    columns = {row[1] for row in database.execute("PRAGMA table_info(photos)")}
    for column, statements in (("classes", _ADD_CLASSES), ("camera", _ADD_EVENTS)):
        if column not in columns:
            for statement in statements:
                database.execute(statement)
    if "classes" not in columns:
        _mark_grades_as_chosen(database)


def _mark_grades_as_chosen(database: sqlite3.Connection) -> None:
    """Before `is_regraded` existed every stored grade was final, and without that flag a later
    decision on the same photo would recompute it."""
    findings = database.execute("SELECT json, photo_number, mark FROM findings").fetchall()
    steps = database.execute("SELECT json, number FROM steps").fetchall()
    if any('"is_regraded":' in text for text, *_ in findings + steps):
        return

    def add_flag(record: dict[str, object]) -> dict[str, object]:
        return record | {"is_regraded": True} if record.get("grade") else record

    for sql, rows in (
        ("UPDATE findings SET json = ? WHERE photo_number = ? AND mark = ?", findings),
        ("UPDATE steps SET json = ? WHERE number = ?", steps),
    ):
        for text, *key in rows:
            record = json.loads(text, object_hook=add_flag)
            database.execute(sql, (json.dumps(record, separators=(",", ":")), *key))
