import json
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from linepatrol import RefusedError
from linepatrol.data.loader import open_dataset
from support.label_writers import (
    BOX,
    NEST_LABELS,
    WRITERS,
    build_coco_content,
    read_labels_by_stem,
    read_splits_by_stem,
    replace_in_file,
    write_coco,
    write_cvat,
    write_labelme,
    write_photos,
    write_text_file,
    write_voc,
    write_yolo,
)

BOXES = st.tuples(
    st.integers(0, 99), st.integers(0, 49), st.integers(100, 200), st.integers(50, 100)
)
OBJECTS = st.lists(st.tuples(st.sampled_from(["绝缘子", "no", "bird nest"]), BOXES), max_size=4)


@pytest.mark.parametrize("writer", WRITERS)
@given(OBJECTS, OBJECTS, st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "gbk"]))
def test_round_trip(tmp_path_factory, writer, first, second, encoding):
    directory = tmp_path_factory.mktemp("dataset")
    photos = {"a.1": first, "塔 #2": second}
    writer(directory, photos, encoding)
    assert read_labels_by_stem(directory) == photos


@pytest.mark.parametrize("writer", WRITERS)
@given(st.data())
def test_mutated_label_file_is_read_or_rejected(tmp_path_factory, writer, data):
    directory = tmp_path_factory.mktemp("dataset")
    writer(directory, NEST_LABELS)
    label_file = data.draw(
        st.sampled_from(sorted(p for p in directory.rglob("*.*") if p.suffix != ".jpg"))
    )
    text = label_file.read_text()
    start = data.draw(st.integers(0, len(text)))
    fragment = data.draw(st.sampled_from(["", "-", "9e99", "null", "[", '"', "<", " ", "\0", ","]))
    write_text_file(
        label_file, text[:start] + fragment + text[start + data.draw(st.integers(0, 4)) :]
    )
    try:
        photos = open_dataset(directory).photos
    except RefusedError as error:
        message = str(error)
    else:
        message = str(photos[0].path)
        assert len(photos[0].ground_truth.clip_to_image(photos[0].size_wh)) == len(
            photos[0].ground_truth
        )
    assert message.startswith(str(directory))


@pytest.mark.parametrize("name", ["yolo", "coco", "cvat", "labelme"])
def test_real_exports_match_voc(shared_directory, name):
    voc, other = (
        sorted(
            (stem, *item)
            for stem, objects in read_labels_by_stem(shared_directory / "files/formats" / n).items()
            for item in objects
        )
        for n in ("voc", name)
    )
    assert len(voc) == 16
    assert other == voc


def test_roboflow_exports(tmp_path):
    for split in ("train", "valid", "test"):
        photos = {f"{split}_jpg.rf.0f3a": [("nest", BOX)]}
        write_yolo(tmp_path / "yolo" / split, photos)
        (tmp_path / "yolo" / split / "data.yaml").unlink()
        content = build_coco_content(photos)
        content["categories"].append({"id": 9, "name": "nest", "supercategory": "none"})
        write_photos(tmp_path / "coco" / split, photos)
        write_text_file(tmp_path / "coco" / split / "_annotations.coco.json", json.dumps(content))
    split_entries = "train: ../train/images\nval: ../valid/images\ntest: ../test/images"
    write_text_file(
        tmp_path / "yolo/data.yaml",
        f"{split_entries}\nnc: 1\nnames: ['nest']\nroboflow:\n  version: 2",
    )
    for directory in (tmp_path / "yolo", tmp_path / "coco"):
        write_text_file(directory / "README.roboflow.txt", "Exported on 1 May")
        assert [*read_splits_by_stem(directory).values()] == ["test", "train", "val"]
        assert [*read_labels_by_stem(directory).values()] == [[("nest", BOX)]] * 3


