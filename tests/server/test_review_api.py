"""Findings, photos, towers and decisions, as two pages on one run use them."""

import io
import sqlite3
from contextlib import closing

import pytest
from PIL import Image

import linepatrol
from linepatrol import RefusedError, Review
from linepatrol.reviewing.dataset_export import build_reviewed_dataset
from linepatrol.reviewing.matched_groups import save_matched_groups
from linepatrol.server.base_map import BaseMap
from linepatrol.storage.run_store import open_run
from support.application_client import RunClient
from support.review_helpers import read_findings_csv


def get_towers(api):
    return {tower["name"]: tower for tower in api.get_json("/towers")}


def test_filters_select_findings(api):
    api.change_findings("P4-1", state="rejected")
    tower_id = get_towers(api)["tower-1"]["id"]
    best_score = max(finding["score"] for finding in api.get_findings().values())

    assert set(api.get_findings(tower_id=tower_id)) == {"P1-1", "P3-1"}
    assert set(api.get_findings(label=["nest", "flashover"], state="open")) == {"P5-1"}
    assert len(api.get_findings(min_score=best_score)) == 1
    assert [*api.get_findings(offset=1, limit=2)] == [*api.get_findings()][1:3]
    page = api.get_json("/photos", has_findings=True, around=5, limit=2)
    assert (page["total"], [photo["number"] for photo in page["items"]]) == (4, [5, 6])


def test_write_on_an_old_version_is_refused_with_the_current_state(api, run_copy):
    old_versions = api.get_versions("P1-1", "P4-1")
    Review(run_copy, "b").change("P1-1", state="confirmed", note="theirs")

    error = api.post_decision("change", 409, versions=old_versions, change={"state": "rejected"})

    assert error["code"] == "version_conflict"
    assert error["params"] == {"number": "P1-1", "reviewer": "b"}
    current = {f["number"]: (f["state"], f["note"]) for f in error["current"]["findings"]}
    assert current == {"P1-1": ("confirmed", "theirs"), "P4-1": ("open", "")}
    api.post_decision("check", versions={1: 0}, is_checked=True)
    error = api.post_decision("assign", 409, versions={1: 0}, tower_id="unassigned")
    assert error["current"]["photos"][0]["is_checked"]


def test_sightings_of_a_defect_share_their_version_and_derived_fields(api):
    merged = api.post_decision("merge", lead="P1-1", versions=api.get_versions("P1-1", "P3-1"))
    old_version = merged["findings"][0]["version"]
    update = api.change_findings("P3-1", note="only this sighting", phase="B")

    [lead] = [finding for finding in update["findings"] if finding["number"] == "P1-1"]
    assert (lead["phase"], lead["note"], lead["merged"]) == ("B", "", ["P3-1"])
    api.post_decision("change", 409, versions={"P1-1": old_version}, change={"state": "rejected"})
    versions = api.get_versions("P3-1")
    error = api.post_decision("change", 409, versions=versions, change={"box": [0, 0, 50, 50]})
    assert error["code"] == "box_of_merged_sighting"
    assert get_towers(api)["tower-1"]["counts"]["confirmed"] == 1


def test_bulk_decision_is_one_undo_step_and_changes_are_listed(api):
    before = api.get_json("/findings")
    api.change_findings("P1-1", "P4-1", state="confirmed", grade="critical")
    assert set(api.get_findings(since=before["revision"])) == {"P1-1", "P4-1"}
    assert api.get_json()["counts"]["grades"]["critical"] == 2

    api.post_decision("undo")

    after = api.get_json("/findings")
    assert [f | {"version": 0} for f in after["items"]] == [
        f | {"version": 0} for f in before["items"]
    ]
    assert api.post_decision("undo", 409)["code"] == "nothing_to_undo"


def test_undo_keeps_a_later_decision_on_a_photo(api, run_copy):
    api.post_decision("check", versions={2: 0}, is_checked=True)
    Review(run_copy, "b").check_photo(2)
    assert api.post_decision("undo", 409)["code"] == "undo_conflict"
    assert api.get_json("/photos/2")["is_checked"]


def test_chosen_tower_reaches_the_reports_and_can_be_undone(api, run_copy):
    tower_id = get_towers(api)["tower-3"]["id"]
    api.post_decision("assign", versions={1: 0}, tower_id=tower_id)
    api.post_decision("assign", versions={3: 0}, tower_id="unassigned")
    api.post_decision("assign", versions={4: 0}, new_tower_name="Spur 1")

    towers = read_findings_csv(run_copy, "tower")
    assert (towers["P1-1"], towers["P4-1"]) == (["tower-3"], ["Spur 1"])
    assert api.get_findings()["P1-1"]["tower_id"] == tower_id
    assert [f["number"] for f in api.get_json("/map")["unassigned_findings"]] == ["P3-1"]
    for _ in range(3):
        api.post_decision("undo")
    assert [*get_towers(api)] == ["tower-1", "tower-2", "tower-3"]


