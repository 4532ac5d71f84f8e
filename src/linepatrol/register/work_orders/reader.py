"""Reading the rows of a work-order file as text, from XLSX or CSV."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from linepatrol.geo.tower_import.archives import open_archive
from linepatrol.register.work_orders.columns import (
    EDITABLE_COLUMNS,
    find_column,
    is_exported_heading,
)
from linepatrol.utils.errors import FileError
from linepatrol.utils.grouping import group_by
from linepatrol.utils.spreadsheet import unescape_cell_text
from linepatrol.utils.text import read_text, validate_file_size

_MAX_FILE_SIZE_MB = 100
_MAX_HEADER_ROW = 30
_MAX_COLUMN_COUNT = 300
_MAX_ROW_COUNT = 1_048_576  # The limit of Excel.
_DELIMITERS = ",;\t|\N{FULLWIDTH COMMA}"


class WorkOrderRow(NamedTuple):
    location: str  # Such as "row 7".
    cells: dict[str, str]  # By column name. A deleted column has no entry.
    error: str | None = None  # Why the cells cannot be trusted.


def read_work_orders(path: Path) -> list[WorkOrderRow]:
    if not path.is_file():
        raise FileError(path, "Cannot read the work orders: no such file. Check the path.")
    validate_file_size(path, _MAX_FILE_SIZE_MB)
    match path.suffix.lower():
        case ".csv" | ".tsv" | ".txt":
            rows = _read_csv(path)
        case ".xlsx" | ".xlsm":
            rows = _read_xlsx(path)
        case suffix:
            raise FileError(path, f"Format '{suffix}' is not supported. Save it as XLSX or CSV.")
    if rows is None:
        raise FileError(
            path,
            f"No header row has the column id (缺陷编号) and one of {', '.join(EDITABLE_COLUMNS)}. "
            "Keep the headings of `linepatrol register export`.",
        )
    return rows


def _read_csv(path: Path) -> list[WorkOrderRow] | None:
    text = read_text(path, _MAX_FILE_SIZE_MB)

    def split_rows(delimiter: str, is_strict: bool) -> Iterator[list[str]]:
        file = io.StringIO(text, newline="")
        return csv.reader(file, delimiter=delimiter, skipinitialspace=True, strict=is_strict)

    try:
        for delimiter in _DELIMITERS:
            if any(map(_is_header, islice(split_rows(delimiter, False), _MAX_HEADER_ROW))):
                # Without `strict`, a stray quote would silently absorb the following rows.
                return _parse_table(split_rows(delimiter, True), path, is_csv=True)
    except csv.Error as error:
        raise FileError(
            path, f"File is not valid CSV ({error}). Check it for a stray quote."
        ) from error
    return None


def _read_xlsx(path: Path) -> list[WorkOrderRow] | None:
    """Read every sheet that has a header, since rows may have been moved to a sheet per crew."""
    import openpyxl

    rows: list[WorkOrderRow] | None = None
    with open_archive(path, "XLSX"):
        workbook = openpyxl.load_workbook(
            io.BytesIO(path.read_bytes()), read_only=True, data_only=True
        )
        for sheet in workbook.worksheets:
            sheet.reset_dimensions()  # Many programs write incorrect dimensions.
            values = islice(sheet.iter_rows(values_only=True), _MAX_ROW_COUNT)
            table = ([*map(_format_value, row[:_MAX_COLUMN_COUNT])] for row in values)
            if (sheet_rows := _parse_table(table, path, is_csv=False)) is not None:
                rows = rows or []
                rows += (r._replace(location=f"{sheet.title}, {r.location}") for r in sheet_rows)
    return rows


def _format_value(value: object) -> str:
    match value:
        case None:
            return ""
        case date():
            return f"{value:%Y-%m-%d}"
        case float() if value.is_integer():
            return f"{value:.0f}"
    return str(value).replace("_x000D_", "")  # openpyxl leaves a carriage return escaped.


def _is_header(cells: Sequence[str]) -> bool:
    columns = {*map(find_column, cells[:_MAX_COLUMN_COUNT])}
    return "id" in columns and not columns.isdisjoint(EDITABLE_COLUMNS)


def _find_column_indices(header: Sequence[str], path: Path) -> dict[str, int]:
    """A heading as exported takes precedence over an added column whose heading is a synonym."""
    indices = {}
    for column, group in group_by(range(len(header)), lambda i: find_column(header[i])).items():
        if column:
            first, *others = [i for i in group if is_exported_heading(header[i], column)] or group
            if others and column in ("id", *EDITABLE_COLUMNS):
                raise FileError(
                    path,
                    f"Columns {header[first]!r} and {header[others[0]]!r} both mean {column}. "
                    "Rename or delete one.",
                )
            indices[column] = first
    return indices


def _parse_table(table: Iterable[list[str]], path: Path, is_csv: bool) -> list[WorkOrderRow] | None:
    """Return None if `table` has no header."""
    numbered = enumerate(table, start=1)
    header = next((c for _, c in islice(numbered, _MAX_HEADER_ROW) if _is_header(c)), None)
    if header is None:
        return None
    indices = _find_column_indices(header, path)
    rows = []
    for row_number, texts in numbered:
        if texts == header or not any(map(str.strip, texts)):
            continue
        error = None
        if is_csv and any(map(str.strip, texts[len(header) :])):
            error = (
                f"The row has more cells than the header's {len(header)}. "
                "Quote the values that contain the separator."
            )
        # A sheet omits empty cells at the end of a row, but a short CSV row may be truncated.
        padded = texts if is_csv else texts + [""] * len(header)
        cells = {
            column: unescape_cell_text(padded[index].strip()).replace("\r\n", "\n")
            for column, index in indices.items()
            if index < len(padded)
        }
        rows.append(WorkOrderRow(f"row {row_number}", cells, error))
    return rows
