"""Converting stored findings to `FindingView`s, and filtering those."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

from linepatrol.reviewing.defects import build_defects
from linepatrol.reviewing.versions import get_defect_version
from linepatrol.server.runs.layout import TowerLayout
from linepatrol.server.schemas.review import FindingFilter, FindingView
from linepatrol.storage.records import Finding, Grade, ImageRecord


def build_finding_views(
    findings: Sequence[Finding],
    suggested_grades: Mapping[str, Grade],
    versions: Mapping[str, int],
    layout: TowerLayout,
) -> Iterator[FindingView]:
    """Yield a view of each of `findings` that is on a photo of `layout`.

    `findings` must include every sighting that is linked to one of them.
    """

    def build_view(finding: Finding, grade: Grade, sightings: list[Finding]) -> FindingView:
        photo = layout.flight.photos[finding.photo_number]
        return FindingView(
            number=finding.number,
            version=get_defect_version(sightings, versions),
            photo=photo.number,
            photo_name=format_photo_name(photo),
            photo_size_wh=photo.size_wh,
            tower_id=layout.tower_ids[photo.number],
            mark=finding.mark,
            label=finding.label,
            box=finding.box,
            score=finding.score,
            state=finding.state,
            grade=grade,
            grade_source=_get_grade_source(finding),
            phase=finding.phase,
            side=finding.side,
            note=finding.note,
            merged_into=finding.merged_into,
            merged=[] if finding.merged_into else [other.number for other in sightings[1:]],
            distinct_from=list(finding.distinct_from),
            is_component=finding.is_component,
            is_withdrawn=finding.is_withdrawn,
            reviewer=finding.reviewer,
            reviewed=finding.reviewed,
        )

    rows: list[tuple[Finding, Grade, list[Finding]]]
    rows = [(f, f.grade or "general", [f]) for f in findings if f.is_withdrawn]
    for lead, grade, sightings in build_defects(findings, suggested_grades):
        if len(sightings) > 1:  # The page edits each sighting's own note.
            lead = lead.model_copy(update={"note": sightings[0].note})
        rows.append((lead, grade, sightings))
        rows += ((f, f.grade or suggested_grades[f.number], sightings) for f in sightings[1:])
    return (build_view(*row) for row in rows if row[0].photo_number in layout.tower_ids)


def _get_grade_source(finding: Finding) -> Literal["suggested", "accepted", "chosen"]:
    if finding.grade is None:
        return "suggested"
    return "chosen" if finding.is_regraded else "accepted"


def format_photo_name(photo: ImageRecord) -> str:
    return f"{photo.file.display_path.name} {photo.video_time}".rstrip()


def is_reported(finding: FindingView) -> bool:
    """Return whether `finding` is a row of the reports, if only of their rejected findings."""
    return not (finding.is_withdrawn or finding.is_component or finding.merged_into)


def get_effective_score(finding: FindingView) -> float:
    return 1 if finding.score is None else finding.score


def matches_filter(finding: FindingView, query: FindingFilter) -> bool:
    score = get_effective_score(finding)
    return (
        query.tower_id in (None, finding.tower_id)
        and query.photo in (None, finding.photo)
        and (not query.label or finding.label in query.label)
        and (not query.state or finding.state in query.state)
        and (not query.grade or finding.grade in query.grade)
        and (query.min_score is None or score >= query.min_score)
        and (query.max_score is None or score <= query.max_score)
        and (not query.leads_only or is_reported(finding))
    )
