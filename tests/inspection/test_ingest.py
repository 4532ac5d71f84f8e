"""Incremental ingest: resumption, moved files, concurrency and failures."""

import json
import shutil
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from PIL import Image

import linepatrol
from linepatrol import RefusedError, Review
from linepatrol.inference.detector import Detector
from support.run_helpers import load_findings, read_csv_rows

KILL_SCRIPT = """
import os, sys, linepatrol
from linepatrol.inspection import ingest
ingest._SAVE_INTERVAL_SECONDS = 0
linepatrol.inspect(*sys.argv[1:], progress=lambda stage, done, *_: done == 2 and os._exit(9))
"""
DISK_FULL_SCRIPT = """
import resource, signal, sys, linepatrol
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))
try:
    linepatrol.Review(sys.argv[1], "b").change("P1-1", state="confirmed")
except linepatrol.RefusedError as error:
    print(error)
"""


@pytest.fixture
def detected_sizes(monkeypatch):
    """The size of each photo on which inference has run."""
    sizes, detect = [], Detector.detect_photo
    monkeypatch.setattr(
        Detector, "detect_photo", lambda self, p: sizes.append(p.size_wh) or detect(self, p)
    )
    return sizes


def reinspect(run, **options):
    return linepatrol.inspect(run.parent / "flight", run, **options)


def record_decisions(run):
    review = Review(run, "a")
    review.change("P1-1", state="rejected")
    review.change("P4-1", state="confirmed", label="broken", box=(5, 5, 50, 50), note="锈")
    review.draw(2, "nest", (10, 10, 90, 90))
    return {number: load_findings(run)[number] for number in ("P1-1", "P4-1", "P2-1")}


def test_only_new_and_changed_photos_are_processed(run_directory, detected_sizes):
    before, photo = (
        load_findings(run_directory),
        run_directory.parent / "flight/tower-2/RENDER_0004.jpg",
    )
    photo.touch()
    reinspect(run_directory)
    assert (detected_sizes, load_findings(run_directory)) == ([], before)

    Image.open(photo.parent / "RENDER_0003.jpg").save(photo, quality=95)
    shutil.copy(photo, photo.with_name("copy.jpg"))
    inspection = reinspect(run_directory)

    assert [*load_findings(run_directory)] == ["P1-1", "P3-1", "P4-1", "P8-1", "P6-1"]
    assert [(p.number, count) for p, count in inspection.removed_photos] == [(5, 1)]
    assert (inspection.duplicate_files, inspection.inspected_count) == (
        [(photo.with_name("copy.jpg"), photo)],
        8,
    )


def test_decisions_survive_model_change_and_directory_move(
    run_directory, tmp_path_factory, detected_sizes
):
    decided_findings, before = record_decisions(run_directory), load_findings(run_directory)
    reinspect(run_directory, model="corridor")
    assert load_findings(run_directory).items() >= before.items()
    reinspect(run_directory)
    assert load_findings(run_directory).items() >= before.items()

    moved = tmp_path_factory.mktemp("moved") / "root"
    run_directory.parent.rename(moved)
    Review(moved / "run", "a").change("P5-1", box=(0, 0, 99, 99))
    assert linepatrol.report(moved / "run", formats=["csv"], photos=moved / "marked").missing == []
    detected_sizes.clear()
    assert (reinspect(moved / "run").inspected_count, detected_sizes) == (7, [])
    assert all(
        row["photo"].startswith(str(moved)) for row in read_csv_rows(moved / "run/findings.csv")
    )
    assert load_findings(moved / "run").items() >= decided_findings.items()


def test_reviewed_photo_stays_after_file_deletion(run_directory):
    decided_findings = record_decisions(run_directory)
    shutil.rmtree(run_directory.parent / "flight/tower-1")
    reinspect(run_directory)
    assert load_findings(run_directory).keys() == {*decided_findings, "P5-1", "P6-1"}


