import numpy as np
import onnx
import pytest
from PIL import Image

import linepatrol
import scenes
from linepatrol.model_io.model_card import MODEL_CARD_KEY
from linepatrol.model_io.registry import resolve_model_path
from linepatrol.structures.box_ops import compute_box_iou
from scenes.saving import FLIGHT_SCENES

BROKEN_DISC_PHOTO = "tower-1/RENDER_0001.jpg"


@pytest.mark.parametrize(
    "options", [{}, {"effort": "fast"}, {"effort": "thorough"}, {"runtime": "onnxruntime"}], ids=str
)
def test_bundled_model_localizes_example_defects(flight_directory, options):
    detector = linepatrol.load("hardware", **options)
    for name, (seed, defect) in FLIGHT_SCENES.items():
        detections = detector(flight_directory / name)
        defects = detections[np.isin(detections.labels, scenes.DEFECTS)]
        assert defects.labels.tolist() == ([defect] if defect else []), name
        ground_truth = dict(scenes.render_scene(seed, defect).labels)
        for label in filter(None, ("insulator", defect)):
            iou = compute_box_iou(
                detections.xyxy[detections.labels == label], np.float32([ground_truth[label]])
            )
            assert iou.max() > 0.5, (name, label)


def test_array_and_file_give_equal_detections(hardware_detector, flight_directory, tmp_path):
    image = Image.open(flight_directory / BROKEN_DISC_PHOTO)
    image.save(tmp_path / "same.png")
    assert (
        list(hardware_detector(np.asarray(image)))
        == list(hardware_detector(tmp_path / "same.png"))
        != []
    )


def test_float_array_is_rejected(hardware_detector):
    with pytest.raises(ValueError, match="RGB uint8"):
        hardware_detector(np.zeros((8, 8, 3), np.float32))


@pytest.mark.parametrize(
    ("metadata", "expected_message"),
    [
        ({}, "no linepatrol model card"),
        ({MODEL_CARD_KEY: '{"format": 1}'}, r"model card in .* is damaged"),
        ({MODEL_CARD_KEY: '{"format": 99}'}, "Upgrade linepatrol"),
    ],
)
def test_missing_damaged_or_newer_card_is_refused(tmp_path, metadata, expected_message):
    model = onnx.load(resolve_model_path("hardware"))
    onnx.helper.set_model_props(model, metadata)
    onnx.save(model, tmp_path / "other.onnx")
    with pytest.raises(linepatrol.RefusedError, match=expected_message):
        linepatrol.load(tmp_path / "other.onnx")
