import json
import shutil
import sqlite3
from contextlib import closing
from datetime import date
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import linepatrol
from linepatrol.reviewing.run_summary import FlightSummary
from linepatrol.storage.records import Finding
from linepatrol.storage.run_store import open_run
from linepatrol.structures.detections import Detection
from support.namespaces import run_in_namespace
from support.register_flights import get_statuses, warp_image

SEPTEMBER_STATUSES = {
    "broken": "persisting",
    "flashover": "persisting",
    "nest": "not_seen",
    "missing_disc": "not_photographed",
}
RELEASED_RUNS = sorted((Path(__file__).parents[1] / "fixtures" / "runs").iterdir())


def test_second_flight_keeps_ids_and_gives_each_status(register):
    assert get_statuses(register) == SEPTEMBER_STATUSES
    _, broken, _, nest = register.get_flight_changes(2).changes
    assert (broken.defect.id, len(broken.previous.sightings)) == ("D0000001", 2)
    assert (broken.defect.first_seen, broken.defect.last_seen) == (
        date(2026, 6, 1),
        date(2026, 9, 1),
    )
    assert broken.defect.tower_attributes["Asset ID"] == "007"
    close_ups = {register.read_close_up(o.close_up_id) for o in (nest.previous, nest.current)}
    assert [jpeg[:2] for jpeg in close_ups] == [b"\xff\xd8"] * 2


def test_adding_again_changes_no_byte_and_needs_no_photo(register, flights, monkeypatch):
    monkeypatch.delattr("linepatrol.register.run_photos.read_photo")
    path = register.workspace / "register.sqlite"
    expected = path.read_bytes()
    register.add_runs([flights / "september", flights / "june"])
    assert path.read_bytes() == expected


def test_adding_again_applies_review_decisions(june_register, copy_run):
    review = linepatrol.Review(copy_run("june"), "reviewer")
    review.merge("P1-1", ["P2-1"])
    review.change("P3-1", state="confirmed", grade="critical", note="Deep burn", phase="B")
    review.change("P4-1", state="rejected")
    june_register.add_runs(review.folder)
    broken, flashover, missing = june_register.list_defects()
    assert (broken.id, broken.confirmed, missing.confirmed) == ("D0000001", True, False)
    assert (flashover.grade, flashover.review_note, flashover.phase) == (
        "critical",
        "Deep burn",
        "B",
    )
    assert flashover.due_date == date(2026, 6, 2)
    assert [link.state for link in june_register.list_defect_links(broken.id)] == ["merged"]

    review.separate("P2-1")
    june_register.add_runs(review.folder)
    assert [d.id for d in june_register.list_defects(label="broken")] == ["D0000001", "D0000005"]


def test_runs_added_out_of_order_give_the_same_statuses(flights, tmp_path):
    register = linepatrol.Register(tmp_path)
    register.add_runs(flights / "september")
    register.add_runs(flights / "june")
    assert get_statuses(register) == SEPTEMBER_STATUSES
    assert register.count_defects() == 4
    assert [flight.directory.name for flight in register.list_flights()] == ["june", "september"]


def test_later_flight_reopens_rechecks_and_recalls_without_old_photos(
    june_register, copy_run, flights
):
    june_register.change_defect("D0000001", status="repaired")
    for defect_id in ("D0000002", "D0000003"):  # Only the model's recheck can reopen D0000002.
        june_register.change_defect(defect_id, status="repaired")
    with open_run(run_directory := copy_run("september")) as store:
        missed = store.findings.find_finding("P2-1").model_copy(update={"is_withdrawn": True})
        store.findings.save_findings([missed])
        config = store.config.get_run_config()
        store.config.save_run_config(config.model_copy(update={"search": "another model"}))
    hidden = (flights / "june-photos").rename(flights / "hidden")
    try:
        [changes] = june_register.add_runs(run_directory)
    finally:
        hidden.rename(flights / "june-photos")

    assert get_statuses(june_register) == SEPTEMBER_STATUSES | {"nest": "repaired"}
    assert [defect.reopened for defect in june_register.list_defects()] == [
        True,
        True,
        False,
        False,
    ]
    assert [flight.id for flight in changes.other_model_flights] == [1]
    [link] = june_register.list_defect_links("D0000002")
    assert link.sighting.finding is None
    june_register.undo_link(link.id)
    june_register.add_runs(run_directory)
    assert get_statuses(june_register)["flashover"] == "repaired"
    assert june_register.count_defects() == 4


