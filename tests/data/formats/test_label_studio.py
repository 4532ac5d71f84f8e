import json

import numpy as np
import pytest

import linepatrol
from linepatrol.data.loader import open_dataset
from support.label_writers import (
    BOX,
    NEST_LABELS,
    read_issue_kinds,
    read_labels_by_stem,
    write_photos,
    write_text_file,
    write_voc,
)

SIZE = {"original_width": 200, "original_height": 100}
NEST = {"x": 5, "y": 20, "width": 25, "height": 70, "rotation": 0, "rectanglelabels": ["nest"]}


def make_annotation(*values, **fields):
    return {"result": [SIZE | {"value": value} for value in values]} | fields


def write_tasks(directory, annotations_by_url):
    tasks = [
        {"data": {"photo": url}, "annotations": annotations, "predictions": [7]}
        for url, annotations in annotations_by_url.items()
    ]
    write_text_file(directory / "project-1.json", json.dumps(tasks))


@pytest.mark.parametrize(
    ("stem", "url"),
    [
        ("塔 (1)", "/data/upload/3/0a1b2c3d-%E5%A1%94_1.jpg"),
        ("塔 a+b", "/data/local-files/?d=flight%5C%E5%A1%94%20a+b.jpg"),
        ("a", "https://example.com/bucket/a.jpg?Signature=x/y.z"),
    ],
)
def test_url_is_matched_to_original_photo(tmp_path, stem, url):
    write_photos(tmp_path, [stem])
    write_tasks(tmp_path, {url: [make_annotation(NEST)]})
    assert read_labels_by_stem(tmp_path) == {stem: [("nest", BOX)]}


def test_only_latest_submitted_annotation_is_read(tmp_path):
    write_photos(tmp_path, ["edited", "empty", "skipped", "untouched"])
    annotations_by_url = {
        "edited.jpg": [
            make_annotation(NEST, updated_at="2026-02"),
            make_annotation(updated_at="2026-01"),
        ],
        "empty.jpg": [make_annotation()],
        "skipped.jpg": [make_annotation(was_cancelled=True)],
        "untouched.jpg": [],
    }
    write_tasks(tmp_path, annotations_by_url)
    prelabels = [{"data": {"image": "untouched.jpg"}, "predictions": [make_annotation(NEST)]}]
    write_text_file(tmp_path / "tasks.json", json.dumps(prelabels))

    assert read_labels_by_stem(tmp_path) == {"edited": [("nest", BOX)], "empty": []}


def test_json_min_is_read(tmp_path):
    write_photos(tmp_path, ["a", "empty", "untouched"])
    records = [
        {"id": 1, "image": "a.jpg", "boxes": [NEST | SIZE], "annotation_id": 4},
        {"id": 2, "image": "empty.jpg", "annotation_id": 5},
        {"id": 3, "image": "untouched.jpg", "annotation_id": None},
    ]
    write_text_file(tmp_path / "export.json", json.dumps(records))
    assert read_labels_by_stem(tmp_path) == NEST_LABELS | {"empty": []}


@pytest.mark.parametrize("degrees", [90, *np.random.default_rng(0).uniform(0, 360, 4).tolist()])
def test_rectangle_rotates_about_its_first_corner(tmp_path, degrees):
    write_photos(tmp_path, "a")
    value = NEST | {"x": 50, "y": 50, "width": 20, "height": 10, "rotation": degrees}
    write_tasks(tmp_path, {"a.jpg": [make_annotation(value)]})
    corners = 100 + 50j + np.array([0, 40, 10j, 40 + 10j]) * np.exp(1j * np.radians(degrees))
    expected = corners.real.min(), corners.imag.min(), corners.real.max(), corners.imag.max()
    assert open_dataset(tmp_path).photos[0].ground_truth.xyxy[0] == pytest.approx(expected)


def test_polygon_and_ellipse_become_boxes_and_point_is_reported(tmp_path):
    write_photos(tmp_path, "a")
    annotation = make_annotation(
        {"points": [[5, 20], [30, 50], [10, 90]], "polygonlabels": ["nest"]},
        {"x": 17.5, "y": 55, "radiusX": 12.5, "radiusY": 35, "ellipselabels": ["kite"]},
        {"x": 5, "y": 5, "width": 1, "keypointlabels": ["bolt"]},
        {"choices": ["blurred"]},
    )
    write_tasks(tmp_path, {"a.jpg": [annotation]})
    assert read_labels_by_stem(tmp_path) == {"a": [("nest", BOX), ("kite", BOX)]}
    assert read_issue_kinds(tmp_path) == ["not_a_box"]


def test_converted_dataset_keeps_boxes_and_splits(tmp_path):
    write_voc(tmp_path / "source/val", NEST_LABELS | {"empty": []})
    linepatrol.convert_data(tmp_path / "source", tmp_path / "out", "label-studio")
    assert read_labels_by_stem(tmp_path / "out") == NEST_LABELS | {"empty": []}
    assert {photo.split for photo in open_dataset(tmp_path / "out").photos} == {"val"}


def test_region_is_named_by_choices_only_if_it_has_no_label(tmp_path):
    write_photos(tmp_path, "ab")
    rectangle = {key: value for key, value in NEST.items() if key != "rectanglelabels"}
    annotations_by_url = {
        "a.jpg": [make_annotation(rectangle, rectangle | {"choices": ["nest"]})],
        "b.jpg": [make_annotation(NEST, rectangle | {"choices": ["large"]})],
    }
    write_tasks(tmp_path, annotations_by_url)
    assert read_labels_by_stem(tmp_path) == {stem: [("nest", BOX)] for stem in "ab"}

    write_tasks(tmp_path, {"a.jpg": [make_annotation(rectangle)]})
    assert "unreadable_labels" in read_issue_kinds(tmp_path)
