"""The next SD card loses no finding, and a deleted photo leaves the run."""

import shutil

import pytest
from PIL import Image
from PIL.ExifTags import Base

import linepatrol
from support.exif_edits import edit_exif
from support.run_helpers import write_video

BROKEN, NEST = "tower-1/RENDER_0001.jpg", "tower-2/RENDER_0004.jpg"
MISSING_DISC = "tower-3/RENDER_0005.jpg"


@pytest.fixture
def write_file(flight_directory, tmp_path):
    """Return a function that writes an example photo, or a video of it, under `flights`."""

    def write_photo_or_video(photo_name, file_name):
        path = tmp_path / "flights" / file_name
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.suffix == ".MP4":
            write_video(path, [Image.open(flight_directory / photo_name).resize((640, 480))] * 2)
        else:
            shutil.copy(flight_directory / photo_name, path)
        return path

    return write_photo_or_video


def inspect_flights(tmp_path, **options):
    """Return the labels of the findings, and the numbers of the removed photos."""
    inspection = linepatrol.inspect(tmp_path / "flights", tmp_path / "run", **options)
    labels = {entry.finding.label for entry in inspection.findings}
    return labels, [photo.number for photo, _ in inspection.removed_photos]


@pytest.mark.parametrize(
    ("file_name", "unchanged_name"),
    [
        ("card/DJI_0001.MP4", "other/x.jpg"),
        ("card/DJI_0001.MP4", "card/DJI_0002.JPG"),
        ("card/DJI_0001.JPG", "card/DJI_0002.JPG"),
    ],
)
def test_overwritten_file_stays_beside_unchanged_files(
    write_file, tmp_path, file_name, unchanged_name
):
    write_file(BROKEN, unchanged_name)
    for photo_name in (NEST, MISSING_DISC):
        write_file(photo_name, file_name)
        labels, removed_numbers = inspect_flights(tmp_path)
    assert (labels, removed_numbers) == ({"broken", "nest", "missing_disc"}, [])


def test_card_with_other_names_is_detected_through_parent_directory(write_file, tmp_path):
    write_file(BROKEN, "other/x.jpg")
    path = write_file(NEST, "card/DJI_0001.JPG")
    inspect_flights(tmp_path)
    path.unlink()
    write_file(MISSING_DISC, "card/DJI_0002.JPG")
    assert inspect_flights(tmp_path) == ({"broken", "nest", "missing_disc"}, [])


def test_edited_photo_replaces_its_original(write_file, tmp_path):
    write_file(BROKEN, "card/DJI_0001.JPG")
    path = write_file(NEST, "card/DJI_0002.JPG")
    inspect_flights(tmp_path)
    with Image.open(path) as image:
        image.save(path, quality=95, exif=image.getexif())
    assert inspect_flights(tmp_path) == ({"broken", "nest"}, [2])


def test_deleted_photo_leaves_although_all_other_files_are_tagged(write_file, tmp_path):
    tagged_path = write_file(BROKEN, "card/DJI_0001.JPG")
    deleted_path = write_file(NEST, "card/DJI_0002.JPG")
    deleted_path.with_name("empty.jpg").touch()
    inspect_flights(tmp_path)
    deleted_path.unlink()
    edit_exif(tagged_path, {Base.ImageDescription: "caption"})

    assert inspect_flights(tmp_path) == ({"broken"}, [2])
    assert len(linepatrol.report(tmp_path / "run", formats=["csv"]).inspection.unread) == 1


def test_interrupted_inspection_of_next_card_loses_nothing(write_file, tmp_path):
    def interrupt(*_):
        raise KeyboardInterrupt

    write_file(NEST, "card/DJI_0001.JPG")
    inspect_flights(tmp_path)
    write_file(MISSING_DISC, "card/DJI_0001.JPG")
    with pytest.raises(KeyboardInterrupt):
        inspect_flights(tmp_path, progress=interrupt)
    assert inspect_flights(tmp_path) == ({"nest", "missing_disc"}, [])
