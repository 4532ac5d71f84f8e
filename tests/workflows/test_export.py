"""The `export` workflow."""

import json

import numpy as np
import onnxruntime
import openvino
import pytest

import linepatrol
from linepatrol.inference.predictor import preprocess_photo
from linepatrol.media.image_io import Photo


def test_float_export_matches_torch_and_loads(run_cli, flight_directory, tmp_path):
    result = run_cli("export", "--out", tmp_path)

    assert (result.returncode, result.stdout.count("agrees with torch")) == (0, 2), result.stderr
    detector = linepatrol.load(tmp_path)
    assert detector.card.precision == "float32"
    assert "broken" in detector(flight_directory / "tower-1/RENDER_0001.jpg").labels


def test_fixed_size_int8_export_has_documented_tensors(flight_directory, tmp_path):
    files = linepatrol.export(tmp_path, precision="int8", photos=flight_directory, size="640X480")

    assert [(file.path.name, file.is_close) for file in files] == [
        ("model.onnx", True),
        ("model.xml", True),
    ]
    assert all(file.agreement.boxes >= 20 and file.agreement.mean_iou < 1 for file in files)
    assert (tmp_path / "model.bin").stat().st_size < 2e6
    class_count = len(json.loads((tmp_path / "card.json").read_text(encoding="utf-8"))["classes"])
    expected = {"image": [1, 480, 640, 3], "boxes": [1, 6300, 4], "scores": [1, 6300, class_count]}
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    assert {t.name: t.shape for t in (*session.get_inputs(), *session.get_outputs())} == expected
    ir = openvino.Core().read_model(tmp_path / "model.xml")
    assert {t.any_name: [*t.shape] for t in (*ir.inputs, *ir.outputs)} == expected


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"precision": "int4"}, "float32 or int8"),
        ({"precision": "int8"}, "--photos"),
        ({"size": "650x480"}, "multiples of 32"),
        ({"model": "absent"}, "no such model"),
    ],
)
def test_refused_export_writes_nothing(tmp_path, options, cause):
    with pytest.raises(linepatrol.RefusedError, match=cause):
        linepatrol.export(tmp_path / "out", **options)
    assert not any(tmp_path.iterdir())


def test_portrait_photo_is_padded_to_fixed_size():
    image = preprocess_photo(Photo.from_array(np.zeros((400, 300, 3), np.uint8)), 640, (640, 480))
    assert image.shape == (480, 640, 3)
    assert (image[:, :360].max(), image[:, 360:].min()) == (0, 114)
