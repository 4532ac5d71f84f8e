"""The machine-readable reports: findings.csv, not-inspected.csv and detections.jsonl."""

import csv
from collections.abc import Iterable
from pathlib import Path

from linepatrol.inference.results import UnreadPhoto, format_json_line
from linepatrol.inspection.source_files import get_frame_path
from linepatrol.reports.coverage_tables import build_unread_table
from linepatrol.reports.tables import FINDING_COLUMNS, ReportTables
from linepatrol.reviewing.run_summary import FlightSummary
from linepatrol.storage.run_store import RunStore
from linepatrol.utils.filesystem import write_atomically
from linepatrol.utils.grouping import group_by
from linepatrol.utils.spreadsheet import escape_cell_text


def write_findings_csv(tables: ReportTables, output_directory: Path) -> None:
    rows = (
        (*tables.build_finding_row(e).values(), *tables.build_attribute_row(e.tower).values())
        for e in tables.inspection.findings
    )
    headers = [*map(tables.translate, FINDING_COLUMNS), *tables.attribute_columns.values()]
    write_csv_rows(output_directory / "findings.csv", headers, rows)
    if unread_rows := build_unread_table(tables).rows:
        headers = [tables.translate("photo"), tables.translate("error")]
        write_csv_rows(output_directory / "not-inspected.csv", headers, unread_rows)


def write_detections_jsonl(flight: FlightSummary, store: RunStore, output_directory: Path) -> None:
    """Write the model's detections, which review does not change."""
    images_by_owner = group_by(flight.photos.values(), lambda image: image.owner_id)
    with (output_directory / "detections.jsonl").open("w", encoding="ascii") as file:
        for owner_id, path, error in _list_image_owners(flight):
            if error or not owner_id:
                print(UnreadPhoto(path, error or "").to_json(), file=file)
                continue
            for image in images_by_owner[owner_id]:
                image_path, video_fields = path, {}
                if image.video_ms is not None:
                    image_path = get_frame_path(image, store.directory)
                    video_fields = {"video": str(path), "seconds": image.video_ms / 1000}
                detections = store.images.get_detections(image.number)
                line = format_json_line(image_path, image.size_wh, detections, **video_fields)
                print(line, file=file)


def _list_image_owners(flight: FlightSummary) -> list[tuple[str | None, Path, str | None]]:
    """Return the owner ID, path and error of each input file, then of the run's other images."""
    digests = {file.digest for file in flight.files}
    paths = {image.owner_id: image.file.display_path for image in flight.photos.values()}
    return [
        *((file.digest, file.display_path, file.error) for file in flight.files),
        *((owner_id, path, None) for owner_id, path in paths.items() if owner_id not in digests),
    ]


def write_csv_rows(path: Path, headers: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    # Excel decodes UTF-8 only if the file has a byte-order mark.
    with (
        write_atomically(path) as temporary_path,
        temporary_path.open(
            "w", encoding="utf-8-sig", errors="backslashreplace", newline=""
        ) as file,
    ):
        writer = csv.writer(file)
        writer.writerow(map(_escape_cell, headers))
        writer.writerows(map(_escape_cell, row) for row in rows)


def _escape_cell(value: object) -> object:
    return escape_cell_text(str(value)) if isinstance(value, str | Path) else value
