import json
import shutil
from xml.etree import ElementTree

import pytest

import linepatrol
from linepatrol.data.loader import open_dataset
from linepatrol.media.discovery import find_photos
from linepatrol.storage.run_store import open_run
from linepatrol.structures.class_metadata import read_class_metadata
from linepatrol.utils.errors import RefusedError
from linepatrol.workflows import prelabel


@pytest.fixture(autouse=True)
def _reuse_detector(monkeypatch, hardware_detector):
    monkeypatch.setattr(prelabel, "load_detector", lambda _: hardware_detector)


@pytest.fixture
def photo_path(flight_directory, tmp_path):
    (tmp_path / "photos").mkdir()
    return shutil.copy(find_photos(flight_directory)[0], tmp_path / "photos/塔 #1+2.jpg")


@pytest.mark.parametrize("label_format", ["cvat", "label-studio", "coco", "yolo", "voc"])
def test_boxes_and_classes_survive_without_manifest(
    hardware_detector, photo_path, tmp_path, label_format
):
    expected = hardware_detector(photo_path)
    linepatrol.prelabel(photo_path.parent, tmp_path / "out", format=label_format)
    (tmp_path / "out/dataset.toml").unlink()

    dataset = open_dataset(tmp_path / "out")

    [photo] = dataset.photos
    assert len(expected)
    assert photo.ground_truth.labels.tolist() == expected.labels.tolist()
    assert photo.ground_truth.xyxy == pytest.approx(expected.xyxy, abs=0.05)
    assert dataset.classes == [*hardware_detector.card.class_metadata]
    assert (dataset.formats, dataset.issues) == ([label_format], [])
    metadata = read_class_metadata(tmp_path / "out/classes.toml")
    assert metadata == hardware_detector.card.class_metadata


def test_label_studio_tasks_are_scored_predictions_that_match_the_config(photo_path, tmp_path):
    linepatrol.prelabel(photo_path, tmp_path / "out", format="label-studio")

    [task] = json.loads((tmp_path / "out/tasks.json").read_text(encoding="utf-8"))
    control = ElementTree.parse(tmp_path / "out/labeling-config.xml").find("RectangleLabels")
    region = task["predictions"][0]["result"][0]
    assert task["data"]["image"] == "/data/local-files/?d=images/%E5%A1%94%20%231%2B2.jpg"
    assert "annotations" not in task
    assert (region["from_name"], region["to_name"]) == (control.get("name"), control.get("toName"))
    assert 0 < region["score"] <= 1


def test_unreadable_photo_is_listed_and_output_is_not_rediscovered(photo_path):
    (photo_path.parent / "broken.jpg").write_bytes(b"text")

    result = linepatrol.prelabel(photo_path.parent, photo_path.parent / "out", format="cvat")

    assert [issue.file.name for issue in result.left_out] == ["broken.jpg"]
    assert len(find_photos(photo_path.parent)) == 2


def test_run_omits_rejected_findings(run_directory, tmp_path):
    def count_boxes(name):
        result = linepatrol.prelabel(run_directory, tmp_path / name, format="coco")
        return sum(len(photo.ground_truth) for photo in result.photos)

    box_count = count_boxes("before")
    with open_run(run_directory) as store:
        number = store.findings.list_findings()[0].number
    linepatrol.Review(run_directory, "a").change(number, state="rejected")

    assert count_boxes("after") == box_count - 1
    with pytest.raises(RefusedError, match="pass --model"):
        linepatrol.prelabel(run_directory, tmp_path / "out", format="coco", min_score=0.1)


def test_unknown_format_is_refused_before_detection(tmp_path):
    with pytest.raises(RefusedError, match=r"'dota'.*label-studio"):
        linepatrol.prelabel(tmp_path / "absent", tmp_path / "out", format="dota")
