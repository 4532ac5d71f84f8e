"""Listing, cancelling and resuming jobs."""

from typing import Annotated

from fastapi import APIRouter
from fastapi import Path as PathParameter

from linepatrol.jobs.records import Job
from linepatrol.server.context import ContextDependency
from linepatrol.server.job_views import build_job_views
from linepatrol.server.schemas.flights import JobView

_MAX_LISTED_FINISHED_COUNT = 100

router = APIRouter(prefix="/jobs", tags=["jobs"])

_JobId = Annotated[int, PathParameter(ge=1, lt=2**63)]


@router.get("")
def list_jobs(context: ContextDependency) -> list[JobView]:
    """Return all active jobs and the latest finished ones, newest first.

    An automatic job is listed only while it reports progress, or if it has not succeeded.
    """
    jobs = [job for job in reversed(context.jobs.list_jobs()) if _is_listed(job)]
    omitted = {job.id for job in [j for j in jobs if not j.is_active][_MAX_LISTED_FINISHED_COUNT:]}
    return build_job_views(context, [job for job in jobs if job.id not in omitted])


@router.get("/{job_id}")
def get_job(context: ContextDependency, job_id: _JobId) -> JobView:
    return build_job_views(context, [context.jobs.get_job(job_id)])[0]


@router.post("/{job_id}/cancel")
def cancel_job(context: ContextDependency, job_id: _JobId) -> JobView:
    """Stop the job. What it has saved stays, and `resume` continues from there."""
    context.jobs.cancel_job(job_id)
    return get_job(context, job_id)


@router.post("/{job_id}/resume")
def resume_job(context: ContextDependency, job_id: _JobId) -> JobView:
    """Queue a cancelled or failed job again."""
    context.jobs.resume_job(job_id)
    return get_job(context, job_id)


def _is_listed(job: Job) -> bool:
    is_routine = job.state == "succeeded" or (job.is_active and job.done == job.total)
    return not (job.is_automatic and is_routine)
