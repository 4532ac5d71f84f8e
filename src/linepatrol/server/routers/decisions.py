"""Review decisions. Each is one undo step, and is refused if it was made on an old version."""

from collections.abc import Callable

from fastapi import APIRouter

from linepatrol.reviewing.decisions import Review, ReviewResult
from linepatrol.reviewing.tower_choices import build_tower_choice
from linepatrol.reviewing.versions import ExpectedVersions
from linepatrol.server.context import RunDependency, SnapshotDependency
from linepatrol.server.error_handlers import StaleWriteError
from linepatrol.server.runs.live_run import LiveRun
from linepatrol.server.schemas.review import (
    AssignRequest,
    ChangeRequest,
    CheckRequest,
    DecisionRequest,
    DrawRequest,
    MergeRequest,
    ReviewUpdate,
    SeparateRequest,
)
from linepatrol.storage.records import TowerChoice
from linepatrol.utils.coded_errors import CodedError

router = APIRouter(prefix="/runs/{run_id}/decisions", tags=["decisions"])


@router.post("/change")
def change_findings(run: RunDependency, body: ChangeRequest) -> ReviewUpdate:
    changes = body.change.model_dump()
    return apply_decision(
        run, body, ExpectedVersions(body.versions), lambda r: r.change_all(body.versions, **changes)
    )


@router.post("/merge")
def merge_findings(run: RunDependency, body: MergeRequest) -> ReviewUpdate:
    """Merge the findings in `versions`, which include `lead`, and confirm them."""
    if body.lead not in body.versions:
        raise CodedError(
            "invalid_request", f"Field 'versions' lacks {body.lead}. Add it.", field="versions"
        )
    return apply_decision(
        run, body, ExpectedVersions(body.versions), lambda r: r.merge(body.lead, body.versions)
    )


@router.post("/separate")
def separate_finding(run: RunDependency, body: SeparateRequest) -> ReviewUpdate:
    expected = ExpectedVersions({body.number: body.version})
    return apply_decision(run, body, expected, lambda r: r.separate(body.number))


@router.post("/draw")
def draw_box(run: RunDependency, body: DrawRequest) -> ReviewUpdate:
    """Add a confirmed finding, or a component if `label` is a component class."""
    run.get_snapshot().layout.get_photo(body.photo)
    return apply_decision(
        run, body, ExpectedVersions(), lambda r: r.draw(body.photo, body.label, body.box)
    )


@router.post("/check")
def check_photos(run: RunDependency, body: CheckRequest) -> ReviewUpdate:
    expected = ExpectedVersions(photos=body.versions)
    return apply_decision(
        run, body, expected, lambda r: r.check_photos(body.versions, body.is_checked)
    )


@router.post("/assign")
def assign_photos(
    run: RunDependency, snapshot: SnapshotDependency, body: AssignRequest
) -> ReviewUpdate:
    tower = None
    if body.tower_id:
        tower = build_tower_choice(snapshot.layout.get_location(body.tower_id))
    elif body.new_tower_name:
        tower = TowerChoice(name=body.new_tower_name.strip())
    expected = ExpectedVersions(photos=body.versions)
    return apply_decision(run, body, expected, lambda r: r.assign_tower(body.versions, tower))


@router.post("/undo")
def undo_step(run: RunDependency, body: DecisionRequest) -> ReviewUpdate:
    return apply_decision(run, body, ExpectedVersions(), Review.undo)


def apply_decision(
    run: LiveRun,
    body: DecisionRequest,
    expected: ExpectedVersions,
    decide: Callable[[Review], ReviewResult],
) -> ReviewUpdate:
    layout = run.get_snapshot().layout
    for photo_number in expected.photos:
        layout.get_photo(photo_number)
    try:
        result = decide(
            Review(run.directory, body.reviewer, expected=expected, flight=layout.flight)
        )
    except CodedError as error:
        if error.code != "version_conflict":
            raise
        current = run.get_snapshot().build_update(expected.findings, expected.photos)
        raise StaleWriteError(error, current) from error
    numbers = [finding.number for finding in result.findings]
    return run.get_snapshot().build_update(numbers, result.checked)