def test_next_sd_card_with_same_names_extends_run(flight_directory, tmp_path):
    (tmp_path / "card").mkdir()
    for tower in ("tower-2", "tower-3"):
        for index, photo in enumerate(sorted((flight_directory / tower).iterdir())):
            shutil.copy(photo, tmp_path / f"card/DJI_000{index}.JPG")
        linepatrol.inspect(tmp_path / "card", tmp_path / "run")
    labels = [finding.label for finding in load_findings(tmp_path / "run").values()]
    assert labels == ["flashover", "nest", "missing_disc"]
    missing = linepatrol.report(
        tmp_path / "run", formats=["csv"], photos=tmp_path / "marked"
    ).missing
    assert [path.name for path in missing] == ["DJI_0000.JPG", "DJI_0001.JPG"]


def test_unread_file_of_previous_sd_card_stays_until_card_returns(flight_directory, tmp_path):
    def inspect_card(tower, damaged_names):
        shutil.rmtree(tmp_path / "card", ignore_errors=True)
        shutil.copytree(flight_directory / tower, tmp_path / "card")
        for name in damaged_names:
            (tmp_path / "card" / name).touch()
        return [
            photo.path.name
            for photo in linepatrol.inspect(tmp_path / "card", tmp_path / "run").unread
        ]

    assert inspect_card("tower-2", ["cut.jpg"]) == inspect_card("tower-3", []) == ["cut.jpg"]
    assert len((tmp_path / "run/detections.jsonl").read_text().splitlines()) == 5
    assert inspect_card("tower-2", []) == []


def test_killed_inspection_lists_pending_files_and_resumes(
    flight_directory, tmp_path, detected_sizes
):
    flight_directory = shutil.copytree(flight_directory, tmp_path / "flight")
    assert (
        subprocess.run(
            [sys.executable, "-c", KILL_SCRIPT, flight_directory, tmp_path], check=False
        ).returncode
        == 9
    )
    partial_inspection = linepatrol.report(tmp_path, formats=["jsonl"]).inspection
    lines = [json.loads(line) for line in partial_inspection.reports[0].read_text().splitlines()]
    assert ["error" in line for line in lines] == [False] * 2 + [True] * 4

    resumed = linepatrol.inspect(flight_directory.rename(tmp_path / "moved"), tmp_path)
    assert (len(resumed.findings), len(detected_sizes), resumed.unread) == (4, 4, [])


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on the size of files")
def test_full_disk_refuses_decision_without_data_loss(run_directory):
    record_decisions(run_directory)
    before = load_findings(run_directory)
    process = subprocess.run(
        [sys.executable, "-c", DISK_FULL_SCRIPT, run_directory],
        capture_output=True,
        text=True,
        check=True,
    )
    assert "Check disk space" in process.stdout
    assert load_findings(run_directory) == before


def test_concurrent_inspections_and_review_share_run(run_directory, run_cli):
    def run_inspect_command():
        return run_cli(
            "inspect", run_directory.parent / "flight", "--out", run_directory, "--effort", "fast"
        )

    with ThreadPoolExecutor() as pool:
        inspections, note_count = [pool.submit(run_inspect_command) for _ in range(2)], 0
        while not all(inspection.done() for inspection in inspections):
            note_count += 1
            Review(run_directory, "a").change("P1-1", note=str(note_count))
    assert [inspection.result().returncode for inspection in inspections] == [0, 0]
    assert load_findings(run_directory)["P1-1"].note == str(note_count)
    with closing(sqlite3.connect(run_directory / "run.sqlite")) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


@pytest.mark.parametrize(
    ("pragma", "cause"),
    [("user_version = 99", "Upgrade linepatrol"), ("application_id = 7", "not a run")],
)
def test_newer_foreign_or_corrupt_database_is_refused_unmodified(run_directory, pragma, cause):
    with closing(sqlite3.connect(run_directory / "run.sqlite")) as database:
        database.execute(f"PRAGMA {pragma}")
    before = (run_directory / "run.sqlite").read_bytes()
    with pytest.raises(RefusedError, match=cause):
        reinspect(run_directory)
    assert (run_directory / "run.sqlite").read_bytes() == before
    (run_directory / "run.sqlite").write_bytes(b"x" * 5000)
    with pytest.raises(RefusedError, match="Restore the damaged file"):
        linepatrol.report(run_directory)
