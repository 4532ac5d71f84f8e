"""The corrections of the model-labelled training boxes."""

import pytest
from PIL import Image

from correct_labels import write_corrected_datasets
from linepatrol.data.loader import open_dataset

ORIGINAL_LABELS = "0 0.25 0.5 0.1 0.2\n1 0.25 0.5 0.1 0.2\n"


@pytest.fixture
def source_directory(tmp_path):
    dataset = tmp_path / "source" / "poles"
    for name in ("images", "labels"):
        (dataset / "train" / name).mkdir(parents=True)
    (dataset / "data.yaml").write_text("train: train/images\nnames: [insulator, broken]\n")
    Image.new("RGB", (200, 100)).save(dataset / "train" / "images" / "a.jpg")
    (dataset / "train" / "labels" / "a.txt").write_text(ORIGINAL_LABELS)
    return dataset.parent


def build_correction(action, label, box):
    coordinates = dict(zip(("x0", "y0", "x1", "y1"), map(str, box), strict=True))
    return {"dataset": "poles", "photo": "a.jpg", "action": action, "label": label} | coordinates


def test_corrections_change_only_the_copy(source_directory, tmp_path):
    corrections = [
        build_correction("remove", "broken", (40, 40, 60, 60)),
        build_correction("add", "broken", (100, 10, 140, 30)),
    ]
    write_corrected_datasets(source_directory, tmp_path / "output", corrections)
    [photo] = open_dataset(tmp_path / "output" / "poles").photos
    assert photo.ground_truth.labels.tolist() == ["insulator", "broken"]
    assert photo.ground_truth.xyxy.round().tolist() == [[40, 40, 60, 60], [100, 10, 140, 30]]
    assert (source_directory / "poles/train/labels/a.txt").read_text() == ORIGINAL_LABELS


def test_existing_output_is_not_corrected_twice(source_directory):
    corrections = [build_correction("add", "broken", (100, 10, 140, 30))]
    with pytest.raises(FileExistsError):
        write_corrected_datasets(source_directory, source_directory, corrections)
    assert (source_directory / "poles/train/labels/a.txt").read_text() == ORIGINAL_LABELS
