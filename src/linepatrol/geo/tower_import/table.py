"""Conversion of the cells of a CSV file or a worksheet to tower rows."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from linepatrol.geo.tower_import.columns import TowerRow, find_row_datum, normalize_heading
from linepatrol.geo.tower_import.header import COORDINATE_COLUMNS, TableHeader
from linepatrol.utils.errors import FileError

MISSING_HEADER_ERROR = (
    "No header row found. Name the columns tower, latitude and longitude, or 杆塔号, 纬度 and 经度."
)

_TOTAL_PATTERN = re.compile(r"(?i)((sub|grand )?totals?|合计|总计|小计)\W*(\d|$)")
# A lone cell in the tower column is a tower without coordinates, unless it reads like a note.
_NOTE_PATTERN = re.compile(
    r"(?i)(notes?|remarks?|source|page|exported|generated|end of)\b|\d+ (tower|row)s"
    r"|备注|注|说明|共\s*\d|制表|审核"
    r"|#\s+\D|//|\W+$|.*[:\uff1a]|(\S+\s+){4}\D*$"
)
_POSITION_HEADING_PATTERN = re.compile(
    r"[xy]|(lat|lon)(itude|gitude|g)?|(east|north)ing|coord\w*|gps\w*|wkt|geom\w*|.*(坐标|经度|纬度).*"
)
_COORDINATE_VALUE_PATTERN = re.compile(r"\d[.,]\d{4}|\d\s*[°度]\s*\d")


def parse_table_rows(
    header: TableHeader, rows: Iterable[tuple[str, Sequence[str]]], path: Path
) -> list[TowerRow]:
    """Convert the `rows` below `header`. Each is its location for error messages, and its cells."""
    header_datum = _validate_header(header, path)
    indices = {
        name: header.get_value_indices(name) for name in ("line", "tower", *COORDINATE_COLUMNS)
    }
    attribute_indices = _name_attributes(header, {i for group in indices.values() for i in group})
    tower_rows, current_line = [], ""
    for location, cells in rows:
        if _is_annotation_row(cells) or cells in header.rows:  # Each page may repeat the header.
            continue
        line, tower, latitude, longitude = (
            " ".join(cells[i] for i in group if i < len(cells)).strip()
            for group in indices.values()
        )
        # The line name is often a merged cell, whose value is only in its first row.
        current_line = line or current_line
        if tower or (sum(map(bool, cells)) > 1 and re.search(r"\d", latitude + longitude)):
            attributes = {
                k: cells[i] if i < len(cells) else "" for k, i in attribute_indices.items()
            }
            datum = header_datum or find_row_datum(attributes)
            tower_rows.append(
                TowerRow(location, current_line, tower, latitude, longitude, attributes, datum)
            )
    if not header.has_coordinates and _has_unrecognized_coordinates(header, tower_rows):
        raise FileError(path, MISSING_HEADER_ERROR)
    return tower_rows


def fill_line_names(rows_by_group: Mapping[str, list[TowerRow]]) -> list[TowerRow]:
    """If there are several groups, such as sheets, each one's name is its default line name."""
    return [
        row._replace(line=row.line or (name if len(rows_by_group) > 1 else ""))
        for name, rows in rows_by_group.items()
        for row in rows
    ]


def _is_annotation_row(cells: Sequence[str]) -> bool:
    first_text, *other_texts = [*filter(None, cells)] or [""]
    return bool(
        _TOTAL_PATTERN.match(first_text) or (not other_texts and _NOTE_PATTERN.match(first_text))
    )


def _validate_header(header: TableHeader, path: Path) -> str | None:
    """Return the datum of the coordinates, if the header names one."""
    for name in COORDINATE_COLUMNS:
        if len(indices := header.columns.get(name, [])) > 1:
            headings = " and ".join(repr(header.headings[index]) for index in indices)
            raise FileError(path, f"Columns {headings} all match the {name}. Keep only one.")
    if len(datums := header.find_datums()) > 1:
        names = " and ".join(sorted(datums))
        raise FileError(path, f"Coordinate headings name the datums {names}. Use only one.")
    return min(datums, default=None)


def _name_attributes(header: TableHeader, used_indices: set[int]) -> dict[str, int]:
    """Map the headings of the other columns to their indices. A repeated one is numbered."""
    indices: dict[str, int] = {}
    for index, text in enumerate(header.headings):
        if (heading := " ".join(text.split())) and index not in used_indices:
            indices[f"{heading} ({index + 1})" if heading in indices else heading] = index
    return indices


def _has_unrecognized_coordinates(header: TableHeader, rows: Sequence[TowerRow]) -> bool:
    """Such a list must not pass as one without coordinates."""
    return any(
        _POSITION_HEADING_PATTERN.fullmatch(normalize_heading(text)) for text in header.headings
    ) or any(
        len(_COORDINATE_VALUE_PATTERN.findall(" | ".join(row.attributes.values()))) > 1
        for row in rows
    )
