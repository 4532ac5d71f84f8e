import json

import pytest

import linepatrol
from linepatrol import RefusedError
from linepatrol.data.merged_dataset import build_dataset_splits
from support.label_writers import (
    BOX,
    build_coco_content,
    make_numbered_labels,
    write_coco,
    write_photos,
    write_text_file,
    write_voc,
    write_yolo,
)


def test_validation_only_dataset_is_the_validation_split(tmp_path):
    write_voc(tmp_path / "train", make_numbered_labels("t", 20, "nest"))
    write_voc(tmp_path / "val", make_numbered_labels("v", 20, "nest"))
    splits = build_dataset_splits([tmp_path / "train", tmp_path / "val"])
    assert [photo.path.name[0] for photo in splits.validation_split] == ["v"] * 20


def test_crowd_class_is_not_annotated(tmp_path):
    photos = {"a": [("bird", BOX), ("nest", BOX)]}
    write_coco(tmp_path, photos)
    content = build_coco_content(photos)
    content["annotations"][0]["iscrowd"] = 1
    write_text_file(tmp_path / "labels.json", json.dumps(content))
    [photo] = build_dataset_splits([tmp_path]).train_split
    assert (photo.ground_truth.labels.tolist(), photo.annotated_classes) == (["nest"], {"nest"})


def test_datasets_merge_by_class_name(tmp_path):
    write_voc(tmp_path / "one", {"a": [("Insulator", BOX), ("broken", BOX)]})
    write_yolo(tmp_path / "two", {stem: [("insulator", BOX), ("nest", BOX)] for stem in "bc"})
    write_text_file(tmp_path / "two/dataset.toml", 'covers = ["BROKEN"]\ncovers_photos = "c.*"')
    write_photos(tmp_path / "fields", ["d"])

    splits = build_dataset_splits([tmp_path / "one", tmp_path / "two"], [tmp_path / "fields"])

    all_classes = {"Insulator", "broken", "nest"}
    assert set(splits.classes) == all_classes
    assert {photo.path.stem: photo.annotated_classes for photo in splits.train_split} == {
        "a": {"Insulator", "broken"},
        "b": {"Insulator", "nest"},
        "c": all_classes,
        "d": all_classes,
    }


def test_splits_are_disjoint(tmp_path):
    write_voc(tmp_path / "split/train", make_numbered_labels("t", 20, "nest"))
    write_voc(tmp_path / "split/val", make_numbered_labels("v", 3, "nest"))
    write_voc(tmp_path / "whole", make_numbered_labels("w", 10, "nest"))
    write_voc(tmp_path / "fake", make_numbered_labels("f", 10, "nest"))
    write_text_file(tmp_path / "fake/dataset.toml", "synthetic = true")

    splits = build_dataset_splits([tmp_path / name for name in ("split", "whole", "fake")])

    photos_by_split = splits.train_split, splits.calibration_split, splits.validation_split
    initials = ["".join(photo.path.name[0] for photo in photos) for photos in photos_by_split]
    assert initials == ["t" * 18 + "w" * 8 + "f" * 10, "ttw", "vvvw"]
    assert len({photo.path for photos in photos_by_split for photo in photos}) == 43


def test_duplicate_dataset_is_rejected(tmp_path):
    write_voc(tmp_path, make_numbered_labels("p", 2, "nest"))
    with pytest.raises(RefusedError, match="twice"):
        build_dataset_splits([tmp_path, tmp_path])


def test_synthetic_duplicate_is_removed_instead_of_real_photo(tmp_path):
    write_voc(tmp_path / "real", make_numbered_labels("p", 20, "nest"))
    linepatrol.corrupt_data(tmp_path / "real", tmp_path / "made", only=["colour_boost"])

    splits = build_dataset_splits([tmp_path / "real", tmp_path / "made"])

    held_out_stems = {
        photo.path.stem for photo in splits.calibration_split + splits.validation_split
    }
    assert (len(held_out_stems), len(splits.train_split)) == (4, 32)
    assert held_out_stems.isdisjoint(photo.path.stem[:4] for photo in splits.train_split)
