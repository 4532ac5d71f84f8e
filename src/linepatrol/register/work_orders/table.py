"""The table that an export writes."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date

from linepatrol.register.work_orders.columns import (
    CHOICES,
    HEADINGS,
    build_cells,
    compute_revision,
    find_column,
)
from linepatrol.reviewing.grading import GradingRules
from linepatrol.storage.register.defect_list import DefectList
from linepatrol.storage.register.records import ExportedRow
from linepatrol.storage.register.store import RegisterStore

type CellValue = str | float | date | None


@dataclass(frozen=True)
class WorkOrderTable:
    columns: list[str | None]  # None for a column of the tower list.
    headings: list[str]
    rows: list[list[CellValue]]
    choices: dict[str, list[str]]  # By column, in the table's language.


def export_table(
    store: RegisterStore, defects: DefectList, rules: GradingRules, language: str
) -> WorkOrderTable:
    """Return the table of `defects`, and store its rows as the base of later imports."""

    def translate(value: str, names: Mapping[str, tuple[str, ...]]) -> str:
        return names[value][0] if language == "zh" else value

    with store.begin_write():
        records, register_id = defects.list_records("tower"), store.get_register_id()
        towers = {tower.id: tower for tower in store.towers.list_rows()}
        display_names = {entry.id: entry.display_names for entry in store.classes.list_rows()}
        attribute_names = [*dict.fromkeys(name for r in records for name in r.tower_attributes)]
        rows = []
        for record in records:
            cells, revision = build_cells(record), compute_revision(register_id, record)
            if not store.exported_rows.list_rows(defect_id=record.id, revision=revision):
                store.exported_rows.save_row(
                    ExportedRow(defect_id=record.id, revision=revision, cells=cells)
                )
            tower = towers[record.tower_id]
            values: dict[str, CellValue] = {
                **{column: getattr(record, column, None) for column in HEADINGS},
                **{column: translate(cells[column], names) for column, names in CHOICES.items()},
                "remedy": rules.get_remedy(record.label, record.grade, language),
                "latitude": tower.latitude and round(tower.latitude, 7),
                "longitude": tower.longitude and round(tower.longitude, 7),
                "revision": revision,
            }
            if language != "en":
                values["label"] = display_names.get(record.label, {}).get(language, record.label)
            rows.append([*values.values(), *map(record.tower_attributes.get, attribute_names)])

    # A tower list's own "ID" or "Status" must not be imported as the defect's.
    prefix = "杆塔" if language == "zh" else "tower "
    return WorkOrderTable(
        [*HEADINGS, *[None] * len(attribute_names)],
        [translate(column, HEADINGS) for column in HEADINGS]
        + [prefix + name if find_column(name) else name for name in attribute_names],
        rows,
        {
            "grade": [translate(value, CHOICES["grade"]) for value in CHOICES["grade"]],
            "status": [translate(value, CHOICES["status"]) for value in ("repaired", "open")],
            "confirmed": [translate(value, CHOICES["confirmed"]) for value in ("yes", "rejected")],
        },
    )
