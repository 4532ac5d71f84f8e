"""Plots of feature maps and attention weights, for the `explain` command."""

import math
from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from linepatrol.media.image_io import ImageArray
from linepatrol.structures.box_ops import FloatArray

_ATTENTION_COLUMN_COUNT = 4


def draw_feature_maps(feature_maps: FloatArray) -> Figure:
    """Plot the channels of `feature_maps` (C, H, W) as a grid, each min-max normalized."""
    channel_count, height, width = feature_maps.shape
    column_count = 2 ** math.ceil(math.log2(channel_count) / 2)
    row_count = math.ceil(channel_count / column_count)
    shifted = feature_maps - feature_maps.min(axis=(1, 2), keepdims=True)
    normalized = shifted / shifted.max(axis=(1, 2), keepdims=True).clip(min=1e-9)
    padding = (0, row_count * column_count - channel_count), (0, 1), (0, 1)
    tiles = np.pad(normalized, padding, constant_values=np.nan)
    grid = np.block([list(row) for row in np.split(tiles, row_count)])

    figure = Figure(figsize=(13, 13 * len(grid) / grid.shape[1] + 0.5), layout="constrained")
    axes = figure.subplots()
    axes.imshow(grid, interpolation="nearest")
    axes.set_title(f"{channel_count} channels of {width}x{height} cells, each in its own range")
    axes.set_axis_off()
    return figure


def draw_channel_sum(feature_maps: FloatArray, image: ImageArray) -> Figure:
    """Plot `image` beside a heatmap of `feature_maps` (C, H, W) summed over channels."""
    figure = Figure(figsize=(13, 6 * len(image) / image.shape[1] + 0.6), layout="constrained")
    image_axes, heatmap_axes = figure.subplots(1, 2)
    image_axes.imshow(image)
    image_axes.set_title("Network input")
    image_axes.set_axis_off()
    _overlay_heatmap(heatmap_axes, feature_maps.sum(axis=0), image)
    heatmap_axes.set_title(f"The sum of the branch's {len(feature_maps)} channels")
    return figure


def draw_attention(attention: Mapping[str, FloatArray], image: ImageArray) -> Figure:
    """Plot channel attention (C,) as scatter plots, and spatial attention (H, W) as heatmaps."""
    column_count = min(len(attention), _ATTENTION_COLUMN_COUNT)
    row_count = math.ceil(len(attention) / column_count)
    figure = Figure(figsize=(3.6 * column_count, 2.6 * row_count), layout="constrained")
    for index, (layer_name, weights) in enumerate(attention.items(), start=1):
        axes = figure.add_subplot(row_count, column_count, index)
        axes.set_title(layer_name, fontsize=9)
        if weights.ndim == 1:
            axes.scatter(np.arange(len(weights)), weights, s=6)
            axes.set(xlabel="channel", ylabel="weight", ylim=(-0.03, 1.03))
            axes.grid(alpha=0.3)
        else:
            _overlay_heatmap(axes, weights, image)
    return figure


def _overlay_heatmap(axes: Axes, heatmap: FloatArray, image: ImageArray) -> None:
    extent = 0, image.shape[1], len(image), 0
    axes.imshow(image.mean(axis=2), cmap="gray", extent=extent)
    layer = axes.imshow(heatmap, cmap="inferno", alpha=0.6, extent=extent, interpolation="bilinear")
    axes.figure.colorbar(layer, ax=axes, shrink=0.8)
    axes.set_axis_off()
