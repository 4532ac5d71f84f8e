"""Photos that format 1 or 2 stored are recognised after their metadata or path has changed."""

import shutil
import sqlite3
from contextlib import closing

import pytest
from PIL import Image, ImageOps
from PIL.ExifTags import Base

import linepatrol
from linepatrol import Review
from linepatrol.storage.migrations.legacy_photos import LegacyPhotoIndex
from linepatrol.storage.run_store import open_run
from linepatrol.utils.filesystem import compute_file_digest
from support.exif_edits import edit_exif
from support.run_helpers import load_findings

BROKEN, SOUND, NEST = (
    "tower-1/RENDER_0001.jpg",
    "tower-1/RENDER_0002.jpg",
    "tower-2/RENDER_0004.jpg",
)


def strip_image_digests(run):
    """Identify the listed photos by file digest, as format 2 did."""
    with open_run(run) as store:
        files = store.files.list_files()
    with closing(sqlite3.connect(run / "run.sqlite")) as database, database:
        database.execute("UPDATE images SET image_digest = NULL, config_digest = 'old'")
        for file in files:
            digest = compute_file_digest(file.location)
            for table in ("files", "images"):
                sql = f"UPDATE {table} SET digest = ? WHERE digest = ?"
                database.execute(sql, (digest, file.digest))
            for path in list(run.glob(f"report-pictures/{file.digest[:16]}-*")):
                path.rename(path.with_name(digest[:16] + path.name[16:]))


def add_captions(directory):
    for path in directory.iterdir():
        edit_exif(path, {Base.ImageDescription: "caption"})


def get_states(run):
    return {number: finding.state for number, finding in load_findings(run).items()}


@pytest.fixture
def card(flight_directory, tmp_path):
    """A card whose legacy run is in `../run`. P1-1 is rejected, and P3-1 is open."""
    (card := tmp_path / "card").mkdir()
    for index, name in enumerate((BROKEN, SOUND, NEST), start=1):
        shutil.copy(flight_directory / name, card / f"DJI_{index}.JPG")
    linepatrol.inspect(card, tmp_path / "run")
    Review(tmp_path / "run", "a").change("P1-1", state="rejected")
    strip_image_digests(tmp_path / "run")
    return card


@pytest.mark.parametrize("has_renderings", [True, False])
@pytest.mark.parametrize("options", [{"effort": "fast"}, {"model": "corridor", "effort": "fast"}])
def test_moved_and_tagged_photos_match_with_another_detector(card, options, has_renderings):
    run = card.parent / "run"
    if not has_renderings:
        shutil.rmtree(run / "report-pictures")
    add_captions(card)

    inspection = linepatrol.inspect(card.rename(card.with_name("moved")), run, **options)

    assert list(inspection.flight.photos) == [1, 2, 3]
    assert get_states(run).items() >= {"P1-1": "rejected", "P3-1": "open"}.items()


def test_renamed_and_tagged_photo_matches_its_rendering(card):
    add_captions(card)
    (card / "DJI_1.JPG").rename(card / "tower-1.jpg")
    assert list(linepatrol.inspect(card, card.parent / "run").flight.photos) == [1, 2, 3]


def test_photo_without_time_or_detections_matches_after_gaining_exif(tmp_path):
    path, run = tmp_path / "sky.jpg", tmp_path / "run"
    Image.new("RGB", (640, 480), "skyblue").save(path)
    linepatrol.inspect(path, run)
    Review(run, "a").draw(1, "nest", (10, 10, 90, 90))
    strip_image_digests(run)
    exif = Image.Exif()
    exif[Base.ImageDescription] = "caption"
    Image.new("RGB", (640, 480), "skyblue").save(path, exif=exif)
    assert list(linepatrol.inspect(path, run).flight.photos) == [1]


@pytest.mark.parametrize("has_same_time", [True, False])
def test_other_photo_of_the_same_name_inherits_nothing(card, flight_directory, has_same_time):
    path, run = card / "DJI_1.JPG", card.parent / "run"
    with (
        Image.open(flight_directory / BROKEN) as image,
        Image.open(flight_directory / NEST) as later_image,
    ):
        exif = (image if has_same_time else later_image).getexif()
        ImageOps.mirror(image).save(path, exif=exif)
    linepatrol.inspect(card, run)
    assert get_states(run) == {"P1-1": "rejected", "P3-1": "open", "P4-1": "open"}


@pytest.mark.parametrize("is_duplicate_reviewed", [False, True])
def test_doubled_run_keeps_its_reviewed_photos(card, monkeypatch, caplog, is_duplicate_reviewed):
    run = card.parent / "run"
    add_captions(card)
    with monkeypatch.context() as patch:
        patch.setattr(LegacyPhotoIndex, "find_digest", lambda *_: None)
        assert len(linepatrol.inspect(card, run).flight.photos) == 6
    expected = {"P1-1": "rejected", "P6-1": "open"}
    if is_duplicate_reviewed:
        Review(run, "a").change("P4-1", state="confirmed")
        expected["P4-1"] = "confirmed"
    strip_image_digests(run)

    for _ in range(2):
        inspection = linepatrol.inspect(card, run)
        assert (get_states(run), inspection.removed_photos) == (expected, [])
        assert len(inspection.flight.photos) == 3 + is_duplicate_reviewed
    assert caplog.text.count("P1 and P4") == is_duplicate_reviewed
