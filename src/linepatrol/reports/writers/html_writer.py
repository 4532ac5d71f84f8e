"""report.html and its further parts: the summary, and each tower's findings with their images."""

from collections.abc import Callable, Sequence
from datetime import datetime
from itertools import groupby
from pathlib import Path

from linepatrol.reports.acceptance import build_acceptance_rows
from linepatrol.reports.coverage_tables import build_unvisited_range_table
from linepatrol.reports.image_renderer import ReportImageCache
from linepatrol.reports.run_overview import build_detail_tables, build_overview
from linepatrol.reports.splitting import (
    abridge_overview_tables,
    build_part_filename,
    format_part_title,
    split_findings,
)
from linepatrol.reports.tables import ReportTables
from linepatrol.reports.templating import write_page
from linepatrol.reviewing.run_summary import ReportEntry
from linepatrol.storage.records import Location

_MAX_FINDING_COUNT = 1000  # Per part. It bounds the markup when images are small or missing.


def write_html(
    tables: ReportTables,
    image_cache: ReportImageCache,
    resolve_filename: Callable[[str], str],
    output_directory: Path,
) -> None:
    """Write each part as a self-contained file.

    `resolve_filename` maps a file in `output_directory` to its final name, which links must use.
    """
    inspection, run_config = tables.inspection, tables.inspection.flight.run_config
    parts = split_findings(inspection.findings, image_cache.get_image_sizes, _MAX_FINDING_COUNT)
    filenames = [resolve_filename(build_part_filename(i + 1, ".html")) for i in range(len(parts))]
    tower_ids = {
        tower: f"tower-{index}"
        for index, tower in enumerate(dict.fromkeys(entry.tower for entry in inspection.findings))
    }
    # Relative to the first part, which has the summary tables. A split tower links to its start.
    urls_by_name = {
        tables.format_tower_name(entry.tower): f"{filename}#{tower_ids[entry.tower]}"
        for filename, entries in reversed([*zip(["", *filenames[1:]], parts, strict=True)])
        for entry in entries
    }
    overview = build_overview(tables)
    lead_tables, other_tables = abridge_overview_tables(overview, tables.translate)
    context = {
        "timestamp": datetime.now(),  # One timestamp identifies the parts of one report.
        "translate": tables.translate,
        "tables": tables,
        "inspection": inspection,
        "run_config": run_config,
        "parts": parts,
        "filenames": filenames,
        "tower_ids": tower_ids,
        "urls_by_name": urls_by_name,
        "detail_tables": [*other_tables, *build_detail_tables(tables, build_unvisited_range_table)],
        "chapters": tables.tracking.build_chapters() if tables.tracking else [],
        "acceptance_rows": build_acceptance_rows(
            run_config.card, run_config.effort, tables.translate
        ),
        "find_images": image_cache.find_images,
    }
    for part_number, entries in enumerate(parts, start=1):
        write_page(
            output_directory / build_part_filename(part_number, ".html"),
            "report.html",
            title=format_part_title(
                tables.translate("Inspection report"), part_number, len(parts), tables.translate
            ),
            overview=overview._replace(tables=lead_tables if part_number == 1 else []),
            part_number=part_number,
            towers=_group_by_tower_and_photo(entries),
            **context,
        )


def _group_by_tower_and_photo(
    entries: Sequence[ReportEntry],
) -> list[tuple[Location | None, list[list[ReportEntry]]]]:
    return [
        (tower, [list(group) for _, group in groupby(members, lambda entry: entry.photo.number)])
        for tower, members in groupby(entries, lambda entry: entry.tower)
    ]
