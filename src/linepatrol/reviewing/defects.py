"""Merged defects as reported: their sightings, and the fields that derive from those."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from linepatrol.storage.records import GRADES, Finding, Grade
from linepatrol.storage.run_store import RunStore
from linepatrol.utils.coded_errors import CodedError
from linepatrol.utils.grouping import group_by


class Defect(NamedTuple):
    """One report row: a lead finding and the sightings that are merged into it."""

    finding: Finding  # The lead, with the grade, phase, side and notes of all sightings.
    grade: Grade  # A suggestion if `finding.grade` is None.
    sightings: list[Finding]  # Each with its own fields. The lead comes first.

    @property
    def merged(self) -> list[Finding]:
        return self.sightings[1:]


def build_defects(
    findings: Iterable[Finding], suggested_grades: Mapping[str, Grade]
) -> list[Defect]:
    """Return defects that together contain each finding that is not withdrawn exactly once."""
    return [_build_defect(sightings, suggested_grades) for sightings in group_sightings(findings)]


def group_sightings(findings: Iterable[Finding]) -> list[list[Finding]]:
    """Group `findings` by defect, lead first, with `merged_into` pointing directly at the lead.

    Stored runs may hold chains, cycles and withdrawn leads, and linked sightings that differ in
    state or class. Those that differ form separate defects, so that each decision is reported.
    """
    active = [finding for finding in findings if not finding.is_withdrawn]
    parents = {finding.number: finding.merged_into for finding in active if finding.merged_into}
    groups = group_by(active, lambda f: (_find_root(f.number, parents), f.state, f.label))
    return [_normalize_group(sightings) for sightings in groups.values()]


def load_linked_findings(store: RunStore, findings: Iterable[Finding]) -> list[Finding]:
    """Return `findings` and all that `merged_into` links to them, in photo and mark order."""
    pending = list(findings)
    linked: dict[str, Finding] = {}
    while pending:
        finding = pending.pop()
        if finding.number in linked:
            continue
        linked[finding.number] = finding
        pending += store.findings.list_merged_findings(finding.number)
        if finding.merged_into and finding.merged_into not in linked:
            pending += filter(None, [store.findings.find_finding(finding.merged_into)])
    return sorted(linked.values(), key=lambda finding: (finding.photo_number, finding.mark))


def require_finding(store: RunStore, number: str) -> Finding:
    if finding := store.findings.find_finding(number):
        return finding
    raise CodedError(
        "finding_not_found",
        f"Run '{store.directory}' has no finding {number}. Check the number.",
        number=number,
    )


def load_sightings(store: RunStore, number: str) -> tuple[Finding, list[Finding]]:
    """Return the finding `number` and all sightings of its defect, lead first."""
    finding = require_finding(store, number)
    groups = group_sightings(load_linked_findings(store, [finding]))
    matches = ((f, sightings) for sightings in groups for f in sightings if f.number == number)
    return next(matches, (finding, [finding]))  # A withdrawn finding belongs to no defect.


def get_distinct_values(values: Iterable[str]) -> list[str]:
    """Return the non-blank `values`, without repeats that differ only in case or padding."""
    distinct: dict[str, str] = {}
    for value in filter(str.strip, values):
        distinct.setdefault(value.strip().casefold(), value)
    return list(distinct.values())


def cap_grade(sighting: Finding, current_grade: Grade, max_grade: Grade) -> Finding:
    """Fix the grade of `sighting` so that neither it nor a later recount exceeds `max_grade`."""
    grade = min(current_grade, max_grade, key=GRADES.index)
    return sighting.model_copy(update={"grade": grade, "is_regraded": True})


def link_sightings(sightings: Sequence[Finding]) -> list[Finding]:
    """Make the first of `sightings` the lead of the others."""
    return [
        sighting.model_copy(update={"merged_into": sightings[0].number if index else None})
        for index, sighting in enumerate(sightings)
    ]


def _find_root(number: str, parents: Mapping[str, str]) -> str:
    """Follow `parents` from `number`. The root of a cycle is its smallest number."""
    path: list[str] = []
    while number not in path:
        path.append(number)
        number = parents.get(number, number)
    return min(path[path.index(number) :])


def _normalize_group(sightings: list[Finding]) -> list[Finding]:
    if len(sightings) == 1 and not sightings[0].merged_into:
        return sightings
    lead, *members = link_sightings(sorted(sightings, key=lambda f: f.merged_into is not None))
    return [lead, *(_apply_later_lead_grade(lead, member) for member in members)]


def _apply_later_lead_grade(lead: Finding, member: Finding) -> Finding:
    """In stored runs, a lowered grade may be recorded on the lead alone, with a later signature."""
    is_signed_later = lead.reviewed and member.reviewed and lead.reviewed > member.reviewed
    # Without a stored grade, the member's suggestion may be any grade.
    is_worse = GRADES.index(member.grade or "critical") > GRADES.index(lead.grade or "critical")
    if lead.grade and lead.is_regraded and is_signed_later and is_worse:
        return cap_grade(member, member.grade or lead.grade, lead.grade)
    return member


def _build_defect(sightings: list[Finding], suggested_grades: Mapping[str, Grade]) -> Defect:
    def get_grade(sighting: Finding) -> Grade:
        return sighting.grade or suggested_grades[sighting.number]

    lead = sightings[0]
    if len(sightings) == 1:
        return Defect(lead, get_grade(lead), sightings)
    # A confirmed lead has no grade if the upgrade to format 4 removed a copy of a worse grade.
    graded = [f for f in sightings if f.grade or f.state != "confirmed"] or sightings
    worst = max(graded, key=lambda f: (GRADES.index(get_grade(f)), bool(f.grade), f.is_regraded))
    last_signed = max(sightings, key=lambda f: f.reviewed.timestamp() if f.reviewed else 0)
    fields = {
        "grade": worst.grade,
        "is_regraded": worst.is_regraded,
        "phase": ", ".join(get_distinct_values(sighting.phase for sighting in sightings)),
        "side": ", ".join(get_distinct_values(sighting.side for sighting in sightings)),
        "note": _join_notes(sighting.note for sighting in sightings),
        "reviewer": last_signed.reviewer,
        "reviewed": last_signed.reviewed,
    }
    return Defect(lead.model_copy(update=fields), get_grade(worst), sightings)


def _join_notes(notes: Iterable[str]) -> str:
    """Skip a note whose lines are already present: a stored lead may hold copies of the others."""
    joined = ""
    for note in filter(None, notes):
        if f"\n{note}\n" not in f"{joined}\n":
            joined += f"\n{note}"
    return joined.removeprefix("\n")