def test_unchanged_defect_persists_without_a_finding_or_the_model(june_register, copy_run):
    with open_run(run_directory := copy_run("september")) as store:
        missed = store.findings.find_finding("P1-1").model_copy(update={"is_withdrawn": True})
        store.findings.save_findings([missed])
        config = store.config.get_run_config()
        store.config.save_run_config(config.model_copy(update={"model": "deleted.onnx"}))
    june_register.add_runs(run_directory)
    assert get_statuses(june_register) == SEPTEMBER_STATUSES
    [sighting] = june_register.get_defect_history("D0000001").observations[1].sightings
    assert (sighting.finding, sighting.score) == (None, None)


@pytest.mark.parametrize(("score", "expected"), [(0.1, "not_seen"), (0.9, "persisting")])
def test_changed_box_is_linked_unless_its_score_fell(june_register, copy_run, score, expected):
    [nest] = june_register.get_defect_history("D0000003").observations[0].sightings
    with open_run(run_directory := copy_run("september")) as store:
        width, height = FlightSummary.from_store(store).photos[3].size_wh
        _, matrix = warp_image(np.zeros((height, width), np.uint8), degrees=2)
        box = (np.reshape(nest.box, (2, 2)) @ matrix[:, :2].T + matrix[:, 2]).ravel().tolist()
        store.findings.save_findings([Finding.from_sighting(3, 1, Detection("nest", score, box))])
    june_register.add_runs(run_directory)
    assert june_register.get_defect_history("D0000003").defect.status == expected


def test_rejected_finding_that_returns_is_marked(june_register, flights, tmp_path):
    june_register.change_defect("D0000001", state="rejected")
    assert "broken" not in get_statuses(june_register)
    # Without a tower list or a telling directory name, only the GPS position finds the tower.
    (tmp_path / "card").mkdir()
    shutil.copy(flights / "september-photos/tower-1/x.jpg", tmp_path / "card")
    linepatrol.inspect(tmp_path / "card", tmp_path / "run", workspace=june_register.workspace)
    returned = june_register.get_defects_by_finding(2)["P1-1"]
    assert (returned.id, returned.tower, returned.status) == ("D0000001", "1", "new")
    assert (returned.rejected_before, returned.confirmed) == (True, False)


def test_runs_without_gps_tower_list_or_old_photos_are_linked(flights, tmp_path):
    for name, degrees in (("old", 0), ("new", 4)):
        (tmp_path / name).mkdir()
        pixels = np.array(Image.open(flights / "june-photos/tower-2/d.jpg"))
        Image.fromarray(warp_image(pixels, degrees)[0]).save(tmp_path / name / "a.jpg")
        linepatrol.inspect(tmp_path / name, tmp_path / f"{name}-run")
    shutil.rmtree(tmp_path / "old")
    register = linepatrol.Register(tmp_path / "workspace")
    register.add_runs([tmp_path / "old-run", tmp_path / "new-run"])
    assert [(d.label, d.status) for d in register.list_defects()] == [("nest", "persisting")]


@pytest.mark.parametrize("fixture_directory", RELEASED_RUNS, ids=lambda path: path.name)
def test_released_run_joins_without_its_photos(fixture_directory, tmp_path, caplog):
    register = linepatrol.Register(tmp_path / "workspace")
    run_directory = shutil.copytree(fixture_directory, tmp_path / "run")
    register.add_runs(run_directory)
    revision = register.get_revision()
    register.add_runs(run_directory)
    entries = linepatrol.report(run_directory, formats=["csv"]).inspection.findings
    assert sorted((d.label, d.grade, d.confirmed) for d in register.list_defects()) == sorted(
        (entry.finding.label, entry.grade, entry.finding.state == "confirmed") for entry in entries
    )
    assert register.get_revision() == revision
    assert "unreadable" in caplog.text


def test_invalid_run_or_register_is_refused(register, flights, tmp_path):
    with pytest.raises(linepatrol.RefusedError, match="holds no run"):
        linepatrol.Register(tmp_path / "new").add_runs([flights / "june", tmp_path / "typo"])
    with pytest.raises(linepatrol.RefusedError, match="holds no register"):
        linepatrol.Register(tmp_path / "new").list_defects()
    with closing(sqlite3.connect(register.workspace / "register.sqlite")) as connection:
        connection.execute("PRAGMA user_version = 99")
    with pytest.raises(linepatrol.RefusedError, match=r"format 99.*Upgrade"):
        register.list_defects()


def test_add_and_import_are_atomic(june_register, copy_run, tmp_path):
    june_register.export_work_orders(path := tmp_path / "orders.csv")
    path.write_bytes(path.read_bytes().replace(b",new,,", b",repaired," + b"W" * 200 + b","))
    review = linepatrol.Review(copy_run("june"), "reviewer")
    for number in ("P3-1", "P4-1"):
        review.change(number, state="confirmed")
    attempts = json.loads(run_in_namespace("register_faults", tmp_path, review.folder))
    assert [*attempts.values()] == [[-9, False], [2, False], [0, True]] * 2
