from linepatrol.data.loader import read_dataset
from support.label_writers import (
    NEST_LABELS,
    read_issue_kinds,
    read_labels_by_stem,
    write_photos,
    write_text_file,
    write_yolo,
)


def test_yolo_photo_without_label_file_is_background(tmp_path):
    write_yolo(tmp_path, NEST_LABELS)
    write_photos(tmp_path / "images", "bc")
    write_photos(tmp_path / "test", "d")  # A split that has no labels at all.

    assert read_labels_by_stem(tmp_path) == NEST_LABELS | {"b": [], "c": []}
    assert read_dataset(tmp_path).photos[-1].annotated_classes == {"nest"}
    assert read_issue_kinds(tmp_path) == [*["assumed_background"] * 2, "unlabelled_photo"]
    assert len(read_dataset(tmp_path, skip_unlabeled=True).photos) == 1

    write_text_file(tmp_path / "dataset.toml", "skip_unlabelled = true")
    assert read_labels_by_stem(tmp_path) == NEST_LABELS


def test_directory_that_is_still_being_labelled_has_no_backgrounds(tmp_path):
    write_photos(tmp_path, "abc")
    write_text_file(tmp_path / "classes.txt", "nest")
    write_text_file(tmp_path / "a.txt", "0 0.175 0.55 0.25 0.7")
    assert read_labels_by_stem(tmp_path) == NEST_LABELS
