"""Format 5, with one module for each group of tables that it changes."""

import sqlite3

from linepatrol.storage.migrations.format_5 import ingest, monitoring, review


def upgrade_schema(connection: sqlite3.Connection) -> None:
    for module in (ingest, review, monitoring):
        module.upgrade_schema(connection)
