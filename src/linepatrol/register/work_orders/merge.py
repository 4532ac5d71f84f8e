"""The three-way merge of edited work orders.

A cell is an edit if it differs from what was exported. It conflicts if the register's value has
also changed since the export. A row with any problem is skipped whole.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from pydantic import ValidationError

from linepatrol.register.defect_writer import DefectWriter
from linepatrol.register.edits import DefectChange, UnknownRecordError, apply_change, require_defect
from linepatrol.register.filters import parse_choice
from linepatrol.register.work_orders.columns import (
    CHOICES,
    DATE_COLUMNS,
    EDITABLE_COLUMNS,
    build_cells,
)
from linepatrol.register.work_orders.dates import infer_orders, parse_date
from linepatrol.register.work_orders.reader import WorkOrderRow
from linepatrol.storage.register.defect_list import DefectList
from linepatrol.storage.register.records import DefectRow, ExportedRow
from linepatrol.storage.register.store import RegisterStore
from linepatrol.utils.config import format_validation_error
from linepatrol.utils.errors import RefusedError

type ProblemKind = Literal["unknown_id", "conflict", "invalid"]

_ROUNDED_NUMBER_PATTERN = re.compile(r"\d([.,]\d+)?E\+\d+", re.IGNORECASE)
_CONFLICT_FIX = "Export the work orders again, and repeat the edit there."


@dataclass(frozen=True, slots=True)
class RowProblem:
    location: str  # Such as "row 7".
    defect_id: str  # As the file has it.
    kind: ProblemKind
    message: str


@dataclass
class ImportResult:
    changed_ids: list[str] = field(default_factory=list)
    unchanged_count: int = 0  # Of rows.
    problems: list[RowProblem] = field(default_factory=list)


class _ConflictError(RefusedError):
    """An edit contradicts a change in the register."""


class _RowPlan(NamedTuple):
    defect: DefectRow
    change: DefectChange | None
    base: ExportedRow  # With the row's edits among its `imported_edits`.


def merge_work_orders(
    writer: DefectWriter, defects: DefectList, rows: Sequence[WorkOrderRow]
) -> ImportResult:
    merger, result = _RowMerger(writer.store, defects, rows), ImportResult()
    for row in filter(_is_data_row, rows):
        text = row.cells.get("id", "")
        try:
            plan = merger.plan_row(row)
        except UnknownRecordError as error:
            result.problems.append(RowProblem(row.location, text, "unknown_id", str(error)))
        except RefusedError as error:
            kind: Literal["conflict", "invalid"] = (
                "conflict" if isinstance(error, _ConflictError) else "invalid"
            )
            result.problems.append(RowProblem(row.location, text, kind, f"{text}: {error}"))
        else:
            if plan.base.imported_edits:
                writer.store.exported_rows.save_changed_rows([plan.base])
            if plan.change:
                apply_change(writer, plan.defect, plan.change)
                result.changed_ids.append(plan.defect.id)
            else:
                result.unchanged_count += 1
    result.changed_ids = [*dict.fromkeys(result.changed_ids)]
    return result


def find_pending_edit(
    store: RegisterStore, defects: DefectList, rows: Sequence[WorkOrderRow]
) -> WorkOrderRow | None:
    """Return the first row that an import would apply."""
    merger = _RowMerger(store, defects, rows)
    for row in filter(_is_data_row, rows):
        try:
            if merger.plan_row(row).change:
                return row
        except RefusedError:
            continue
    return None


def _is_data_row(row: WorkOrderRow) -> bool:
    """A subheading, total or signature line has neither an ID nor a value to import."""
    has_id = re.fullmatch(r"\w?[- ]?\d{3,}", row.cells.get("id", ""))
    return bool(has_id) or any(row.cells.get(column) for column in EDITABLE_COLUMNS)


class _RowMerger:
    def __init__(
        self, store: RegisterStore, defects: DefectList, rows: Sequence[WorkOrderRow]
    ) -> None:
        self._store = store
        self._defects = defects
        self._date_orders = infer_orders(self._sample_dates(rows))

    def plan_row(self, row: WorkOrderRow) -> _RowPlan:
        """Raise `RefusedError` if the row cannot be imported."""
        defect = require_defect(self._store, row.cells.get("id", ""))
        if row.error:
            raise RefusedError(row.error)
        record = self._defects.find_record(defect.id)
        assert record
        current = build_cells(record)
        base, older_exports = self._select_base(defect.id, row, current)
        edited = {
            column: value
            for column in EDITABLE_COLUMNS
            if (value := self._parse_cell(column, row.cells, base.cells)) is not None
            and not _is_same_value(value, base.cells[column])
            and [column, value] not in base.imported_edits
        }
        edits = {c: v for c, v in edited.items() if not _is_same_value(v, current[c])}
        for column, value in edits.items():
            if _get_state(column, base.cells) != _get_state(column, current):
                raise _ConflictError(
                    f"The file changes {column} from {base.cells[column]!r} to {value!r}, but the "
                    f"register has changed it to {current[column]!r}. {_CONFLICT_FIX}"
                )
            if any(
                e.cells[column] == value or [column, value] in e.imported_edits
                for e in older_exports
            ):
                raise _ConflictError(
                    f"Value {value!r} of {column} may be from an older export, and the row has no "
                    f"revision to tell; the register has {current[column]!r}. {_CONFLICT_FIX}"
                )
        _validate_repair(edits, base.cells, current)
        imported_edits = base.imported_edits + [[*pair] for pair in edited.items()]
        change = _build_change(edits, current, has_chosen_due_date=bool(defect.chosen_due_date))
        return _RowPlan(defect, change, replace(base, imported_edits=imported_edits))

    def _select_base(
        self, defect_id: str, row: WorkOrderRow, current: dict[str, str]
    ) -> tuple[ExportedRow, list[ExportedRow]]:
        """Return the export that `row` came from, and older ones that it may have come from."""
        exports = self._store.exported_rows.list_rows(defect_id=defect_id)
        if revision := row.cells.get("revision", "").lower():
            if base := next((export for export in exports if export.revision == revision), None):
                return base, []
            raise _ConflictError(
                f"Revision {revision[:40]!r} was not exported for this defect, so the row is from "
                f"another register or its columns were sorted apart. {_CONFLICT_FIX}"
            )
        *older, latest = exports or [ExportedRow(defect_id=defect_id, revision="", cells={})]
        # A defect that was never exported has no base, but its imported edits are remembered.
        return (latest if latest.revision else replace(latest, cells=current)), older

    def _sample_dates(self, rows: Sequence[WorkOrderRow]) -> set[tuple[str, str]]:
        samples = set()
        for row in rows:
            try:
                defect_id = require_defect(self._store, row.cells.get("id", "")).id
                exported = self._select_base(defect_id, row, {})[0].cells
            except RefusedError:
                continue
            samples |= {(row.cells.get(c, ""), exported.get(c, "")) for c in DATE_COLUMNS}
        return samples

    def _parse_cell(
        self, column: str, cells: Mapping[str, str], exported: Mapping[str, str]
    ) -> str | None:
        """Return the value as `build_cells` writes it, or None if the cell gives no value."""
        if (text := cells.get(column)) is None:
            return None
        if column in CHOICES:
            return parse_choice(text, CHOICES[column], column) if text else None
        if column in DATE_COLUMNS and text:
            return str(parse_date(text, self._date_orders, exported[column], column))
        if column == "work_order" and _ROUNDED_NUMBER_PATTERN.fullmatch(text):
            raise RefusedError(
                f"The spreadsheet has rounded work_order to {text!r}. "
                "Format the column as Text, and enter the number again."
            )
        return None if column == "repaired_on" else text


def _is_same_value(value: str, other: str) -> bool:
    """Spreadsheets rewrite whitespace, and drop the leading zeros of a number."""
    return value.split() == other.split() or (value.isdigit() and value == other.lstrip("0"))


def _get_state(column: str, cells: Mapping[str, str]) -> object:
    """A status that a flight has changed from one open status to another is no conflict."""
    return cells[column] == "repaired" if column == "status" else cells[column]


def _validate_repair(
    edits: Mapping[str, str], base: Mapping[str, str], current: Mapping[str, str]
) -> None:
    is_repair = edits.get("status") == "repaired" or "repaired_on" in edits
    last_seen = current["last_seen"]
    if is_repair and last_seen != base["last_seen"] and edits.get("repaired_on", "") < last_seen:
        raise _ConflictError(
            f"The file marks it repaired, but a later flight saw it on {last_seen}. "
            "If it was repaired since, enter that date under repaired_on."
        )


def _build_change(
    edits: Mapping[str, str], current: Mapping[str, str], has_chosen_due_date: bool
) -> DefectChange | None:
    fields = dict(edits)
    if fields.get("status", "repaired") != "repaired":
        status = fields.pop("status")
        if "repaired_on" in fields or (status != "open" and current["status"] != "repaired"):
            raise RefusedError(
                f"Status {status!r} cannot be set"
                f"{' together with repaired_on' if 'repaired_on' in fields else ' by a work order'}"
                ". Use repaired, or restore the exported status."
            )
        if current["status"] == "repaired":
            fields["status"] = "open"
    if confirmed := fields.pop("confirmed", None):
        if confirmed == "no":
            raise RefusedError("Value 'no' of confirmed cannot be set. Use yes or rejected.")
        fields["state"] = "confirmed" if confirmed == "yes" else "rejected"
    if fields.get("due_date") == "" and not has_chosen_due_date:
        del fields["due_date"]
    try:
        return DefectChange.model_validate(fields) if fields else None
    except ValidationError as error:
        raise RefusedError(f"Invalid {format_validation_error(error)}. Correct it.") from error
