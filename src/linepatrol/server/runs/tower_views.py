"""Review progress and grades, by tower and for a whole run."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Literal

from linepatrol.geo.geodesy import GeoPosition
from linepatrol.geo.tower import Site, Tower
from linepatrol.server.runs.finding_views import is_reported
from linepatrol.server.runs.snapshot import RunSnapshot
from linepatrol.server.schemas.review import (
    FindingView,
    GradeCounts,
    Position,
    ReviewCounts,
    TowerView,
)
from linepatrol.storage.records import GRADES, Camera, ImageRecord, Location
from linepatrol.utils.grouping import group_by

_KINDS: dict[type, Literal["tower", "site", "camera", "unassigned"]] = {
    Tower: "tower",
    Site: "site",
    Camera: "camera",
    type(None): "unassigned",
}


def build_tower_views(snapshot: RunSnapshot) -> list[TowerView]:
    layout = snapshot.layout
    findings = group_by(snapshot.findings.values(), lambda finding: finding.tower_id)
    checked_counts = Counter(map(layout.tower_ids.get, snapshot.checked_photos))
    unassessed_numbers = layout.flight.unrecognized_numbers.difference(snapshot.checked_photos)

    def build_view(tower_id: str, location: Location | None) -> TowerView:
        photos = layout.photos_by_tower[tower_id]
        counts = count_review(findings[tower_id], len(photos), checked_counts[tower_id])
        return TowerView(
            id=tower_id,
            kind=_KINDS[type(location)],
            line=location.line if location else "",
            name=location.name if location else "",
            position=convert_position(location.position if location else None),
            counts=counts,
            worst_grade=next((g for g in reversed(GRADES) if getattr(counts.grades, g)), None),
            retake=_get_retake_reason(photos, unassessed_numbers)
            if isinstance(location, Tower | Site)
            else None,
        )

    return [build_view(*item) for item in layout.locations.items()]


def count_review(
    findings: Iterable[FindingView], photo_count: int, checked_count: int
) -> ReviewCounts:
    reported = list(filter(is_reported, findings))
    states = Counter(finding.state for finding in reported)
    grades = Counter[str](finding.grade for finding in reported if finding.state != "rejected")
    return ReviewCounts(
        photos=photo_count,
        checked_photos=checked_count,
        open=states["open"],
        confirmed=states["confirmed"],
        rejected=states["rejected"],
        grades=GradeCounts(**grades),
    )


def convert_position(position: GeoPosition | None) -> Position | None:
    return Position(latitude=position.latitude, longitude=position.longitude) if position else None


def _get_retake_reason(
    photos: Sequence[ImageRecord], unassessed_numbers: set[int]
) -> Literal["no_photos", "poor_photos", "no_components"] | None:
    if not photos:
        return "no_photos"
    if all(photo.quality_issues for photo in photos):
        return "poor_photos"
    return "no_components" if all(p.number in unassessed_numbers for p in photos) else None
