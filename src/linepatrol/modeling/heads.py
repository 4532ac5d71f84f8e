"""Detection heads (anchor-free, YOLO and EfficientDet) and the prediction types they share."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import torch
from timm.layers.separable_conv import SeparableConv2d
from torch import Tensor, nn
from torch.nn.functional import silu

from linepatrol.modeling.layers import ConvBlock, SeparableConvBlock, build_batch_norm

type AnchorSizes = Sequence[tuple[float, float]]

_ANCHOR_FREE_PRIOR_PROBABILITY = 0.002
_INITIAL_DISTANCE_CELLS = 2.0
_MAX_LOG_DISTANCE = 6.0
_ANCHOR_PRIOR_PROBABILITY = 0.01
_YOLOV5_PRIOR_OBJECTS_PER_PIXEL = 8 / 640**2
_MAX_LOG_SCALE = 6.0
_OCTAVE_SCALES = (1, 2 ** (1 / 3), 2 ** (2 / 3))
_ASPECT_RATIOS = ((1, 1), (1.4, 0.7), (0.7, 1.4))


class FeatureMaps(NamedTuple):
    """Intermediate outputs of a network, (B, channels, H, W) each, finest first."""

    backbone: list[Tensor]
    neck: list[Tensor]


class DensePredictions(NamedTuple):
    """One box per cell or anchor of every feature map (A in total), in network input pixels."""

    xyxy: Tensor  # (B, A, 4)
    logits: Tensor  # (B, A, classes)
    cell_xy: Tensor  # (A, 2), the center of each box's cell
    anchors: Tensor | None = None  # (A, 3): width, height and the stride of the map
    objectness: Tensor | None = None  # (B, A, 1), logits
    features: FeatureMaps | None = None  # Set by `DetectionNetwork`, for losses on features.

    @property
    def scores(self) -> Tensor:
        scores = self.logits.sigmoid()
        return scores if self.objectness is None else scores * self.objectness.sigmoid()


def concatenate_predictions(levels: Sequence[DensePredictions]) -> DensePredictions:
    """Concatenate the predictions of several feature maps along the box dimension."""
    return DensePredictions._make(
        torch.cat(tensors, dim=-2) if tensors[0] is not None else None
        for tensors in zip(*levels, strict=True)
    )


def flatten_head_output(outputs: Tensor, values_per_box: int) -> Tensor:
    """Reshape (B, anchors * values_per_box, H, W) to (B, H * W * anchors, values_per_box)."""
    return outputs.permute(0, 2, 3, 1).reshape(len(outputs), -1, values_per_box).float()


def compute_cell_centers(features: Tensor, stride: int) -> Tensor:
    """Return the cell centers of `features` as (x, y) input pixels, shape (H * W, 2)."""
    rows, columns = (
        torch.arange(size, device=features.device, dtype=torch.float32)
        for size in features.shape[2:]
    )
    y, x = torch.meshgrid(rows, columns, indexing="ij")
    return (torch.stack([x, y], dim=-1).reshape(-1, 2) + 0.5) * stride


class MultiLevelHead(nn.Module):
    """Applies one of `levels` to each feature map, and concatenates their predictions."""

    def __init__(self, levels: Iterable[nn.Module]) -> None:
        super().__init__()
        self.levels = nn.ModuleList(levels)

    def forward(self, feature_maps: Sequence[Tensor]) -> DensePredictions:
        return concatenate_predictions(
            [level(x) for level, x in zip(self.levels, feature_maps, strict=True)]
        )


class AnchorFreeHeadLevel(nn.Module):
    """Predicts class logits and the distances to the four box sides for each cell of a map."""

    def __init__(self, channels: int, class_count: int, stride: int) -> None:
        super().__init__()
        self.stride = stride
        self.tower = (
            SeparableConvBlock(channels) if stride <= 8 else ConvBlock(channels, channels, 3)
        )
        self.sides = nn.Conv2d(channels, 4, 1)
        self.classes = nn.Conv2d(channels, class_count, 1)
        nn.init.normal_(self.sides.weight, std=0.01)
        nn.init.constant_(self.sides.get_parameter("bias"), math.log1p(_INITIAL_DISTANCE_CELLS))
        nn.init.constant_(
            self.classes.get_parameter("bias"), math.log(_ANCHOR_FREE_PRIOR_PROBABILITY)
        )

    def forward(self, features: Tensor) -> DensePredictions:
        features = self.tower(features)
        log_distances, logits = (
            flatten_head_output(layer(features), layer.out_channels)
            for layer in (self.sides, self.classes)
        )
        # A distance can be as low as -1 cell, so that a box can be smaller than a cell.
        distances = (log_distances.clamp(max=_MAX_LOG_DISTANCE).exp() - 1) * self.stride
        cell_xy = compute_cell_centers(features, self.stride)
        xyxy = torch.cat([cell_xy - distances[..., :2], cell_xy + distances[..., 2:]], dim=-1)
        return DensePredictions(xyxy, logits, cell_xy)


class AnchorGenerator(nn.Module):
    """Computes `DensePredictions.cell_xy` and `DensePredictions.anchors` for one feature map."""

    shapes: Tensor

    def __init__(self, stride: int, anchors_wh: AnchorSizes) -> None:
        super().__init__()
        self.stride = stride
        # A buffer, because a CUDA graph cannot capture the creation of a tensor from a list.
        shapes = torch.tensor([(*anchor, stride) for anchor in anchors_wh], dtype=torch.float32)
        self.register_buffer("shapes", shapes, persistent=False)

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        centers = compute_cell_centers(features, self.stride)[:, None]
        cell_xy = centers.expand(-1, len(self.shapes), -1).reshape(-1, 2)
        return cell_xy, self.shapes.expand(centers.shape[0], -1, -1).reshape(-1, 3)


class YoloHeadLevel(nn.Module):
    """Predicts a box, an objectness logit and class logits per anchor and cell of a feature map.

    With `use_sigmoid_decoding` (YOLOv5), a box center lies within one cell of the cell center and a
    side is at most four times the anchor's. Without it (Darknet), the center stays inside the cell
    and the anchor is scaled exponentially.
    """

    def __init__(
        self,
        channels: int,
        class_count: int,
        stride: int,
        anchors_wh: AnchorSizes,
        use_sigmoid_decoding: bool,
    ) -> None:
        super().__init__()
        self.class_count = class_count
        self.grid = AnchorGenerator(stride, anchors_wh)
        self.use_sigmoid_decoding = use_sigmoid_decoding
        self.offsets = nn.Conv2d(channels, len(anchors_wh) * 4, 1)
        self.objectness = nn.Conv2d(channels, len(anchors_wh), 1)
        self.classes = nn.Conv2d(channels, len(anchors_wh) * class_count, 1)
        yolov5_prior = _YOLOV5_PRIOR_OBJECTS_PER_PIXEL * stride**2
        prior = yolov5_prior if use_sigmoid_decoding else _ANCHOR_PRIOR_PROBABILITY
        nn.init.constant_(self.objectness.get_parameter("bias"), math.log(prior))

    def forward(self, features: Tensor) -> DensePredictions:
        cell_xy, anchors = self.grid(features)
        shift, scale = flatten_head_output(self.offsets(features), 4).chunk(2, dim=-1)
        max_shift_cells = 2 if self.use_sigmoid_decoding else 1
        center_xy = cell_xy + (shift.sigmoid() - 0.5) * self.grid.stride * max_shift_cells
        size_factor = (
            (2 * scale.sigmoid()) ** 2 if self.use_sigmoid_decoding else _compute_clamped_exp(scale)
        )
        return DensePredictions(
            _to_xyxy(center_xy, size_factor * anchors[:, :2]),
            flatten_head_output(self.classes(features), self.class_count),
            cell_xy,
            anchors,
            flatten_head_output(self.objectness(features), 1),
        )


class SharedConvTower(nn.Module):
    """Convolutions that all pyramid levels share, with separate batch norms per level."""

    def __init__(self, channels: int, depth: int, level_count: int) -> None:
        super().__init__()
        self.convolutions = nn.ModuleList(SeparableConv2d(channels, channels) for _ in range(depth))
        # The depthwise half of the output layer. The pointwise half is in `EfficientDetHead`.
        self.last = nn.Conv2d(channels, channels, 3, padding=1, groups=channels, bias=False)
        self.norms = nn.ModuleList(build_batch_norm(channels) for _ in range(depth * level_count))

    def forward(self, features: Tensor, level: int) -> Tensor:
        for index, convolution in enumerate(self.convolutions, level * len(self.convolutions)):
            features = silu(self.norms[index](convolution(features)))
        output: Tensor = self.last(features)
        return output


class EfficientDetHead(nn.Module):
    """EfficientDet head with nine anchors per cell. The smallest is `anchor_scale` cells wide."""

    def __init__(
        self,
        channels: int,
        depth: int,
        class_count: int,
        strides: Sequence[int],
        anchor_scale: float,
    ) -> None:
        super().__init__()
        self.class_count = class_count
        anchors_in_cells = [
            (anchor_scale * octave_scale * width, anchor_scale * octave_scale * height)
            for octave_scale in _OCTAVE_SCALES
            for width, height in _ASPECT_RATIOS
        ]
        self.grids = nn.ModuleList(
            AnchorGenerator(
                stride, [(stride * width, stride * height) for width, height in anchors_in_cells]
            )
            for stride in strides
        )
        self.box_tower = SharedConvTower(channels, depth, len(strides))
        self.class_tower = SharedConvTower(channels, depth, len(strides))
        self.offsets = nn.Conv2d(channels, len(anchors_in_cells) * 4, 1)
        self.classes = nn.Conv2d(channels, len(anchors_in_cells) * class_count, 1)
        nn.init.constant_(self.classes.get_parameter("bias"), math.log(_ANCHOR_PRIOR_PROBABILITY))

    def forward(self, feature_maps: Sequence[Tensor]) -> DensePredictions:
        return concatenate_predictions(
            [self._predict_level(features, level) for level, features in enumerate(feature_maps)]
        )

    def _predict_level(self, features: Tensor, level: int) -> DensePredictions:
        cell_xy, anchors = self.grids[level](features)
        offsets = flatten_head_output(self.offsets(self.box_tower(features, level)), 4)
        center_xy = cell_xy + offsets[..., :2] * anchors[:, :2]
        xyxy = _to_xyxy(center_xy, _compute_clamped_exp(offsets[..., 2:]) * anchors[:, :2])
        logits = flatten_head_output(
            self.classes(self.class_tower(features, level)), self.class_count
        )
        return DensePredictions(xyxy, logits, cell_xy, anchors)


def _compute_clamped_exp(values: Tensor) -> Tensor:
    return values.clamp(-_MAX_LOG_SCALE, _MAX_LOG_SCALE).exp()


def _to_xyxy(center_xy: Tensor, size_wh: Tensor) -> Tensor:
    return torch.cat([center_xy - size_wh / 2, center_xy + size_wh / 2], dim=-1)
