"""Inspecting into an existing run loses and duplicates nothing."""

import shutil
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import Image
from PIL.ExifTags import GPS, IFD, Base

import linepatrol
from linepatrol import Review
from linepatrol.inspection.source_files import locate_original
from linepatrol.media.exif import read_capture_metadata
from linepatrol.media.image_io import read_photo
from linepatrol.storage.run_store import open_run
from linepatrol.utils.errors import PhotoError
from support.exif_edits import edit_exif
from support.run_helpers import load_findings, read_csv_rows, write_video

BROKEN, NEST, MISSING_DISC = (f"tower-{t}/RENDER_000{n}.jpg" for t, n in ((1, 1), (2, 4), (3, 5)))


def reinspect(run, **options):
    return linepatrol.inspect(run.parent / "flight", run, **options)


def copy_photos(flight, directory, *names):
    directory.mkdir(parents=True, exist_ok=True)
    for index, name in enumerate(names):
        shutil.copy(flight / name, directory / f"DJI_{index}.JPG")
    return directory


def write_still_video(photo, path):
    path.parent.mkdir(exist_ok=True)
    write_video(path, [Image.open(photo).resize((640, 480))] * 2)
    return path


def remux_video(path, **metadata):
    copy = path.with_stem("copy")
    with av.open(path) as source, av.open(copy, "w") as target:
        target.metadata.update(metadata)
        stream = target.add_stream_from_template(source.streams.video[0])
        for packet in source.demux():
            if packet.size:
                packet.stream = stream
                target.mux(packet)
    copy.replace(path)


def write_tower_list(path, photo, name="1", line="", offset_degrees=0.0):
    latitude, longitude = read_capture_metadata(photo).position
    path.write_text(f"line,tower,lat,lon\n{line},{name},{latitude + offset_degrees},{longitude}")
    return path


def get_towers(inspection):
    return {entry.finding.label: entry.tower and entry.tower.name for entry in inspection.findings}


@pytest.fixture
def two_flights(flight_directory, tmp_path):
    """Two flight directories with one photo each, 111 km apart."""
    first = copy_photos(flight_directory, tmp_path / "first", BROKEN)
    second = copy_photos(flight_directory, tmp_path / "second", NEST)
    edit_exif(second / "DJI_0.JPG", gps={GPS.GPSLatitude: (35.0, 30.0, 0.0)})
    return first, second


def test_metadata_edit_is_applied_and_keeps_decisions(run_directory):
    Review(run_directory, "a").change("P1-1", state="rejected")
    expected = load_findings(run_directory)
    for path in run_directory.parent.glob("flight/*/*.jpg"):
        edit_exif(path, {Base.ImageDescription: "caption"}, {GPS.GPSLatitude: (35.0, 30.0, 0.0)})
    with open_run(run_directory) as store:
        assert (
            locate_original(store.images.get_image(1), run_directory)
            == run_directory.parent / "flight" / BROKEN
        )

    inspection = reinspect(run_directory)

    assert (
        inspection.inspected_count,
        inspection.removed_photos,
        load_findings(run_directory),
    ) == (
        7,
        [],
        expected,
    )
    assert {photo.capture_metadata.position[0] for photo in inspection.flight.photos.values()} == {
        35.5
    }


def test_copies_count_once_and_take_geotagged_position(flight_directory, tmp_path):
    directory = copy_photos(flight_directory, tmp_path / "flight", BROKEN, BROKEN)
    edit_exif(directory / "DJI_0.JPG", {IFD.GPSInfo: {}})
    for _ in range(2):
        inspection = linepatrol.inspect(directory, tmp_path / "run")
        [entry] = inspection.findings
        assert entry.position == read_capture_metadata(flight_directory / BROKEN).position
        assert len(inspection.duplicate_files) == 1


@pytest.mark.parametrize("orientation", [3, 6])
def test_orientation_change_transforms_boxes_and_undo_history(run_directory, orientation):
    path, review = run_directory.parent / "flight" / BROKEN, Review(run_directory, "a")

    def crop_finding():
        x0, y0, x1, y1 = map(round, load_findings(run_directory)["P1-1"].box)
        return read_photo(path).pixels[y0:y1, x0:x1]

    review.change("P1-1", state="confirmed", box=(700, 300, 800, 350))
    expected = np.rot90(crop_finding(), {3: 2, 6: -1}[orientation])
    review.change("P1-1", box=(0, 0, 9, 9))
    edit_exif(path, {Base.Orientation: orientation})
    with open_run(run_directory) as store, pytest.raises(PhotoError, match="changed"):
        locate_original(store.images.get_image(1), run_directory)

    inspection = reinspect(run_directory)
    review.undo()

    assert inspection.inspected_count == 7
    assert inspection.flight.photos[1].size_wh == read_photo(path).size_wh
    assert np.array_equal(crop_finding(), expected)


def test_truncated_copy_is_not_a_duplicate(flight_directory, tmp_path):
    directory = copy_photos(flight_directory, tmp_path / "flight", BROKEN)
    linepatrol.inspect(directory, tmp_path / "run")
    (directory / "cut.jpg").write_bytes((flight_directory / BROKEN).read_bytes()[:-500])
    assert [photo.path.name for photo in reinspect(tmp_path / "run").unread] == ["cut.jpg"]


