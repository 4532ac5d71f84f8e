"""Exponential moving average (EMA) of a network's weights."""

import copy

import torch

from linepatrol.modeling.detectors.base import DetectionNetwork

_WARM_UP_STEPS = 10


class ModelEma:
    """Keeps `network`, a copy of `source` whose float parameters and buffers are averaged.

    Unlike timm's and torch's classes, it leaves integer buffers alone and adds no state keys.
    """

    def __init__(self, source: DetectionNetwork, max_decay: float, world_size: int = 1) -> None:
        self.network = copy.deepcopy(source).eval().requires_grad_(False)
        self._max_decay = max_decay
        self._world_size = world_size
        self._averaged_tensors, self._source_tensors = (
            [tensor for tensor in model.state_dict().values() if tensor.is_floating_point()]
            for model in (self.network, source)
        )

    def update_weights(self, step: int) -> None:
        # Without the warm-up, a short run would export little more than its initial weights.
        decay = min(self._max_decay, step / (step + _WARM_UP_STEPS)) ** self._world_size
        torch._foreach_lerp_(self._averaged_tensors, self._source_tensors, 1 - decay)
