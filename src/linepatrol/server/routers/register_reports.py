"""Writing, listing, opening and downloading the reports of the register."""

from pathlib import Path
from urllib.parse import quote

from fastapi import APIRouter
from fastapi.responses import FileResponse

from linepatrol.jobs.kinds import RegisterReportJob
from linepatrol.reports.register_report import REPORTS_DIRECTORY_NAME
from linepatrol.server.context import ContextDependency, WorkspaceDependency
from linepatrol.server.job_views import submit_job
from linepatrol.server.report_files import build_report_response, build_report_view
from linepatrol.server.schemas.flights import JobView
from linepatrol.server.schemas.register import RegisterReport, RegisterReportRequest
from linepatrol.server.workspace import Workspace
from linepatrol.utils.coded_errors import CodedError
from linepatrol.utils.grouping import group_by
from linepatrol.utils.text import sanitize_text

_SUFFIXES = (".html", ".docx", ".xlsx")

router = APIRouter(prefix="/register/reports", tags=["register"])


@router.get("")
def list_register_reports(workspace: WorkspaceDependency) -> list[RegisterReport]:
    """Return the directories of reports, the newest first."""
    reports = [
        RegisterReport(
            name=name,
            files=[
                build_report_view(path, path.suffix[1:], f"/api/register/reports/{quote(name)}")
                for path in paths
            ],
        )
        for name, paths in group_by(_find_files(workspace), lambda path: path.parent.name).items()
    ]
    return sorted(reports, key=lambda report: report.files[0].modified, reverse=True)


@router.post("")
def write_register_report(
    context: ContextDependency, workspace: WorkspaceDependency, body: RegisterReportRequest
) -> JobView:
    return submit_job(context, RegisterReportJob(**body.model_dump()), workspace.directory)


@router.get("/{directory}/{name}", response_class=FileResponse)
def get_register_report(
    workspace: WorkspaceDependency, directory: str, name: str, download: bool = False
) -> FileResponse:
    path = workspace.directory / REPORTS_DIRECTORY_NAME / directory / name
    if path not in _find_files(workspace):
        raise CodedError(
            "report_not_found", f"There is no report '{name}'. Write it again.", name=name
        )
    return build_report_response(path, download)


def _find_files(workspace: Workspace) -> list[Path]:
    """Omit links, unfinished reports, and names that a URL cannot hold."""
    paths = (
        path
        for path in (workspace.directory / REPORTS_DIRECTORY_NAME).glob("[!.]*/[!.]*")
        if path.suffix in _SUFFIXES
        and path.is_file(follow_symlinks=False)
        and not path.parent.is_symlink()
        and all(part == sanitize_text(part) for part in path.parts[-2:])
    )
    return sorted(paths, key=lambda p: (_SUFFIXES.index(p.suffix), len(p.name), p.name))
