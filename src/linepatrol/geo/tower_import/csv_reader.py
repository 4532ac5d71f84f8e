"""Tower lists in delimited text."""

import csv
import io
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from linepatrol.geo.geodesy import parse_angle
from linepatrol.geo.tower_import.columns import TowerRow
from linepatrol.geo.tower_import.header import MAX_HEADER_ROW, TableHeader, find_header
from linepatrol.geo.tower_import.table import MISSING_HEADER_ERROR, parse_table_rows
from linepatrol.utils.errors import FileError
from linepatrol.utils.spreadsheet import unescape_cell_text

_DELIMITERS = ",;\t|\N{FULLWIDTH COMMA}"


def parse_csv(text: str, path: Path) -> list[TowerRow]:
    lines = io.StringIO(text, newline="").readlines()
    headers = {}
    for delimiter in _DELIMITERS:
        records = islice(
            _split_records(lines[: 2 * MAX_HEADER_ROW], delimiter, path), MAX_HEADER_ROW
        )
        if header := find_header([cells for _, cells in records]):
            headers[delimiter] = header
    if not headers:
        raise FileError(path, MISSING_HEADER_ERROR)
    delimiter = max(headers, key=lambda key: (headers[key].score, len(headers[key].headings)))
    header = headers[delimiter]
    return parse_table_rows(header, _read_data_rows(lines, delimiter, header, path), path)


def _read_data_rows(
    lines: Sequence[str], delimiter: str, header: TableHeader, path: Path
) -> Iterator[tuple[str, list[str]]]:
    records = enumerate(_split_records(lines, delimiter, path), start=1)
    # The last row of the header is included, because it too may open a quote.
    for row_number, (span, cells) in islice(records, len(header.rows) - 1, None):
        if len(span) > 1 and _has_unclosed_quote(lines[span.start : span.stop], delimiter):
            raise FileError(
                path, f"Found an unclosed quote on line {span.start + 1}. Close it or remove it."
            )
        if any(cells[len(header.headings) :]):
            raise FileError(
                path,
                f"Found more cells than the header's {len(header.headings)} in row {row_number}. "
                "Quote the values that contain commas.",
            )
        yield f"row {row_number}", cells


def _split_records(
    lines: Sequence[str], delimiter: str, path: Path
) -> Iterator[tuple[range, list[str]]]:
    """Yield the indices of the lines of each record, and its cells."""
    reader, start = csv.reader(lines, delimiter=delimiter, skipinitialspace=True), 0
    try:
        for cells in reader:
            yield range(start, reader.line_num), [unescape_cell_text(c.strip()) for c in cells]
            start = reader.line_num
    except csv.Error as error:
        raise FileError(
            path, f"Line {start + 1} is not valid CSV ({error}). Check it for an unclosed quote."
        ) from error


def _has_unclosed_quote(record_lines: Sequence[str], delimiter: str) -> bool:
    """Tell a cell with line breaks from a stray quote that has absorbed the following rows."""
    try:
        next(csv.reader(record_lines, delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error:
        return True
    # A second stray quote closes the first. The record then has the coordinates of two rows.
    angle_counts = (
        sum(map(bool, map(parse_angle, x.strip().split(delimiter)))) for x in record_lines
    )
    return sum(count > 1 for count in angle_counts) > 1
