import os

import pytest

from linepatrol.data.loader import read_dataset
from support.label_writers import BOX, NEST_LABELS, read_labels_by_stem, write_text_file, write_voc


def write_both_formats(directory, yolo_line, stale_name):
    write_voc(directory, NEST_LABELS)
    write_text_file(directory / "classes.txt", "nest")
    write_text_file(directory / "labels/a.txt", yolo_line)
    os.utime(directory / stale_name, (1e9, 1e9))


@pytest.mark.parametrize(
    ("stale_name", "expected"), [("Annotations/a.xml", (80, 40, 120, 60)), ("labels/a.txt", BOX)]
)
def test_newer_labels_win_and_stale_file_is_reported(tmp_path, stale_name, expected):
    write_both_formats(tmp_path, "0 0.5 0.5 0.2 0.2", stale_name)
    [issue] = read_dataset(tmp_path).issues
    assert read_labels_by_stem(tmp_path) == {"a": [("nest", expected)]}
    assert (issue.kind, issue.file) == ("conflicting_labels", tmp_path / stale_name)


def test_converted_copy_is_no_conflict(tmp_path):
    write_both_formats(tmp_path, "0 0.177 0.55 0.25 0.7", "Annotations/a.xml")
    dataset = read_dataset(tmp_path)
    assert (dataset.formats, dataset.issues) == (["voc"], [])
