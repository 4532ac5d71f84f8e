"""Cross-layer equalization (Nagel et al., 2019) by activation ranges, which changes no output.

The channels of an activation share one INT8 scale, so one outlier leaves the others few levels.
"""

import copy
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import onnx
from onnx.numpy_helper import from_array, to_array

from linepatrol.exporting.activations import iter_activations
from linepatrol.media.image_io import ImageArray
from linepatrol.structures.box_ops import FloatArray

_SCALE_EQUIVARIANT_OPERATORS = ("Add", "Relu")
# At 1 the ranges would be equal, but the consumers' weights would then have the outliers.
_EQUALIZATION_EXPONENT = 0.7


class _ChannelGroup(NamedTuple):
    """Tensors that share their channels, such as a residual stream, between convolutions."""

    tensor_names: list[str]
    producers: list[onnx.NodeProto]
    consumers: list[onnx.NodeProto]


def equalize_channel_ranges(
    model: onnx.ModelProto, calibration_images: Sequence[ImageArray]
) -> onnx.ModelProto:
    """Return a copy of `model` with the channels of above-median range scaled down."""
    equalized = copy.deepcopy(model)
    initializers = {tensor.name: tensor for tensor in equalized.graph.initializer}

    def scale_initializer(name: str, factors: FloatArray, axis: int) -> None:
        values = to_array(initializers[name]).swapaxes(axis, -1) * factors
        initializers[name].CopyFrom(from_array(values.swapaxes(axis, -1), name))

    groups = [*_find_channel_groups(model.graph)]
    ranges: dict[str, FloatArray] = {}
    names = [name for group in groups for name in group.tensor_names]
    for activations in iter_activations(model, names, calibration_images):
        for name, values in activations.items():
            ranges[name] = np.maximum(ranges.get(name, 0), np.abs(values).max(axis=(1, 2)))
    for tensor_names, producers, consumers in groups:
        group_ranges = np.max([ranges[name] for name in tensor_names], axis=0)
        scales = (group_ranges / (np.median(group_ranges) or np.inf)).clip(
            min=1
        ) ** _EQUALIZATION_EXPONENT
        for name in (name for node in producers for name in node.input[1:]):
            scale_initializer(name, 1 / scales, axis=0)
        for name in (node.input[1] for node in consumers):
            scale_initializer(name, scales, axis=0 if initializers[name].dims[1] == 1 else 1)
    return equalized


def _find_channel_groups(graph: onnx.GraphProto) -> Iterator[_ChannelGroup]:
    """Yield the groups that only dense or depthwise convolutions write and read."""
    shapes = {tensor.name: tuple(tensor.dims) for tensor in graph.initializer}
    use_counts = Counter(name for node in graph.node for name in node.input)
    producers = {name: node for node in graph.node for name in node.output}
    members = {name: frozenset([name]) for name in [*producers, *use_counts]}
    for node in graph.node:
        if node.op_type in _SCALE_EQUIVARIANT_OPERATORS:
            merged = members[node.output[0]].union(*(members[name] for name in node.input))
            members |= dict.fromkeys(merged, merged)

    def is_rescalable(node: onnx.NodeProto) -> bool:
        has_own_weights = all(name in shapes and use_counts[name] == 1 for name in node.input[1:])
        return node.op_type == "Conv" and has_own_weights and len(shapes[node.input[1]]) == 4

    def count_input_channels(node: onnx.NodeProto) -> int:
        """For a grouped convolution that is not depthwise, this is less than the true count."""
        out_count, in_count, *_ = shapes[node.input[1]]
        return int(out_count if in_count == 1 else in_count)

    boundary = [node for node in graph.node if node.op_type not in _SCALE_EQUIVARIANT_OPERATORS]
    internal_names = producers.keys() - {value.name for value in graph.output}
    for names in dict.fromkeys(members.values()):
        writers = [node for node in boundary if not names.isdisjoint(node.output)]
        readers = [node for node in boundary if not names.isdisjoint(node.input)]
        if not (names <= internal_names and readers and all(map(is_rescalable, writers + readers))):
            continue
        channel_counts = {shapes[node.input[1]][0] for node in writers}
        if len(channel_counts.union(map(count_input_channels, readers))) == 1:
            # A ReLU is fused into its convolution, so its input is never quantized.
            fused = {producers[n].input[0] for n in names if producers[n].op_type == "Relu"}
            yield _ChannelGroup(sorted(names - fused), writers, readers)