def test_video_findings_survive_metadata_edit_and_model_change(flight_directory, tmp_path):
    run, video = (
        tmp_path / "run",
        write_still_video(flight_directory / NEST, tmp_path / "flight/DJI_0001.MP4"),
    )
    reinspect(run)
    expected = load_findings(run)
    assert "nest" in {finding.label for finding in expected.values()}

    remux_video(video, title="caption")
    assert (reinspect(run).inspected_count, load_findings(run)) == (1, expected)
    reinspect(run, model="corridor")
    assert load_findings(run).items() >= expected.items()


@pytest.mark.parametrize("source", ["card", "card/DJI_0001.MP4"])
def test_single_video_sd_card_keeps_findings(flight_directory, tmp_path, source):
    for name in (NEST, MISSING_DISC):
        write_still_video(flight_directory / name, tmp_path / "card/DJI_0001.MP4")
        inspection = linepatrol.inspect(tmp_path / source, tmp_path / "run")
    assert get_towers(inspection).keys() >= {"nest", "missing_disc"}
    assert (inspection.inspected_count, inspection.removed_photos) == (2, [])


def test_model_change_keeps_undetectable_classes(run_directory):
    before, expected = reinspect(run_directory), load_findings(run_directory)
    rows = read_csv_rows(run_directory / "findings.csv")

    after = reinspect(run_directory, model="corridor")

    assert load_findings(run_directory).items() >= expected.items()
    assert after.detections_by_class >= before.detections_by_class
    assert (
        after.flight.run_config.experimental_classes
        >= before.flight.run_config.experimental_classes
    )
    assert all(row in read_csv_rows(run_directory / "findings.csv") for row in rows)


def test_each_flight_keeps_its_tower_list_and_reach(two_flights, tmp_path):
    (first, second), run, path = two_flights, tmp_path / "run", tmp_path / "towers.csv"
    write_tower_list(path, first / "DJI_0.JPG", offset_degrees=0.0004)
    [expected] = linepatrol.inspect(first, run, towers=path).findings
    write_tower_list(path, second / "DJI_0.JPG")

    inspection = linepatrol.inspect(second, run, towers=path, tower_reach=10)

    assert inspection.findings[0].tower == expected.tower
    assert get_towers(inspection) == {"broken": "1", "nest": "1"}
    assert get_towers(linepatrol.inspect([first, second], run)) == get_towers(inspection)

    write_tower_list(path, first / "DJI_0.JPG", "7")
    inspection = linepatrol.inspect(first, run, towers=path)
    assert (get_towers(inspection), inspection.unvisited_towers) == (
        {"broken": "7", "nest": "1"},
        [],
    )

    write_tower_list(path, second / "DJI_0.JPG", "9")
    inspection = linepatrol.report(run, towers=path, formats=["csv"]).inspection
    assert (get_towers(inspection), inspection.unvisited_towers) == (
        {"broken": "7", "nest": "9"},
        [],
    )


def test_list_of_one_flight_does_not_replace_that_of_another(two_flights, tmp_path):
    run, path = tmp_path / "run", tmp_path / "towers.csv"
    for directory, name in zip(two_flights, "79", strict=True):
        write_tower_list(path, directory / "DJI_0.JPG", name)
        linepatrol.inspect(directory, run, towers=path)
    inspection = linepatrol.inspect(two_flights, run, towers=path)
    assert get_towers(inspection) == {"broken": "7", "nest": "9"}


def test_flight_without_list_keeps_inferred_sites(two_flights, tmp_path):
    (first, second), run = two_flights, tmp_path / "run"
    linepatrol.inspect(first, run)
    towers = write_tower_list(tmp_path / "towers.csv", second / "DJI_0.JPG")
    inspection = linepatrol.inspect(second, run, towers=towers)
    assert get_towers(inspection) == {"broken": "first", "nest": "1"}


def test_corrected_list_applies_to_previous_sd_card(flight_directory, tmp_path):
    card, run, path = tmp_path / "card", tmp_path / "run", tmp_path / "towers.csv"
    options = {"towers": write_tower_list(path, flight_directory / BROKEN), "tower_reach": 1000}
    for name in (BROKEN, NEST):
        linepatrol.inspect(copy_photos(flight_directory, card, name), run, **options)
    write_tower_list(path, flight_directory / BROKEN, "7")
    assert get_towers(linepatrol.inspect(card, run, **options)) == {"broken": "7", "nest": "7"}


def test_unrelated_flight_gets_separate_default_run(
    two_flights, flight_directory, tmp_path, monkeypatch
):
    def inspect_without_out(source):
        inspection = linepatrol.inspect(source)
        return inspection.reports[0].parent.name, inspection.inspected_count

    first, second = two_flights
    monkeypatch.chdir(tmp_path)
    assert inspect_without_out(first) == ("linepatrol-report", 1)
    assert inspect_without_out(second) == inspect_without_out(second) == ("linepatrol-report-2", 1)

    moved = second.rename("moved")
    edit_exif(moved / "DJI_0.JPG", {Base.ImageDescription: "caption"})
    assert inspect_without_out(moved) == ("linepatrol-report-2", 1)
    assert inspect_without_out(copy_photos(flight_directory, first, MISSING_DISC)) == (
        "linepatrol-report",
        2,
    )
    assert linepatrol.inspect(moved, Path("linepatrol-report")).inspected_count == 3


def test_cli_prints_separate_run_directory(two_flights, tmp_path, run_cli):
    linepatrol.inspect(two_flights[0], tmp_path / "linepatrol-report")
    result = run_cli("inspect", "second", cwd=tmp_path)
    assert "its run is 'linepatrol-report-2'" in " ".join(result.stderr.split())
    assert "linepatrol review linepatrol-report-2" in result.stdout
