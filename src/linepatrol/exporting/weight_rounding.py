"""Rounding of convolution weights with error compensation (GPTQ, Frantar et al., 2023).

Neighboring inputs are correlated, so the errors of independent rounding add up: an edge filter
no longer sums to zero, and responds to brightness.
"""

import copy
from collections.abc import Sequence

import numpy as np
import onnx
from numpy.lib.stride_tricks import sliding_window_view
from onnx.numpy_helper import from_array, to_array

from linepatrol.exporting.activations import iter_activations
from linepatrol.media.image_io import ImageArray
from linepatrol.structures.box_ops import FloatArray

_MAX_LEVEL = 63.5  # The largest weight magnitude on NNCF's 7-bit grid.
_MAX_INPUT_COUNT = 1200  # Per output value. The cost is cubic in it.
_PATCHES_PER_IMAGE = 256
_DAMPING = 1e-3  # Relative to the mean input energy.


def round_convolution_weights(
    model: onnx.ModelProto, calibration_images: Sequence[ImageArray], node_names: Sequence[str]
) -> onnx.ModelProto:
    """Return a copy of `model` in which the dense convolutions of `node_names` are on the grid."""
    rounded = copy.deepcopy(model)
    initializers = {tensor.name: tensor for tensor in rounded.graph.initializer}
    layers = [
        (node.input[0], initializers[node.input[1]])
        for node in model.graph.node
        if node.name in node_names and _is_dense_convolution(node, initializers)
    ]
    gram_matrices = [np.zeros((np.prod(weights.dims[1:]),) * 2) for _, weights in layers]
    rng = np.random.default_rng(0)
    for activations in iter_activations(model, (name for name, _ in layers), calibration_images):
        for (name, weights), gram in zip(layers, gram_matrices, strict=True):
            patches = _sample_patches(activations[name], weights.dims[2:], rng)
            gram += patches.T @ patches
    for (_, weights), gram in zip(layers, gram_matrices, strict=True):
        rows = round_with_compensation(to_array(weights).reshape(-1, len(gram)), gram)
        weights.CopyFrom(from_array(rows.reshape(weights.dims), weights.name))
    return rounded


def round_with_compensation(weights: FloatArray, gram_matrix: np.ndarray) -> FloatArray:
    """Round each row of `weights` (out, in) to its grid, for inputs with `gram_matrix` (in, in).

    The error of each column is offset in the later ones, so that the outputs change least.
    """
    column_order = np.argsort(-gram_matrix.diagonal())
    damping = _DAMPING * gram_matrix.diagonal().mean() + 1e-12
    damped = gram_matrix[np.ix_(column_order, column_order)] + damping * np.eye(len(column_order))
    cholesky = np.linalg.cholesky(np.linalg.inv(damped), upper=True)
    steps = np.abs(weights).max(axis=1).clip(min=1e-12) / _MAX_LEVEL
    exact = weights.T[column_order].astype(float) / steps
    is_largest = np.abs(exact) > _MAX_LEVEL - 0.01  # It defines the grid, so it must not change.
    levels = exact.copy()
    for index, column in enumerate(levels):
        nearest = column.round().clip(-int(_MAX_LEVEL), int(_MAX_LEVEL))
        errors = column - np.where(is_largest[index], exact[index], nearest)
        levels[index:] -= np.outer(cholesky[index, index:] / cholesky[index, index], errors)
    return np.asarray((levels * steps)[column_order.argsort()].T, np.float32)


def _is_dense_convolution(node: onnx.NodeProto, initializers: dict[str, onnx.TensorProto]) -> bool:
    is_grouped = any(entry.name == "group" and entry.i > 1 for entry in node.attribute)
    if node.op_type != "Conv" or is_grouped or node.input[1] not in initializers:
        return False
    shape = initializers[node.input[1]].dims
    return len(shape) == 4 and np.prod(shape[1:]) <= _MAX_INPUT_COUNT


def _sample_patches(
    activations: FloatArray, kernel_hw: Sequence[int], rng: np.random.Generator
) -> FloatArray:
    """Return random patches of `activations` (C, H, W), shape (N, C * kernel area)."""
    padded = np.pad(activations, [(0, 0), *((side // 2,) * 2 for side in kernel_hw)])
    windows = sliding_window_view(padded, tuple(kernel_hw), axis=(1, 2))
    rows, columns = rng.integers(windows.shape[1:3], size=(_PATCHES_PER_IMAGE, 2)).T
    return np.asarray(windows[:, rows, columns].swapaxes(0, 1).reshape(_PATCHES_PER_IMAGE, -1))