def test_drawn_components_and_new_classes_reach_the_dataset_but_only_defects_are_reported(
    api, run_copy
):
    for name, expected_status in (("Mud nest", 200), (" mud  NEST", 409), ("Bird nest", 409)):
        response = api.http.post(f"{api.url}/classes", json={"name": name, "role": "defect"})
        assert response.status_code == expected_status
    detected_box = api.get_json("/photos/2")["components"][0]["box"]
    component_count = len(api.get_json("/photos/2")["components"])
    api.post_decision("draw", photo=2, label="Mud nest", box=[5, 5, 60, 60])
    api.post_decision("draw", photo=2, label="insulator", box=[100, 5, 160, 60])
    api.post_decision("draw", photo=2, label="insulator", box=detected_box)
    api.post_decision("check", versions={2: 0}, is_checked=True)

    with open_run(run_copy) as store:
        [photo] = build_reviewed_dataset(store).photos
    boxes = {(label, box) for label, _, box in photo.ground_truth}
    assert boxes >= {("Mud nest", (5, 5, 60, 60)), ("insulator", (100, 5, 160, 60))}
    assert len(boxes) == component_count + 2
    labels = read_findings_csv(run_copy, "label")
    assert (labels["P2-1"], "P2-2" in labels) == (["Mud nest"], False)
    linepatrol.report(run_copy, formats=["html"])
    assert "earlier model" not in (run_copy / "report.html").read_text(encoding="utf-8")
    assert api.get_json()["counts"]["confirmed"] == 1
    versions = api.get_versions("P2-1")
    error = api.post_decision("change", 409, versions=versions, change={"label": "insulator"})
    assert error["code"] == "class_role_differs"


def test_suggestions_follow_decisions(api, run_copy):
    def get_suggestions():
        return [suggestion["numbers"] for suggestion in api.get_json("/merge-suggestions")]

    save_matched_groups(run_copy, [["P1-1", "P3-1", "P4-1"]])
    assert get_suggestions() == [["P1-1", "P3-1"]]
    api.change_findings("P3-1", state="rejected")
    assert get_suggestions() == []
    api.post_decision("undo")
    body = {"reviewer": "a", "versions": api.get_versions("P1-1", "P3-1")}
    assert api.http.post(f"{api.url}/merge-suggestions/dismiss", json=body).is_success
    assert get_suggestions() == []
    api.post_decision("undo")
    assert get_suggestions() == [["P1-1", "P3-1"]]
    api.post_decision("merge", lead="P1-1", versions=api.get_versions("P1-1", "P3-1"))
    api.post_decision("separate", number="P3-1", version=api.get_versions("P3-1")["P3-1"])
    assert get_suggestions() == []


def test_map_names_the_towers_to_fly_again(api, run_copy, tmp_path):
    rows = [f"{n},{p['latitude']},{p['longitude']}" for n, p in get_positions(api).items()]
    (tmp_path / "towers.csv").write_text("\n".join(["tower,lat,lon", *rows, "far,34.51,114.262"]))
    with closing(sqlite3.connect(run_copy / "run.sqlite")) as database, database:
        database.execute("UPDATE images SET quality_issues = 'too dark' WHERE number >= 5")
    linepatrol.report(run_copy, formats=["csv"], towers=tmp_path / "towers.csv")

    towers = RunClient(run_copy).get_json("/map")["towers"]
    assert [tower["retake"] for tower in towers] == [None, None, "poor_photos", "no_photos"]


def test_tower_without_recognised_components_is_not_clear(run_copy):
    with closing(sqlite3.connect(run_copy / "run.sqlite")) as database, database:
        database.execute("UPDATE images SET detections = '[]' WHERE number >= 5")

    client = RunClient(run_copy)
    assert client.get_json("/towers")[-1]["retake"] == "no_components"
    photos = client.get_json("/photos")["items"]
    assert {photo["number"] for photo in photos if photo["lacks_components"]} == {5, 6, 7}


def get_positions(api):
    return {name: tower["position"] for name, tower in get_towers(api).items()}


def test_base_map_serves_xyz_tiles_and_refuses_vector_tiles(run_copy, tmp_path):
    with closing(sqlite3.connect(path := tmp_path / "a #1.mbtiles", autocommit=True)) as database:
        database.executescript("""
            CREATE TABLE metadata (name, value);
            CREATE TABLE tiles (zoom_level, tile_column, tile_row, tile_data);
            INSERT INTO metadata VALUES ('format', 'jpg'), ('attribution', '<a>&copy; Maps</a>');
            INSERT INTO tiles VALUES (3, 1, 5, x'ff');
        """)
        api = RunClient(run_copy, base_map=BaseMap(path))
        database.execute("UPDATE metadata SET value = 'pbf' WHERE name = 'format'")

    assert api.get_json("/map")["base_map"]["attribution"] == "© Maps"
    assert api.http.get("/api/base-map/3/1/2").content == b"\xff"
    assert api.http.get("/api/base-map/3/1/5").status_code == 204
    with pytest.raises(RefusedError, match="format 'pbf'"):
        BaseMap(path)
    with pytest.raises(RefusedError, match="Pass an MBTiles file"):
        BaseMap(run_copy / "grades.toml")


def test_images_are_served_by_number(api, flight_directory):
    original = (flight_directory / "tower-1/RENDER_0001.jpg").read_bytes()
    assert api.http.get(f"{api.url}/photos/1/full").content == original
    sizes = [
        max(Image.open(io.BytesIO(api.http.get(api.url + path).content)).size)
        for path in ("/photos/1/thumbnail", "/findings/P1-1/close-up")
    ]
    assert sizes == [320, 360]
    assert api.http.get(f"{api.url}/photos/99/preview").json()["code"] == "photo_not_found"


def test_reports_open_without_scripts_and_other_files_are_not_served(api, run_copy):
    reports = {report["name"]: report for report in api.get_json("/reports")}
    page = api.http.get(reports["report.html"]["open_url"])
    download = api.http.get(reports["findings.xlsx"]["download_url"])
    (run_copy / "findings.csv").unlink()
    (run_copy / "findings.csv").symlink_to(run_copy / "grades.toml")

    assert page.headers["content-security-policy"].startswith("sandbox")
    assert download.headers["content-disposition"] == 'attachment; filename="findings.xlsx"'
    for name in ("findings.csv", "run.sqlite", "..%2Ffirst%2Freport.html"):
        assert api.http.get(f"{api.url}/reports/{name}").status_code == 404
