"""The tables of the files, photos and towers about which a run knows too little."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from linepatrol.geo.tower import Tower
from linepatrol.reports.content import CellValue, TableData
from linepatrol.reports.tables import ReportTables
from linepatrol.storage.records import ImageRecord
from linepatrol.utils.grouping import group_by

_MAX_UNABRIDGED_TOWER_COUNT = 5  # A longer sequence of towers is written as a range.


def build_unread_table(tables: ReportTables) -> TableData:
    translate = tables.translate
    return TableData(
        translate("Not inspected"),
        translate("Nothing is known about what these show."),
        [translate("Photo"), translate("Cause")],
        [[str(p.path), translate.translate_cause(p.error)] for p in tables.inspection.unread],
    )


def build_unvisited_table(tables: ReportTables) -> TableData:
    """Return one row per tower without photos, with its attributes."""
    translate = tables.translate
    return TableData(
        translate("Towers without photos"),
        translate("They are on the list, and nothing is known about them."),
        [translate("Line"), translate("Tower"), *tables.attribute_columns.values()],
        [
            [tower.line, tower.name, *tables.build_attribute_row(tower).values()]
            for tower in tables.inspection.unvisited_towers
        ],
    )


def build_unvisited_range_table(tables: ReportTables) -> TableData:
    """Return one row per line, in which consecutive towers without photos form a range."""
    translate, flight = tables.translate, tables.inspection.flight

    def list_names(towers: Sequence[Tower]) -> Iterator[str]:
        for is_visited, group in groupby(towers, lambda t: bool(flight.photos_by_tower[t])):
            names = [] if is_visited else [tower.name for tower in group]
            is_range = len(names) > _MAX_UNABRIDGED_TOWER_COUNT
            yield from [translate("{} to {}", names[0], names[-1])] if is_range else names

    towers_by_line = group_by(flight.towers, lambda tower: tower.line)
    unvisited_by_line = group_by(tables.inspection.unvisited_towers, lambda tower: tower.line)
    rows: list[list[CellValue]] = [
        [line, translate.join_names(list_names(towers_by_line[line])), len(unvisited)]
        for line, unvisited in unvisited_by_line.items()
    ]
    return TableData(
        translate("Towers without photos"),
        translate("They are on the list, and nothing is known about them."),
        [translate("Line"), translate("Towers"), translate("Count")],
        rows,
        len(tables.inspection.unvisited_towers),
    )


def build_coverage_tables(tables: ReportTables) -> list[TableData]:
    """Return the non-empty tables of photos that were not inspected properly."""
    inspection, translate = tables.inspection, tables.translate

    def get_tower_name(photo: ImageRecord) -> str:
        return tables.format_tower_name(inspection.flight.tower_assignments[photo.number].tower)

    def get_distance_meters(photo: ImageRecord) -> int | None:
        distance_m = inspection.flight.tower_assignments[photo.number].distance_m
        return None if distance_m is None else round(distance_m)

    candidates = [
        TableData(
            translate("No component recognised"),
            translate(
                "These do not count as free of defects. They may be too distant, show something "
                "else, or show hardware that the model does not know."
            ),
            [translate("Photo"), translate("Tower")],
            [[p.name, get_tower_name(p)] for p in inspection.flight.photos_without_components],
        ),
        TableData(
            translate("Photos to retake"),
            translate("These were inspected, but their quality may conceal a defect."),
            [translate("Photo"), translate("Tower"), translate("Cause")],
            [
                [p.name, get_tower_name(p), translate.join_names(map(translate, p.quality_issues))]
                for p in inspection.low_quality_photos
            ],
        ),
        TableData(
            translate("Photos without a tower"),
            translate(
                "No directory names their tower, and they have no position or are too far "
                "from the nearest."
            ),
            [translate("Photo"), translate("Metres")],
            [[p.name, get_distance_meters(p)] for p in inspection.unassigned_photos],
        ),
        TableData(
            translate("Far from their tower"),
            translate("Their directory names this tower, but their position is elsewhere."),
            [translate("Photo"), translate("Tower"), translate("Metres")],
            [
                [photo.name, get_tower_name(photo), get_distance_meters(photo)]
                for photo in inspection.position_mismatches
            ],
        ),
        TableData(
            translate("Removed or replaced"),
            translate("These files had unreviewed findings, which return if the files do."),
            [translate("Photo"), translate("Sightings")],
            [[photo.name, count] for photo, count in inspection.removed_photos],
        ),
        TableData(
            translate("Duplicate files"),
            translate("Each has the content of another, and counts once."),
            [translate("Photo"), translate("Same as")],
            [[str(path), str(original)] for path, original in inspection.duplicate_files],
        ),
    ]
    return [table for table in candidates if table.rows]
