"""`JobQueue`: the jobs of a workspace or run, in a SQLite file that servers and workers share."""

import json
import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import Any

from filelock import BaseFileLock, FileLock

from linepatrol.jobs.records import ACTIVE_STATES, AUTOMATIC_LANES, Job, JobError, JobState, Lane
from linepatrol.jobs.spec import JobSpec
from linepatrol.utils.coded_errors import CodedError
from linepatrol.utils.errors import RefusedError

_FORMAT = 1
_BUSY_TIMEOUT_SECONDS = 30
_SCHEMA = f"""
    BEGIN IMMEDIATE;
    CREATE TABLE IF NOT EXISTS jobs (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        kind TEXT NOT NULL,
        lane TEXT NOT NULL,
        directory BLOB NOT NULL,
        parameters TEXT NOT NULL,
        queue_directory BLOB NOT NULL,
        state TEXT NOT NULL DEFAULT 'queued',
        stage TEXT NOT NULL DEFAULT '',
        done REAL NOT NULL DEFAULT 0,
        total REAL NOT NULL DEFAULT 0,
        created TEXT NOT NULL,
        started TEXT,
        finished TEXT,
        warnings TEXT NOT NULL DEFAULT '[]',
        error TEXT NOT NULL DEFAULT 'null',
        crash_count INTEGER NOT NULL DEFAULT 0
    );
    PRAGMA user_version = {_FORMAT};
    COMMIT;
"""
_JSON_COLUMNS = ("parameters", "warnings", "error")
_PATH_COLUMNS = ("directory", "queue_directory")
_TIME_COLUMNS = ("created", "started", "finished")
_IS_NEXT = f"""
    lane = ? AND state = 'queued' AND NOT EXISTS (
        SELECT 1 FROM jobs AS other WHERE other.directory = jobs.directory
            AND other.lane NOT IN {AUTOMATIC_LANES}
            AND (other.state = 'running' OR other.state = 'queued' AND other.id < jobs.id)
    )
"""


class JobQueue:
    """It is thread-safe, and writes nothing to `directory` before the first job is submitted."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.path = directory / "jobs.sqlite"

    def submit_job(self, spec: JobSpec, directory: Path) -> Job:
        """Queue `spec`, unless an equal job is still waiting, and return the job."""
        values = (spec.kind, spec.lane, os.fsencode(directory), json.dumps(asdict(spec)))
        condition = "state = 'queued' AND (kind, lane, directory, parameters) = (?, ?, ?, ?)"
        self.directory.mkdir(parents=True, exist_ok=True)
        with self._connect() as connection:
            connection.execute("BEGIN IMMEDIATE")  # Two requests must not both find no equal job.
            rows = connection.execute(f"SELECT * FROM jobs WHERE {condition}", values).fetchall()
            if not rows:
                rows = connection.execute(
                    "INSERT INTO jobs (kind, lane, directory, parameters, queue_directory, created)"
                    " VALUES (?, ?, ?, ?, ?, ?) RETURNING *",
                    (*values, os.fsencode(self.directory.resolve()), _get_timestamp()),
                ).fetchall()
            connection.execute("COMMIT")
        return _decode_job(rows[0])

    def list_jobs(self, active_only: bool = False) -> list[Job]:
        """Return jobs in the order of their submission."""
        return self._query_jobs("NOT ? OR state IN (?, ?)", active_only, *ACTIVE_STATES)

    def get_job(self, job_id: int) -> Job:
        if jobs := self._query_jobs("id = ?", job_id):
            return jobs[0]
        raise CodedError("job_not_found", f"There is no job {job_id}. Check the ID.")

    def find_next_job(self, lane: Lane) -> Job | None:
        return next(iter(self._query_jobs(_IS_NEXT, lane)), None)

    def cancel_job(self, job_id: int) -> None:
        """Cancel the job unless it has finished. Its worker exits within a second."""
        self.finish_job(self.get_job(job_id).id, "cancelled", from_states=ACTIVE_STATES)

    def resume_job(self, job_id: int) -> None:
        job = self.get_job(job_id)
        values = {"state": "queued", "finished": None, "error": None, "crash_count": 0}
        if not self.update_job(job_id, ("failed", "cancelled"), **values) and not job.is_active:
            raise CodedError(
                "job_not_resumable", f"Job {job_id} has succeeded. Submit a new job instead."
            )

    def start_job(self, job_id: int) -> bool:
        """Mark a queued job as running, and return whether it was still queued."""
        return self.update_job(job_id, ("queued",), state="running", started=_get_timestamp())

    def finish_job(
        self,
        job_id: int,
        state: JobState,
        error: JobError | None = None,
        from_states: Sequence[str] = ("running",),
    ) -> None:
        self.update_job(job_id, from_states, state=state, error=error, finished=_get_timestamp())

    def update_job(self, job_id: int, from_states: Sequence[str], **values: object) -> bool:
        """Set the columns in `values` if the job is in `from_states`, and return whether it was."""
        assignments = ", ".join(f"{column} = ?" for column in values)
        encoded = [json.dumps(v) if column in _JSON_COLUMNS else v for column, v in values.items()]
        with self._connect() as connection:
            cursor = connection.execute(
                f"UPDATE jobs SET {assignments} "
                "WHERE id = ? AND state IN (SELECT value FROM json_each(?))",
                (*encoded, job_id, json.dumps(from_states)),
            )
            return cursor.rowcount > 0

    def delete_job(self, job_id: int) -> None:
        with self._connect() as connection:
            connection.execute("DELETE FROM jobs WHERE id = ?", (job_id,))

    def create_lock(self, name: str) -> BaseFileLock:
        """Return an operating-system lock, which is released if its process is killed."""
        return FileLock(self.directory / f"{name}.lock", fallback_to_soft=False, thread_local=False)

    def _query_jobs(self, condition: str, *parameters: object) -> list[Job]:
        if not self.path.exists():
            return []
        with self._connect() as connection:
            sql = f"SELECT * FROM jobs WHERE {condition} ORDER BY id"
            return [_decode_job(row) for row in connection.execute(sql, parameters).fetchall()]

    @contextmanager
    def _connect(self) -> Iterator[sqlite3.Connection]:
        with closing(
            sqlite3.connect(self.path, timeout=_BUSY_TIMEOUT_SECONDS, autocommit=True)
        ) as connection:
            connection.row_factory = sqlite3.Row
            stored_format = connection.execute("PRAGMA user_version").fetchone()[0]
            if stored_format > _FORMAT:
                raise RefusedError(
                    f"Job queue '{self.path}' has format {stored_format}, but this version reads "
                    f"format {_FORMAT}. Upgrade linepatrol."
                )
            if not stored_format:
                connection.executescript(_SCHEMA)
            yield connection


def _get_timestamp() -> str:
    return datetime.now().astimezone().isoformat()


def _decode_job(row: sqlite3.Row) -> Job:
    fields: dict[str, Any] = dict(row)
    fields |= {column: json.loads(fields[column]) for column in _JSON_COLUMNS}
    fields |= {c: datetime.fromisoformat(fields[c]) for c in _TIME_COLUMNS if fields[c]}
    fields |= {column: Path(os.fsdecode(fields[column])) for column in _PATH_COLUMNS}
    return Job(**fields)
