"""SQLite connections, transactions, and the conversion of SQLite's errors to `RefusedError`."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from linepatrol.utils.errors import RefusedError

DISK_HINT = "Check disk space and permissions."

BUSY_TIMEOUT_SECONDS = 60
_HINTS_BY_ERROR_NAME = {
    "CORRUPT": "Restore the damaged file from a backup.",
    "NOTADB": "Restore the damaged file from a backup.",
    "BUSY": "Close the other program that has it open.",
}


@contextmanager
def open_database(
    path: Path, timeout_seconds: float = BUSY_TIMEOUT_SECONDS
) -> Iterator[sqlite3.Connection]:
    """Connect with the rollback journal, not WAL: one file, which works on a shared drive."""
    try:
        connection = sqlite3.connect(
            path,
            timeout=timeout_seconds,
            detect_types=sqlite3.PARSE_COLNAMES,
            autocommit=True,
        )
        with closing(connection):
            # Without EXTRA, a power failure just after a commit could restore its journal.
            connection.executescript("PRAGMA synchronous = EXTRA; PRAGMA foreign_keys = ON;")
            yield connection
    except sqlite3.Error as error:
        if not hasattr(error, "sqlite_errorname") or isinstance(error, sqlite3.IntegrityError):
            raise
        hint = _HINTS_BY_ERROR_NAME.get(error.sqlite_errorname.split("_")[1], DISK_HINT)
        raise RefusedError(f"Cannot use database {path}: {error}. {hint}") from error


@contextmanager
def begin_transaction(connection: sqlite3.Connection, is_write: bool) -> Iterator[None]:
    """Commit on success, else roll back. A writer locks up front, so two cannot deadlock."""
    connection.execute("BEGIN IMMEDIATE" if is_write else "BEGIN")
    try:
        yield
        connection.execute("COMMIT")
    finally:
        if connection.in_transaction:
            connection.execute("ROLLBACK")


def is_database_empty(connection: sqlite3.Connection) -> bool:
    return not connection.execute("SELECT 1 FROM sqlite_master").fetchone()
