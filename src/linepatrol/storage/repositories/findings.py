"""Storage of findings, the merged defects that they refer to, and the reviewers' undo stacks."""

import json
from collections.abc import Callable, Iterable, Sequence

from linepatrol.storage.records import Finding, UndoStep
from linepatrol.storage.repositories.base import Repository

_SAVE_FINDING = """
    INSERT INTO findings
        (image_number, mark, defect_id, is_withdrawn, is_reviewed, is_component, json, version)
    VALUES (?, ?, (SELECT id FROM defects WHERE lead_number = ?), ?, ?, ?, ?,
        (SELECT revision + 1 FROM review_revision))
    ON CONFLICT (image_number, mark) DO UPDATE SET defect_id = excluded.defect_id,
        is_withdrawn = excluded.is_withdrawn, is_reviewed = excluded.is_reviewed,
        is_component = excluded.is_component, json = excluded.json, version = excluded.version
    WHERE json != excluded.json OR defect_id IS NOT excluded.defect_id
"""
# A lead without a defect takes over its member's, if every finding is leaving the previous lead.
_TRANSFER_DEFECT = """
    UPDATE OR IGNORE defects SET lead_number = :lead
    WHERE id = (SELECT defect_id FROM findings WHERE number = :member)
        AND lead_number != :member
        AND lead_number NOT IN (SELECT value FROM json_each(:saved_leads))
        AND NOT EXISTS (
            SELECT 1 FROM findings
            WHERE defect_id = defects.id AND number NOT IN (SELECT value FROM json_each(:saved))
        )
"""
_LINK_LEAD = """
    UPDATE findings SET defect_id = (SELECT id FROM defects WHERE lead_number = :lead)
    WHERE number = :lead AND defect_id IS NULL
"""


class FindingRepository(Repository):
    """`Finding.merged_into` is stored as a reference to the defect that has that lead."""

    def list_findings(self) -> list[Finding]:
        """Return the findings of all images, current or not, but none withdrawn or a component."""
        return self._query_findings("NOT is_withdrawn AND NOT is_component")

    def list_drawn_components(self) -> list[Finding]:
        return self._query_findings("NOT is_withdrawn AND is_component")

    def list_changed_findings(self, since: int = -1) -> list[Finding]:
        """Return every finding with a version above `since`, even if withdrawn or a component."""
        return self._query_findings("version > ?", since)

    def get_versions(self, numbers: Iterable[str]) -> dict[str, int]:
        """Return the review revision at which each of the findings `numbers` last changed."""
        sql = (
            "SELECT number, version FROM findings WHERE number IN (SELECT value FROM json_each(?))"
        )
        return dict(self._execute_sql(sql, json.dumps(list(numbers))))

    def get_review_revision(self) -> int:
        """Return a counter of changes to findings and to decisions about photos."""
        return int(self._query_value("SELECT revision FROM review_revision"))

    def list_image_findings(self, image_number: int) -> list[Finding]:
        """Return the findings of one image, including the withdrawn ones and the components."""
        return self._query_findings("image_number = ?", image_number)

    def list_merged_findings(self, lead_number: str) -> list[Finding]:
        return self._query_findings("lead_number = ? AND number != lead_number", lead_number)

    def find_finding(self, number: str) -> Finding | None:
        """Return the finding with a `number` such as "P12-3", even if it is withdrawn."""
        # SQLite cannot bind a lone surrogate, which user input may contain.
        findings = self._query_findings("number = ?", number) if number.isascii() else []
        return next(iter(findings), None)

    def save_findings(self, findings: Iterable[Finding]) -> None:
        findings = list(findings)
        self._save_defects(findings)
        rows = (
            (
                finding.photo_number,
                finding.mark,
                finding.merged_into or finding.number,
                finding.is_withdrawn,
                bool(finding.reviewed),
                finding.is_component,
                finding.model_dump_json(exclude_defaults=True, exclude={"merged_into"}),
            )
            for finding in findings
        )
        self._connection.executemany(_SAVE_FINDING, rows)

    def _save_defects(self, findings: Sequence[Finding]) -> None:
        """Ensure a defect row for each lead. A defect keeps its ID when its lead changes."""
        leads_by_member = {f.number: f.merged_into for f in findings if f.merged_into}
        batch = {
            "saved": json.dumps([finding.number for finding in findings]),
            "saved_leads": json.dumps(list(leads_by_member.values())),
        }
        links = [batch | {"member": m, "lead": lead} for m, lead in leads_by_member.items()]
        insert_defect = "INSERT OR IGNORE INTO defects (lead_number) VALUES (:lead)"
        for sql in (_TRANSFER_DEFECT, insert_defect, _LINK_LEAD):
            self._connection.executemany(sql, links)

    def _query_findings(self, condition: str, *parameters: object) -> list[Finding]:
        rows = self._execute_sql(
            "SELECT json, nullif(lead_number, number) "
            "FROM findings LEFT JOIN defects ON defects.id = defect_id "
            f"WHERE {condition} ORDER BY image_number, mark",
            *parameters,
        )
        return [_decode_finding(*row) for row in rows]


class UndoStepRepository(Repository):
    def push_step(self, reviewer: str, step: UndoStep) -> None:
        sql = "INSERT INTO undo_steps (reviewer, json) VALUES (?, ?)"
        self._execute_sql(sql, reviewer, step.model_dump_json(exclude_defaults=True))

    def pop_step(self, reviewer: str) -> UndoStep | None:
        text = self._query_value(
            "DELETE FROM undo_steps "
            "WHERE id = (SELECT max(id) FROM undo_steps WHERE reviewer = ?) RETURNING json",
            reviewer,
        )
        return UndoStep.model_validate_json(text) if text else None

    def update_findings(self, image_number: int, update: Callable[[Finding], Finding]) -> None:
        """Apply `update` to every copy of one image's findings in the undo history."""
        sql = "SELECT id, json FROM undo_steps WHERE instr(json, ?)"
        for step_id, text in self._execute_sql(sql, f'"photo_number":{image_number},'):
            step = UndoStep.model_validate_json(text)
            changes = {
                name: [update(f) if f.photo_number == image_number else f for f in findings]
                for name, findings in (("before", step.before), ("after", step.after))
            }
            text = step.model_copy(update=changes).model_dump_json(exclude_defaults=True)
            self._execute_sql("UPDATE undo_steps SET json = ? WHERE id = ?", text, step_id)


def _decode_finding(text: str, lead_number: str | None) -> Finding:
    finding = Finding.model_validate_json(text)
    return finding.model_copy(update={"merged_into": lead_number}) if lead_number else finding
