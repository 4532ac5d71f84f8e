"""The format-independent elements of a report. Their text is already translated."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

type Tone = Literal["critical", "serious", "general", "overdue", "unknown", "good"]
type PlainValue = str | float | None
type CellValue = PlainValue | Highlight

# The text and background colors. Their lightness differs too, for monochrome printers.
TONE_COLORS: dict[Tone, tuple[str, str]] = {
    "critical": ("FFFFFF", "B3261E"),
    "serious": ("3D2100", "FFB74D"),
    "general": ("453B00", "FFF2B3"),
    "overdue": ("FFFFFF", "6A2C91"),
    "unknown": ("1B2430", "D5DAE1"),
    "good": ("14532D", "DCEFDC"),
}


class Highlight(NamedTuple):
    """A value that is shown in color."""

    value: str | int
    tone: Tone


class TableData(NamedTuple):
    title: str
    description: str
    headers: list[str]
    rows: list[list[CellValue]]
    item_count: int | None = None  # Shown beside the title.


class Overview(NamedTuple):
    """The top of a report."""

    facts: dict[str, str]  # The lines, dates and review progress, by heading.
    totals: dict[str, Highlight]  # The counts that call for action, by heading.
    counts: dict[str, int]  # The other counts, by heading.
    warnings: list[str]
    tables: list[TableData]  # The ranking of towers and the overdue defects, if not empty.
    caveats: list[str]


class CardImage(NamedTuple):
    caption: str
    read_jpeg: Callable[[], bytes] | None  # Lazy, so that only one part is in memory at a time.


class Card(NamedTuple):
    """One finding or defect with its images."""

    title: str
    badges: list[Highlight]
    fields: dict[str, str]
    images: list[CardImage]


class CardGroup(NamedTuple):
    """Cards under a heading that repeats on each of their pages."""

    title: str
    description: str
    cards: Sequence[Card]
    table: TableData | None = None  # Precedes the cards.


class Chapter(NamedTuple):
    title: str
    description: str
    groups: Sequence[CardGroup]
    has_page_per_group: bool = False
    has_wide_images: bool = False  # Its cards have whole photos, which need the page's width.


class ReportPart(NamedTuple):
    """The content of one file."""

    title: str
    overview: Overview
    tables: list[TableData]
    chapters: Sequence[Chapter]


def get_plain_value(cell: CellValue) -> PlainValue:
    return cell.value if isinstance(cell, Highlight) else cell


def format_cell(cell: CellValue) -> str:
    return "" if (value := get_plain_value(cell)) is None else str(value)


def highlight_count(count: int, tone: Tone) -> Highlight | None:
    return Highlight(count, tone) if count else None


def drop_empty_fields(fields: dict[str, str]) -> dict[str, str]:
    return {heading: text for heading, text in fields.items() if text}


def compute_display_width(text: str) -> int:
    """Return the width in characters. A Chinese character is two wide, and has three bytes."""
    return (len(text) + len(text.encode(errors="replace"))) // 2
