"""Listing and filtering the findings of a run."""

from typing import Annotated

from fastapi import APIRouter, Query

from linepatrol.server.context import SnapshotDependency
from linepatrol.server.runs.finding_views import get_effective_score, matches_filter
from linepatrol.server.schemas.review import FindingFilter, FindingList, FindingView
from linepatrol.storage.records import GRADES

router = APIRouter(prefix="/runs/{run_id}/findings", tags=["review"])


@router.get("")
def list_findings(
    snapshot: SnapshotDependency, query: Annotated[FindingFilter, Query()]
) -> FindingList:
    if query.since is None:
        candidates = [f for f in snapshot.findings.values() if not f.is_withdrawn]
    else:
        revisions = snapshot.finding_revisions.items()
        candidates = [snapshot.findings[n] for n, revision in revisions if revision > query.since]
    tower_order = {tower_id: index for index, tower_id in enumerate(snapshot.layout.locations)}
    findings = sorted(
        (finding for finding in candidates if matches_filter(finding, query)),
        key=lambda f: (
            tower_order[f.tower_id],
            -GRADES.index(f.grade),
            -get_effective_score(f),
            (f.photo, f.mark),
        ),
    )
    return FindingList(
        revision=snapshot.revision,
        flight_revision=snapshot.flight_revision,
        total=len(findings),
        items=findings[query.offset :][: query.limit],
    )


@router.get("/{number}")
def get_finding(snapshot: SnapshotDependency, number: str) -> FindingView:
    return snapshot.get_finding(number)
