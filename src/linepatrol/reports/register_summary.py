"""The content of a register's report: its open defects, a flight's changes and tower sheets."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Self

from linepatrol.register.history import HistoryBuilder
from linepatrol.register.queries import (
    DefectHistory,
    FlightChange,
    FlightChanges,
    build_flight_changes,
    list_histories,
)
from linepatrol.reports.content import Chapter, Overview, TableData, drop_empty_fields
from linepatrol.reports.formatting import (
    format_date_range,
    format_names,
    format_review_progress,
    name_attribute_columns,
)
from linepatrol.reports.i18n import Translator
from linepatrol.reports.ranking import TowerUrgency, build_grade_totals, build_ranking_table
from linepatrol.reports.register_tables import RegisterTables, sort_changes
from linepatrol.reviewing.grading import GradingRules
from linepatrol.storage.register.records import DefectRecord, FlightRecord, TowerRecord
from linepatrol.storage.register.store import RegisterStore
from linepatrol.utils.errors import RefusedError
from linepatrol.utils.grouping import group_by


@dataclass(frozen=True)
class RegisterSummary:
    tables: RegisterTables
    towers: dict[int, TowerRecord]  # Those that the filter selects, by ID.
    flights: list[FlightRecord]  # Of their lines, oldest first.
    histories: list[DefectHistory]  # The most urgent first.
    flight_changes: list[FlightChanges]
    sheet_tower_ids: list[int]

    @classmethod
    def from_store(
        cls,
        store: RegisterStore,
        rules: GradingRules,
        translate: Translator,
        flight_id: int | None,
        line: str | None,
        tower: str | None,
    ) -> Self:
        """Read the defects on `line` and `tower`, of which None matches all."""
        with store.begin_read():
            builder = HistoryBuilder(store)
            towers = _select_towers(builder, line, tower)
            lines = {record.line for record in towers.values()}
            flights = [
                flight
                for flight in builder.flights.values()
                if lines.intersection(flight.lines) or towers.keys() & flight.tower_ids
            ]
            compared = _select_compared_flights(flights, lines, flight_id)
            defects = store.select_defects(rules.get_due_days(), {"line": line, "tower": tower})
            histories = list_histories(store, builder, defects.list_records("urgency"))
            changes = [build_flight_changes(store, flight, defects) for flight in compared]
            tables = RegisterTables(store, rules, translate)
        defect_tower_ids = {history.defect.tower_id for history in histories}
        sheet_ids = [tower_id for tower_id in towers if tower or tower_id in defect_tower_ids]
        return cls(tables, towers, flights, histories, changes, sheet_ids)

    @cached_property
    def changes(self) -> list[FlightChange]:
        """Each defect's change in the latest compared flight that says anything about it."""
        latest = {c.defect.id: c for flight in self.flight_changes for c in flight.changes}
        return sort_changes(latest[h.defect.id] for h in self.histories if h.defect.id in latest)

    @cached_property
    def overview(self) -> Overview:
        tables, translate = self.tables, self.tables.translate
        defects = [h.defect for h in self.histories if h.defect.status != "repaired"]
        towers = [*map(self._rate_tower, group_by(defects, lambda d: d.tower_id).values())]
        flights = [changes.flight for changes in self.flight_changes]
        dates = [time.date() for flight in flights for time in (flight.started, flight.ended)]
        facts = {
            translate("Line"): format_names(
                (line for flight in flights for line in flight.lines if line in self._lines),
                translate,
            ),
            translate("Flown"): format_date_range(dates, translate),
            translate("Reviewed"): format_review_progress(
                sum(flight.reviewed_count for flight in flights),
                sum(flight.finding_count for flight in flights),
                translate,
            ),
            translate("Report date"): str(date.today()),
        }
        counts = {
            translate("Open defects"): len(defects),
            translate("Unconfirmed"): sum(not defect.confirmed for defect in defects),
            translate("Repaired"): len(self.histories) - len(defects),
            translate("Towers with open defects"): len(towers),
            translate("Flights"): len(self.flights),
        }
        warnings = (
            *map(tables.format_model_warning, self.flight_changes),
            tables.format_experimental_warning(defects),
        )
        lead_tables = (
            build_ranking_table(towers, True, translate),
            tables.build_overdue_table(defects),
        )
        return Overview(
            drop_empty_fields(facts),
            build_grade_totals(towers, True, translate),
            counts,
            [*filter(None, warnings)],
            [table for table in lead_tables if table.rows],
            [
                translate(
                    "The totals count the defects that are open on the report date, whichever "
                    "flight found them. Only a person or a work order closes a defect."
                ),
                translate(
                    "Grades follow editable rules and no standard, and are suggestions until "
                    "reviewed."
                ),
            ],
        )

    def build_flight_table(self) -> TableData:
        translate = self.tables.translate
        return TableData(
            translate("Flights"),
            "",
            [
                *(translate("Flight"), translate("Date"), translate("Line")),
                *(translate("Photos"), translate("Reviewed"), translate("Model")),
            ],
            [
                [
                    *(flight.id, self.tables.format_flight_dates(flight)),
                    *(format_names(flight.lines, translate), flight.photo_count),
                    format_review_progress(flight.reviewed_count, flight.finding_count, translate),
                    translate.translate_terms(flight.model),
                ]
                for flight in self.flights
            ],
        )

    def build_defect_table(self) -> TableData:
        """Return every field of every defect, which is too wide for a page."""
        tables, translate = self.tables, self.tables.translate
        defects = [history.defect for history in self.histories]
        headers = [
            *(translate("Defect"), translate("Line"), translate("Tower"), translate("Class")),
            *(translate("Grade"), translate("Status"), translate("Confirmed")),
            *(translate("First seen"), translate("Last seen"), translate("Overdue")),
            *(tables.build_defect_fields(defects[0]) if defects else ()),
        ]
        names = (name for defect in defects for name in defect.tower_attributes)
        attribute_columns = name_attribute_columns(names, headers)
        return TableData(
            translate("Defects"),
            "",
            [*headers, *attribute_columns.values()],
            [
                [
                    *(defect.id, defect.line, defect.tower, tables.format_class_name(defect)),
                    *(tables.highlight_grade(defect), tables.highlight_status(defect)),
                    translate("yes") if defect.confirmed else translate("no"),
                    *(str(defect.first_seen), str(defect.last_seen)),
                    translate("yes") if defect.overdue else "",
                    *tables.build_defect_fields(defect).values(),
                    *map(defect.tower_attributes.get, attribute_columns),
                ]
                for defect in defects
            ],
        )

    @cached_property
    def chapters(self) -> list[Chapter]:
        tables, translate = self.tables, self.tables.translate
        histories = group_by(self.histories, lambda history: history.defect.tower_id)
        photographed_ids = {flight.id: {*flight.tower_ids} for flight in self.flights}
        sheets = [
            tables.build_tower_sheet(
                self.towers[tower_id], histories.get(tower_id, []), self.flights, photographed_ids
            )
            for tower_id in self.sheet_tower_ids
        ]
        return [
            Chapter(
                translate("Changes"),
                tables.describe_change_counts(self.changes),
                tables.build_change_groups(self.changes),
            ),
            Chapter(translate("Tower sheets"), "", sheets, has_page_per_group=True),
        ]

    @cached_property
    def _lines(self) -> set[str]:
        return {tower.line for tower in self.towers.values()}

    def _rate_tower(self, defects: Sequence[DefectRecord]) -> TowerUrgency:
        tower = TowerUrgency(self.tables.format_tower_name(defects[0].line, defects[0].tower))
        for defect in defects:
            tower.add_defect(defect.grade, self.tables.format_class_name(defect), defect.overdue)
        return tower


