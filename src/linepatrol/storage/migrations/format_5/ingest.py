"""Format 5: tower attributes, and the UTC offset and laser target of images."""

import sqlite3

_STATEMENTS = (
    "ALTER TABLE tower_list_entries ADD attributes TEXT NOT NULL DEFAULT '{}'",  # A JSON object.
    "ALTER TABLE images ADD utc_offset_minutes INTEGER",
    "ALTER TABLE images ADD laser_target_latitude REAL",
    "ALTER TABLE images ADD laser_target_longitude REAL",
)


def upgrade_schema(connection: sqlite3.Connection) -> None:
    for statement in _STATEMENTS:
        connection.execute(statement)
