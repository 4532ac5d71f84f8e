"""Composition of ONNX graphs. A finished graph is copied as it is, so its outputs cannot change."""

from collections.abc import Sequence
from pathlib import Path

import onnx
from onnx.compose import add_prefix

from linepatrol.modeling.export_wrapper import OUTPUT_NAMES

_IMAGE_NAME = "image"


def read_graph(path: Path) -> onnx.ModelProto:
    """Return the graph of a model file, with the weights of its encoder left as references."""
    return onnx.load_from_string(path.read_bytes())


def compose_graphs(networks: Sequence[onnx.ModelProto], merger: onnx.ModelProto) -> onnx.ModelProto:
    """Return a graph that runs all `networks` on the image, and `merger` on their outputs.

    The inputs of `merger`, apart from the image, are the boxes and scores of each network in turn.
    """
    result = onnx.ModelProto()
    result.CopyFrom(merger)
    graph = result.graph
    inner_graphs = [
        add_prefix(network, _get_prefix(index), rename_inputs=False).graph
        for index, network in enumerate(networks)
    ]
    merger_inputs = [value.name for value in graph.input if value.name != _IMAGE_NAME]
    outputs = [value.name for inner in inner_graphs for value in inner.output]
    links = [
        onnx.helper.make_node("Identity", [output], [merger_input])
        for output, merger_input in zip(outputs, merger_inputs, strict=True)
    ]
    for field in ("node", "input", "value_info"):
        graph.ClearField(field)
    graph.input.extend(networks[0].graph.input)
    for inner in inner_graphs:
        graph.node.extend(inner.node)
        graph.initializer.extend(inner.initializer)
    graph.node.extend([*links, *merger.graph.node])
    # The names of symbolic sizes mean something else in each of the graphs.
    for value in graph.output:
        value.type.tensor_type.shape.dim[1].dim_param = "anchors"
    return result


def extract_graph(composed: onnx.ModelProto, network_index: int) -> onnx.ModelProto:
    """Return one of the networks that `compose_graphs` was given."""
    result = onnx.ModelProto()
    result.CopyFrom(composed)
    graph, prefix = result.graph, _get_prefix(network_index)
    graph.ClearField("node")
    graph.ClearField("initializer")
    graph.node.extend(node for node in composed.graph.node if node.output[0].startswith(prefix))
    graph.initializer.extend(t for t in composed.graph.initializer if t.name.startswith(prefix))
    for value, name in zip(graph.output, OUTPUT_NAMES, strict=True):
        value.CopyFrom(onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None))
    for element in (*graph.node, *graph.initializer):
        element.name = element.name.removeprefix(prefix)
    for node in graph.node:
        for names in (node.input, node.output):
            names[:] = [name.removeprefix(prefix) for name in names]
    return result


def _get_prefix(network_index: int) -> str:
    return f"network_{network_index}/"
