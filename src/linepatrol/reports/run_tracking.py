"""What a register adds to the report of one of its runs."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

from linepatrol.register.queries import FlightChange, FlightChanges
from linepatrol.reports.content import Chapter, TableData
from linepatrol.reports.i18n import Translator
from linepatrol.reports.register_tables import RegisterTables, sort_changes
from linepatrol.reviewing.grading import GradingRules
from linepatrol.storage.register.records import DefectRecord
from linepatrol.storage.register.store import RegisterStore

_MAX_CARD_COUNT = 40  # The register's own report has all.


@dataclass(frozen=True)
class RunTracking:
    changes: FlightChanges
    overdue_defects: list[DefectRecord]  # On the flight's lines, the most urgent first.
    tables: RegisterTables

    @classmethod
    def from_store(
        cls, store: RegisterStore, rules: GradingRules, changes: FlightChanges, language: str
    ) -> Self:
        with store.begin_read():
            defects = store.select_defects(rules.get_due_days(), {"overdue": True})
            overdue = [d for d in defects.list_records("urgency") if d.line in changes.flight.lines]
            return cls(changes, overdue, RegisterTables(store, rules, Translator(language)))

    @cached_property
    def changes_by_finding(self) -> dict[str, FlightChange]:
        return {
            sighting.finding: change
            for change in self.changes.changes
            for sighting in change.current.sightings
            if sighting.finding
        }

    @cached_property
    def open_defects(self) -> list[DefectRecord]:
        """The unrepaired defects that the flight covers or that are overdue, each once."""
        defects = (*(change.defect for change in self.changes.changes), *self.overdue_defects)
        return [*{d.id: d for d in defects if d.status != "repaired"}.values()]

    @cached_property
    def change_table(self) -> TableData:
        return self.tables.build_change_table(sort_changes(self.changes.changes))

    def build_chapters(self) -> list[Chapter]:
        """Return the close-ups of the known defects that changed, if there are any."""
        changes = [
            change
            for change in sort_changes(self.changes.changes)
            if change.previous
            and change.current.close_up_id
            and (change.current.status != "persisting" or change.current.reopened)
        ]
        translate = self.tables.translate
        description = translate(
            "These are {} of {} changed defects. The command “linepatrol register report” "
            "shows all.",
            _MAX_CARD_COUNT,
            len(changes),
        )
        chapter = Chapter(
            translate("Changes in close-up"),
            description if len(changes) > _MAX_CARD_COUNT else "",
            self.tables.build_change_groups(changes[:_MAX_CARD_COUNT]),
        )
        return [chapter] if changes else []
