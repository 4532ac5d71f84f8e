"""The CUDA backend. Without a GPU, everything but CUDA graphs runs on the CPU."""

from dataclasses import replace

import pytest
import torch

import linepatrol
from linepatrol.model_io.registry import resolve_model_path
from linepatrol.model_io.weights import load_weights
from linepatrol.modeling import devices
from linepatrol.modeling.export_wrapper import ExportWrapper
from linepatrol.structures.box_ops import compute_box_iou

NEEDS_GPU = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs an NVIDIA GPU")


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=NEEDS_GPU)])
def device(request, monkeypatch):
    monkeypatch.setattr(devices, "select_device", lambda _: torch.device(request.param))
    return torch.device(request.param)


def test_detections_match_the_float_network(device, flight_directory, hardware_detector):
    # The bundled ONNX file would add the error of its INT8 quantization.
    backend = ExportWrapper(load_weights(resolve_model_path("hardware"))[0]).run_inference
    pipeline = hardware_detector.pipeline
    pipeline = replace(pipeline, predictor=replace(pipeline.predictor, backend=backend))
    for result in linepatrol.detect(flight_directory / "tower-1", device="cuda"):
        expected = pipeline(pipeline.read_photo(result.path))
        confident = expected[expected.scores > 0.5]
        actual = result.detections
        iou = compute_box_iou(confident.xyxy, actual.xyxy) * (
            confident.labels[:, None] == actual.labels
        )
        assert iou.max(axis=1).min() > 0.85
        assert actual.scores[iou.argmax(axis=1)] == pytest.approx(confident.scores, abs=0.1)


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without a GPU")
def test_cuda_device_is_refused_without_gpu():
    with pytest.raises(linepatrol.RefusedError, match=r"GPU.*--device cpu"):
        linepatrol.load(device="cuda")
