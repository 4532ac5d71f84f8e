"""findings.xlsx: the findings with thumbnails, the overview, and a sheet for each other table."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from linepatrol.reports.content import CardImage, CellValue, Highlight, TableData
from linepatrol.reports.coverage_tables import build_unvisited_table
from linepatrol.reports.image_renderer import ReportImageCache
from linepatrol.reports.run_overview import build_detail_tables, build_overview
from linepatrol.reports.tables import REMEDY_COLUMNS, ReportTables
from linepatrol.reports.writers.xlsx_workbook import open_workbook
from linepatrol.reviewing.run_summary import ReportEntry
from linepatrol.storage.records import ImageRecord

_COLUMNS = (
    *("finding", "line", "tower", "name", "grade", "graded_by", "state", "phase", "side", "note"),
    *("sightings", "merged", "score", "experimental", "reviewer", "reviewed", "photo", "taken"),
    *("video_time", "latitude", "longitude", "position_of"),
)


def write_xlsx(tables: ReportTables, image_cache: ReportImageCache, output_directory: Path) -> None:
    translate, inspection = tables.translate, tables.inspection

    def get_close_up(entry: ReportEntry) -> CardImage:
        _, path = image_cache.find_images(entry)
        return CardImage(entry.finding.number, path.read_bytes if path else None)

    with open_workbook(output_directory / "findings.xlsx") as workbook:
        # The findings come first, because programs read the first or the active sheet.
        workbook.add_image_table(
            _build_findings_table(translate("Findings"), inspection.findings, tables),
            [""],
            [[get_close_up(entry)] for entry in inspection.findings],
        )
        workbook.add_overview(translate("Inspection report"), build_overview(tables), translate)
        workbook.add_tables(
            *build_detail_tables(tables, build_unvisited_table),
            _build_photo_table(tables),
            _build_findings_table(translate("Rejected"), inspection.rejected, tables),
        )


def _build_findings_table(
    title: str, entries: Sequence[ReportEntry], tables: ReportTables
) -> TableData:
    columns = (*_COLUMNS, *(REMEDY_COLUMNS if tables.tracking else REMEDY_COLUMNS[:1]))

    def build_row(entry: ReportEntry) -> list[CellValue]:
        values: dict[str, CellValue] = {
            **tables.build_finding_row(entry),
            **tables.build_remedy_row(entry),
            "grade": Highlight(tables.translate(entry.grade), entry.grade),
        }
        return [*map(values.get, columns), *tables.build_attribute_row(entry.tower).values()]

    headers = [tables.translate(column).replace("_", " ") for column in columns]
    headers += tables.attribute_columns.values()
    return TableData(title, "", headers, [*map(build_row, entries)])


def _build_photo_table(tables: ReportTables) -> TableData:
    translate, flight = tables.translate, tables.inspection.flight
    sightings = (f for e in tables.inspection.findings for f in (e.finding, *e.merged))
    counts = Counter(sighting.photo_number for sighting in sightings)

    def format_result(photo: ImageRecord) -> CellValue:
        if photo.number in flight.unrecognized_numbers:
            return Highlight(translate("no component recognised"), "unknown")
        return translate("has findings") if counts[photo.number] else translate("no findings")

    return TableData(
        translate("Photos"),
        "",
        [translate("Photo"), translate("Tower"), translate("Result"), translate("Sightings")],
        [
            [
                photo.name,
                tables.format_tower_name(tower),
                format_result(photo),
                counts[photo.number],
            ]
            for tower, photos in flight.photos_by_tower.items()
            for photo in photos
        ],
    )
