"""`RegisterStore`: the SQLite database of a workspace, its transactions and its migrations."""

import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from datetime import date
from pathlib import Path

from linepatrol.storage.database import begin_transaction, is_database_empty, open_database
from linepatrol.storage.register import records, repositories
from linepatrol.storage.register.defect_list import DefectList
from linepatrol.storage.register.table import Table
from linepatrol.structures.grades import Grade
from linepatrol.utils.errors import RefusedError

REGISTER_FILENAME = "register.sqlite"
REGISTER_FORMAT = 1  # Format N is the result of the scripts format_1.sql to format_N.sql.

_APPLICATION_ID = int.from_bytes(b"lpre")


class RegisterStore:
    """An open register. It is not thread-safe, so each thread opens its own."""

    def __init__(self, directory: Path, connection: sqlite3.Connection) -> None:
        self.directory = directory
        self._connection = connection
        self.classes = Table(connection, "classes", records.ClassRecord)
        self.towers = Table(connection, "towers", records.TowerRecord)
        self.flights = Table(connection, "flights", records.FlightRecord)
        self.photos = Table(connection, "photos", records.PhotoRow)
        self.exported_rows = Table(connection, "exported_rows", records.ExportedRow)
        self.images = repositories.JpegRepository(connection)
        self.sightings = repositories.SightingRepository(
            connection, "sightings", records.SightingRow
        )
        self.links = repositories.LinkRepository(connection, "links", records.LinkRow)
        self.checks = repositories.CheckRepository(connection, "checks", records.CheckRow)
        self.defects = repositories.DefectRepository(connection, "defects", records.DefectRow)
        self.audit = repositories.AuditRepository(connection, "audit_entries", records.AuditEntry)

    def select_defects(
        self, due_days: Mapping[Grade, int], defect_filter: records.DefectFilter
    ) -> DefectList:
        return DefectList(self._connection, due_days, date.today(), defect_filter)

    def get_register_id(self) -> str:
        return str(self._connection.execute("SELECT id FROM register").fetchall()[0][0])

    def get_revision(self) -> int:
        return int(self._connection.execute("SELECT revision FROM register").fetchall()[0][0])

    def begin_read(self) -> AbstractContextManager[None]:
        return begin_transaction(self._connection, is_write=False)

    @contextmanager
    def begin_write(self) -> Iterator[None]:
        """Increment the revision if the block changes a row."""
        with begin_transaction(self._connection, is_write=True):
            change_count = self._connection.total_changes
            yield
            if self._connection.total_changes != change_count:
                self._connection.execute("UPDATE register SET revision = revision + 1")


@contextmanager
def open_register(workspace: Path, create: bool = False) -> Iterator[RegisterStore]:
    """Open the register in `workspace`, and upgrade it if it has an older format."""
    path = workspace / REGISTER_FILENAME
    if not create and not path.is_file():
        raise RefusedError(
            f"Directory '{workspace}' holds no register. "
            "Create one with `linepatrol register add WORKSPACE RUN`."
        )
    with open_database(path) as connection:
        if _read_format_version(connection, path) != REGISTER_FORMAT:
            with begin_transaction(connection, is_write=True):
                # Read again under the lock, since another process may just have upgraded it.
                _apply_migrations(connection, _read_format_version(connection, path))
        yield RegisterStore(workspace, connection)


def _read_format_version(connection: sqlite3.Connection, path: Path) -> int:
    """Return 0 for an empty database, which a killed process can leave."""
    if is_database_empty(connection):
        return 0
    if connection.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
        raise RefusedError(
            f"Database '{path}' is not a register of linepatrol. Pass another directory."
        )
    version: int = connection.execute("PRAGMA user_version").fetchone()[0]
    if version > REGISTER_FORMAT:
        raise RefusedError(
            f"Register '{path}' has format {version}, but this release reads formats up to "
            f"{REGISTER_FORMAT}. Upgrade linepatrol."
        )
    return version


def _apply_migrations(connection: sqlite3.Connection, stored_format: int) -> None:
    for version in range(stored_format + 1, REGISTER_FORMAT + 1):
        script_path = Path(__file__).with_name(f"format_{version}.sql")
        connection.executescript(script_path.read_text(encoding="utf-8"))
    connection.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
    connection.execute(f"PRAGMA user_version = {REGISTER_FORMAT}")
