"""Splitting a report into parts that are small enough to attach to an email."""

from collections.abc import Callable, Mapping, Sequence
from itertools import batched, groupby, zip_longest
from pathlib import Path

from linepatrol.reports.content import CardGroup, Chapter, Overview, ReportPart, TableData
from linepatrol.reports.i18n import Translator
from linepatrol.reviewing.run_summary import ReportEntry

# Base64 adds a third, which keeps an HTML part with its tables at about 15 MB.
MAX_IMAGE_BYTES = 10_000_000
_LEAD_ROW_COUNT = 10  # So that the ranking and the overdue defects both start on the first page.
_MAX_ROW_COUNT = 2000  # Of each table of a part. Word processors are slow with more.

type _GroupKey = Callable[[ReportEntry], object]

# From the preferred boundary to the last resort: line, tower, photo, finding.
_GROUP_KEYS: tuple[_GroupKey, ...] = (
    lambda entry: entry.tower and entry.tower.line,
    lambda entry: entry.tower,
    lambda entry: entry.photo.number,
    lambda entry: entry.finding.number,
)


def split_findings(
    entries: Sequence[ReportEntry],
    get_image_sizes: Callable[[ReportEntry], Mapping[Path, int]],
    max_finding_count: int,
) -> list[list[ReportEntry]]:
    """Return `entries` in order, as parts within `MAX_IMAGE_BYTES` and `max_finding_count`.

    A line, tower or photo is split only if it exceeds a limit by itself, and its parts then hold
    nothing else. `get_image_sizes` returns the size in bytes of each image that a finding shows.
    """
    sizes_by_finding = {entry.finding.number: get_image_sizes(entry) for entry in entries}

    def is_within_limits(part: list[ReportEntry]) -> bool:
        # A set, because the findings on one photo share its annotated image.
        images = {item for entry in part for item in sizes_by_finding[entry.finding.number].items()}
        return len(part) <= max_finding_count and sum(size for _, size in images) <= MAX_IMAGE_BYTES

    def split_group(group: list[ReportEntry], keys: Sequence[_GroupKey]) -> list[list[ReportEntry]]:
        if not keys or is_within_limits(group):
            return [group]
        parts: list[list[ReportEntry]] = []
        is_previous_unsplit = False
        for _, members in groupby(group, keys[0]):
            subparts = split_group(list(members), keys[1:])
            is_unsplit = len(subparts) == 1
            if is_unsplit and is_previous_unsplit and is_within_limits(parts[-1] + subparts[0]):
                parts[-1] += subparts[0]
            else:
                parts += subparts
            is_previous_unsplit = is_unsplit
        return parts

    return split_group(list(entries), _GROUP_KEYS)


def split_chapters(chapters: Sequence[Chapter], max_card_count: int) -> list[list[Chapter]]:
    """Return the chapters of each part. A group is split only if it exceeds `max_card_count`."""
    parts: list[list[tuple[int, CardGroup]]] = [[]]  # Each group has its chapter's index.
    card_count = 0
    for index, chapter in enumerate(chapters):
        for group in chapter.groups:
            for cards in [*batched(group.cards, max_card_count, strict=False)] or [()]:
                if card_count + len(cards) > max_card_count:
                    parts.append([])
                    card_count = 0
                parts[-1].append((index, group._replace(cards=cards)))
                card_count += len(cards)
    return [
        [
            chapters[index]._replace(groups=[group for _, group in members])
            for index, members in groupby(part, lambda item: item[0])
        ]
        for part in parts
    ]


def assemble_parts(
    title: str,
    overview: Overview,
    tables: Sequence[TableData],
    chapters_by_part: Sequence[Sequence[Chapter]],
    translate: Translator,
) -> list[ReportPart]:
    """Start every table in the first part, and continue the long ones in the next parts."""

    def split_table(table: TableData) -> list[TableData]:
        batches = [*batched(table.rows, _MAX_ROW_COUNT, strict=False)]
        return [
            table._replace(
                title=format_part_title(table.title, number, len(batches), translate), rows=[*rows]
            )
            for number, rows in enumerate(batches, start=1)
        ]

    lead_tables, other_tables = abridge_overview_tables(overview, translate)
    sections_by_part = zip_longest(*map(split_table, [*other_tables, *tables]))
    contents = [*zip_longest(sections_by_part, chapters_by_part, fillvalue=())]
    return [
        ReportPart(
            format_part_title(title, number, len(contents), translate),
            overview._replace(tables=lead_tables if number == 1 else []),
            [*filter(None, sections)],
            chapters,
        )
        for number, (sections, chapters) in enumerate(contents, start=1)
    ]


def abridge_overview_tables(
    overview: Overview, translate: Translator
) -> tuple[list[TableData], list[TableData]]:
    """Return the first rows of each table, which lead the report, and the tables of the rest."""
    lead_tables, other_tables = [], []
    for table in overview.tables:
        lead_rows, other_rows = table.rows[:_LEAD_ROW_COUNT], table.rows[_LEAD_ROW_COUNT:]
        description = table.description
        if other_rows:
            title = translate("{}, continued", table.title)
            other_tables.append(table._replace(title=title, rows=other_rows))
            description = translate(
                "The first {} of {}. The others follow below.", len(lead_rows), len(table.rows)
            )
        lead_tables.append(table._replace(description=description, rows=lead_rows))
    return lead_tables, other_tables


def format_part_title(title: str, number: int, part_count: int, translate: Translator) -> str:
    return title if part_count == 1 else translate("{}, part {} of {}", title, number, part_count)


def build_part_filename(part_number: int, suffix: str, stem: str = "report") -> str:
    """Return the file name of a part. `part_number` starts at 1."""
    return f"{stem}{suffix}" if part_number == 1 else f"{stem}-part-{part_number}{suffix}"


def list_report_files(directory: Path, pattern: str = "*") -> list[Path]:
    """Sorting by length lists report.html first, and part 2 before part 10."""
    return sorted(directory.glob(pattern), key=lambda path: (len(path.name), path.name))
