"""Agreement of exported ONNX graphs with torch."""

import numpy as np
import pytest
import torch
from torch import nn

from linepatrol.experiments.presets import ABLATIONS, RECIPES
from linepatrol.inference.backends.onnxruntime import OnnxRuntimeBackend
from linepatrol.inference.backends.openvino import OpenVinoBackend
from linepatrol.inference.predictor import preprocess_photo
from linepatrol.media.image_io import read_photo
from linepatrol.model_io.registry import resolve_model_path
from linepatrol.model_io.weights import load_weights
from linepatrol.modeling.export_wrapper import ExportWrapper
from support.network_probes import find_layers

_QUICK_EXPORTS = ("yolov5s-cbam-mish",)
_BASELINES = ("yolov5s", "yolov4-tiny", "yolov3-tiny", "efficientdet", "yolov3", "yolov4")


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=() if name in _QUICK_EXPORTS else pytest.mark.slow)
        for name in (*ABLATIONS, *_BASELINES)
    ],
)
def test_exported_network_matches_torch_at_any_size(name):
    torch.manual_seed(0)
    network = RECIPES[name].network.build_network(2)
    # With initial batch norm statistics, the outputs would be little more than the biases.
    for norm in find_layers(network, nn.BatchNorm2d):
        norm.momentum = 1
    with torch.no_grad():
        network(torch.rand(4, 3, 160, 160) * 255)
    wrapper = ExportWrapper(network)
    onnx_bytes = wrapper.to_onnx().SerializeToString()

    for backend in (OpenVinoBackend(onnx_bytes, use_cache=False), OnnxRuntimeBackend(onnx_bytes)):
        for size in ((160, 96), (128, 192)):
            image = np.random.default_rng(0).integers(256, size=(*size, 3), dtype=np.uint8)
            boxes, scores = backend(image)
            torch_boxes, torch_scores = wrapper.run_inference(image)
            assert torch_scores.std() > 1e-4
            np.testing.assert_allclose(boxes, torch_boxes, atol=0.5, rtol=0.01)
            np.testing.assert_allclose(scores, torch_scores, atol=1e-4, rtol=0.01)


def test_bundled_weights_export_matches_torch_on_both_backends(flight_directory):
    wrapper = ExportWrapper(load_weights(resolve_model_path("hardware"))[0])
    onnx_bytes = wrapper.to_onnx().SerializeToString()
    landscape = preprocess_photo(read_photo(flight_directory / "tower-1/RENDER_0001.jpg"), 640)
    for runtime in (OpenVinoBackend(onnx_bytes), OnnxRuntimeBackend(onnx_bytes)):
        for image in (landscape, landscape[:, :352].copy(), landscape[96:128].copy()):
            expected_boxes, expected_scores = wrapper.run_inference(image)
            boxes, scores = runtime(image)
            np.testing.assert_allclose(boxes, expected_boxes, rtol=1e-3, atol=0.1)
            np.testing.assert_allclose(scores, expected_scores, atol=1e-3)
