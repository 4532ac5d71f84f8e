"""Location of the header of a table. It may have a title above it, and may span two rows."""

import re
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

from linepatrol.geo.geodesy import parse_angle
from linepatrol.geo.tower_import.columns import (
    find_columns,
    find_datums,
    find_title_datums,
    normalize_heading,
)

MAX_HEADER_ROW = 30
COORDINATE_COLUMNS = "latitude", "longitude"

_UNIT_PATTERN = re.compile(r"(?i)[(\[]?(°|度|dd?|dms|deg(rees?)?|decimal( degrees)?|[NE])[)\]]?")
_MINUTE_AND_SECOND_PATTERNS = r"(分|m|min|minutes?|['\u2032])", r'(秒|s|sec|seconds?|["\u2033])'


class TableHeader(NamedTuple):
    rows: Sequence[Sequence[str]]  # The table down to the last row of the header.
    headings: list[str]
    columns: dict[str, list[int]]  # A column that several headings name has several indices.

    @property
    def has_coordinates(self) -> bool:
        return all(name in self.columns for name in COORDINATE_COLUMNS)

    @property
    def score(self) -> tuple[bool, int]:
        """Higher for a row that is more likely to be the header."""
        return self.has_coordinates, len(self.columns)

    def get_value_indices(self, name: str) -> Sequence[int]:
        """Return the column's index, and those of its minutes and seconds if it is split."""
        indices = self.columns.get(name, [])[:1]
        if indices and name in COORDINATE_COLUMNS:
            following_cells = self.rows[-1][indices[0] + 1 :]
            for pattern, cell in zip(_MINUTE_AND_SECOND_PATTERNS, following_cells, strict=False):
                if not re.fullmatch(pattern, cell, re.IGNORECASE):
                    break
                indices.append(indices[-1] + 1)
        return indices

    def find_datums(self) -> set[str]:
        """Return the datums that the coordinate headings name, or else the one in the title."""
        indices = [index for name in COORDINATE_COLUMNS for index in self.columns.get(name, [])]
        if datums := find_datums(self.headings[index] for index in indices):
            return datums
        datums = find_title_datums(cell for row in self.rows[:-1] for cell in row)
        return datums if len(datums) == 1 else set()


def find_header(rows: Sequence[Sequence[str]]) -> TableHeader | None:
    """Return the header among the first `rows` of a table. It has at least a tower column."""
    headers = (header for header in _generate_candidates(rows) if "tower" in header.columns)
    return max(headers, key=lambda header: header.score, default=None)


def _generate_candidates(rows: Sequence[Sequence[str]]) -> Iterator[TableHeader]:
    """Yield each row, preceded by its merge with the next row if that one completes it."""
    for index, (upper, lower) in enumerate(zip_longest(rows, rows[1:], fillvalue=())):
        single = _build_header(rows[: index + 1], [*upper])
        if _is_subheader(lower):
            merged = _build_header(rows[: index + 2], _merge_headings(upper, lower))
            lower_only = _build_header(rows[: index + 2], [*lower])
            if len(single.columns) > 1 or merged.score > lower_only.score:
                yield merged
        yield single


def _build_header(rows: Sequence[Sequence[str]], headings: list[str]) -> TableHeader:
    columns = find_columns(headings)
    for name in columns.keys() & COORDINATE_COLUMNS:
        # Of the same positions in several datums, those in WGS 84 need no conversion.
        if indices := [i for i in columns[name] if find_datums([headings[i]]) <= {"wgs84"}]:
            columns[name] = indices
    return TableHeader(rows, headings, columns)


def _is_subheader(cells: Sequence[str]) -> bool:
    has_headings = sum(map(len, find_columns(cells).values())) > 1
    unit_count = sum(_UNIT_PATTERN.fullmatch(cell) is not None for cell in cells)
    has_datum = bool(find_datums(cell for cell in cells if not normalize_heading(cell)))
    return (has_headings or unit_count > 1 or has_datum) and not any(map(parse_angle, cells))


def _merge_headings(upper: Sequence[str], lower: Sequence[str]) -> list[str]:
    """A merged cell of `upper`, such as `Coordinates`, has its text only in its first column."""
    headings, group = [], ""
    for top, bottom in zip_longest(upper, lower, fillvalue=""):
        group = top or group
        if not bottom or not group:
            headings.append(top or bottom)
            continue
        # Text in parentheses does not affect the match, but can name a datum.
        spellings = [f"{group} {bottom}", f"{bottom} ({group})"]
        if top and (_UNIT_PATTERN.fullmatch(bottom) or not normalize_heading(bottom)):
            spellings.insert(0, f"{top} ({bottom})")
        headings.append(next((text for text in spellings if find_columns([text])), spellings[-2]))
    return headings
