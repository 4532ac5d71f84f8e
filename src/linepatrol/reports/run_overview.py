"""The overview that leads the report of a run, and the order of the tables that follow it."""

from collections.abc import Callable, Iterator
from datetime import date

from linepatrol.reports.camera_tables import build_camera_tables
from linepatrol.reports.content import Overview, TableData, drop_empty_fields
from linepatrol.reports.coverage_tables import build_coverage_tables, build_unread_table
from linepatrol.reports.formatting import (
    format_date_range,
    format_experimental_warning,
    format_names,
    format_review_progress,
    mark_experimental,
)
from linepatrol.reports.ranking import TowerUrgency, build_grade_totals, build_ranking_table
from linepatrol.reports.tables import ReportTables
from linepatrol.storage.records import Camera


def build_overview(tables: ReportTables) -> Overview:
    translate, tracking, towers = tables.translate, tables.tracking, _rate_towers(tables)
    lead_tables = [build_ranking_table(towers, tracking is not None, translate)]
    if tracking:
        lead_tables.append(tracking.tables.build_overdue_table(tracking.overdue_defects))
    return Overview(
        _build_facts(tables),
        build_grade_totals(towers, tracking is not None, translate),
        _build_counts(tables),
        [*filter(None, _iter_warnings(tables))],
        [table for table in lead_tables if table.rows],
        [*filter(None, _iter_caveats(tables))],
    )


def build_detail_tables(
    tables: ReportTables, build_unvisited_table: Callable[[ReportTables], TableData]
) -> list[TableData]:
    """Return the non-empty tables that follow the overview."""
    candidates = (
        build_unread_table(tables),
        *([tables.tracking.change_table] if tables.tracking else []),
        *build_camera_tables(tables),
        tables.group_table,
        build_unvisited_table(tables),
        *build_coverage_tables(tables),
    )
    return [t._replace(item_count=t.item_count or len(t.rows)) for t in candidates if t.rows]


def _rate_towers(tables: ReportTables) -> list[TowerUrgency]:
    """Rate each tower that has photos or, in a register, open defects."""
    flight, tracking = tables.inspection.flight, tables.tracking
    reported = {group.tower for group in tables.inspection.groups}
    towers = {
        location: TowerUrgency(tables.format_tower_name(location))
        for location, photos in flight.photos_by_tower.items()
        # A camera's images are only those of its events, so they cannot show that it is clear.
        if location in reported or (photos and not isinstance(location, Camera))
    }
    for location in flight.unassessed_towers:
        towers[location].is_assessed = False
    for photo in flight.photos_without_components:
        towers[
            flight.tower_assignments[photo.number].tower
        ].unrecognized_count += not photo.is_checked
    if not tracking:
        for entry in tables.inspection.findings:
            towers[entry.tower].add_defect(entry.grade, tables.format_finding_class(entry))
        return [*towers.values()]

    # The register may know a tower by another name, so a shared finding identifies it first.
    towers_by_id = {
        change.defect.tower_id: towers[entry.tower]
        for entry in tables.inspection.findings
        if (change := tracking.changes_by_finding.get(entry.finding.number))
    }
    towers_by_name, absent_towers = {tower.name: tower for tower in towers.values()}, []
    for defect in tracking.open_defects:
        name = tracking.tables.format_tower_name(defect.line, defect.tower)
        if not (tower := towers_by_id.get(defect.tower_id) or towers_by_name.get(name)):
            absent_towers.append(tower := towers_by_name.setdefault(name, TowerUrgency(name)))
        tower.add_defect(defect.grade, tracking.tables.format_class_name(defect), defect.overdue)
    return [*towers.values(), *absent_towers]


