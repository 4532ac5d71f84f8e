"""Tower lists in Excel workbooks."""

import io
import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime, time
from itertools import chain, islice
from pathlib import Path
from typing import Any

from linepatrol.geo.tower_import.archives import open_archive
from linepatrol.geo.tower_import.columns import MAX_COLUMN_COUNT, TowerRow, stringify_value
from linepatrol.geo.tower_import.header import MAX_HEADER_ROW, TableHeader, find_header
from linepatrol.geo.tower_import.table import (
    MISSING_HEADER_ERROR,
    fill_line_names,
    parse_table_rows,
)
from linepatrol.utils.errors import FileError
from linepatrol.utils.spreadsheet import unescape_cell_text

type _Cells = Sequence[Any]  # Of openpyxl, which has no type annotations.

_MAX_ROW_COUNT = 1_048_576  # The limit of Excel.
_ZERO_PADDED_FORMAT_PATTERN = re.compile(r'(?:"([^"]*)"|\\(.))?(0+)(?:"([^"]*)"|\\(.))?')


def read_xlsx(path: Path) -> list[TowerRow]:
    """Read each sheet with coordinates, or if there is none, each sheet with a tower column."""
    import openpyxl

    with open_archive(path, "XLSX"):
        workbook = openpyxl.load_workbook(
            io.BytesIO(path.read_bytes()), read_only=True, data_only=True
        )
        tables = {}
        for sheet in workbook.worksheets:
            sheet.reset_dimensions()  # Many programs write incorrect dimensions.
            rows = _trim_rows(sheet.iter_rows())
            first_rows = [*islice(rows, MAX_HEADER_ROW)]
            if header := find_header([[*map(_format_cell, row)] for row in first_rows]):
                tables[sheet.title] = header, chain(first_rows, rows)
        has_coordinates = any(header.has_coordinates for header, _ in tables.values())
        rows_by_sheet = {
            title: parse_table_rows(header, _format_data_rows(rows, header, title, path), path)
            for title, (header, rows) in tables.items()
            if header.has_coordinates == has_coordinates
        }
    if not rows_by_sheet:
        raise FileError(path, MISSING_HEADER_ERROR)
    return fill_line_names({title: rows for title, rows in rows_by_sheet.items() if rows})


def _trim_rows(rows: Iterable[_Cells]) -> Iterator[_Cells]:
    """Drop the empty cells at the end of each row."""
    # openpyxl generates empty rows up to the highest row number, even that of a formatted blank.
    for row_number, row in enumerate(rows, start=1):
        if row_number > _MAX_ROW_COUNT:
            raise ValueError(f"a row number exceeds the limit of {_MAX_ROW_COUNT}")
        filled_indices = [i for i, c in enumerate(row[:MAX_COLUMN_COUNT]) if c.value is not None]
        yield row[: max(filled_indices, default=-1) + 1]


def _format_data_rows(
    rows: Iterable[_Cells], header: TableHeader, sheet_title: str, path: Path
) -> Iterator[tuple[str, list[str]]]:
    name_indices = {*header.get_value_indices("line"), *header.get_value_indices("tower")}
    for row in filter(None, islice(rows, len(header.rows), None)):
        location = f"{sheet_title}, row {row[-1].row}"
        cells = [*map(_format_cell, row)]
        for index in name_indices if sum(map(bool, cells)) > 1 else ():
            if index < len(row) and _is_converted_text(row[index]):
                raise FileError(
                    path,
                    f"Excel has converted the name in {location} to {cells[index]}. "
                    "Format the column as Text, and enter the name again.",
                )
        yield location, cells


def _is_converted_text(cell: Any) -> bool:
    """Return whether `cell` is a date or a power of ten. Both Mar-1 and 3-1 give the same date."""
    is_scientific = isinstance(cell.value, int | float) and "E+" in cell.number_format
    return is_scientific or isinstance(cell.value, date | time)


def _format_cell(cell: Any) -> str:
    """Return the text of `cell`, with the leading zeros and affixes that its format displays."""
    value = cell.value
    if isinstance(value, int) and (
        match := _ZERO_PADDED_FORMAT_PATTERN.fullmatch(cell.number_format)
    ):
        return match.expand(rf"\g<1>\g<2>{value:0{len(match[3])}d}\g<4>\g<5>")
    if isinstance(value, datetime) and value.time() == time.min:
        return value.date().isoformat()
    return unescape_cell_text(stringify_value(value))
