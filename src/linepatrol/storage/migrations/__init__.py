"""Schema migrations, one module for each format. A released module is never edited."""

import sqlite3

from linepatrol.storage.migrations import format_2, format_3, format_4, format_5

_MIGRATIONS = {
    2: format_2.upgrade_schema,
    3: format_3.upgrade_schema,
    4: format_4.upgrade_schema,
    5: format_5.upgrade_schema,
}

RUN_FORMAT = max(_MIGRATIONS)


def create_schema(connection: sqlite3.Connection) -> None:
    """Create the schema of format 4 in an empty database, and apply any later migrations."""
    format_4.create_schema(connection)
    apply_migrations(connection, stored_format=4)


def apply_migrations(connection: sqlite3.Connection, stored_format: int) -> None:
    """Upgrade from `stored_format` to `RUN_FORMAT`, inside the caller's transaction."""
    for version in range(stored_format + 1, RUN_FORMAT + 1):
        _MIGRATIONS[version](connection)
    connection.execute(f"PRAGMA user_version = {RUN_FORMAT}")
