"""The tables of a run's camera events."""

from datetime import datetime

from linepatrol.monitoring.event_histogram import count_events_by_hour
from linepatrol.reports.content import TableData
from linepatrol.reports.tables import ReportTables


def build_camera_tables(tables: ReportTables) -> list[TableData]:
    """Return the non-empty tables, with reviewed classes and without rejected events."""
    translate = tables.translate
    labels_by_finding = {
        sighting.number: entry.finding.label
        for entry in tables.inspection.findings
        for sighting in (entry.finding, *entry.merged)
    }
    events = [
        e.model_copy(update={"label": labels_by_finding[e.finding]}) if e.finding else e
        for e in tables.inspection.events
        if e.finding is None or e.finding in labels_by_finding
    ]
    event_table = TableData(
        translate("Events"),
        translate("Each is one hazard, or one fault of a camera."),
        [
            translate("Camera"),
            translate("Class"),
            translate("Start"),
            translate("End"),
            translate("Finding"),
        ],
        [
            [
                event.camera,
                tables.format_class_name(event.label),
                _format_timestamp(event.started),
                _format_timestamp(event.last_seen) if event.is_over else translate("ongoing"),
                event.finding or "",
            ]
            for event in events
        ],
    )
    hourly_table = TableData(
        translate("Visits by hour"),
        translate("Events by the hour of the day in which they began."),
        [translate("Camera"), translate("Class"), *map(str, range(24))],
        [
            [camera, tables.format_class_name(label), *hourly_counts]
            for camera, counts_by_label in count_events_by_hour(events).items()
            for label, hourly_counts in counts_by_label.items()
        ],
    )
    return [table for table in (event_table, hourly_table) if table.rows]


def _format_timestamp(timestamp_seconds: float) -> str:
    return str(datetime.fromtimestamp(round(timestamp_seconds)))
