"""Capture of a network's feature maps and attention weights for one image."""

from collections import defaultdict
from contextlib import ExitStack
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor

from linepatrol.media.image_io import ImageArray
from linepatrol.modeling.detectors.base import DetectionNetwork
from linepatrol.structures.box_ops import FloatArray


class NetworkActivations(NamedTuple):
    feature_maps: list[FloatArray]  # Neck outputs, (channels, H, W) each, finest first.
    # In execution order. The shape is (channels,), or (H, W) for spatial attention.
    attention_by_layer: dict[str, FloatArray]


@torch.no_grad()
def capture_activations(network: DetectionNetwork, image: ImageArray) -> NetworkActivations:
    gates: dict[str, list[Tensor]] = defaultdict(list)

    def record_gate_output(layer_name: str, _module: Any, _inputs: Any, weights: Tensor) -> None:
        gates[layer_name].append(weights[0])

    with ExitStack() as hooks:
        for name, module in network.named_modules():
            if name.endswith(".gate"):  # timm's name for the sigmoid of any attention layer.
                layer = name.removesuffix(".gate")
                hooks.enter_context(
                    module.register_forward_hook(partial(record_gate_output, layer))
                )
        pixels = torch.tensor(image).permute(2, 0, 1)[None].float()
        neck_maps = network.extract_features(pixels).neck
    attention = {
        layer: _combine_attention_gates(layer_gates).numpy() for layer, layer_gates in gates.items()
    }
    return NetworkActivations([features[0].numpy() for features in neck_maps], attention)


def _combine_attention_gates(gates: list[Tensor]) -> Tensor:
    """Return one layer's weights, multiplying the two per-axis gates of coordinate attention."""
    weights = gates[0] * gates[1] if gates[1:] else gates[0]
    return weights.flatten() if weights[0].numel() == 1 else weights.mean(dim=0)
