"""A step of format 4: removing the values that `merge` copied to the lead in formats 1 and 2.

Those releases reported only the lead of a merged defect, so it got the worst grade and the notes,
phase and side of its members. The undo step of the merge holds the lead's own values.
"""

import json
import sqlite3
from datetime import datetime
from typing import Any

type _FindingJson = dict[str, Any]  # A stored finding, which omits its default values.

_GRADES = (None, "general", "serious", "critical")
_FIELD_GROUPS = (("grade", "is_regraded"), ("note",), ("phase",), ("side",))
_SELECT_MERGED_FINDINGS = """
    SELECT lead_number, json FROM findings JOIN defects ON defects.id = defect_id
    WHERE NOT is_withdrawn
"""


def remove_merge_copies(connection: sqlite3.Connection) -> None:
    """Restore each lead's own values where a copy is unedited and a member still supplies it.

    The undo history is updated too, because a step is undone only if it matches the findings.
    """
    steps = {
        step_id: json.loads(text)
        for step_id, text in connection.execute("SELECT id, json FROM undo_steps ORDER BY id")
    }
    sightings_by_lead: dict[str, dict[str, _FindingJson]] = {}
    for lead_number, text in connection.execute(_SELECT_MERGED_FINDINGS):
        finding = json.loads(text)
        sightings_by_lead.setdefault(lead_number, {})[_get_number(finding)] = finding
    leads = {n: sightings.pop(n) for n, sightings in sightings_by_lead.items() if n in sightings}

    # Each lead as it is now, and as the steps that were visited so far record it.
    versions_by_lead = {number: [lead] for number, lead in leads.items()}
    changed_ids = set()
    for step_id, step in reversed(steps.items()):
        for old, new in zip(step.get("before", ()), step.get("after", ()), strict=True):
            if versions := versions_by_lead.get(number := _get_number(new)):
                versions.append(new)
                if _is_merge_into(step, number):
                    _restore_fields(old, versions, list(sightings_by_lead[number].values()))
                versions.append(old)
                changed_ids.add(step_id)

    connection.executemany(
        "UPDATE undo_steps SET json = ? WHERE id = ?",
        ((_encode_json(steps[step_id]), step_id) for step_id in changed_ids),
    )
    connection.executemany(
        "UPDATE findings SET json = ? WHERE number = ?",
        ((_encode_json(lead), number) for number, lead in leads.items()),
    )


def _get_number(finding: _FindingJson) -> str:
    return f"P{finding['photo_number']}-{finding['mark']}"


def _encode_json(record: dict[str, Any]) -> str:
    return json.dumps(record, separators=(",", ":"), ensure_ascii=False)


def _is_merge_into(step: dict[str, Any], lead_number: str) -> bool:
    return any(
        new.get("merged_into") == lead_number != old.get("merged_into")
        for old, new in zip(step["before"], step["after"], strict=True)
    )


def _restore_fields(
    original: _FindingJson, versions: list[_FindingJson], members: list[_FindingJson]
) -> None:
    """Copy fields of `original` to the lead's `versions`, which run from now back to the merge."""
    lead = versions[0]
    # A member that differs in state or class is reported as a separate defect.
    members = [m for m in members if all(m.get(key) == lead.get(key) for key in ("state", "label"))]
    for keys in _FIELD_GROUPS:
        is_unedited = all(version.get(key) == lead.get(key) for version in versions for key in keys)
        if is_unedited and _is_redundant_copy(keys[0], original, lead, members):
            for version in versions:
                for key in keys:
                    version.pop(key, None)
                version.update({key: original[key] for key in keys if key in original})


def _is_redundant_copy(
    key: str, original: _FindingJson, lead: _FindingJson, members: list[_FindingJson]
) -> bool:
    """Return whether the defect is reported alike if `lead[key]` is reset to `original[key]`."""
    if key != "grade":
        lines = {line for f in (original, *members) for line in f.get(key, "").splitlines()}
        return lines.issuperset(lead.get(key, "").splitlines())
    # A copied grade was stored as chosen, and was worse than the lead's own.
    rank, original_rank = (_GRADES.index(finding.get("grade")) for finding in (lead, original))
    if not lead.get("is_regraded") or rank <= max(original_rank, _GRADES.index("general")):
        return False
    if original.get("is_regraded"):  # A chosen grade caps the members that were signed earlier.
        members = [m for m in members if _get_signature_time(m) >= _get_signature_time(lead)]
    return any(_GRADES.index(member.get("grade")) >= rank for member in members)


def _get_signature_time(finding: _FindingJson) -> float:
    return datetime.fromisoformat(finding["reviewed"]).timestamp()
