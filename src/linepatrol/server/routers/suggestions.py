"""Suggested merges: sightings that probably show one defect."""

from fastapi import APIRouter

from linepatrol.reviewing.matched_groups import load_matched_groups
from linepatrol.reviewing.versions import ExpectedVersions
from linepatrol.server.context import RunDependency, SnapshotDependency
from linepatrol.server.routers.decisions import apply_decision
from linepatrol.server.runs.suggestions import build_merge_suggestions
from linepatrol.server.schemas.review import MergeSuggestion, ReviewUpdate, SightingsRequest

router = APIRouter(prefix="/runs/{run_id}/merge-suggestions", tags=["decisions"])


@router.get("")
def list_merge_suggestions(
    run: RunDependency, snapshot: SnapshotDependency
) -> list[MergeSuggestion]:
    """Return the most confident first. A `run` event announces the matching job's results."""
    return build_merge_suggestions(snapshot, load_matched_groups(run.directory))


@router.post("/dismiss")
def dismiss_merge_suggestion(run: RunDependency, body: SightingsRequest) -> ReviewUpdate:
    """Declare the findings in `versions` different defects."""
    expected = ExpectedVersions(body.versions)
    return apply_decision(run, body, expected, lambda r: r.dismiss_merge(list(body.versions)))