def _build_facts(tables: ReportTables) -> dict[str, str]:
    inspection, translate, flight = tables.inspection, tables.translate, tables.inspection.flight
    run_config, photos = flight.run_config, flight.photos.values()
    lines = (tower.line for tower, members in flight.photos_by_tower.items() if tower and members)
    dates = [time.date() for photo in photos if (time := photo.capture_metadata.time)]
    if tables.tracking and (record := tables.tracking.changes.flight).date_source == "user":
        dates = [record.started.date(), record.ended.date()]
    finding_count = len(inspection.findings) + len(inspection.rejected)
    review_progress = format_review_progress(
        finding_count - inspection.unreviewed_count, finding_count, translate
    )
    checked_count = sum(photo.is_checked for photo in photos)
    photo_progress = translate("{} of {} photos checked", checked_count, len(photos))
    model = " + ".join(filter(None, (run_config.model, run_config.defect_model)))
    date_heading = translate("Flown") if flight.files else translate("Recorded")
    facts = {
        translate("Line"): format_names(lines, translate) or translate("not named"),
        date_heading: format_date_range(dates, translate),
        translate("Reviewed"): f"{review_progress} · {photo_progress}",
        translate("Report date"): str(date.today()),
        translate("Model"): translate("{}, effort {}", model, translate(run_config.effort)),
        translate("Source"): format_names(run_config.sources, translate),
    }
    return drop_empty_fields(facts)


def _build_counts(tables: ReportTables) -> dict[str, int]:
    inspection, translate = tables.inspection, tables.translate
    if inspection.events and not inspection.flight.files:
        counts = {
            translate("Cameras with events"): len({event.camera for event in inspection.events}),
            translate("Events"): len(inspection.events),
        }
    else:
        counts = {
            translate("Files inspected"): inspection.inspected_count,
            translate("Not inspected"): len(inspection.unread),
            translate("Towers with findings"): len({g.tower for g in inspection.groups} - {None}),
            translate("Sightings"): sum(group.sighting_count for group in inspection.groups),
        }
    optional_counts = {
        translate("No component recognised"): len(inspection.photos_without_components),
        translate("Towers without photos"): len(inspection.unvisited_towers),
    }
    return {
        **counts,
        translate("Not yet reviewed"): inspection.unreviewed_count,
        translate("Rejected"): len(inspection.rejected),
        **{heading: count for heading, count in optional_counts.items() if count},
    }


def _iter_warnings(tables: ReportTables) -> Iterator[str]:
    inspection, translate = tables.inspection, tables.translate
    if inspection.flight.has_many_photos_without_components:
        yield translate(
            "The model recognised no component in {} of {} photos, so they do not count as free "
            "of defects. It may not know this line's hardware or camera. Adapt it with “linepatrol "
            "teach”.",
            len(inspection.photos_without_components),
            len(inspection.flight.photos),
        )
    if inspection.unread:
        yield translate("Files that could not be inspected: {}.", len(inspection.unread))
    if tracking := tables.tracking:
        yield tracking.tables.format_model_warning(tracking.changes)
        yield tracking.tables.format_experimental_warning(tracking.open_defects)
    else:
        experimental = filter(tables.is_experimental, inspection.findings)
        names = [tables.format_class_name(entry.finding.label) for entry in experimental]
        yield format_experimental_warning(names, translate)


def _iter_caveats(tables: ReportTables) -> Iterator[str]:
    translate = tables.translate
    names = (
        mark_experimental(tables.format_class_name(entry.name), entry.experimental, translate)
        for entry in tables.inspection.flight.run_config.card.classes
        if entry.meaning.is_finding
    )
    yield translate("Searched for: {}.", translate.join_names(names) or "-")
    yield tables.earlier_model_caveat
    yield translate(
        "The model misses some of each: a photo without findings is not proof of a sound line."
    )
    yield translate(
        "Grades follow editable rules and no standard, and are suggestions until reviewed."
    )
    yield (
        translate(
            "The totals by grade count the register's open defects, also from earlier flights."
        )
        if tables.tracking
        else translate("A defect counts once for each photo until a reviewer merges its sightings.")
    )
    if count := tables.inspection.stale_photo_count:
        yield translate(
            "Photos that were last searched with an earlier model or effort: {}.", count
        )
