import pytest

import linepatrol
from linepatrol.data.loader import open_dataset
from support.label_writers import (
    BOX,
    NEST_LABELS,
    WRITERS,
    make_numbered_labels,
    read_issue_kinds,
    read_splits_by_stem,
    write_text_file,
    write_voc,
    write_yolo,
)


@pytest.mark.parametrize("writer", WRITERS)
def test_directory_names_define_splits(tmp_path, writer):
    for directory, box in (("train", BOX), ("Valid", (1, 2, 3, 4)), ("test", (5, 6, 7, 8))):
        writer(tmp_path / directory, {"a": [("nest", box)]})
    actual = {
        (photo.split, photo.path.parts[-3], round(photo.ground_truth.xyxy[0, 0]))
        for photo in open_dataset(tmp_path).photos
    }
    assert actual == {("train", "train", 10), ("val", "Valid", 1), ("test", "test", 5)}


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize(
    ("train", "val"),
    [
        ("training_data/train", "training_data/val"),
        ("trainset", "valset"),
        ("训练集", "验证集"),
        ("a", "val2017/line_test"),
    ],
)
def test_split_name_variants(tmp_path, writer, train, val):
    writer(tmp_path / train, make_numbered_labels("t", 1, "nest"))
    writer(tmp_path / val, make_numbered_labels("v", 1, "nest"))
    assert read_splits_by_stem(tmp_path) == {"t000": "train", "v000": "val"}


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize(
    "files",
    [
        {"ImageSets/Main/val.txt": "p001\r\n", "ImageSets/Segmentation/val.txt": "p000"},
        {"ImageSets/val.txt": "p001.jpg"},
        {"train.txt": "data/obj/p000.jpg", "valid.txt": "data/obj/p001.jpg"},
        {"a.names": "nest", "a.data": "train = x/a.txt\nvalid= x/test.txt", "test.txt": "p001.jpg"},
        {"cfg/set.yaml": "names: [nest]\nval: /home/other/fold.txt", "cfg/fold.txt": "./p001.jpg"},
    ],
)
def test_list_files_define_splits(tmp_path, writer, files):
    writer(tmp_path, make_numbered_labels("p", 2, "nest"))
    for name, text in files.items():
        write_text_file(tmp_path / name, text)
    assert read_splits_by_stem(tmp_path) == {"p000": "train", "p001": "val"}


@pytest.mark.parametrize(
    ("directory", "entries", "split"),
    [
        ("b", "train: images\nval: images/b", "val"),
        ("b", "train: images\nval: images", "train"),
        ("b", "train: images\nval: images/b\ntest: images/b", "val"),
        ("val", "train: ../train/images\nval: ../valid/images", "val"),
    ],
)
def test_selected_yaml_defines_splits(tmp_path, directory, entries, split):
    write_yolo(tmp_path, make_numbered_labels("p", 2, "nest"))
    (tmp_path / "images" / directory).mkdir()
    (tmp_path / "images/p001.jpg").rename(tmp_path / "images" / directory / "p001.jpg")
    write_text_file(tmp_path / "data.yaml", "names: [other]\nval: images")
    write_text_file(tmp_path / "fold.yaml", f"names: [nest]\n{entries}")
    assert read_splits_by_stem(tmp_path / "fold.yaml") == {"p000": "train", "p001": split}


def test_photo_in_two_list_files_is_reported(tmp_path):
    write_voc(tmp_path, make_numbered_labels("p", 2, "nest"))
    write_text_file(tmp_path / "ImageSets/Main/trainval.txt", "p000\np001")
    write_text_file(tmp_path / "ImageSets/Main/val.txt", "p001")
    assert linepatrol.check_data(tmp_path, out=None).problems == []

    write_text_file(tmp_path / "ImageSets/Main/train.txt", "p000\np001")
    [issue] = linepatrol.check_data(tmp_path, out=None).problems
    assert (issue.kind, issue.file.name) == ("copy_across_parts", "p001.jpg")


def test_unmatched_list_entries_are_reported(tmp_path):
    write_voc(tmp_path, NEST_LABELS)
    write_text_file(tmp_path / "val.txt", "a 1\nb")
    assert (read_splits_by_stem(tmp_path), read_issue_kinds(tmp_path)) == (
        {"a": "val"},
        ["unknown_name_on_list"],
    )
    write_text_file(tmp_path / "val.txt", "b")
    assert read_issue_kinds(tmp_path) == ["missing_photo"]
