"""`LiveRun`, which keeps the snapshot of one run current while any process changes the run."""

import threading
import time
from contextlib import suppress
from pathlib import Path

from linepatrol.server.runs.snapshot import RunSnapshot, read_ingest_revision
from linepatrol.storage.run_store import RunStore, open_run
from linepatrol.utils.errors import RefusedError

_MAX_BLOCKING_LOAD_SECONDS = 0.05
_MAX_BACKGROUND_LOAD_FRACTION = 0.2  # Of one core, while a job keeps adding photos.


class LiveRun:
    """It is thread-safe. Decisions are always current, but a large run's photos may lag."""

    def __init__(self, run_id: str, directory: Path) -> None:
        self.id = run_id
        self.directory = directory
        self._lock = threading.Lock()
        self._snapshot: RunSnapshot | None = None
        self._load_seconds = 0.0  # CPU time, which does not depend on the machine's load.
        self._background_load: threading.Thread | None = None

    @property
    def is_loaded(self) -> bool:
        return self._snapshot is not None

    def get_snapshot(self) -> RunSnapshot:
        with open_run(self.directory) as store, self._lock:
            snapshot = self._snapshot or self._load_snapshot(store)
            if snapshot.ingest_revision != read_ingest_revision(store):
                if self._load_seconds < _MAX_BLOCKING_LOAD_SECONDS:
                    snapshot = self._load_snapshot(store)
                elif not (self._background_load and self._background_load.is_alive()):
                    self._background_load = threading.Thread(target=self._reload, daemon=True)
                    self._background_load.start()
            with store.begin_read():
                self._snapshot = snapshot.update_review(store)
            return self._snapshot

    def _load_snapshot(self, store: RunStore) -> RunSnapshot:
        start = time.thread_time()
        snapshot = RunSnapshot.from_store(store)
        self._load_seconds = time.thread_time() - start
        return snapshot

    def _reload(self) -> None:
        snapshot = None  # After a failure, the next request loads it, and reports the error.
        with suppress(RefusedError, OSError), open_run(self.directory) as store:
            snapshot = self._load_snapshot(store)
        with self._lock:
            self._snapshot = snapshot
        time.sleep(self._load_seconds * (1 / _MAX_BACKGROUND_LOAD_FRACTION - 1))
