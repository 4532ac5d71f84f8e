"""Filtered, ordered and paged lists of defects. Due dates are computed by the query."""

import json
import sqlite3
from collections.abc import Mapping
from datetime import date

from linepatrol.storage.register.records import (
    DefectCounts,
    DefectFilter,
    DefectOrder,
    DefectRecord,
)
from linepatrol.storage.register.table import get_column_types, query_records
from linepatrol.structures.grades import GRADES, Grade

_NO_DUE_DAY = 5_373_484  # The Julian day of 9999-12-31.
_ORDER_CLAUSES: dict[DefectOrder, str] = {
    "urgency": "status = 'repaired', grade = 'general', grade = 'serious', due_date, id",
    "tower": "line, tower_id, id",
    "id": "id",
}
_SEARCHED_COLUMNS = ("id", "tower", "tower_attributes", "work_order", "note", "review_note")
_JSON_EXPRESSIONS: dict[type | None, str] = {
    bool: "iif({}, json('true'), json('false'))",
    dict: "json({})",
}


class DefectList:
    """The defects that match `defect_filter`, except those that were merged or withdrawn."""

    def __init__(
        self,
        connection: sqlite3.Connection,
        due_days: Mapping[Grade, int],
        today: date,
        defect_filter: DefectFilter,
    ) -> None:
        self._connection = connection
        conditions, self._parameters = _build_conditions(defect_filter)
        due_days_sql = ", ".join(
            f"coalesce(julianday({grade}_since) + {due_days[grade]:d}, {_NO_DUE_DAY})"
            for grade in GRADES
        )
        self._source = f"""(
            SELECT *, status != 'repaired' AND NOT rejected AND due_date < '{today}' AS overdue
            FROM (
                SELECT defects.*, line, name AS tower, attributes AS tower_attributes,
                    state = 'confirmed' AS confirmed, state = 'rejected' AS rejected,
                    coalesce(chosen_due_date, date(min({due_days_sql}))) AS due_date
                FROM defects JOIN towers ON towers.id = tower_id
                WHERE merged_into IS NULL AND state != 'withdrawn'
            )
        ) WHERE {" AND ".join(conditions) or "1"}"""

    def list_records(
        self, order: DefectOrder = "id", offset: int = 0, limit: int | None = None
    ) -> list[DefectRecord]:
        source = f"{self._source} ORDER BY {_ORDER_CLAUSES[order]} LIMIT ? OFFSET ?"
        parameters = (*self._parameters, -1 if limit is None else limit, offset)
        return query_records(self._connection, DefectRecord, source, *parameters)

    def find_record(self, defect_id: str) -> DefectRecord | None:
        source, parameters = f"{self._source} AND id = ?", (*self._parameters, defect_id)
        return next(iter(query_records(self._connection, DefectRecord, source, *parameters)), None)

    def list_json_lines(self) -> list[str]:
        """Serialize each `DefectRecord` in SQLite, which is several times faster than Python."""
        pairs = ", ".join(
            f"'{name}', {_JSON_EXPRESSIONS.get(column_type, '{}').format(name)}"
            for name, column_type in get_column_types(DefectRecord).items()
        )
        sql = f"SELECT json_object({pairs}) FROM {self._source} ORDER BY id"
        return [line for (line,) in self._connection.execute(sql, self._parameters)]

    def count_records(self) -> int:
        sql = f"SELECT count(*) FROM {self._source}"
        return int(self._connection.execute(sql, self._parameters).fetchone()[0])

    def count_by_group(self, is_by_tower: bool) -> list[DefectCounts]:
        """Return the counts of each tower, or else of each line."""
        conditions = {grade: f"grade = '{grade}'" for grade in GRADES}
        sums = ", ".join(
            f"sum(status != 'repaired' AND {condition}) AS {name}"
            for name, condition in (
                *conditions.items(),
                ("overdue", "overdue"),
                ("unconfirmed", "NOT confirmed"),
            )
        )
        source = f"""(
            SELECT line, {"tower_id" if is_by_tower else "NULL"} AS tower_id, {sums},
                sum(status = 'repaired') AS repaired
            FROM {self._source} GROUP BY {"2" if is_by_tower else "1"} ORDER BY 1, 2
        )"""
        return query_records(self._connection, DefectCounts, source, *self._parameters)


def _build_conditions(defect_filter: DefectFilter) -> tuple[list[str], list[object]]:
    conditions: list[str] = []
    parameters: list[object] = []
    for name, value in {"rejected": False, **defect_filter}.items():
        if value is None:
            continue
        if name == "search":
            text = " || ' ' || ".join(_SEARCHED_COLUMNS)
            conditions.append(f"instr(lower({text}), lower(?))")
        elif isinstance(value, str | int):
            conditions.append(f"{name} = ? COLLATE NOCASE")
        else:
            conditions.append(f"{name} IN (SELECT value FROM json_each(?))")
            value = json.dumps(value, default=list)
        parameters.append(value)
    return conditions, parameters
