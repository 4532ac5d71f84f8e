"""Changing the register. A change that was made on an outdated state is refused."""

import threading
from pathlib import Path

from fastapi import APIRouter

from linepatrol.jobs.kinds import RegisterJob
from linepatrol.register.edits import VersionConflictError
from linepatrol.reviewing.rules_editor import save_due_days
from linepatrol.server.context import ContextDependency, WorkspaceDependency
from linepatrol.server.job_views import submit_job
from linepatrol.server.register_access import RecordId, RegisterDependency
from linepatrol.server.schemas.flights import JobView
from linepatrol.server.schemas.register import (
    AddRunRequest,
    DefectChangeRequest,
    DueDaysRequest,
    LinkChangeRequest,
    NewLinkRequest,
)
from linepatrol.server.workspace import Workspace
from linepatrol.storage.register.records import DefectRecord
from linepatrol.storage.run_store import RUN_FILENAME
from linepatrol.utils.coded_errors import CodedError
from linepatrol.utils.confinement import is_inside_roots
from linepatrol.workflows.register import Register

router = APIRouter(prefix="/register", tags=["register"])

_rules_lock = threading.Lock()  # Makes the check of the expected rules and the write one step.


@router.post("/defects/{defect_id}")
def change_defect(
    register: RegisterDependency, defect_id: str, body: DefectChangeRequest
) -> DefectRecord:
    try:
        return Register(register.workspace, body.reviewer).change_defect(
            defect_id, expected_version=body.version, **body.change.model_dump()
        )
    except VersionConflictError as error:
        raise CodedError("version_conflict", str(error), number=defect_id) from error


@router.post("/links")
def create_link(register: RegisterDependency, body: NewLinkRequest) -> str:
    """Declare two defects to be one, and return the ID that it keeps."""
    defect_ids = sorted({register.get_defect_history(text).defect.id for text in body.defect_ids})
    if len(defect_ids) == 1:
        raise CodedError(
            "link_needs_other", f"Defect {defect_ids[0]} was passed twice. Pass another defect."
        )
    Register(register.workspace, body.reviewer).link_defects(*defect_ids)
    return defect_ids[0]


@router.post("/links/{link_id}")
def change_link(register: RegisterDependency, link_id: RecordId, body: LinkChangeRequest) -> None:
    """Accept a link, undo it, or accept it again."""
    signed = Register(register.workspace, body.reviewer)
    set_state = signed.accept_link if body.state == "accepted" else signed.undo_link
    try:
        set_state(link_id, expected_state=body.expected_state)
    except VersionConflictError as error:
        raise CodedError("link_conflict", str(error)) from error


@router.post("/due-days")
def change_due_days(register: RegisterDependency, body: DueDaysRequest) -> None:
    with _rules_lock:
        if (due_days := register.load_rules().get_due_days()) != body.expected_due_days:
            raise CodedError(
                "rules_conflict",
                f"The due days are {due_days}, not {body.expected_due_days}. Reload them.",
            )
        save_due_days(register.workspace, due_days | body.due_days)


@router.post("/runs")
def add_run(
    context: ContextDependency, workspace: WorkspaceDependency, body: AddRunRequest
) -> JobView:
    """Queue a job that adds a run to the register. The run stays where it is."""
    if body.path:
        directory = _resolve_run_directory(workspace, body.path)
    else:
        directory = context.runs.get_run(body.run_id or "").directory
    return submit_job(context, RegisterJob(str(workspace.directory)), directory)


def _resolve_run_directory(workspace: Workspace, path_id: str) -> Path:
    """Refuse an uploaded run, which could name photos anywhere on the server."""
    directory = workspace.resolve_path_id(path_id)
    is_uploaded = is_inside_roots(directory, [workspace.uploads_directory])
    if is_uploaded or not (directory / RUN_FILENAME).is_file():
        raise CodedError(
            "run_directory_invalid",
            f"Directory '{directory}' is not a run. Choose one that has a {RUN_FILENAME}.",
            path=directory.name,
        )
    return directory
