import pytest

from linepatrol import RefusedError
from linepatrol.data.loader import open_background_dataset, open_dataset
from support.label_writers import make_numbered_labels, write_photos, write_text_file, write_yolo


def test_declared_class_without_box_is_not_annotated_and_raw_file_is_ignored(tmp_path):
    write_yolo(tmp_path, make_numbered_labels("p", 1, "nest"))
    write_text_file(tmp_path / "data.yaml", "names: [nest, broken]")
    write_text_file(tmp_path / "images/p000.DNG", "raw")
    assert [photo.annotated_classes for photo in open_dataset(tmp_path).photos] == [{"nest"}]


def test_yolo_label_without_photo_is_rejected(tmp_path):
    write_yolo(tmp_path, make_numbered_labels("p", 2, "nest"))
    (tmp_path / "images/p001.jpg").unlink()
    with pytest.raises(RefusedError, match="Photo 'p001' is missing"):
        open_dataset(tmp_path)


def test_background_dataset_keeps_its_splits(tmp_path):
    write_photos(tmp_path / "listed", ["a", "b"])
    write_text_file(tmp_path / "listed/val.txt", "b")
    write_photos(tmp_path / "val/images", ["c"])
    splits = [
        photo.split
        for directory in ("listed", "val/images")
        for photo in open_background_dataset(tmp_path / directory, frozenset()).photos
    ]
    assert splits == ["train", "val", "val"]
    with pytest.raises(RefusedError, match="Pass --background a directory"):
        open_background_dataset(tmp_path / "listed/val.txt", frozenset())
