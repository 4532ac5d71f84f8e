import json

import numpy as np
import pytest
from onnx import TensorProto
from PIL import Image
from typer.testing import CliRunner

import linepatrol
from linepatrol.cli.app import app
from linepatrol.inference.imported.predictor import ImportedPredictor
from linepatrol.media.image_io import Photo
from linepatrol.model_io.imported.layout import GraphLayout
from linepatrol.structures.class_metadata import ClassMetadata
from support.imported_graphs import draw_red_rectangle, write_rf_detr_model, write_yolo_model
from support.label_writers import write_text_file
from support.stub_backend import assert_detections_match

BOX = (500, 300, 600, 380)
PHOTO = draw_red_rectangle((960, 600), BOX)
YOLO_VARIANTS = {
    "fixed": {},
    "dynamic": {"shape": ("batch", 3, "height", "width"), "stride": 64},
    "non_square": {"shape": (1, 3, 160, 416)},
    "batch": {"shape": (2, 3, 320, 320)},
    "half": {"dtype": TensorProto.FLOAT16},
    "end_to_end": {"rows": True, "end2end": True},
    "nms": {"rows": True, "args": {"nms": True}},
    "pose": {"task": "pose", "scores": (0.4, 0.8, 0, 250, 120)},
}


def load_model(path, **options):
    return linepatrol.load(path, **{"runtime": "onnxruntime", "effort": "fast"} | options)


@pytest.mark.parametrize("effort", ["fast", "standard", "thorough"])
@pytest.mark.parametrize("variant", [*YOLO_VARIANTS, "rf_detr"])
def test_layout_gives_the_box_at_every_effort(tmp_path, variant, effort):
    if variant == "rf_detr":
        path = write_rf_detr_model(tmp_path / "m.onnx", {1: "string", 2: "鸟巢"})
    else:
        path = write_yolo_model(tmp_path / "m.onnx", **YOLO_VARIANTS[variant])
    assert_detections_match(load_model(path, effort=effort)(PHOTO), [("鸟巢", BOX)], 4)


@pytest.mark.parametrize("variant", ["dynamic", "half"])
def test_openvino_runs_an_imported_model(tmp_path, variant):
    path = write_yolo_model(tmp_path / "m.onnx", **YOLO_VARIANTS[variant])
    assert_detections_match(load_model(path, runtime="openvino")(PHOTO), [("鸟巢", BOX)], 3)


def test_letterbox_is_centered_and_nms_keeps_overlaps_below_the_threshold():
    inputs = []

    def run_backend(image):
        inputs.append(image)
        boxes = [(0, 20, 40, 30), (0, 20, 25, 30), (0, 20, 38, 30)]  # IoU 0.62 and 0.95.
        return np.float32(boxes), np.float32([[0.9], [0.8], [0.7]])

    layout = GraphLayout("", "anchors", (), (64, 64), {}, 1, 0.25, nms_iou_threshold=0.7)
    predictor = ImportedPredictor(run_backend, {"a": ClassMetadata()}, 64, "nms", layout=layout)
    region = predictor.predict_full_image(Photo.from_array(np.zeros((62, 128, 3), np.uint8)), 0.25)
    assert inputs[0][:, 0, 0].tolist() == [114] * 16 + [0] * 31 + [114] * 17
    assert region.detections.xyxy.tolist() == [[0, 8, 80, 28], [0, 8, 50, 28]]


def test_classes_file_gives_roles_and_thresholds(tmp_path):
    path = write_yolo_model(tmp_path / "m.onnx")
    Image.fromarray(PHOTO).save(tmp_path / "a.png")
    options = {"runtime": "onnxruntime", "classes": tmp_path / "classes.toml"}
    for entry, expected_count in (
        ("role='hazard'", 1),
        ("role='component'", 0),
        ("threshold=0.9", 0),
    ):
        write_text_file(options["classes"], f'[classes."鸟巢"]\n{entry}')
        inspection = linepatrol.inspect(tmp_path / "a.png", tmp_path / "run", path, **options)
        assert len(inspection.findings) == expected_count, entry


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (None, ["class_2", "class_3"]),
        ("a={}\nb={}\nc={}\nd={}", ["c", "d"]),
        ("c={id=2}\na={id=0}", ["c"]),
        ("a={}\nb={}\nc={}", "4 unnamed class IDs, but --classes lists 3"),
        ("a={id=4}", "are 0 to 3"),
        ("a={id=1}\nb={}", "Give every class an id"),
    ],
)
def test_classes_file_names_unnamed_classes(tmp_path, text, expected):
    path, classes = write_rf_detr_model(tmp_path / "m.onnx"), text and tmp_path / "classes.toml"
    if text:
        write_text_file(classes, f"[classes]\n{text}")
    if isinstance(expected, str):
        with pytest.raises(linepatrol.RefusedError, match=expected):
            load_model(path, classes=classes)
    else:
        assert load_model(path, classes=classes)(PHOTO).labels.tolist() == expected


def test_imported_defect_model_runs_on_components(tmp_path):
    first = write_yolo_model(tmp_path / "a.onnx", scores=(0.9,), names={0: "string"})
    second = write_rf_detr_model(tmp_path / "b.onnx", {2: "chip"})
    text = "[classes]\nstring.role='component'\nchip={role='defect',parent='string'}"
    write_text_file(tmp_path / "classes.toml", text)
    detections = load_model(first, defect_model=second, classes=tmp_path / "classes.toml")(PHOTO)
    assert_detections_match(detections, [("string", BOX), ("chip", BOX)], 3)
    assert detections.component_indices == {1: 0}


@pytest.mark.parametrize(
    ("changes", "expected_message"),
    [
        ({"task": "obb"}, "task 'obb'"),
        ({"head": "RTDETRDecoder", "rows": True}, "RT-DETR"),
        ({"scores": (1, 1, 1, 1)}, r"inputs 'images' float \(1, 3, 320, 320\); .*\(1, 8, 12\)"),
        ({"names": "{0: __import__"}, "metadata .* is invalid .names"),
        ({"names": None, "rows": True}, "has no class names"),
        ({"names": None, "task": None, "scores": (0.5, 250)}, "score 250, expected 0 to 1"),
        ({"rows": True, "scores": (0, 0, 0, 0.9)}, "class ID 3, which has no name"),
    ],
)
def test_unsupported_model_is_refused(tmp_path, changes, expected_message):
    with pytest.raises(linepatrol.RefusedError, match=expected_message):
        load_model(write_yolo_model(tmp_path / "m.onnx", **changes))(PHOTO)


def test_models_command_shows_the_derived_card(tmp_path):
    path = str(write_yolo_model(tmp_path / "m.onnx"))
    assert "imported from Ultralytics" in CliRunner().invoke(app, ["models", path]).stdout
    card = json.loads(CliRunner().invoke(app, ["models", path, "--json"]).stdout)
    assert [entry["name"] for entry in card["classes"]] == ["string", "鸟巢", "chip"]
