"""Submitting jobs, and presenting them in the API."""

from collections.abc import Sequence
from pathlib import Path

from linepatrol.jobs.records import Job
from linepatrol.jobs.spec import JobSpec
from linepatrol.server.context import ApplicationContext
from linepatrol.server.error_handlers import build_error_view
from linepatrol.server.schemas.flights import JobView
from linepatrol.server.schemas.messages import LocalizedMessage
from linepatrol.utils.coded_errors import CodedError


def submit_job(context: ApplicationContext, spec: JobSpec, directory: Path) -> JobView:
    return build_job_views(context, [context.jobs.submit_job(spec, directory)])[0]


def build_job_views(context: ApplicationContext, jobs: Sequence[Job]) -> list[JobView]:
    run_ids = {directory: run_id for run_id, directory in context.runs.scan_directories().items()}

    def build_view(job: Job) -> JobView:
        error = job.error and CodedError(
            job.error["code"], job.error["detail"], **job.error["params"]
        )
        return JobView(
            id=job.id,
            kind=job.kind,
            name=job.directory.name,
            run_id=run_ids.get(job.directory),
            state=job.state,
            stage=job.stage,
            done=job.done,
            total=job.total,
            created=job.created,
            started=job.started,
            finished=job.finished,
            warnings=[*map(LocalizedMessage.from_english, dict.fromkeys(job.warnings))],
            error=build_error_view(error) if error else None,
        )

    return [build_view(job) for job in jobs]
