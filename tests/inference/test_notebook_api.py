import io
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

import linepatrol
from linepatrol import Detections
from support.imported_graphs import draw_red_rectangle, write_yolo_model

PIXELS = draw_red_rectangle((320, 200), (100, 50, 160, 90))


@pytest.fixture(scope="module")
def detector(tmp_path_factory):
    path = write_yolo_model(tmp_path_factory.mktemp("model") / "m.onnx")
    return linepatrol.load(path, runtime="onnxruntime", effort="fast")


def test_every_input_type_gives_the_upright_result(detector, tmp_path):
    exif, path = Image.Exif(), tmp_path / "rotated.png"
    exif[274] = 6
    Image.fromarray(np.rot90(PIXELS)).save(path, exif=exif)
    image = Image.open(io.BytesIO(path.read_bytes()))
    rgba = np.dstack([PIXELS, PIXELS[..., 0]])
    sources = [path, str(path), path.read_bytes(), image, image, rgba]
    expected = list(detector(PIXELS))
    assert expected[0].box == (100, 50, 160, 90)
    assert [list(result) for result in detector(sources)] == [expected] * len(sources)
    assert [len(result) for result in detector(np.stack([PIXELS, PIXELS * 0]))] == [1, 0]
    assert detector([]) == []


@pytest.mark.parametrize(
    ("source", "error"),
    [
        (None, TypeError),
        ([3], TypeError),
        (b"", linepatrol.PhotoError),
        (Image.new("F", (4, 4)), ValueError),
    ],
)
def test_invalid_input_is_rejected(detector, source, error):
    with pytest.raises(error):
        detector(source)


def test_result_has_items_ids_repr_and_plot(detector):
    original = PIXELS.copy()
    detections = detector(PIXELS)
    assert detections[0] == detections[-1] == detections[np.int64(0)] == next(iter(detections))
    with pytest.raises(IndexError):
        detections[1]
    assert detections[:1].class_ids.tolist() == [1]
    assert (repr(detections), repr(detections[:0])) == ("Detections(鸟巢: 1)", "Detections(empty)")
    changed = (np.asarray(detections[:1].plot()) != PIXELS).any(axis=2)
    assert changed[90, 100:160].all()
    assert not changed[120:].any()
    assert (original == PIXELS).all()


def test_converters_round_trip(detector, monkeypatch):
    def create_detections(xyxy, **fields):
        return SimpleNamespace(xyxy=xyxy, **fields)

    monkeypatch.setitem(sys.modules, "supervision", SimpleNamespace(Detections=create_detections))
    monkeypatch.setitem(sys.modules, "pandas", SimpleNamespace(DataFrame=dict))
    detections = detector(PIXELS)
    assert list(Detections.from_pandas(detections.to_pandas())) == list(detections)
    converted = detections.to_supervision()
    assert list(Detections.from_supervision(converted)) == list(detections)
    assert Detections.from_supervision(converted, ["a", "b"])[0].label == "b"


def test_large_jpeg_file_equals_its_array(hardware_detector, flight_directory, tmp_path):
    path = tmp_path / "large.jpg"
    Image.open(flight_directory / "tower-1/RENDER_0001.jpg").resize((2001, 1500)).save(path)
    from_path, from_array = hardware_detector([path, np.asarray(Image.open(path))])
    assert list(from_path) == list(from_array) != []
