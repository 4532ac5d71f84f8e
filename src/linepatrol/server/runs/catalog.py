"""`RunCatalog`: the runs that the application serves, by ID."""

import hashlib
import os
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from linepatrol.server.error_handlers import build_error_view
from linepatrol.server.events import read_change_signature
from linepatrol.server.runs.live_run import LiveRun
from linepatrol.server.schemas.runs import RunListItem, UnavailableRun
from linepatrol.storage.run_store import RUN_FILENAME, open_run
from linepatrol.utils.coded_errors import CodedError
from linepatrol.utils.errors import RefusedError

_MAX_LOADED_RUN_COUNT = 4


class _Identity(NamedTuple):
    signature: object
    run_id: str | None  # None until an inspection has begun.
    error: Exception | None


class RunCatalog:
    """It is thread-safe.

    An ID is stored in its run, so a stale page cannot write to another run at the same path.
    """

    def __init__(self, list_directories: Callable[[], Iterable[Path]]) -> None:
        self._list_directories = list_directories
        self._lock = threading.Lock()
        self._identities: dict[Path, _Identity] = {}
        self._directories: dict[str, Path] = {}
        self._items: dict[str, tuple[object, RunListItem]] = {}
        self._live_runs: dict[str, LiveRun] = {}  # The most recently used run is last.
        self._preloaded_runs: dict[str, LiveRun] = {}  # No page has opened these yet.

    def scan_directories(self) -> dict[str, Path]:
        """Return the directory of each run by its ID. Only changed runs are opened."""
        identities = {p: self._identify_run(p) for p in dict.fromkeys(self._list_directories())}
        directories: dict[str, Path] = {}
        for path, (_, run_id, _) in identities.items():
            if run_id in directories:  # The directory is a copy of another run.
                run_id = f"{run_id}-{hashlib.sha256(os.fsencode(path)).hexdigest()[:8]}"
            if run_id:
                directories[run_id] = path
        self._identities, self._directories = identities, directories
        return directories

    def list_items(self) -> list[RunListItem]:
        items = [self._get_item(*entry) for entry in self.scan_directories().items()]
        return sorted(items, key=lambda item: item.modified, reverse=True)

    def list_unavailable_runs(self) -> list[UnavailableRun]:
        """Return the runs that the last scan could not open."""
        return [
            UnavailableRun(name=path.name, error=build_error_view(identity.error))
            for path, identity in self._identities.items()
            if identity.error
        ]

    def list_loaded_runs(self) -> list[LiveRun]:
        with self._lock:
            return [run for run in self._live_runs.values() if run.is_loaded]

    def preload_runs(self, count: int = _MAX_LOADED_RUN_COUNT) -> None:
        """Load the `count` newest runs, so that their first page opens without waiting."""
        with suppress(RefusedError, OSError):  # A request for the run reports the error.
            directories = self.scan_directories()
            for run_id in [i.id for i in self.list_items() if i.id in directories][:count]:
                with self._lock:
                    if run_id in self._live_runs:
                        continue
                    run = self._preloaded_runs.setdefault(
                        run_id, LiveRun(run_id, directories[run_id])
                    )
                run.get_snapshot()

    def get_run(self, run_id: str) -> LiveRun:
        directory = self._directories.get(run_id)
        if not directory or self._identify_run(directory).run_id != run_id.partition("-")[0]:
            directory = self.scan_directories().get(run_id)
        if not directory:
            raise CodedError("run_not_found", f"There is no run '{run_id}'. Reload the page.")
        with self._lock:
            run = self._live_runs.pop(run_id, None) or self._preloaded_runs.pop(run_id, None)
            if not run or run.directory != directory:
                run = LiveRun(run_id, directory)
            self._live_runs[run_id] = run
            if len(self._live_runs) > _MAX_LOADED_RUN_COUNT:
                del self._live_runs[next(iter(self._live_runs))]
        return run

    def _identify_run(self, directory: Path) -> _Identity:
        signature = read_change_signature(directory / RUN_FILENAME)
        if (known := self._identities.get(directory)) and known.signature == signature:
            return known
        try:
            with open_run(directory) as store:
                run_config = store.config.find_run_config()
        except (RefusedError, OSError) as error:
            return _Identity(signature, None, error)
        return _Identity(signature, run_config.id if run_config else None, None)

    def _get_item(self, run_id: str, directory: Path) -> RunListItem:
        path = directory / RUN_FILENAME
        signature = read_change_signature(path)
        if run_id not in self._items or self._items[run_id][0] != signature:
            with open_run(directory) as store:
                run_config = store.config.get_run_config()
                item = RunListItem(
                    id=run_id,
                    name=directory.name,
                    kind="watch" if store.cameras.list_cameras() else "flight",
                    model=Path(run_config.model).name,
                    effort=run_config.effort,
                    modified=datetime.fromtimestamp(path.stat().st_mtime).astimezone(),
                    **store.statistics.compute_statistics()._asdict(),
                )
            self._items[run_id] = signature, item
        return self._items[run_id][1]
