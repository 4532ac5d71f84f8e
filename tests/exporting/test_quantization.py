"""INT8 quantization and the parity check."""

import numpy as np
import pytest
from onnx.helper import make_graph, make_node

import linepatrol
from linepatrol.exporting.quantization import (
    _find_sensitive_nodes,
    is_within_int8_tolerance,
    measure_parity,
    sample_network_inputs,
)
from linepatrol.inference.backends.onnxruntime import OnnxRuntimeBackend
from linepatrol.inference.backends.openvino import OpenVinoBackend
from linepatrol.inference.predictor import preprocess_photo
from linepatrol.media.image_io import read_photo
from linepatrol.model_io.registry import resolve_model_path
from linepatrol.model_io.weights import load_weights
from linepatrol.modeling.export_wrapper import ExportWrapper


@pytest.mark.parametrize("runtime", [OpenVinoBackend, OnnxRuntimeBackend])
def test_bundled_model_matches_its_weights(flight_directory, runtime):
    path = resolve_model_path("hardware")
    images = [
        preprocess_photo(read_photo(photo), 640) for photo in flight_directory.glob("*/*.jpg")
    ]
    torch_network = ExportWrapper(load_weights(path)[0]).run_inference
    assert is_within_int8_tolerance(
        measure_parity(torch_network, runtime(path.read_bytes()), images)
    )


@pytest.mark.parametrize(
    ("count", "shift", "score", "is_close"),
    [(30, 1, 0.79, True), (30, 10, 0.8, False), (30, 0, 0.7, False), (5, 0, 0.8, False)],
)
def test_int8_tolerance_requires_enough_matching_boxes(count, shift, score, is_close):
    boxes = np.tile(np.float32([0, 0, 100, 100]), (count, 1))
    parity = measure_parity(
        lambda _: (boxes, np.full((count, 1), 0.8)),
        lambda _: (boxes + shift, np.full((count, 1), score)),
        [None],
    )
    assert is_within_int8_tolerance(parity) == is_close


def test_sampling_skips_unreadable_photos_unless_all_fail(flight_directory, tmp_path):
    photos = [tmp_path / "gone.jpg", flight_directory / "tower-1/RENDER_0001.jpg"]
    assert len(sample_network_inputs(photos, 9, 64)) == 1
    with pytest.raises(linepatrol.PhotoError, match="no such file"):
        sample_network_inputs(photos[:1], 9, 64)


@pytest.mark.parametrize(("float_depth", "expected"), [(1, {*"cde"}), (2, {*"bcde"})])
def test_float_depth_counts_convolutions_on_the_longest_path(float_depth, expected):
    layers = ("a", "Conv", "x"), ("b", "Conv", "a"), ("c", "Conv", "b"), ("d", "Conv", "a")
    nodes = [make_node(op, [source], [name], name) for name, op, source in layers]
    graph = make_graph([*nodes, make_node("Concat", ["c", "d"], ["e"], "e")], "graph", [], [])
    assert {*_find_sensitive_nodes(graph, float_depth)} == expected
