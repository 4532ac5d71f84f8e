"""report.docx: the overview, the tables, and each tower's findings with their images."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

from linepatrol.reports.content import Card, CardGroup, CardImage, Chapter
from linepatrol.reports.coverage_tables import build_unvisited_range_table
from linepatrol.reports.image_renderer import ReportImageCache
from linepatrol.reports.run_overview import build_detail_tables, build_overview
from linepatrol.reports.splitting import assemble_parts, build_part_filename, split_findings
from linepatrol.reports.tables import ReportTables
from linepatrol.reports.writers.docx_document import write_document
from linepatrol.reviewing.run_summary import ReportEntry

_MAX_FINDING_COUNT = 200  # Per part. Word processors are slow with more.
_MAX_COLUMN_COUNT = 12  # The hourly counts of camera events do not fit a portrait page.


def write_docx(tables: ReportTables, image_cache: ReportImageCache, output_directory: Path) -> None:
    entries_by_part = split_findings(
        tables.inspection.findings, image_cache.get_image_sizes, _MAX_FINDING_COUNT
    )
    chapters_by_part = [
        [_build_findings_chapter(entries, tables, image_cache)] if entries else []
        for entries in entries_by_part
    ]
    if tables.tracking:
        chapters_by_part[0][:0] = tables.tracking.build_chapters()
    detail_tables = build_detail_tables(tables, build_unvisited_range_table)
    parts = assemble_parts(
        tables.translate("Inspection report"),
        build_overview(tables),
        [table for table in detail_tables if len(table.headers) <= _MAX_COLUMN_COUNT],
        chapters_by_part,
        tables.translate,
    )
    for number, part in enumerate(parts, start=1):
        path = output_directory / build_part_filename(number, ".docx")
        write_document(path, part, tables.translate, tables.inspection.reviewers)


def _build_findings_chapter(
    entries: Sequence[ReportEntry], tables: ReportTables, image_cache: ReportImageCache
) -> Chapter:
    def build_card(entry: ReportEntry) -> Card:
        return Card(
            f"{entry.finding.number} {tables.format_finding_class(entry)}",
            tables.build_badges(entry),
            tables.format_finding_fields(entry),
            [CardImage("", path.read_bytes) for path in image_cache.find_images(entry) if path],
        )

    groups = [
        CardGroup(
            tables.format_tower_name(tower), tables.describe_tower(tower), [*map(build_card, group)]
        )
        for tower, group in groupby(entries, lambda entry: entry.tower)
    ]
    return Chapter(tables.translate("Findings"), "", groups, has_wide_images=True)
