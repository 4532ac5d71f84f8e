"""The base class of the repositories."""

import sqlite3
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass
class Repository:
    """Runs SQL in the caller's transaction, or commits each statement if there is none."""

    _connection: sqlite3.Connection
    _run_directory: Path

    def _execute_sql(self, sql: str, *parameters: object) -> list[Any]:
        return self._connection.execute(sql, parameters).fetchall()

    def _query_value(self, sql: str, *parameters: object) -> Any:
        """Return the first column of the first row, or None if there is no row."""
        return next((row[0] for row in self._execute_sql(sql, *parameters)), None)
