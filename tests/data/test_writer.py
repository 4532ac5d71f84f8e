import json
import shutil

import pytest
from pycocotools.coco import COCO

import linepatrol
from linepatrol import RefusedError
from linepatrol.data.loader import open_dataset
from linepatrol.media.discovery import find_photos
from support.label_writers import (
    BOX,
    build_coco_content,
    make_numbered_labels,
    read_labels_by_stem,
    read_splits_by_stem,
    write_coco,
    write_labelme,
    write_text_file,
    write_voc,
    write_yolo,
)

FORMATS = ["voc", "yolo", "coco"]


def read_file_contents(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


@pytest.mark.parametrize("to", FORMATS)
def test_conversion_round_trip(tmp_path, to):
    train = {"塔 #1": [("绝缘子", BOX), ("no", (0, 0, 200, 100))], "empty": []}
    write_labelme(tmp_path / "dataset/train", train)
    write_labelme(tmp_path / "dataset/val", {"v": [("a: <b>", BOX)]})
    write_text_file(
        tmp_path / "dataset/dataset.toml",
        'terms = "内部"\ncovers = ["kite"]\ncovers_photos = "v.*"',
    )
    original_contents = read_file_contents(tmp_path / "dataset")

    linepatrol.convert_data(tmp_path / "dataset", tmp_path / "test", to)

    assert read_labels_by_stem(tmp_path / "test") == read_labels_by_stem(tmp_path / "dataset")
    assert read_splits_by_stem(tmp_path / "test") == read_splits_by_stem(tmp_path / "dataset")
    converted = open_dataset(tmp_path / "test")
    assert converted.manifest.terms == "内部"
    assert [p.path.stem for p in converted.photos if "kite" in p.annotated_classes] == ["v"]
    assert {p.path.read_bytes() for p in converted.photos} < {*original_contents.values()}
    assert read_file_contents(tmp_path / "dataset") == original_contents


@pytest.mark.parametrize("to", FORMATS)
def test_colliding_file_names_keep_their_labels(tmp_path, to):
    for tower in ("t1", "t2"):
        write_voc(tmp_path / "dataset" / tower, {"DJI_0001": [(tower, BOX)]})
    write_voc(tmp_path / "dataset/t3", {"classes": [("t3", BOX)]})
    linepatrol.convert_data(tmp_path / "dataset", tmp_path / "new", to)
    actual = {stem[:2]: objects for stem, objects in read_labels_by_stem(tmp_path / "new").items()}
    assert actual == {tower: [(tower, BOX)] for tower in ("t1", "t2", "t3")}


def test_coco_output_keeps_crowds_and_attributes(tmp_path):
    photos = {"a": [("bird", BOX), ("bird", (0, 0, 9, 9))]}
    write_coco(tmp_path / "dataset", photos)
    content = build_coco_content(photos)
    content["annotations"][0] |= {"attributes": {"difficult": True}, "area": 12}
    content["annotations"][1]["iscrowd"] = 1
    write_text_file(tmp_path / "dataset/labels.json", json.dumps(content))

    linepatrol.convert_data(tmp_path / "dataset", tmp_path / "coco", "COCO")
    linepatrol.convert_data(tmp_path / "coco", tmp_path / "voc", "voc")

    written = COCO(tmp_path / "coco/annotations/instances_train.json").anns.values()
    assert [(a["bbox"], a["area"], a["iscrowd"]) for a in written] == [
        ([10, 20, 50, 70], 12, 0),
        ([0, 0, 9, 9], 81, 1),
    ]
    [photo] = open_dataset(tmp_path / "voc").photos
    assert (len(photo.ground_truth), photo.difficult_indices) == (1, {0})


def test_yolo_output_keeps_class_indices(tmp_path):
    write_yolo(tmp_path / "dataset", make_numbered_labels("p", 1, "nest"))
    write_text_file(tmp_path / "dataset/data.yaml", "names: [zebra, unused]")
    linepatrol.convert_data(tmp_path / "dataset", tmp_path / "new", "yolo")
    assert open_dataset(tmp_path / "new").classes == ["zebra", "unused"]


def test_nested_output_is_not_read_or_overwritten(tmp_path):
    write_voc(tmp_path, make_numbered_labels("p", 2, "nest"))
    photos = find_photos(tmp_path)
    linepatrol.convert_data(tmp_path, tmp_path / "new", "voc")
    assert find_photos(tmp_path) == photos
    assert read_labels_by_stem(tmp_path) == read_labels_by_stem(tmp_path / "new")
    with pytest.raises(RefusedError, match="is not empty"):
        linepatrol.convert_data(tmp_path, tmp_path / "new", "yolo")


def test_interrupted_conversion_is_atomic_and_resumes(tmp_path, monkeypatch):
    def interrupt_copying(stage, done, *_):
        if (stage, done) == ("Copying", 2):
            raise KeyboardInterrupt

    write_voc(tmp_path / "dataset", make_numbered_labels("p", 3, "nest"))
    with pytest.raises(KeyboardInterrupt):
        linepatrol.convert_data(
            tmp_path / "dataset", tmp_path / "new", "voc", progress=interrupt_copying
        )
    assert not (tmp_path / "new").exists()

    changed = next(tmp_path.glob("dataset/*/p000.jpg"))
    changed.write_bytes(changed.read_bytes() + b"changed")
    copied, copy = [], shutil.copyfile
    monkeypatch.setattr(shutil, "copyfile", lambda a, b: copied.append(a.stem) or copy(a, b))
    assert len(linepatrol.convert_data(tmp_path / "dataset", tmp_path / "new", "voc").photos) == 3
    assert copied == ["p000", "p002"]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["dataset", "new"]


def test_existing_empty_directory_is_staged_internally(tmp_path):
    """The output directory may be a mount point, so nothing is staged next to it."""
    write_voc(tmp_path / "dataset", make_numbered_labels("p", 2, "nest"))
    (tmp_path / "output").mkdir()
    parent_entries = set()

    def record_parent_entries(*_):
        parent_entries.update(path.name for path in tmp_path.iterdir())

    linepatrol.convert_data(
        tmp_path / "dataset", tmp_path / "output", "voc", progress=record_parent_entries
    )
    assert parent_entries == {"dataset", "output"}
    assert not [*tmp_path.glob("output/.*")]
