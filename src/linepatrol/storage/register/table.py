"""`Table`: the mapping between a dataclass and the SQL table that has its fields as columns."""

import json
import os
import sqlite3
from collections.abc import Callable, Iterable
from dataclasses import Field, fields, replace
from datetime import date, datetime
from functools import cache, lru_cache
from itertools import starmap
from pathlib import Path
from typing import Any, ClassVar, Protocol, get_args, get_origin

_CONVERTER_PREFIX = "linepatrol_"
# Values repeat across rows, so caching makes long lists faster. Callers must not mutate them.
_CONVERTERS: dict[type, Callable[[bytes], object]] = {
    bool: lambda value: value == b"1",
    date: lambda value: date.fromisoformat(value.decode()),
    datetime: lambda value: datetime.fromisoformat(value.decode()),
    Path: lambda value: Path(os.fsdecode(value)),
    dict: json.loads,
    list: json.loads,
}
for _type, _convert in _CONVERTERS.items():
    sqlite3.register_converter(_CONVERTER_PREFIX + _type.__name__, lru_cache(4096)(_convert))


class Dataclass(Protocol):
    __dataclass_fields__: ClassVar[dict[str, Field[Any]]]


class Row(Dataclass, Protocol):
    @property
    def id(self) -> Any: ...


class Table[RowT: Row]:
    """Runs SQL in the caller's transaction."""

    def __init__(self, connection: sqlite3.Connection, name: str, row_type: type[RowT]) -> None:
        self._connection = connection
        self._name = name
        self._row_type = row_type

    def list_rows(self, **values: object) -> list[RowT]:
        """Return the rows whose columns equal `values`, in order of ID."""
        condition = " AND ".join(f"{column} IS ?" for column in values) or "1"
        return self._query_rows(f"WHERE {condition} ORDER BY id", *values.values())

    def find_row(self, row_id: object) -> RowT | None:
        return next(iter(self.list_rows(id=row_id)), None)

    def get_row(self, row_id: object) -> RowT:
        [row] = self.list_rows(id=row_id)
        return row

    def save_row(self, row: RowT) -> RowT:
        """Insert or update `row`, and return it with its ID. An ID of 0 requests a new one."""
        values = [_encode_value(getattr(row, name)) for name in get_column_types(self._row_type)]
        sql = _build_upsert(self._name, self._row_type)
        cursor = self._connection.execute(sql, [row.id or None, *values[1:]])
        return row if row.id else replace(row, id=cursor.lastrowid)

    def save_changed_rows(self, rows: Iterable[RowT]) -> list[RowT]:
        """Save those of `rows` that differ from their stored version, and return them."""
        return [self.save_row(row) for row in rows if self.find_row(row.id) != row]

    def get_last_id(self) -> Any:
        """Return the highest ID, or 0 if there is no row."""
        return self._connection.execute(f"SELECT max(id) FROM {self._name}").fetchall()[0][0] or 0

    def delete_row(self, row_id: object) -> None:
        self._connection.execute(f"DELETE FROM {self._name} WHERE id = ?", (row_id,))

    def _query_rows(self, clauses: str, *parameters: object) -> list[RowT]:
        source = f"{self._name} {clauses}"
        return query_records(self._connection, self._row_type, source, *parameters)


def query_records[RecordT: Dataclass](
    connection: sqlite3.Connection, record_type: type[RecordT], source: str, *parameters: object
) -> list[RecordT]:
    """Select the fields of `record_type` from `source`, which is the SQL that follows FROM."""
    rows = connection.execute(f"SELECT {_build_select_list(record_type)} FROM {source}", parameters)
    if not fields(record_type)[0].kw_only:
        return list(starmap(record_type, rows))
    names = get_column_types(record_type)
    return [record_type(**dict(zip(names, row, strict=True))) for row in rows]


@cache
def get_column_types(record_type: type[Dataclass]) -> dict[str, type | None]:
    """Return the type of each field that SQLite cannot store natively, and None for the others."""
    return {
        field.name: next(
            (
                t
                for t in (field.type, get_origin(field.type), *get_args(field.type)[:1])
                if t in _CONVERTERS
            ),
            None,
        )
        for field in fields(record_type)
    }


@cache
def _build_select_list(record_type: type[Dataclass]) -> str:
    return ", ".join(
        f'{name} AS "{name} [{_CONVERTER_PREFIX}{column_type.__name__}]"' if column_type else name
        for name, column_type in get_column_types(record_type).items()
    )


@cache
def _build_upsert(table_name: str, row_type: type[Dataclass]) -> str:
    names = [*get_column_types(row_type)]
    assignments = ", ".join(f"{name} = excluded.{name}" for name in names[1:])
    return (
        f"INSERT INTO {table_name} ({', '.join(names)}) VALUES ({', '.join('?' * len(names))}) "
        f"ON CONFLICT (id) DO UPDATE SET {assignments}"
    )


def _encode_value(value: object) -> object:
    match value:
        case date():
            return value.isoformat()
        case Path():
            return os.fsencode(value)
        case dict() | list():
            return json.dumps(value, ensure_ascii=False)
    return value
