"""The workspace's taught models: their figures, proposals and comparisons, and the active one."""

import threading
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Depends

from linepatrol.jobs.model_records import ActiveModel, Comparison, TeachingRound, read_json_record
from linepatrol.jobs.teaching import CompareJob
from linepatrol.model_io.imported.reader import load_model_card
from linepatrol.reviewing.proposals import ProposalReview, drop_duplicates, find_proposed_finding
from linepatrol.server.context import ContextDependency, WorkspaceDependency
from linepatrol.server.job_views import submit_job
from linepatrol.server.model_catalog import find_models, read_active_model, resolve_model
from linepatrol.server.runs.finding_views import format_photo_name
from linepatrol.server.schemas.flights import JobView
from linepatrol.server.schemas.teaching import (
    ActivationRequest,
    ComparisonRequest,
    ProposalDecisionRequest,
    ProposalView,
    ProposedBox,
    TaughtModelList,
    TaughtModelView,
)
from linepatrol.storage.run_store import open_run
from linepatrol.structures.detections import Detection
from linepatrol.teaching.result import RESULT_FILE_NAME, TeachingResult
from linepatrol.utils.coded_errors import CodedError
from linepatrol.utils.errors import RefusedError

router = APIRouter(prefix="/teaching", tags=["teaching"])

_activation_lock = threading.Lock()


def _get_model_directory(name: str, workspace: WorkspaceDependency) -> Path:
    resolve_model(workspace, f"models/{name}")
    return workspace.models_directory / name


_ModelDirectory = Annotated[Path, Depends(_get_model_directory)]


@router.get("/models")
def list_taught_models(workspace: WorkspaceDependency) -> TaughtModelList:
    views = []
    for model_id, path in find_models(workspace).items():
        with suppress(RefusedError):
            if result := read_json_record(TeachingResult, path.parent / RESULT_FILE_NAME):
                teaching_round = TeachingRound.read_record(path.parent)
                views.append(
                    TaughtModelView(
                        id=model_id,
                        name=path.parent.name,
                        created=datetime.fromtimestamp(path.stat().st_mtime).astimezone(),
                        start_model=teaching_round.start_model if teaching_round else None,
                        classes=result.classes,
                    )
                )
    active = read_active_model(workspace)
    return TaughtModelList(
        active_model=active.model,
        previous_model=active.previous,
        items=sorted(views, key=lambda view: view.created, reverse=True),
    )


@router.post("/active-model")
def activate_model(workspace: WorkspaceDependency, body: ActivationRequest) -> None:
    """Make a model the default for new flights. Existing runs keep their findings."""
    resolve_model(workspace, body.model)
    with _activation_lock:
        if (current := read_active_model(workspace).model) != body.expected_model:
            raise CodedError(
                "active_model_conflict",
                f"The active model is '{current}', not '{body.expected_model}'. Reload the page.",
            )
        if body.model != current:
            ActiveModel(model=body.model, previous=current).write_record(workspace.models_directory)


@router.get("/models/{name}/proposals")
def list_proposals(context: ContextDependency, directory: _ModelDirectory) -> list[ProposalView]:
    """Return the proposals whose run is available, with the state of each box."""
    run_directories, views = context.runs.scan_directories(), []
    for index, (run_id, photo_number, boxes) in _read_proposals(directory).items():
        if run_id not in run_directories:
            continue
        with open_run(run_directories[run_id]) as store:
            image = store.images.get_image(photo_number)
            findings = [find_proposed_finding(store, photo_number, d) for d in boxes]
        views.append(
            ProposalView(
                index=index,
                run_id=run_id,
                photo=photo_number,
                photo_name=format_photo_name(image),
                size_wh=image.size_wh,
                boxes=[
                    ProposedBox(**box._asdict(), state=finding.state if finding else "open")
                    for box, finding in zip(boxes, findings, strict=True)
                ],
            )
        )
    return views


@router.post("/models/{name}/proposals")
def decide_proposal(
    context: ContextDependency, directory: _ModelDirectory, body: ProposalDecisionRequest
) -> None:
    """Store a proposed box as a confirmed or rejected finding of its run."""
    try:
        run_id, photo_number, boxes = _read_proposals(directory)[body.proposal_index]
        box = boxes[body.box_index]
    except LookupError:
        raise CodedError("not_found", "There is no such proposal. Reload the page.") from None
    ProposalReview(context.runs.get_run(run_id).directory, body.reviewer).decide_proposal(
        photo_number,
        box,
        load_model_card(directory).class_metadata[box.label],
        expected_state=body.expected_state,
        state=body.state,
    )


@router.get("/models/{name}/comparison")
def get_comparison(directory: _ModelDirectory) -> Comparison | None:
    return Comparison.read_record(directory)


@router.post("/models/{name}/comparison")
def compare_model(
    context: ContextDependency,
    workspace: WorkspaceDependency,
    directory: _ModelDirectory,
    body: ComparisonRequest,
) -> JobView:
    """Queue a job that replaces the model's comparison."""
    run = context.runs.get_run(body.run_id)
    old_model = resolve_model(workspace, body.old_model)
    spec = CompareJob(body.old_model, old_model, run.id, str(run.directory))
    return submit_job(context, spec, directory)


def _read_proposals(directory: Path) -> dict[int, tuple[str, int, list[Detection]]]:
    """Return the run ID, photo number and boxes of each proposal from a run, by its index."""
    result = read_json_record(TeachingResult, directory / RESULT_FILE_NAME)
    if not (result and (teaching_round := TeachingRound.read_record(directory))):
        return {}
    pairs = zip(teaching_round.proposal_run_ids, result.proposals, strict=True)
    return {
        index: (run_id, proposal.photo_number, drop_duplicates(proposal.detections))
        for index, (run_id, proposal) in enumerate(pairs)
        if run_id and proposal.photo_number
    }
