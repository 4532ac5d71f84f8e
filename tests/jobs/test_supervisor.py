"""The queue, and real worker processes that are cancelled, killed and orphaned."""

import os
import shutil
import signal
import time

import pytest

from linepatrol.jobs import supervisor as supervisor_module
from linepatrol.jobs.kinds import InspectJob, MatchJob, ReportJob
from linepatrol.jobs.processes import SUPERVISOR_LOCK_NAME, try_acquire_lock
from linepatrol.jobs.queue import JobQueue
from linepatrol.jobs.supervisor import Supervisor
from linepatrol.jobs.worker import run_queued_job
from linepatrol.storage.run_store import lock_run, open_run

_TIMEOUT_SECONDS = 120


@pytest.fixture
def queue(tmp_path):
    return JobQueue(tmp_path / "jobs")


@pytest.fixture
def supervisor(queue):
    yield (supervisor := Supervisor(queue))
    supervisor.stop_workers()


@pytest.fixture
def processes(monkeypatch):
    """Every worker process that is started."""
    processes, start_worker = [], supervisor_module.start_worker

    def record_worker(*arguments):
        processes.append(start_worker(*arguments))
        return processes[-1]

    monkeypatch.setattr(supervisor_module, "start_worker", record_worker)
    return processes


@pytest.fixture
def blocked_job(queue, tmp_path):
    """A job that runs until it is killed, because it waits for its run's lock."""
    with open_run(tmp_path, create=True), lock_run(tmp_path):
        yield queue.submit_job(ReportJob(), tmp_path)


def schedule_until(supervisor, condition):
    deadline = time.monotonic() + _TIMEOUT_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        supervisor.schedule_jobs()
        time.sleep(0.05)


def test_jobs_on_one_directory_run_in_order_but_automatic_ones_delay_none(queue, tmp_path):
    first, second = tmp_path / "a", tmp_path / os.fsdecode(b"\xff")
    assert (queue.list_jobs(), queue.directory.exists()) == ([], False)
    queue.start_job(queue.submit_job(MatchJob(), second).id)
    inspection = queue.submit_job(InspectJob("", [str(second)], [], "hardware", "fast"), first)
    reports = [queue.submit_job(ReportJob(), path) for path in (first, second, second)]

    assert inspection.parameters["sources"] == [str(second)]
    assert queue.find_next_job("short") == reports[1] == reports[2]
    queue.cancel_job(inspection.id)
    assert queue.find_next_job("short") == reports[0]


def test_cancelled_job_is_killed_and_resumed_job_reports_its_error(
    queue, supervisor, processes, tmp_path
):
    job = queue.submit_job(InspectJob("", [str(tmp_path / "gone")], [], "x", "fast"), tmp_path)
    schedule_until(supervisor, lambda: processes)
    assert os.getpriority(os.PRIO_PROCESS, processes[0].pid) >= 10
    queue.cancel_job(job.id)
    schedule_until(supervisor, lambda: processes[0].poll() is not None)
    assert queue.get_job(job.id).state == "cancelled"

    queue.resume_job(job.id)
    schedule_until(supervisor, lambda: not queue.get_job(job.id).is_active)
    assert queue.get_job(job.id).error["code"] == "path_not_found"


def test_killed_worker_is_restarted_until_the_crash_limit(
    queue, supervisor, processes, blocked_job
):
    schedule_until(supervisor, lambda: queue.get_job(blocked_job.id).state == "running")
    for count in (1, 2, 3):
        schedule_until(supervisor, lambda count=count: len(processes) == count)
        processes[-1].kill()
    schedule_until(supervisor, lambda: not queue.get_job(blocked_job.id).is_active)
    error = queue.get_job(blocked_job.id).error
    assert (error["code"], error["params"]) == ("worker_crashed", {"exit_status": -signal.SIGKILL})


def test_worker_is_neither_doubled_nor_orphaned(queue, supervisor, processes, blocked_job):
    crashed_supervisor = Supervisor(queue)
    schedule_until(crashed_supervisor, lambda: queue.get_job(blocked_job.id).state == "running")
    supervisor.schedule_jobs()
    assert len(processes) == 1
    assert not try_acquire_lock(queue.create_lock("short"))

    crashed_supervisor._lock.release()  # As the death of its process would.
    assert processes[0].wait(_TIMEOUT_SECONDS) == -signal.SIGKILL
    schedule_until(supervisor, lambda: len(processes) == 2)


def test_job_of_a_copied_queue_does_not_write_into_the_original(queue, run_directory, tmp_path):
    job = queue.submit_job(ReportJob(), run_directory)
    copied_queue = JobQueue(shutil.copytree(queue.directory, tmp_path / "copy"))
    (run_directory / "report.html").unlink()

    with copied_queue.create_lock(SUPERVISOR_LOCK_NAME):  # Without it, a worker kills itself.
        run_queued_job(copied_queue, job.id)

    assert "moved or copied" in copied_queue.get_job(job.id).error["detail"]
    assert not (run_directory / "report.html").exists()
