"""Writing, listing, opening and downloading the reports of a run."""

from pathlib import Path

from fastapi import APIRouter
from fastapi.responses import FileResponse

from linepatrol.jobs.kinds import ReportJob
from linepatrol.reports.generation import REPORT_FORMATS, parse_report_formats
from linepatrol.server.context import ContextDependency, RunDependency
from linepatrol.server.job_views import submit_job
from linepatrol.server.report_files import build_report_response, build_report_view
from linepatrol.server.runs.live_run import LiveRun
from linepatrol.server.schemas.flights import JobView
from linepatrol.server.schemas.runs import ReportRequest, ReportView
from linepatrol.storage.run_store import open_run
from linepatrol.utils.coded_errors import CodedError

router = APIRouter(prefix="/runs/{run_id}/reports", tags=["reports"])


@router.get("")
def list_reports(run: RunDependency) -> list[ReportView]:
    url = f"/api/runs/{run.id}/reports"
    views = [build_report_view(*report, url) for report in _find_reports(run).items()]
    return sorted(views, key=lambda v: (REPORT_FORMATS.index(v.format), len(v.name), v.name))


@router.post("")
def write_reports(context: ContextDependency, run: RunDependency, body: ReportRequest) -> JobView:
    spec = ReportJob(formats=parse_report_formats(body.formats), language=body.language)
    return submit_job(context, spec, run.directory)


@router.get("/{name}", response_class=FileResponse)
def get_report(run: RunDependency, name: str, download: bool = False) -> FileResponse:
    path = run.directory / name
    if path not in _find_reports(run):
        raise CodedError(
            "report_not_found", f"The run has no report '{name}'. Write the reports.", name=name
        )
    return build_report_response(path, download)


def _find_reports(run: LiveRun) -> dict[Path, str]:
    """Return the format of each report that is a regular file directly in the run directory."""
    with open_run(run.directory) as store:
        formats = {name: report_format for name, _, report_format in store.reports.list_reports()}
    return {
        path: formats[path.name]
        for path in run.directory.iterdir()
        if formats.get(path.name) in REPORT_FORMATS and path.is_file(follow_symlinks=False)
    }
