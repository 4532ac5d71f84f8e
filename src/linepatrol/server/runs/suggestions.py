"""Suggested merges: the matched groups, without what reviewers have decided since the matching."""

from collections.abc import Iterable, Sequence
from itertools import product

from linepatrol.reviewing.defects import get_distinct_values
from linepatrol.server.runs.finding_views import is_reported
from linepatrol.server.runs.snapshot import RunSnapshot
from linepatrol.server.schemas.review import FindingView, MergeSuggestion


def is_merge_candidate(finding: FindingView) -> bool:
    return is_reported(finding) and finding.state != "rejected"


def build_merge_suggestions(
    snapshot: RunSnapshot, groups: Iterable[Sequence[str]]
) -> list[MergeSuggestion]:
    suggestions = []
    for numbers in groups:
        sightings = [snapshot.findings[n] for n in numbers if n in snapshot.findings]
        lead_numbers = dict.fromkeys(f.merged_into or f.number for f in sightings)
        leads = [snapshot.findings[n] for n in lead_numbers if n in snapshot.findings]
        suggestions += [
            MergeSuggestion(
                numbers=[finding.number for finding in group],
                tower_id=group[0].tower_id,
                label=group[0].label,
            )
            for group in _split_by_compatibility(snapshot, filter(is_merge_candidate, leads))
            if len(group) > 1
        ]
    return suggestions


def _split_by_compatibility(
    snapshot: RunSnapshot, leads: Iterable[FindingView]
) -> list[list[FindingView]]:
    groups: list[list[FindingView]] = []
    for lead in leads:
        compatible = (g for g in groups if all(_can_merge(snapshot, lead, other) for other in g))
        if group := next(compatible, None):
            group.append(lead)
        else:
            groups.append([lead])
    return groups


def _can_merge(snapshot: RunSnapshot, first: FindingView, second: FindingView) -> bool:
    sightings = (
        [snapshot.findings[n] for n in (lead.number, *lead.merged) if n in snapshot.findings]
        for lead in (first, second)
    )
    return (
        (first.label, first.tower_id) == (second.label, second.tower_id)
        and len(get_distinct_values([first.phase, second.phase])) < 2
        and len(get_distinct_values([first.side, second.side])) < 2
        and not any(
            a.number in b.distinct_from or b.number in a.distinct_from
            for a, b in product(*sightings)
        )
    )
