"""Format 3: photo identity by image data, and a tower list for each photo."""

import sqlite3

_STATEMENTS = (
    "CREATE TABLE tower_lists (number INTEGER PRIMARY KEY, json TEXT NOT NULL)",
    "ALTER TABLE photos ADD image_digest TEXT",
    "ALTER TABLE photos ADD orientation INTEGER NOT NULL DEFAULT 1",
    "ALTER TABLE photos ADD tower_list INTEGER REFERENCES tower_lists",
)


def upgrade_schema(database: sqlite3.Connection) -> None:
    for statement in _STATEMENTS:
        database.execute(statement)
