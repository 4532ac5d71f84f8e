"""The process that runs one job: `python -m linepatrol.jobs.worker QUEUE_DIRECTORY JOB_ID`."""

import logging
import os
import sqlite3
import sys
import threading
from contextlib import suppress
from pathlib import Path

from linepatrol.jobs.kinds import JOB_KINDS
from linepatrol.jobs.processes import SUPERVISOR_LOCK_NAME, kill_worker, try_acquire_lock
from linepatrol.jobs.queue import JobQueue
from linepatrol.jobs.records import Job, JobError, report_job_error
from linepatrol.utils.errors import RefusedError

_HEARTBEAT_INTERVAL_SECONDS = 0.5
_LANE_LOCK_TIMEOUT_SECONDS = 1
_MAX_WARNING_COUNT = 50

log = logging.getLogger("linepatrol")


class _JobMonitor(logging.Handler):
    """Saves a job's progress and warnings, and kills the process once the job must not run."""

    def __init__(self, queue: JobQueue, job: Job) -> None:
        super().__init__(logging.WARNING)
        self._queue, self._job = queue, job
        self._status: dict[str, object] = {}
        self._warnings: list[str] = []
        self.finished = threading.Event()

    def emit(self, record: logging.LogRecord) -> None:
        if len(self._warnings) < _MAX_WARNING_COUNT:
            self._warnings.append(record.getMessage())

    def record_progress(self, stage: str, done: float, total: float, detail: str = "") -> None:
        self._status = {"stage": stage, "done": done, "total": total}

    def save_status(self) -> bool:
        """Return whether the job is still marked as running."""
        status = self._status | {"warnings": self._warnings}
        return self._queue.update_job(self._job.id, ["running"], **status)

    def run_heartbeat(self) -> None:
        supervisor_lock = self._queue.create_lock(SUPERVISOR_LOCK_NAME)
        while not self.finished.wait(_HEARTBEAT_INTERVAL_SECONDS):
            with suppress(sqlite3.OperationalError):  # The job itself reports a full disk.
                if try_acquire_lock(supervisor_lock) or not self.save_status():
                    kill_worker(os.getpid())


def run_queued_job(queue: JobQueue, job_id: int) -> None:
    """Run the job, unless another worker has its lane or it is no longer queued."""
    job = queue.get_job(job_id)
    lane_lock = queue.create_lock(job.lane)
    if not try_acquire_lock(lane_lock, _LANE_LOCK_TIMEOUT_SECONDS):
        return
    try:
        if queue.start_job(job.id):
            error = _run_with_monitor(queue, job)
            queue.finish_job(job.id, "failed" if error else "succeeded", error)
    finally:
        lane_lock.release()


def _run_with_monitor(queue: JobQueue, job: Job) -> JobError | None:
    monitor = _JobMonitor(queue, job)
    heartbeat = threading.Thread(target=monitor.run_heartbeat)
    heartbeat.start()
    log.addHandler(monitor)
    try:
        # A job's paths are absolute, so in a copied workspace it would write into the original.
        if job.queue_directory != queue.directory.resolve():
            raise RefusedError(
                f"The job was submitted in '{job.queue_directory.parent}', which has since been "
                "moved or copied. Start the job again here."
            )
        JOB_KINDS[job.kind](**job.parameters).run_job(job.directory, monitor.record_progress)
    except Exception as error:
        return report_job_error(error)
    finally:
        log.removeHandler(monitor)
        monitor.finished.set()
        heartbeat.join()
        monitor.save_status()
    return None


if __name__ == "__main__":
    run_queued_job(JobQueue(Path(sys.argv[1])), int(sys.argv[2]))
