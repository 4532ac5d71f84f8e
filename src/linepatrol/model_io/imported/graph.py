"""The conversion of an imported graph's input to the uint8 image that the backends pass."""

from typing import TYPE_CHECKING

import numpy as np

from linepatrol.model_io.imported.layout import GraphLayout

if TYPE_CHECKING:
    from onnx import ModelProto


def prepend_preprocessing(model: ModelProto, layout: GraphLayout) -> None:
    """Give `model` one input of shape (1, H, W, 3), and drop the outputs that hold no boxes.

    The runtime normalizes faster than NumPy does. A fixed batch is filled with copies.
    """
    from onnx import TensorProto, helper, numpy_helper

    graph, weight_names = model.graph, {tensor.name for tensor in model.graph.initializer}
    [source] = (value for value in graph.input if value.name not in weight_names)
    source_type = source.type.tensor_type
    batch_size = max(source_type.shape.dim[0].dim_value, 1)
    mean, std = "linepatrol/mean", "linepatrol/std"
    pixels, floats, planes, centered, scaled, cast = (f"linepatrol/{index}" for index in range(6))
    nodes = [
        helper.make_node("Cast", [pixels], [floats], to=TensorProto.FLOAT),
        helper.make_node("Transpose", [floats], [planes], perm=(0, 3, 1, 2)),
        helper.make_node("Sub", [planes, mean], [centered]),
        helper.make_node("Div", [centered, std], [scaled]),
        helper.make_node("Cast", [scaled], [cast], to=source_type.elem_type),
        helper.make_node("Concat", [cast] * batch_size, [source.name], axis=0),
    ]
    for index, node in enumerate(nodes):
        graph.node.insert(index, node)
    for name, values in ((mean, layout.pixel_mean), (std, layout.pixel_std)):
        constant = 255 * np.array(values, np.float32).reshape(1, 3, 1, 1)
        graph.initializer.append(numpy_helper.from_array(constant, name))

    size_hw = ("height", "width") if layout.stride else layout.input_wh[::-1]
    del graph.input[:]
    graph.input.append(helper.make_tensor_value_info(pixels, TensorProto.UINT8, (1, *size_hw, 3)))
    for output in [*graph.output]:
        if output.name not in layout.output_names:
            graph.output.remove(output)
    model.ir_version = max(model.ir_version, 4)  # Earlier versions list each weight as an input.
