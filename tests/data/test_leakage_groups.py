import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import linepatrol
from linepatrol.data.merged_dataset import build_dataset_splits
from linepatrol.geo.geodesy import GeoPosition, cluster_positions, convert_to_ecef
from support.label_writers import (
    make_gps_exif,
    make_numbered_labels,
    make_test_image,
    read_splits_by_stem,
    write_text_file,
    write_voc,
)


def write_towers(directory, tower_count, photos_per_tower):
    """Write towers 300 m apart, such that adjacent file names belong to different towers."""
    write_voc(directory, make_numbered_labels("p", tower_count * photos_per_tower, "nest"))
    for index, path in enumerate(sorted(directory.rglob("*.jpg"))):
        position = 39 + 0.0027 * (index % tower_count), 117 + 0.0001 * (index // tower_count)
        make_test_image(path.name).save(path, exif=make_gps_exif(*position))


def test_tower_photos_share_a_split(tmp_path):
    write_towers(tmp_path / "dataset", tower_count=10, photos_per_tower=4)
    linepatrol.split_data(tmp_path / "dataset", tmp_path / "new")
    splits = build_dataset_splits([tmp_path / "dataset"])

    split_by_stem = read_splits_by_stem(tmp_path / "new")
    assert len({(int(stem[1:]) % 10, split) for stem, split in split_by_stem.items()}) == 10
    assert sorted(split_by_stem.values()).count("train") == 32
    for photos in (splits.validation_split, splits.calibration_split):
        assert (len(photos), len({int(photo.path.stem[1:]) % 10 for photo in photos})) == (4, 1)


@pytest.mark.parametrize(
    "pattern",
    [
        "clip{0}_frame{1}",
        "DJI_000{0}_00{1}",
        "视频{0}/00{1}",
        "video{0}/images/00{1}",
        "train{1}/clip{0}_00{1}",
        "x{0}_mp4-{1}_jpg.rf.a{1}",
        "{0}x_jpg.rf.{1}f",
    ],
)
def test_video_frames_share_a_split(tmp_path, pattern):
    for video in range(5):
        for frame in range(4):
            path = tmp_path / "dataset" / f"{pattern.format(video, frame)}.jpg"
            shape = {"label": "nest", "points": [[video, 0], [50, 50]]}
            write_text_file(path.with_suffix(".json"), json.dumps({"shapes": [shape]}))
            make_test_image(f"{video} {frame}").save(path)
    written = linepatrol.split_data(tmp_path / "dataset", tmp_path / "new", ratio="1:1")
    assert len({(photo.ground_truth.xyxy[0, 0], photo.split) for photo in written.photos}) == 5


def test_duplicates_share_a_split(tmp_path):
    write_voc(
        tmp_path / "dataset",
        make_numbered_labels("a", 10, "nest") | make_numbered_labels("z", 10, "nest"),
    )
    for index, path in enumerate(sorted((tmp_path / "dataset").rglob("*.jpg"))):
        make_test_image(str(index % 10)).rotate(180 * (index // 10)).save(path)
    linepatrol.split_data(tmp_path / "dataset", tmp_path / "new", ratio="5:3:2")
    splits = read_splits_by_stem(tmp_path / "new")
    assert len({(stem[1:], split) for stem, split in splits.items()}) == 10


def test_single_tower_split_requires_ungrouped(tmp_path, run_cli, caplog):
    write_towers(tmp_path / "dataset", tower_count=1, photos_per_tower=10)
    command = "data", "split", tmp_path / "dataset", "--out", tmp_path / "new"

    rejected_result = run_cli(*command)
    assert (rejected_result.returncode, (tmp_path / "new").exists()) == (2, False)
    assert "10 of its 10 photos show one tower" in rejected_result.stderr
    assert run_cli(*command, "--ungrouped").returncode == 0
    assert len(build_dataset_splits([tmp_path / "dataset"]).validation_split) == 1
    assert "inflates the metrics" in caplog.text


@given(st.lists(st.tuples(st.floats(50, 50.003), st.floats(179.998, 180.002)), max_size=12))
def test_position_clusters_are_connected_components(coordinates):
    positions = [GeoPosition(lat, (lon + 180) % 360 - 180) for lat, lon in coordinates]
    points = convert_to_ecef(positions)
    adjacency = np.linalg.norm(points[:, None] - points, axis=-1) <= 60
    reachability = np.linalg.matrix_power(adjacency, 12)
    assert {*map(tuple, cluster_positions(positions, 60))} == {
        tuple(np.flatnonzero(row)) for row in reachability
    }


def test_one_degree_of_latitude_is_111_km():
    points = convert_to_ecef([GeoPosition(39, 117), GeoPosition(40, 117)])
    assert np.linalg.norm(points[0] - points[1]) == pytest.approx(111_195, rel=1e-4)
