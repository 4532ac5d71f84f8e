import pytest
import yaml

import linepatrol
from linepatrol import RefusedError
from linepatrol.data.loader import open_dataset
from support.label_writers import (
    BOX,
    NEST_LABELS,
    read_issue_kinds,
    read_labels_by_stem,
    read_splits_by_stem,
    write_photos,
    write_text_file,
    write_yolo,
)


@pytest.mark.parametrize(
    "line",
    [
        "0 0.175 0.55 0.25 0.7\r\n\r\n",
        "0.0\t.175\t5.5e-1\t0.25\t0.7",
        "0 0,175 0,55 0,25 0,7",
        "0,0.175,0.55,0.25,0.7",
        "0, 0.175, 0.55, 0.25, 0.7",
        "0 0.05 0.5 0.2 0.2 0.3 0.9",
    ],
)
def test_line_syntax_variants(tmp_path, line):
    write_yolo(tmp_path, NEST_LABELS)
    (tmp_path / "labels/a.txt").write_bytes(line.encode())
    assert read_labels_by_stem(tmp_path) == NEST_LABELS


def test_keypoints_are_not_a_polygon(tmp_path):
    write_yolo(tmp_path, NEST_LABELS)
    write_text_file(tmp_path / "data.yaml", "names: [nest]\nkpt_shape: [1, 2]")
    write_text_file(tmp_path / "labels/a.txt", "0 0.175 0.55 0.25 0.7 0.9 0.9")
    assert read_labels_by_stem(tmp_path) == NEST_LABELS


@pytest.mark.parametrize("name", ["classes.txt", "_darknet.labels", "obj.names"])
def test_per_directory_class_lists(tmp_path, name):
    for directory, names in (("a", "nest\r\nkite"), ("b", "kite\nnest\n")):
        write_photos(tmp_path / directory, [directory])
        write_text_file(tmp_path / directory / name, names)
        write_text_file(tmp_path / directory / f"{directory}.txt", "0 0.175 0.55 0.25 0.7")
    assert read_labels_by_stem(tmp_path) == {"a": [("nest", BOX)], "b": [("kite", BOX)]}

    write_text_file(tmp_path / "data.yaml", "names: [nest, kite]")
    with pytest.raises(RefusedError, match="class names differ"):
        open_dataset(tmp_path)


@pytest.mark.parametrize(
    "values", ["0.175 0.55 0.25 0.7 0.83", "0.175 0.55 0.25 0.7 12", "0.175 0.55 0.25 0.7 0.83 1"]
)
def test_score_and_track_columns_are_dropped_with_warning(tmp_path, values):
    write_yolo(tmp_path, NEST_LABELS)
    write_text_file(tmp_path / "labels/a.txt", f"0 {values}\n")
    assert read_labels_by_stem(tmp_path) == NEST_LABELS
    assert read_issue_kinds(tmp_path) == ["extra_columns"]


@pytest.mark.parametrize("split", ["train", "val", "test"])
def test_written_config_has_the_keys_that_ultralytics_requires(tmp_path, split):
    write_yolo(tmp_path / "source" / split, NEST_LABELS)
    linepatrol.convert_data(tmp_path / "source", tmp_path / "out", "yolo")

    config = yaml.safe_load((tmp_path / "out/data.yaml").read_text(encoding="utf-8"))
    assert config["train"] == config["val"] == f"images/{split}"
    assert read_splits_by_stem(tmp_path / "out") == {"a": split}
    assert read_issue_kinds(tmp_path / "out") == []
