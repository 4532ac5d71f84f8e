"""Ultralytics' predictions.json and COCO results, in `evaluate` and `inspect`."""

import json
from pathlib import Path

import pytest
from PIL import Image

import linepatrol
from linepatrol.evaluation.path_matching import match_paths
from support.label_writers import write_text_file

NAMES = ["string", "nest", "kite"]
STEMS = ["0002", "b"]


def write_json(path, content):
    write_text_file(path, json.dumps(content))
    return path


def write_results(directory, category_ids, has_file_names=True, **changes):
    results = [
        {"image_id": int(stem) if stem.isdecimal() else stem, "category_id": category_id}
        | {"bbox": [20, 20, 20, 20], "score": 0.9}
        | ({"file_name": f"{stem}.jpg"} if has_file_names else {})
        | changes
        for stem, category_id in zip(STEMS, category_ids, strict=False)
    ]
    return write_json(directory / "predictions.json", results)


def write_dataset(directory, class_indices, first_coco_id=None):
    """Write YOLO labels, or else a COCO file whose category IDs start at `first_coco_id`."""
    (directory / "images").mkdir(parents=True)
    for index, stem in enumerate(STEMS):
        Image.new("RGB", (100, 100), (90 * index, 50, 0)).save(directory / f"images/{stem}.jpg")
    if first_coco_id is None:
        write_text_file(directory / "data.yaml", f"names: {NAMES}")
        for stem, index in zip(STEMS, class_indices, strict=True):
            write_text_file(directory / f"labels/{stem}.txt", f"{index} 0.3 0.3 0.2 0.2")
        return directory
    content = {
        "images": [{"id": i, "file_name": f"{stem}.jpg"} for i, stem in enumerate(STEMS, 1)],
        "categories": [{"id": i, "name": name} for i, name in enumerate(NAMES, first_coco_id)],
        "annotations": [
            {"image_id": i, "category_id": index + first_coco_id, "bbox": [20, 20, 20, 20]}
            for i, index in enumerate(class_indices, 1)
        ],
    }
    write_json(directory / "coco.json", content)
    return directory


@pytest.mark.parametrize("first_coco_id", [None, 0, 1])
@pytest.mark.parametrize(
    ("class_indices", "offset", "has_file_names"),
    [((0, 1), 1, True), ((0, 1), 0, False), ((1, 2), 1, False)],
)
def test_evaluate_resolves_category_ids(
    tmp_path, first_coco_id, class_indices, offset, has_file_names
):
    data = write_dataset(tmp_path / "data", class_indices, first_coco_id)
    path = write_results(tmp_path, [index + offset for index in class_indices], has_file_names)
    overall = linepatrol.evaluate(data, predictions=path, rename={"string": "disc"}).summary.overall
    assert (overall.found, overall.false_alarms) == (2, 0)


@pytest.mark.parametrize(
    ("category_ids", "expected_message"), [((1, 2), "from 0 or from 1"), ((0, 3), "do not fit")]
)
def test_evaluate_refuses_unclear_category_ids(tmp_path, category_ids, expected_message):
    data = write_dataset(tmp_path / "data", (0, 1))
    path = write_results(tmp_path, category_ids, has_file_names=False)
    with pytest.raises(linepatrol.RefusedError, match=expected_message):
        linepatrol.evaluate(data, predictions=path)


def test_inspect_applies_classes_and_threshold(tmp_path):
    photos = write_dataset(tmp_path / "data", (0, 1)) / "images"
    write_text_file(
        tmp_path / "classes.toml", "[classes]\nnest.id=1\nstring={id=0,role='component'}"
    )
    options = {"predictions": write_results(tmp_path, (1, 2)), "classes": tmp_path / "classes.toml"}
    [entry] = linepatrol.inspect(photos, tmp_path / "run", **options).findings
    assert (entry.finding.label, entry.finding.box) == ("nest", (20, 20, 40, 40))
    assert not linepatrol.inspect(photos, tmp_path / "run", min_score=0.95, **options).findings


def test_inspect_reads_coco_ids_from_their_file(tmp_path):
    data = write_dataset(tmp_path / "data", (0, 1), first_coco_id=1)
    path = write_results(tmp_path, (3,), has_file_names=False, image_id=1)
    with pytest.raises(linepatrol.RefusedError, match="--coco"):
        linepatrol.inspect(data, tmp_path / "run", predictions=path)
    inspection = linepatrol.inspect(
        data, tmp_path / "run", predictions=path, coco=data / "coco.json"
    )
    assert [entry.finding.label for entry in inspection.findings] == ["kite"]


def test_inspect_lists_photos_without_a_matching_record(tmp_path):
    photos = write_dataset(tmp_path / "data", (0, 1)) / "images"
    detections = [{"label": "nest", "score": 0.1, "box": [1, 1, 9, 9]}]
    record = {"image": "b.jpg", "width": 100, "height": 100, "detections": detections}
    for run_name, changes, expected in (("a", {}, (1, 1)), ("b", {"width": 50}, (0, 2))):
        path = write_json(tmp_path / "predictions.jsonl", record | changes)
        inspection = linepatrol.inspect(photos, tmp_path / run_name, predictions=path)
        assert (len(inspection.findings), len(inspection.unread)) == expected


def test_photo_does_not_take_the_record_of_another_directory():
    photos = [Path("one/a.jpg"), Path("three/a.jpg")]
    assert match_paths(["one/a.jpg", "two/a.jpg"], photos, Path()) == {photos[0]: 0}
    with pytest.raises(linepatrol.RefusedError, match="no unique record"):
        match_paths(["a.jpg"], photos, Path())
