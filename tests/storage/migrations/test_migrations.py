"""Runs that earlier commits wrote open whole. See fixtures/README.md."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from PIL import Image
from PIL.ExifTags import GPS, Base

import linepatrol
from linepatrol import Review
from linepatrol.inspection.source_files import locate_original
from linepatrol.monitoring.console import CameraConsole
from linepatrol.storage import migrations
from linepatrol.storage.records import Camera, PhotoRecord, UndoStep
from linepatrol.storage.run_store import open_run
from linepatrol.utils.filesystem import compute_file_digest
from support.exif_edits import edit_exif
from support.run_helpers import load_findings, read_csv_rows, write_video

FIXTURES = Path(__file__).parents[2] / "fixtures"
COMMITS = ["24b8ca9", "fd58cba", "4c02bb0", "fa4e9ec", "3110a30", "d2a51b8"]
# The format 4 name of each renamed table, and of the renamed columns of each old table.
TABLE_RENAMES = {
    "setup": "run_config",
    "photos": "images",
    "current_photos": "current_images",
    "steps": "undo_steps",
    "watched": "file_cursors",
}
PATH_RENAMES = {"shown": "display_path", "location": "absolute_path"}
PHOTO_RENAMES = PATH_RENAMES | {
    "from_run": "run_relative_path",
    "folders": "relative_directory",
    "search": "config_digest",
    "time": "capture_time",
    "altitude": "altitude_m",
    "flying_height": "flight_height_m",
    "yaw": "yaw_degrees",
    "pitch": "pitch_degrees",
    "flaws": "quality_issues",
    "classes": "searched_classes",
    "is_of_earlier_card": "is_from_previous_sd_card",
    "tower_list": "tower_list_id",
}
COLUMN_RENAMES = {
    "photos": PHOTO_RENAMES,
    "current_photos": PHOTO_RENAMES,
    "files": PATH_RENAMES | {"stamp": "stat_signature"},
    "findings": {"photo_number": "image_number"},
    "steps": {"number": "id"},
    "messages": {"number": "id"},
    "cameras": {"number": "id"},
    "reports": {"name": "filename"},
    "events": {"started": "start_timestamp"},
    "watched": {"folder": "directory", "name": "filename", "mark": "cursor"},
}


@pytest.fixture
def stored_run(request, flight_directory, tmp_path):
    shutil.copytree(flight_directory, tmp_path / "flight")
    return shutil.copytree(FIXTURES / "runs" / request.param, tmp_path / "run")


def read_tables(run):
    with closing(sqlite3.connect(run / "run.sqlite")) as database:
        database.row_factory = sqlite3.Row
        names = database.execute("SELECT name FROM sqlite_master WHERE type != 'index'").fetchall()
        return {name: [*map(dict, database.execute(f"SELECT * FROM {name}"))] for (name,) in names}


def read_schema(run):
    with closing(sqlite3.connect(run / "run.sqlite")) as database:
        schema = database.execute("SELECT type, name, tbl_name, sql FROM sqlite_master")
        return set(schema), database.execute("PRAGMA user_version").fetchone()


def execute_sql(run, sql, *parameters):
    with closing(sqlite3.connect(run / "run.sqlite")) as database, database:
        return database.execute(sql, parameters).fetchall()


def encode_tower_list(tower_list):
    """Return the JSON value that formats 1 to 3 stored."""
    towers = [[t.line, t.name, t.position and [*t.position]] for t in tower_list.towers]
    return {"towers": towers, "tower_reach": tower_list.tower_reach}


def decode_row(row):
    """Return the columns and JSON fields of `row`, without those that an upgrade may change."""

    def drop_regraded_flag(record):
        return {key: value for key, value in record.items() if key != "is_regraded"}

    fields = row | json.loads(row.get("json", "{}"), object_hook=drop_regraded_flag)
    return {key: value for key, value in fields.items() if key not in ("json", "revision")}


def resolve_references(run):
    """Return the tables of a format 4 run, with the values that became references joined in."""
    tables = read_tables(run)
    cameras = {row["id"]: row["name"] for row in tables["cameras"]}
    leads = {row["id"]: row["lead_number"] for row in tables["defects"]}
    events = {row["id"]: row | {"camera": cameras[row["camera_id"]]} for row in tables["events"]}
    tables["events"] = list(events.values())
    for row in tables["findings"]:
        lead = leads.get(row["defect_id"])
        row["merged_into"] = None if lead == row["number"] else lead
    for row in tables["images"] + tables["current_images"]:
        row["camera"] = events.get(row["event_id"], {}).get("camera")
        row["digest"] = " ".join(filter(None, [row["digest"], row["event_id"]]))
    with open_run(run) as store:
        tables["run_config"][0] |= encode_tower_list(store.towers.get_default_list())
    return tables


def edit_all_metadata(run):
    for path in run.parent.glob("*/tower-*/*.jpg"):
        edit_exif(path, {Base.ImageDescription: "caption"}, {GPS.GPSAltitude: 321.0})


@pytest.mark.parametrize("stored_run", COMMITS, indirect=True)
def test_upgrade_gives_the_schema_of_a_new_run(stored_run, tmp_path):
    with open_run(stored_run), open_run(tmp_path, create=True):
        assert read_schema(stored_run) == read_schema(tmp_path)
    assert execute_sql(stored_run, "PRAGMA integrity_check") == [("ok",)]
    assert execute_sql(stored_run, "PRAGMA foreign_key_check") == []


@pytest.mark.parametrize("stored_run", ["d2a51b8"], indirect=True)
def test_upgrade_from_format_4_keeps_every_value(stored_run):
    before = read_tables(stored_run)
    with open_run(stored_run):
        after = read_tables(stored_run)

    assert all(before[table] for table in ("findings", "defects", "undo_steps", "events"))
    for table, rows in before.items():
        for old_row, new_row in zip(rows, after[table], strict=True):
            assert decode_row(new_row).items() >= decode_row(old_row).items(), table


@pytest.mark.parametrize("stored_run", COMMITS[:-1], indirect=True)
def test_upgrade_keeps_every_value(stored_run):
    before = read_tables(stored_run)
    with open_run(stored_run):
        after = resolve_references(stored_run)

    assert not before.pop("tower_lists", None)  # Pinned lists have their own test.
    for table, rows in before.items():
        renames = COLUMN_RENAMES.get(table, {})
        for old_row, new_row in zip(rows, after[TABLE_RENAMES.get(table, table)], strict=True):
            expected = {renames.get(key, key): value for key, value in old_row.items()}
            assert decode_row(new_row).items() >= decode_row(expected).items(), table


@pytest.mark.parametrize("stored_run", ["3110a30"], indirect=True)
def test_upgrade_keeps_pinned_tower_lists(stored_run):
    towers = [["East", "1", [34.502778, 114.252778]], ["West", "9", None]]
    pinned_list = {"towers": towers, "tower_reach": 12.5}
    execute_sql(stored_run, "INSERT INTO tower_lists VALUES (5, ?)", json.dumps(pinned_list))
    execute_sql(stored_run, "UPDATE photos SET tower_list = 5 WHERE number = 2")

    with open_run(stored_run) as store:
        assert [p.tower_list_id for p in store.images.list_photos()] == [None, 5, *[None] * 4]
        assert encode_tower_list(store.towers.get_list(5)) == pinned_list
        default_id = store.towers.save_list(store.towers.get_default_list())
        assert [list(store.towers.get_towers(i)) for i in (5, default_id)] == [[1, 2], [1, 3, 4]]


@pytest.mark.parametrize("stored_run", ["3110a30"], indirect=True)
@pytest.mark.parametrize("links", [{4: "P2-1", 5: "P4-1"}, {1: "P2-1"}], ids=["chain", "cycle"])
def test_upgrade_keeps_irregular_merge_links(stored_run, links):
    sql = (
        "UPDATE findings SET merged_into = ?, json = json_set(json, '$.merged_into', ?) "
        "WHERE photo_number = ?"
    )
    for photo_number, lead_number in links.items():
        execute_sql(stored_run, sql, lead_number, lead_number, photo_number)

    with open_run(stored_run) as store:
        findings = store.findings.list_findings()
        with store.begin_write():
            store.findings.save_findings(findings)
        assert store.findings.list_findings() == findings
    assert {f.photo_number: f.merged_into for f in findings if f.merged_into} == links | {2: "P1-1"}


@pytest.mark.parametrize("stored_run", COMMITS, indirect=True)
def test_stored_undo_steps_restore_their_findings(stored_run):
    with open_run(stored_run):
        steps = [
            UndoStep.model_validate_json(r["json"]) for r in read_tables(stored_run)["undo_steps"]
        ]
    assert any(finding.merged_into for step in steps for finding in step.after)

    for step in reversed(steps):
        Review(stored_run, "reviewer").undo()
        with open_run(stored_run) as store:
            assert [store.findings.find_finding(f.number) for f in step.before] == step.before


@pytest.mark.parametrize("stored_run", COMMITS, indirect=True)
def test_upgrade_keeps_report_and_undo_history(stored_run):
    columns = "finding", "line", "tower", "label", "state", "grade", "note", "merged", "x0"
    expected = [[row[key] for key in columns] for row in read_csv_rows(stored_run / "findings.csv")]

    linepatrol.report(stored_run, formats=["csv"])

    actual = [[row[key] for key in columns] for row in read_csv_rows(stored_run / "findings.csv")]
    assert actual == expected
    review = Review(stored_run, "reviewer")
    review.draw(1, "broken", (5, 5, 50, 50))
    assert load_findings(stored_run)["P1-1"].grade == "critical"
    for _ in range(7):
        review.undo()
    assert {finding.state for finding in load_findings(stored_run).values()} == {"open"}


@pytest.mark.parametrize("stored_run", COMMITS[2:], indirect=True)
def test_upgrade_keeps_events_snapshots_and_zones(stored_run):
    with open_run(stored_run) as store:
        [event], [camera] = store.events.list_events(), store.cameras.list_cameras()
        image = store.images.get_image(7)
    snapshot = locate_original(image, stored_run)
    assert (event.label, event.finding, camera) == ("nest", "P7-1", Camera(1, "gate"))
    assert (image.event_id, image.camera) == (event.id, camera)
    assert image.digest == compute_file_digest(snapshot)
    assert snapshot.parent == (stored_run / event.snapshot).parent
    assert CameraConsole(stored_run).list_zones(camera.id)[0].points[3] == (0, 0.9)


@pytest.mark.parametrize("stored_run", ["24b8ca9", "fa4e9ec"], indirect=True)
@pytest.mark.parametrize("edit_time", ["before upgrade", "after upgrade", "after inspection"])
def test_legacy_photo_identity_survives_metadata_edit(stored_run, edit_time):
    flight = stored_run.parent / "flight"
    if edit_time == "before upgrade":
        edit_all_metadata(stored_run)
    expected = load_findings(stored_run)
    if edit_time == "after inspection":
        flight = flight.rename(flight.with_name("moved"))
        linepatrol.inspect(flight, stored_run)
    if edit_time != "before upgrade":
        edit_all_metadata(stored_run)
        with open_run(stored_run) as store:
            assert locate_original(store.images.get_image(1), stored_run).name == "RENDER_0001.jpg"

    inspection = linepatrol.inspect(flight, stored_run)

    photos = [
        photo for photo in inspection.flight.photos.values() if isinstance(photo, PhotoRecord)
    ]
    assert [(p.number, p.capture_metadata.altitude_m) for p in photos] == [
        (n, 321) for n in range(1, 7)
    ]
    assert {n: f.state for n, f in load_findings(stored_run).items()} == {
        n: f.state for n, f in expected.items()
    }
    assert (inspection.unread, inspection.duplicate_files) == ([], [])


@pytest.mark.parametrize("stored_run", ["fa4e9ec"], indirect=True)
def test_replaced_legacy_photo_does_not_inherit_decisions(stored_run):
    flight = stored_run.parent / "flight"
    path = flight / "tower-2/RENDER_0003.jpg"
    with Image.open(path) as image:
        image.transpose(Image.Transpose.FLIP_LEFT_RIGHT).save(path, exif=image.getexif())
    photos = linepatrol.inspect(flight, stored_run).flight.photos
    assert (photos[3].image_digest, photos[8].file.location) == (None, path)


def test_legacy_video_is_matched_by_frames(flight_directory, tmp_path):
    run, video = tmp_path / "run", tmp_path / "a.mp4"
    write_video(
        video, [Image.open(flight_directory / "tower-2/RENDER_0004.jpg").resize((640, 480))] * 2
    )
    linepatrol.inspect(video, run)
    expected, file_digest = load_findings(run), compute_file_digest(video)
    execute_sql(run, "UPDATE images SET digest = ?, image_digest = NULL", file_digest)
    for frame in run.glob("video-frames/*.jpg"):
        frame.rename(frame.with_name(file_digest[:16] + frame.name[16:]))
    video.write_bytes(video.read_bytes() + b"\0\0\0\x08free")
    assert (linepatrol.inspect(video, run).inspected_count, load_findings(run)) == (1, expected)


@pytest.mark.parametrize("stored_run", ["24b8ca9"], indirect=True)
def test_failed_migration_rolls_back_all_migrations(stored_run, monkeypatch):
    expected = read_schema(stored_run), read_tables(stored_run)
    upgrade_schema = migrations._MIGRATIONS[4]
    monkeypatch.setitem(migrations._MIGRATIONS, 4, lambda db: upgrade_schema(db) or 1 / 0)
    with pytest.raises(ZeroDivisionError):
        linepatrol.report(stored_run)
    assert (read_schema(stored_run), read_tables(stored_run)) == expected