def _select_towers(
    builder: HistoryBuilder, line: str | None, name: str | None
) -> dict[int, TowerRecord]:
    def is_match(value: str, expected: str | None) -> bool:
        return expected is None or value.casefold() == expected.casefold()

    on_line = [tower for tower in builder.towers.values() if is_match(tower.line, line)]
    if line is not None and not on_line:
        raise RefusedError(f"The register has no line '{line}'. Check the name.")
    selected = {tower.id: tower for tower in on_line if is_match(tower.name, name)}
    if name is not None and not selected:
        raise RefusedError(f"The register has no tower '{name}'. Check its name and line.")
    return selected


def _select_compared_flights(
    flights: Sequence[FlightRecord], lines: set[str], flight_id: int | None
) -> list[FlightRecord]:
    """Return the flight with `flight_id`, or else the latest flight of each of `lines`."""
    if flight_id is None:
        latest_ids = {line: f.id for f in flights for line in lines.intersection(f.lines)}
        return [flight for flight in flights if flight.id in latest_ids.values()]
    if selected := [flight for flight in flights if flight.id == flight_id]:
        return selected
    raise RefusedError(
        f"The register has no flight {flight_id} of the selected lines. "
        f"Pass one of: {', '.join(str(flight.id) for flight in flights) or 'none'}."
    )