def test_secondary_format_applies_only_to_unlabeled_photos(tmp_path):
    write_voc(tmp_path, NEST_LABELS)
    write_text_file(tmp_path / "JPEGImages/a.txt", "stale")
    write_yolo(tmp_path, {"b": [("kite", BOX)]})
    write_labelme(tmp_path, {"c": []})
    assert read_labels_by_stem(tmp_path) == {"a": [("nest", BOX)], "b": [("kite", BOX)], "c": []}


@pytest.mark.parametrize(
    ("writer", "file_name", "old", "new", "cause"),
    [
        (write_voc, "Annotations/a.xml", "</annotation>", "", "not valid XML"),
        (write_voc, "Annotations/a.xml", "<anno", '<!DOCTYPE a [<!ENTITY b "c">]><anno', "entit"),
        (write_voc, "Annotations/a.xml", ">10<", ">ten<", "not a number"),
        (write_voc, "Annotations/a.xml", ">10<", ">nan<", "not a number"),
        (write_voc, "Annotations/a.xml", ">10<", ">70<", "inverted"),
        (write_voc, "Annotations/a.xml", ">200<", ">4000<", "image of 4000x100"),
        (write_yolo, "labels/a.txt", "0 0.175", "3 0.175", "Class 3 on line 1"),
        (write_yolo, "labels/a.txt", "0.175", "35", "in pixels"),
        (write_yolo, "labels/a.txt", "0.175", "", "Line 1 has 4 values"),
        (write_yolo, "data.yaml", "names", "val: gone.txt\nnames", "matches no photo"),
        (write_coco, "labels.json", '"bbox"', '"box"', "bbox"),
        (write_coco, "labels.json", '"category_id": 0', '"category_id": 1', "not both listed"),
        (write_coco, "labels.json", "a.jpg", "b.jpg", "Photo 'b' is missing"),
        (write_cvat, "annotations.xml", 'ybr="90"', "", "'' of <box> attribute ybr"),
        (write_cvat, "annotations.xml", "nest", " ", "no printable class name"),
        (write_labelme, "images/a.json", "[[60, 20], [10, 90]]", "[]", "shapes.0.points"),
        (write_labelme, "images/a.json", "}]}", "}", "not valid JSON"),
    ],
)  # fmt: skip
def test_invalid_labels_are_rejected_with_file_and_cause(
    tmp_path, writer, file_name, old, new, cause
):
    writer(tmp_path, {"a": [("nest", BOX)]})
    replace_in_file(tmp_path / file_name, old, new)
    with pytest.raises(RefusedError, match=cause) as error:
        open_dataset(tmp_path)
    assert str(error.value).startswith(str(tmp_path / file_name))


@pytest.mark.parametrize(
    ("writer", "file_name", "content", "cause"),
    [
        (write_voc, "Annotations/a.xml", "<a>" * 100_000, "depth exceeds the limit of 32"),
        (write_coco, "labels.json", "[" * 100_000, "nested too deeply"),
        (write_yolo, "data.yaml", "names: " + "[" * 5000, "nested too deeply"),
        (write_yolo, "dataset.toml", "covers = " + "[" * 5000, "nested too deeply"),
        (write_yolo, "labels/a.txt", "0 .5 .5 .1 .1\n" * 2001, "limit of 2000 boxes"),
        (write_yolo, "labels/a.txt", 2_000_001, "limit of 2 MB"),
        (write_voc, "Annotations/a.xml", 2_000_001, "limit of 2 MB"),
        (write_cvat, "annotations.xml", 100_000_001, "limit of 100 MB"),
        (write_coco, "labels.json", 500_000_001, "limit of 500 MB"),
    ],
    ids=lambda value: value[:12] if isinstance(value, str) else None,
)
def test_label_files_over_a_limit_are_rejected(tmp_path, writer, file_name, content, cause):
    writer(tmp_path, NEST_LABELS)
    if isinstance(content, int):
        os.truncate(tmp_path / file_name, content)
    else:
        write_text_file(tmp_path / file_name, content)
    with pytest.raises(RefusedError, match=cause):
        open_dataset(tmp_path)
