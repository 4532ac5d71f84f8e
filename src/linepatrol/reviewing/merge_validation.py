"""The conditions under which sightings can be merged into one defect."""

from collections.abc import Mapping, Sequence

from linepatrol.inspection.tower_assignment import TowerAssignment
from linepatrol.reviewing.defects import get_distinct_values
from linepatrol.storage.records import Finding
from linepatrol.utils.coded_errors import CodedError, ErrorCode

_CODES_BY_FIELD: dict[str, ErrorCode] = {
    "phase": "merge_phases_differ",
    "side": "merge_sides_differ",
}


def validate_merge(
    lead: Finding, sightings: Sequence[Finding], assignments: Mapping[int, TowerAssignment]
) -> None:
    """Raise `CodedError` unless `sightings`, which include `lead`, can show one defect."""
    if lead.merged_into:
        raise CodedError(
            "merge_lead_is_merged",
            f"Finding {lead.number} is already merged into {lead.merged_into}. "
            f"Merge into {lead.merged_into} instead.",
            number=lead.number,
            lead=lead.merged_into,
        )
    for sighting in sightings:
        if sighting.is_withdrawn or sighting.photo_number not in assignments:
            raise CodedError(
                "merge_withdrawn",
                f"Finding {sighting.number} is no longer in the run. Merge without it.",
                number=sighting.number,
            )
        if sighting.label != lead.label:
            raise CodedError(
                "merge_classes_differ",
                f"Findings {lead.number} and {sighting.number} have different classes, "
                f"'{lead.label}' and '{sighting.label}'. Change the class of one first.",
                lead=lead.number,
                number=sighting.number,
            )
    lead_tower = assignments[lead.photo_number].tower
    for sighting in sightings:
        if (tower := assignments[sighting.photo_number].tower) != lead_tower:
            raise CodedError(
                "merge_towers_differ",
                f"Findings {lead.number} and {sighting.number} are on different towers, "
                f"'{lead_tower or 'Unassigned'}' and '{tower or 'Unassigned'}'. "
                "Merge only sightings on one tower.",
                lead=lead.number,
                number=sighting.number,
            )
    for field, code in _CODES_BY_FIELD.items():
        values = get_distinct_values(getattr(sighting, field) for sighting in sightings)
        if len(values) > 1:
            numbers = ", ".join(f.number for f in sightings if getattr(f, field).strip())
            raise CodedError(
                code,
                f"Findings {numbers} have different {field}s, {values[0]!r} and "
                f"{values[1]!r}. Correct the {field} first if they show one defect.",
                first=values[0],
                second=values[1],
            )
