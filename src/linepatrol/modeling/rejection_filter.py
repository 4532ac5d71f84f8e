"""Suppression of the boxes that look like a detection that a reviewer rejected."""

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize, pad

from linepatrol.modeling.frozen_vit import TOKEN_STRIDE

MAX_EXEMPLAR_COUNT = 256

_SIMILARITY_RAMP_WIDTH = 0.02


class RejectionFilter(nn.Module):
    """Holds the descriptors of rejected boxes. An unused row has no class, and so no effect."""

    descriptors: Tensor  # (exemplars, channels)
    min_similarities: Tensor  # (exemplars,), the cosine at which a score starts to fall.
    class_mask: Tensor  # (exemplars, classes), one-hot.

    def __init__(self, channels: int, class_count: int) -> None:
        super().__init__()
        self.register_buffer("descriptors", torch.zeros(MAX_EXEMPLAR_COUNT, channels))
        self.register_buffer("min_similarities", torch.ones(MAX_EXEMPLAR_COUNT))
        self.register_buffer("class_mask", torch.zeros(MAX_EXEMPLAR_COUNT, class_count))

    def forward(self, tokens: Tensor, xyxy: Tensor) -> Tensor:
        """Return the factor in [0, 1] on each score of `xyxy` (1, A, 4), shape (1, A, classes)."""
        channels = self.descriptors.shape[1]
        similarities = compute_box_descriptors(tokens[0, -channels:], xyxy[0]) @ self.descriptors.T
        matches = ((similarities - self.min_similarities) / _SIMILARITY_RAMP_WIDTH).clamp(0, 1)
        return 1 - (matches @ self.class_mask).clamp(max=1)[None]


def compute_box_descriptors(tokens: Tensor, xyxy: Tensor) -> Tensor:
    """Return the unit-length sum of `tokens` (channels, H, W) in each box, shape (N, channels)."""
    _, rows, columns = tokens.shape
    integral = pad(tokens.float().permute(1, 2, 0).cumsum(0).cumsum(1), (0, 0, 1, 0, 1, 0))
    integral = integral.flatten(0, 1)
    x0, y0, x1, y1 = (xyxy / TOKEN_STRIDE).unbind(-1)
    left, right = _compute_cell_range(x0, x1, columns)
    top, bottom = (row * (columns + 1) for row in _compute_cell_range(y0, y1, rows))
    corners = [integral.index_select(0, y + x) for y in (top, bottom) for x in (left, right)]
    return normalize(corners[0] - corners[1] - corners[2] + corners[3], dim=1)


def _compute_cell_range(start: Tensor, end: Tensor, cell_count: int) -> tuple[Tensor, Tensor]:
    """Return the first cell and the cell after the last one that a span mostly covers."""
    center = ((start + end) / 2).floor().long().clamp(0, cell_count - 1)
    first, last = ((side + 0.5).floor().long().clamp(0, cell_count) for side in (start, end))
    return torch.minimum(first, center), torch.maximum(last, center + 1)
