from pathlib import Path

import pytest

from linepatrol import RefusedError
from linepatrol.media.discovery import SKIP_MARKER_FILE_NAME, find_files_by_source, find_photos


def test_find_photos_sorts_and_skips_hidden_files(tmp_path):
    expected_names = ["b.JPG", "c.heic", "塔 #1/a.png"]
    ignored_names = [
        "._b.JPG",
        "Thumbs.db",
        ".trash/x.jpg",
        "out/x.jpg",
        f"out/{SKIP_MARKER_FILE_NAME}",
    ]
    for name in expected_names + ignored_names:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert find_photos([tmp_path, tmp_path / "b.JPG"]) == [
        tmp_path / name for name in expected_names
    ]


def test_find_photos_rejects_empty_directory(tmp_path):
    with pytest.raises(RefusedError, match="No photos found"):
        find_photos(tmp_path)


def create_files(directory, names):
    for name in names:
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).touch()
    return [directory / name for name in names]


def test_system_directories_are_skipped_at_every_level(tmp_path):
    expected = create_files(tmp_path, ["#12/a.jpg", "@north/a.jpg"])
    names = "@eaDir", "#recycle", "#snapshot", "@Recycle", "$Recycle.Bin", "~snapshot", "lost+found"
    create_files(tmp_path, [f"{parent}/{name}/a.jpg" for parent in (".", "#12") for name in names])
    assert find_photos(tmp_path) == expected


def test_redundant_copies_are_skipped_and_listed(tmp_path, caplog):
    caplog.set_level("INFO", "linepatrol")
    expected = create_files(tmp_path, ["a.JPG", "b.DNG", "c.MP4", "d.LRF", "e.dav", "x/a.dng"])
    copies = create_files(tmp_path, ["a.DNG", "c.LRF"])
    assert find_files_by_source([tmp_path], Path.is_file) == {tmp_path: expected}
    assert f"{copies[0]}, {copies[1]}." in caplog.text


def test_find_photos_lists_skipped_videos(tmp_path, caplog):
    photo, video = create_files(tmp_path, ["a.jpg", "clip.ts"])
    assert find_photos(tmp_path) == [photo]
    assert str(video) in caplog.text
