"""Tiny ONNX files in other frameworks' layouts. Each detects the red rectangle in its input."""

import itertools
import json

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

NAMES = {0: "string", 1: "鸟巢", 2: "chip"}


class GraphBuilder:
    def __init__(self, shape, dtype=TensorProto.FLOAT):
        self.nodes, self.constants, self.ids = [], [], itertools.count()
        self.input = helper.make_tensor_value_info("images", dtype, shape)

    def add_node(self, operator, *inputs, output=None, **attributes):
        """An input that is not a tensor name becomes a constant."""
        names = [value if isinstance(value, str) else f"c{next(self.ids)}" for value in inputs]
        self.constants += [
            numpy_helper.from_array(np.asarray(value), name)
            for name, value in zip(names, inputs, strict=True)
            if not isinstance(value, str)
        ]
        output = output or f"t{next(self.ids)}"
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def locate_rectangle(self, low, high):
        """Return (x, y, width, height, is present), shape (batch, 1, 5), of low < red < high."""
        add = self.add_node
        red = add("Slice", add("Cast", "images", to=TensorProto.FLOAT), [0], [1], [1])
        is_red = add(
            "And", add("Greater", red, np.float32(low)), add("Less", red, np.float32(high))
        )
        mask = add("Cast", is_red, to=TensorProto.FLOAT)
        starts, sizes = [], []
        for axis in (2, 3):
            profile = add("ReduceMax", mask, axes=[axis], keepdims=0)
            is_started = add("Min", add("CumSum", profile, np.int64(2)), np.float32(1))
            starts.append(add("ReduceSum", add("Sub", np.float32(1), is_started), [2]))
            sizes.append(add("ReduceSum", profile, [2]))
        return add("Concat", *starts, *sizes, add("ReduceMax", profile, axes=[2]), axis=2)

    def save_model(self, path, output_shapes, metadata):
        outputs = [
            helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)
            for name, shape in output_shapes.items()
        ]
        graph = helper.make_graph(self.nodes, "tiny", [self.input], outputs, self.constants)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
        helper.set_model_props(model, {key: str(value) for key, value in metadata.items()})
        onnx.save(model, path)
        return path


CENTER_AND_SIZE = np.float32([[1, 0, 0, 0], [0, 1, 0, 0], [0.5, 0, 1, 0], [0, 0.5, 0, 1], [0] * 4])
CORNERS = np.float32([[1, 0, 1, 0], [0, 1, 0, 1], [0, 0, 1, 0], [0, 0, 0, 1], [0] * 4])


def write_yolo_model(
    path,
    shape=(1, 3, 320, 320),
    dtype=TensorProto.FLOAT,
    scores=(0.4, 0.8, 0),
    rows=False,
    **changes,
):
    """Write a head with 12 equal anchors, or with one row. None removes a metadata key."""
    builder = GraphBuilder(shape, dtype)
    rectangle = builder.locate_rectangle(0.7, 1.01)
    tail = [max(scores), np.argmax(scores)] if rows else scores
    weights = np.hstack([CORNERS if rows else CENTER_AND_SIZE, np.outer([0, 0, 0, 0, 1], tail)])
    row = builder.add_node("MatMul", rectangle, np.float32(weights))
    if rows:
        builder.add_node("Identity", row, output="output0")
    else:
        anchors = builder.add_node("Concat", *[row] * 12, axis=1)
        builder.add_node("Transpose", anchors, perm=(0, 2, 1), output="output0")
    metadata = {"author": "Ultralytics", "task": "detect", "names": NAMES, "imgsz": [320, 320]}
    return builder.save_model(
        path,
        {"output0": (shape[0], 1, 6) if rows else (shape[0], 4 + len(scores), 12)},
        {key: value for key, value in (metadata | changes).items() if value is not None},
    )


def write_rf_detr_model(path, names=None, side=280):
    """Write a model with four class IDs, of which 2 and 3 fire."""
    builder = GraphBuilder((1, 3, side, side))
    rectangle = builder.locate_rectangle(1.1, 2.3)  # 0.74 to 1.01, normalized as for ImageNet.
    builder.add_node("MatMul", rectangle, CENTER_AND_SIZE / side, output="dets")
    logits = builder.add_node(
        "MatMul", rectangle, np.float32(np.outer([0, 0, 0, 0, 1], [0, 0, 11, 10]))
    )
    builder.add_node("Sub", logits, np.float32(9), output="labels")
    metadata = {"rfdetr_inference": json.dumps({"class_id_to_name": names})} if names else {}
    return builder.save_model(path, {"dets": (1, 1, 4), "labels": (1, 1, 4)}, metadata)


def draw_red_rectangle(size_wh, box):
    pixels = np.full((size_wh[1], size_wh[0], 3), (114, 114, 255), np.uint8)
    pixels[box[1] : box[3], box[0] : box[2]] = 255, 0, 0
    return pixels
