"""The `inspect` workflow, from photos to reports."""

import json
import re
import shutil
from pathlib import Path

import pytest
from PIL import ExifTags, Image

import linepatrol
from scenes.saving import FLIGHT_SCENES, WATERMARK_TEXT
from support.run_helpers import read_csv_rows, read_html_text


def test_example_flight_produces_reports(run_cli, hardware_detector, flight_directory, tmp_path):
    process = run_cli("inspect", flight_directory, "--out", tmp_path)

    assert process.returncode == 0, process.stderr
    assert re.search(r"6/6 photos.* left", process.stderr)
    assert [
        (row["photo"], row["tower"], row["label"])
        for row in read_csv_rows(tmp_path / "findings.csv")
    ] == [
        (str(flight_directory / name), name[:7], defect)
        for name, (_, defect) in FLIGHT_SCENES.items()
        if defect
    ]
    assert (tmp_path / "detections.jsonl").read_text() == run_cli("detect", flight_directory).stdout

    html = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert len(re.findall("<img ", html)) == 8
    assert re.findall('(?:src|href)="(?!#|data:)(.*?)"', html) == []
    text = read_html_text(tmp_path / "report.html")
    assert "6 Files inspected 0 Not inspected 3 Towers with findings 4 Sightings" in text
    for entry in hardware_detector.card.classes:
        metrics = entry.standard.validation
        assert re.search(rf"{entry.name} \d+ \S+ {metrics.found} of {metrics.boxes} ", text)


def test_example_photos_have_gps_and_watermark(flight_directory):
    for name in FLIGHT_SCENES:
        with Image.open(flight_directory / name) as image:
            exif = image.getexif()
        assert exif[ExifTags.Base.ImageDescription] == WATERMARK_TEXT
        assert ExifTags.GPS.GPSLatitude in exif.get_ifd(ExifTags.IFD.GPSInfo)


def test_unreadable_photos_are_reported_as_not_inspected(run_cli, tmp_path):
    (tmp_path / "empty.jpg").touch()
    (tmp_path / "phone.heic").write_bytes(b"anything")

    process = run_cli("inspect", tmp_path, "--out", tmp_path / "out")

    assert process.returncode == 1
    assert "empty.jpg" in process.stderr
    text = read_html_text(tmp_path / "out/report.html")
    assert text.index("2 Not inspected") < text.index("phone.heic") < text.index("Findings")
    assert "No photo could be inspected" in text
    assert len(read_csv_rows(tmp_path / "out/not-inspected.csv")) == 2
    lines = (tmp_path / "out/detections.jsonl").read_text().splitlines()
    assert [set(json.loads(line)) for line in lines] == [{"image", "error"}] * 2


def test_reinspection_keeps_edited_report_and_skips_cached_images(flight_directory, tmp_path):
    photo = Path(shutil.copy(flight_directory / "tower-1/RENDER_0001.jpg", tmp_path))
    original = photo.read_bytes()
    linepatrol.inspect(tmp_path, tmp_path)
    (tmp_path / "findings.csv").write_text("checked and signed")

    inspection = linepatrol.inspect(tmp_path, tmp_path)

    assert inspection.inspected_count == len(read_csv_rows(tmp_path / "findings-2.csv")) == 1
    assert (tmp_path / "findings.csv").read_text() == "checked and signed"
    assert photo.read_bytes() == original


@pytest.mark.parametrize(("model", "expected_count"), [("hardware", 1), ("corridor", 0)])
def test_empty_photo_is_listed_only_by_component_model(tmp_path, model, expected_count):
    Image.new("RGB", (640, 480), "skyblue").save(tmp_path / "sky.jpg")
    assert (
        len(linepatrol.inspect(tmp_path, tmp_path / "out", model).photos_without_components)
        == expected_count
    )


def test_workspace_receives_the_run(flight_directory, tmp_path):
    detections = [{"label": "nest", "score": 0.9, "box": [10, 10, 90, 90]}]
    photo, predictions = flight_directory / "tower-1/RENDER_0001.jpg", tmp_path / "saved.jsonl"
    predictions.write_text(json.dumps({"image": photo.name, "detections": detections}))
    linepatrol.inspect(photo, tmp_path / "run", predictions=predictions, workspace=tmp_path / "ws")
    assert len(linepatrol.Register(tmp_path / "ws").list_defects()) == 1
