import pytest

import linepatrol
from linepatrol.data.merged_dataset import build_dataset_splits
from support.label_writers import BOX, write_photos, write_yolo


@pytest.mark.parametrize(
    ("unlabeled_stems", "empty_stems", "expected_count"),
    [("a", "", 6), ("abc", "", 5), ("z", "", 5), ("a", "b", 6)],
    ids=["few", "many", "after_last_label", "beside_empty_label_file"],
)
def test_only_probable_backgrounds_are_trained_on_or_written(
    tmp_path, unlabeled_stems, empty_stems, expected_count
):
    source = tmp_path / "source"
    labels = {stem: [("nest", BOX)] for stem in "mnopq"} | {stem: [] for stem in empty_stems}
    write_yolo(source, labels)
    write_photos(source / "images", unlabeled_stems)

    assert len(build_dataset_splits([source]).datasets[0].photos) == expected_count
    assert len(linepatrol.convert_data(source, tmp_path / "out", "coco").photos) == expected_count
