"""Running a workspace's jobs in the test's own process, where monkeypatching reaches them."""

from contextlib import contextmanager

from linepatrol.jobs.processes import SUPERVISOR_LOCK_NAME
from linepatrol.jobs.worker import run_queued_job


@contextmanager
def take_over_jobs(queue):
    """Yield a function that runs the latest job of a kind. Meanwhile no server starts a worker."""

    def run_job(kind):
        job_id = max(job.id for job in queue.list_jobs() if job.kind == kind)
        run_queued_job(queue, job_id)
        job = queue.get_job(job_id)
        assert job.state == "succeeded", job.error

    queue.directory.mkdir(parents=True, exist_ok=True)
    with queue.create_lock(SUPERVISOR_LOCK_NAME):
        yield run_job
