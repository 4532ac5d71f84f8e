"""Starting an inspection: the choice of model, the flight's files, and its tower list."""

import threading
from contextlib import suppress

from fastapi import APIRouter

from linepatrol.jobs.kinds import InspectJob, ReportJob
from linepatrol.jobs.validation import validate_sources, validate_tower_list
from linepatrol.model_io.imported.reader import load_model_card
from linepatrol.server.context import ContextDependency, RunDependency, WorkspaceDependency
from linepatrol.server.job_views import build_job_views, submit_job
from linepatrol.server.model_catalog import find_models, read_active_model, resolve_model
from linepatrol.server.schemas.flights import FlightRequest, JobView, ModelView, TowerListRequest
from linepatrol.server.workspace import Workspace
from linepatrol.utils.errors import RefusedError

router = APIRouter(tags=["flights"])

_new_run_lock = threading.Lock()


@router.get("/models")
def list_models(workspace: WorkspaceDependency) -> list[ModelView]:
    """Return the bundled models, and the readable ones in the workspace's `models` directory."""
    views, active_id = [], read_active_model(workspace).model
    for model_id, path in find_models(workspace).items():
        with suppress(RefusedError):
            card = load_model_card(path)
            views.append(
                ModelView(
                    id=model_id,
                    name=model_id.removeprefix("models/"),
                    is_bundled=not model_id.startswith("models/"),
                    is_default=model_id == active_id,
                    is_teachable=path.with_suffix(".safetensors").is_file()
                    and not card.learnt_on_cut_outs,
                    classes={name: entry.display for name, entry in card.class_metadata.items()},
                )
            )
    return views


@router.post("/flights")
def inspect_flight(
    context: ContextDependency, workspace: WorkspaceDependency, body: FlightRequest
) -> JobView:
    """Queue an inspection. Invalid files are refused here, before a run is created."""
    sources = [workspace.resolve_path_id(source) for source in body.sources]
    validate_sources(sources, workspace.readable_directories)
    spec = InspectJob(
        workspace=str(workspace.directory),
        sources=[str(source) for source in sources],
        roots=[str(root) for root in workspace.readable_directories],
        model=resolve_model(workspace, body.model or read_active_model(workspace).model),
        effort=body.effort,
        towers=_resolve_tower_list(workspace, body.towers, body.datum) if body.towers else None,
        datum=body.datum if body.towers else None,
        language=body.language,
    )
    if body.run_id:
        return submit_job(context, spec, context.runs.get_run(body.run_id).directory)
    name = (body.name or "").strip()
    with _new_run_lock:
        jobs = context.jobs.list_jobs()
        active_jobs = [job for job in jobs if job.is_active]
        # A repeated request would otherwise add the flight a second time, under a numbered name.
        if not name and (equal_job := next(filter(spec.matches_job, active_jobs), None)):
            return build_job_views(context, [equal_job])[0]
        reserved = {job.directory for job in active_jobs}
        directory = workspace.choose_run_directory(name or sources[0].name, bool(name), reserved)
        # An earlier attempt that created no run must not be resumed into this one.
        for job in jobs:
            if job.directory == directory:
                context.jobs.delete_job(job.id)
        return submit_job(context, spec, directory)


@router.post("/runs/{run_id}/tower-list")
def set_tower_list(
    context: ContextDependency,
    workspace: WorkspaceDependency,
    run: RunDependency,
    body: TowerListRequest,
) -> JobView:
    """Queue a job that adds or replaces the run's tower list, and rewrites its reports."""
    spec = ReportJob(
        towers=_resolve_tower_list(workspace, body.towers, body.datum), datum=body.datum
    )
    return submit_job(context, spec, run.directory)


def _resolve_tower_list(workspace: Workspace, path_id: str, datum: str | None) -> str:
    path = workspace.resolve_path_id(path_id)
    validate_tower_list(path, datum)
    return str(path)
