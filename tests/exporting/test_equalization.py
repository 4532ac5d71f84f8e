"""Cross-layer equalization."""

import numpy as np
import onnx.parser
import pytest
from onnx.numpy_helper import from_array

from linepatrol.exporting.activations import iter_activations
from linepatrol.exporting.equalization import equalize_channel_ranges

IMAGES = np.random.default_rng(0).integers(256, size=(2, 8, 8, 3), dtype=np.uint8)
OUTLIER_GAIN = 1000


def build_residual_model(activation, group_count):
    model = onnx.parser.parse_model(f"""
        <ir_version: 8, opset_import: ["" : 18]>
        graph (uint8[1, 8, 8, 3] image) => (float[1, 4, 8, 8] result) {{
            floats = Cast <to = 1> (image)
            planes = Transpose <perm = [0, 3, 1, 2]> (floats)
            stem = Conv (planes, stem_weights, stem_bias)
            activated = {activation} (stem)
            branch = Conv <group = {group_count}> (activated, branch_weights)
            stream = Add (activated, branch)
            result = Conv (stream, last_weights)
        }}""")
    rng = np.random.default_rng(0)
    shapes = {
        "stem_weights": (4, 3, 1, 1),
        "stem_bias": (4,),
        "branch_weights": (4, 4 // group_count, 1, 1),
        "last_weights": (4, 4, 1, 1),
    }
    for name, shape in shapes.items():
        values = rng.uniform(0.5, 1, shape).astype(np.float32) / 1000
        values[0] *= OUTLIER_GAIN if name == "stem_weights" else 1
        model.graph.initializer.append(from_array(values, name))
    return model


def run_model(model):
    return next(iter_activations(model, ["stream", "result"], IMAGES))


@pytest.mark.parametrize("group_count", [1, 4])
def test_outlier_of_a_residual_stream_shrinks_and_the_output_stays(group_count):
    model = build_residual_model("Relu", group_count)
    before, after = run_model(model), run_model(equalize_channel_ranges(model, IMAGES))
    assert after["stream"].max() < before["stream"].max() / 20
    np.testing.assert_allclose(after["result"], before["result"], rtol=1e-4)


@pytest.mark.parametrize(("activation", "group_count"), [("HardSwish", 1), ("Relu", 2)])
def test_layers_that_scaling_would_change_keep_their_output(activation, group_count):
    model = build_residual_model(activation, group_count)
    before, after = run_model(model), run_model(equalize_channel_ranges(model, IMAGES))
    np.testing.assert_allclose(after["result"], before["result"], rtol=1e-4)
