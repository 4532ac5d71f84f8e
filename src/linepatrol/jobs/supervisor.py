"""`Supervisor`, which starts a worker for each queued job and requeues the interrupted jobs.

A worker holds its lane's lock while it runs, so no job runs twice at once, even across restarts.
"""

import subprocess
from typing import NamedTuple, get_args

from linepatrol.jobs.processes import (
    SUPERVISOR_LOCK_NAME,
    kill_worker,
    start_worker,
    try_acquire_lock,
)
from linepatrol.jobs.queue import JobQueue
from linepatrol.jobs.records import ACTIVE_STATES, Job, JobError, Lane

_MAX_CRASH_COUNT = 3


class _Worker(NamedTuple):
    job_id: int
    process: subprocess.Popen[bytes]


class Supervisor:
    """Of several servers on one queue, only the one that holds the lock starts workers."""

    def __init__(self, queue: JobQueue) -> None:
        self._queue = queue
        self._lock = queue.create_lock(SUPERVISOR_LOCK_NAME)
        self._workers: dict[Lane, _Worker] = {}

    def schedule_jobs(self) -> None:
        """Reconcile the workers with the queue. Call it periodically, from one thread."""
        active_jobs = {job.id: job for job in self._queue.list_jobs(active_only=True)}
        if not (self._lock.is_locked or (active_jobs and try_acquire_lock(self._lock))):
            return
        for lane in get_args(Lane.__value__):
            if lane in self._workers:
                self._check_worker(lane, active_jobs.get(self._workers[lane].job_id))
            elif any(job.lane == lane for job in active_jobs.values()):
                self._start_next_job(lane)

    def stop_workers(self) -> None:
        """Kill the workers. Their jobs resume when a supervisor next runs."""
        for _, process in self._workers.values():
            kill_worker(process.pid)
            process.wait()
        self._workers.clear()
        self._lock.release()

    def _check_worker(self, lane: Lane, active_job: Job | None) -> None:
        process = self._workers[lane].process
        if active_job and process.poll() is None:
            return
        kill_worker(process.pid)
        exit_status = process.wait()
        del self._workers[lane]
        if active_job and exit_status:
            self._record_crash(active_job, exit_status)

    def _record_crash(self, job: Job, exit_status: int) -> None:
        self._queue.update_job(job.id, ACTIVE_STATES, crash_count=job.crash_count + 1)
        if job.crash_count + 1 >= _MAX_CRASH_COUNT:
            error = JobError(
                code="worker_crashed",
                params={"exit_status": exit_status},
                detail=f"The worker crashed {_MAX_CRASH_COUNT} times, last with exit status "
                f"{exit_status}. Free memory and disk space, and resume the job.",
            )
            self._queue.finish_job(job.id, "failed", error, ACTIVE_STATES)

    def _start_next_job(self, lane: Lane) -> None:
        if not try_acquire_lock(lane_lock := self._queue.create_lock(lane)):
            return  # A worker of the previous server is still running.
        try:
            for job in self._queue.list_jobs(active_only=True):
                if job.lane == lane and job.state == "running":
                    self._queue.update_job(job.id, ["running"], state="queued")
        finally:
            lane_lock.release()
        if next_job := self._queue.find_next_job(lane):
            process = start_worker(str(self._queue.directory), str(next_job.id))
            self._workers[lane] = _Worker(next_job.id, process)
