"""Line breaks and column widths that keep the words of a table whole."""

import re
from collections.abc import Sequence
from typing import Literal

from linepatrol.reports.content import (
    TableData,
    compute_display_width,
    format_cell,
    get_plain_value,
)

# All widths are in characters.
_MAX_UNBROKEN_WIDTH = 20  # Such as a date, an ID or a short Chinese name.
_MAX_WORD_WIDTH = 28  # A longer word, such as a hash, would push the table off the page.
_MAX_PREFERRED_WIDTH = 60
# Chinese text may break after any character.
_WORD_SEPARATOR_PATTERN = re.compile(r"[ \n/\\\u3000-\u9fff\uff00-\uffef]")


def get_wrapping(text: str) -> Literal["none", "words", "anywhere"]:
    """Return where a line may break in a cell with `text`."""
    if compute_display_width(text) <= _MAX_UNBROKEN_WIDTH:
        return "none"
    longest = max(map(len, _WORD_SEPARATOR_PATTERN.split(text)))
    return "words" if longest <= _MAX_WORD_WIDTH else "anywhere"


def list_numeric_flags(table: TableData) -> list[bool]:
    """Return whether each column holds only numbers and empty cells."""
    return [
        not any(isinstance(get_plain_value(row[index]), str) for row in table.rows)
        for index in range(len(table.headers))
    ]


def compute_column_fractions(table: TableData, total_width: float, padding: float) -> list[float]:
    """Return each column's fraction of `total_width`, for a format without automatic layout.

    Every column gets its longest word and `padding` first, and the rest goes to those that wrap.
    """
    minimums, extras = [], []
    for header, *cells in zip(table.headers, *table.rows, strict=True):
        texts = {header, *map(format_cell, cells)}
        minimums.append(minimum := padding + max(map(_measure_longest_word, texts)))
        preferred = padding + min(max(map(compute_display_width, texts)), _MAX_PREFERRED_WIDTH)
        extras.append(max(preferred - minimum, 1))
    spare_width = max(total_width - sum(minimums), 0)
    return _normalize(
        [a + spare_width * b for a, b in zip(minimums, _normalize(extras), strict=True)]
    )


def _measure_longest_word(text: str) -> int:
    def measure_word(word: str) -> int:
        width = compute_display_width(word)
        return min(width, _MAX_WORD_WIDTH if word.isascii() else _MAX_UNBROKEN_WIDTH // 2)

    return max(map(measure_word, text.split()), default=0)


def _normalize(values: Sequence[float]) -> list[float]:
    return [value / sum(values) for value in values]
