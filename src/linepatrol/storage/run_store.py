"""`RunStore`: the SQLite database of one run, its transactions, and the lock on its directory."""

import logging
import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from linepatrol.model_io.model_card import check_format_version
from linepatrol.storage.database import (
    BUSY_TIMEOUT_SECONDS,
    DISK_HINT,
    begin_transaction,
    is_database_empty,
    open_database,
)
from linepatrol.storage.migrations import RUN_FORMAT, apply_migrations, create_schema
from linepatrol.storage.migrations.identities import backfill_reported_photos
from linepatrol.storage.repositories.cameras import CameraRepository, EventRepository
from linepatrol.storage.repositories.files import FileRepository, ReportRepository
from linepatrol.storage.repositories.findings import FindingRepository, UndoStepRepository
from linepatrol.storage.repositories.images import ImageRepository
from linepatrol.storage.repositories.photo_reviews import PhotoReviewRepository
from linepatrol.storage.repositories.run_config import RunConfigRepository
from linepatrol.storage.repositories.statistics import StatisticsRepository
from linepatrol.storage.repositories.towers import TowerRepository
from linepatrol.storage.repositories.watch import MessageRepository, WatchRepository
from linepatrol.utils.errors import RefusedError

RUN_FILENAME = "run.sqlite"

_APPLICATION_ID = int.from_bytes(b"lpat")
_LOCK_TIMEOUT_SECONDS = 0.2

log = logging.getLogger(__name__)


class RunStore:
    """An open run. It is not thread-safe, so each thread opens its own."""

    def __init__(self, directory: Path, connection: sqlite3.Connection) -> None:
        self.directory = directory
        self._connection = connection
        self.config = RunConfigRepository(connection, directory)
        self.files = FileRepository(connection, directory)
        self.images = ImageRepository(connection, directory)
        self.findings = FindingRepository(connection, directory)
        self.photo_reviews = PhotoReviewRepository(connection, directory)
        self.statistics = StatisticsRepository(connection, directory)
        self.undo_steps = UndoStepRepository(connection, directory)
        self.towers = TowerRepository(connection, directory)
        self.cameras = CameraRepository(connection, directory)
        self.events = EventRepository(connection, directory)
        self.messages = MessageRepository(connection, directory)
        self.watch = WatchRepository(connection, directory)
        self.reports = ReportRepository(connection, directory)

    def begin_write(self) -> AbstractContextManager[None]:
        return begin_transaction(self._connection, is_write=True)

    def begin_read(self) -> AbstractContextManager[None]:
        return begin_transaction(self._connection, is_write=False)

    @contextmanager
    def open_copy(self) -> Iterator[RunStore]:
        """Yield a copy in memory, for a consistent read that is too long to block reviewers for."""
        with closing(sqlite3.connect(":memory:")) as connection:
            self._connection.backup(connection)
            yield RunStore(self.directory, connection)


@contextmanager
def open_run(
    run_directory: Path, create: bool = False, timeout_seconds: float = BUSY_TIMEOUT_SECONDS
) -> Iterator[RunStore]:
    """Open the run in `run_directory`, and upgrade it if it has an older format."""
    path = run_directory / RUN_FILENAME
    if not create and not path.is_file():
        raise RefusedError(
            f"Directory '{run_directory}' holds no run. Pass the --out of `linepatrol inspect`."
        )
    with open_database(path, timeout_seconds) as connection:
        if create and is_database_empty(connection):
            _initialize_database(connection)
        store = RunStore(run_directory, connection)
        if _read_format_version(connection, path) != RUN_FORMAT:
            with store.begin_write():
                # Read again under the lock, since another process may just have upgraded it.
                apply_migrations(connection, _read_format_version(connection, path))
            backfill_reported_photos(store)
        yield store


@contextmanager
def lock_run(run_directory: Path, wait: bool = True, lock_name: str = "report") -> Iterator[None]:
    """Hold the operating-system lock `lock_name`, which is released if the process is killed."""
    # A soft lock, which is only a marker file, would outlive a killed process.
    lock = FileLock(run_directory / f".{lock_name}-lock", fallback_to_soft=False)
    try:
        lock.acquire(_LOCK_TIMEOUT_SECONDS)
    except Timeout:
        if not wait:
            raise RefusedError(
                f"Run '{run_directory}' is locked, because another process is writing to it. "
                "Try again later."
            ) from None
        log.warning("Waiting for another process that is writing to '%s'.", run_directory)
        lock.acquire()
    except OSError as error:
        raise RefusedError(
            f"Cannot lock run '{run_directory}': {error.strerror}. {DISK_HINT}"
        ) from error
    try:
        yield
    finally:
        lock.release()


def _initialize_database(connection: sqlite3.Connection) -> None:
    with begin_transaction(connection, is_write=True):
        if is_database_empty(connection):  # Another process may have come first.
            create_schema(connection)
            connection.execute(f"PRAGMA application_id = {_APPLICATION_ID}")


def _read_format_version(connection: sqlite3.Connection, path: Path) -> int:
    """Raise `RefusedError` for a foreign database or a newer format."""
    if connection.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
        raise RefusedError(f"Database '{path}' is not a run of linepatrol. Pass another directory.")
    version: int = connection.execute("PRAGMA user_version").fetchone()[0]
    check_format_version(path, version, RUN_FORMAT)
    return version
