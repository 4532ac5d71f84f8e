"""Backbones: their interface, MobileNetV4, EfficientNet, and an adapter for any timm model."""

import logging
from abc import abstractmethod
from collections.abc import Sequence
from functools import cache, partial
from itertools import takewhile
from typing import Any, NamedTuple

import timm
import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from linepatrol.modeling.layers import (
    DEFAULT_ATTENTION_RATIO,
    ConvBlock,
    InputNormalization,
    build_sandglass_block,
)
from linepatrol.modeling.pretrained import fetch_imagenet_weights

FEATURE_STRIDES = (8, 16, 32)
# The timm names of EfficientNet-B0 to B6, with their pretrained tags.
EFFICIENTNET_NAMES = (
    "efficientnet_b0.ra_in1k",
    "efficientnet_b1.ft_in1k",
    "efficientnet_b2.ra_in1k",
    "efficientnet_b3.ra2_in1k",
    "efficientnet_b4.ra2_in1k",
    "efficientnet_b5.sw_in12k_ft_in1k",
    "tf_efficientnet_b6.aa_in1k",
)

_SE_RATIO = 0.25  # Of EfficientNet, relative to a block's unexpanded width.
# Not square and no classifier's training size, so a model with a fixed input size fails on it.
_PROBE_HEIGHT, _PROBE_WIDTH = 352, 416


class Backbone(nn.Module):
    """Maps RGB values in [0, 255], shape (B, 3, H, W), to feature maps at `FEATURE_STRIDES`."""

    out_channels: list[int]

    @abstractmethod
    def freeze_stem(self) -> None:
        """Freeze the weights and batch norm statistics of the layers finer than stride 8."""


class StagedBackbone(Backbone):
    """A stem followed by stages that each output one feature map."""

    def __init__(
        self, stem: nn.Module, stages: Sequence[nn.Module], out_channels: Sequence[int]
    ) -> None:
        super().__init__()
        self.stem = stem
        self.stages = nn.ModuleList(stages)
        self.out_channels = list(out_channels)

    def freeze_stem(self) -> None:
        self.stem.eval().requires_grad_(False)

    def forward(self, pixels: Tensor) -> list[Tensor]:
        if self.training and not self.stem.training and pixels.is_cpu:
            # A frozen stem needs no batch statistics, and one sample's maps fit the CPU cache.
            feature_maps = [torch.cat([self.stem(sample) for sample in pixels.chunk(len(pixels))])]
        else:
            feature_maps = [self.stem(pixels)]
        for stage in self.stages:
            feature_maps.append(stage(feature_maps[-1]))
        return feature_maps[1:]


class MobileNetV4Backbone(StagedBackbone):
    """MobileNetV4 without its last, widest layer."""

    def __init__(self, model_name: str, pretrained: bool) -> None:
        classifier = _create_timm_classifier(model_name, pretrained)
        _fold_input_normalization(classifier.conv_stem, classifier.bn1, classifier.pretrained_cfg)
        stem = nn.Sequential(classifier.conv_stem, classifier.bn1, classifier.blocks[0])
        stages = classifier.blocks[1:4]
        super().__init__(stem, stages, [_get_out_channels(stage) for stage in stages])


class SandglassRatios(NamedTuple):
    expansion: int  # The channels at a block's ends, over those of the block that it replaces.
    reduction: int  # The channels at a block's ends, over those of its bottleneck.


class EfficientNetBackbone(StagedBackbone):
    """EfficientNet that outputs the feature maps of block groups 3, 5 and 7.

    With `sandglass`, a sandglass block replaces each block, and the outputs keep their widths.
    A `stem_stride` of 4 doubles every stride.
    """

    def __init__(
        self,
        model_name: str,
        pretrained: bool,
        sandglass: SandglassRatios | None = None,
        stem_stride: int = 2,
    ) -> None:
        classifier = _create_timm_classifier(model_name, pretrained)
        classifier.conv_stem.stride = stem_stride, stem_stride
        groups = list(classifier.blocks)
        out_channels = [_get_out_channels(group) for group in groups[2::2]]
        if sandglass:
            groups = _convert_to_sandglass(groups, classifier.conv_stem.out_channels, sandglass)
        stem = nn.Sequential(InputNormalization(), classifier.conv_stem, classifier.bn1, groups[0])
        stages = [nn.Sequential(*groups[start : start + 2]) for start in (1, 3, 5)]
        super().__init__(stem, stages, out_channels)
        expansion = sandglass.expansion if sandglass else 1
        self.reductions = nn.ModuleList(
            ConvBlock(expansion * width, width, act_layer=nn.Identity)
            if expansion > 1
            else nn.Identity()
            for width in out_channels[:-1]
        ).append(nn.Identity())

    def forward(self, pixels: Tensor) -> list[Tensor]:
        feature_maps = super().forward(pixels)
        return [reduce(x) for reduce, x in zip(self.reductions, feature_maps, strict=True)]


def _convert_to_sandglass(
    groups: Sequence[Any], in_channels: int, ratios: SandglassRatios
) -> list[nn.Module]:
    """Return sandglass blocks for `groups`. The last is not expanded, since no block follows."""
    # Attention is at most as wide as the SE layer that it replaces.
    attention_ratio = min(DEFAULT_ATTENTION_RATIO, _SE_RATIO / ratios.expansion)
    converted: list[nn.Module] = []
    for group in groups:
        blocks = []
        for block in group:
            kernel_size, stride = block.conv_dw.kernel_size[0], block.conv_dw.stride[0]
            expansion = 1 if block is groups[-1][-1] else ratios.expansion
            out_channels = expansion * _get_out_channels(block)
            blocks.append(
                build_sandglass_block(
                    in_channels,
                    out_channels,
                    kernel_size,
                    stride,
                    ratios.reduction,
                    attention_ratio,
                )
            )
            in_channels = out_channels
        converted.append(nn.Sequential(*blocks))
    return converted


def _create_timm_classifier(model_name: str, pretrained: bool) -> Any:
    classifier = timm.create_model(model_name)
    if pretrained:
        classifier.load_state_dict(load_file(fetch_imagenet_weights(model_name)))
    return classifier


def _get_out_channels(stage: nn.Module) -> int:
    return [layer for layer in stage.modules() if isinstance(layer, nn.Conv2d)][-1].out_channels


@torch.no_grad()
def _fold_input_normalization(conv: nn.Module, norm: nn.Module, pretrained_config: Any) -> None:
    """Fold `(pixels / 255 - mean) / std` into `conv` and `norm`, so it costs no inference time."""
    mean, std = (
        255 * torch.tensor(pretrained_config[key]).view(1, 3, 1, 1) for key in ("mean", "std")
    )
    weight = conv.get_parameter("weight").div_(std)
    norm.get_buffer("running_mean").add_((weight * mean).sum(dim=(1, 2, 3)))


class TimmLayout(NamedTuple):
    out_indices: list[int]  # timm's indices of the feature maps at `FEATURE_STRIDES`.
    out_channels: list[int]
    stem_module_names: list[str]  # The modules that run before the first stride-8 output.


class TimmBackbone(Backbone):
    """The timm model `model_name`, with the input normalization of its pretrained weights."""

    mean: Tensor
    std: Tensor

    def __init__(self, model_name: str, pretrained: bool) -> None:
        super().__init__()
        self._layout = probe_timm_model(model_name)
        self.out_channels = self._layout.out_channels
        weights_path = fetch_imagenet_weights(model_name) if pretrained else None
        # timm warns about the classifier's weights, which a backbone does not need.
        logging.getLogger("timm.models._builder").setLevel(logging.ERROR)
        self.body = timm.create_model(
            model_name,
            pretrained,
            pretrained_cfg_overlay={"file": weights_path, "custom_load": False},
            features_only=True,
            out_indices=self._layout.out_indices,
        )
        # Stored with the weights, because timm may change the default tag of an architecture.
        for key in ("mean", "std"):
            values = timm.get_pretrained_cfg_value(model_name, key)
            self.register_buffer(key, 255.0 * torch.tensor(values))

    def freeze_stem(self) -> None:
        for name in self._layout.stem_module_names:
            self.body.get_submodule(name).eval().requires_grad_(False)

    def forward(self, pixels: Tensor) -> list[Tensor]:
        return list(self.body((pixels - self.mean[:, None, None]) / self.std[:, None, None]))


@cache
def probe_timm_model(model_name: str) -> TimmLayout:
    """Return the layout of `model_name`. Raise `ValueError` if it is unsuitable as a backbone."""
    try:
        with torch.device("meta"):  # Allocates no weights and draws no random numbers.
            return _trace_layout(model_name)
    except Exception as error:  # timm raises several types for an unsupported mode or input size.
        cause = str(error).partition("\n")[0].rstrip(".")
        raise ValueError(
            f"timm model '{model_name}' does not output channels-first feature maps at strides 8, "
            f"16 and 32 for any input size ({cause}). Use a convolutional model such as resnet18"
        ) from error


def _trace_layout(model_name: str) -> TimmLayout:
    expected_sizes = [(_PROBE_HEIGHT // s, _PROBE_WIDTH // s) for s in FEATURE_STRIDES]
    calls: list[tuple[str, bool]] = []

    def record_call(name: str, _module: Any, _inputs: Any, output: Any) -> None:
        is_stride_8 = isinstance(output, Tensor) and output.shape[2:] == expected_sizes[0]
        calls.append((name, is_stride_8))

    feature_info: Any = timm.create_model(model_name, features_only=True).feature_info
    index_by_stride = {info["reduction"]: index for index, info in enumerate(feature_info.info)}
    if not index_by_stride.keys() >= {*FEATURE_STRIDES}:
        raise ValueError(f"its strides are {sorted(index_by_stride)}")
    out_indices = [index_by_stride[stride] for stride in FEATURE_STRIDES]
    model = timm.create_model(model_name, features_only=True, out_indices=out_indices).eval()
    for name, module in model.named_modules():
        module.register_forward_hook(partial(record_call, name))
    shapes = [x.shape[1:] for x in model(torch.empty(1, 3, _PROBE_HEIGHT, _PROBE_WIDTH))]
    if [shape[1:] for shape in shapes] != expected_sizes:
        raise ValueError(f"its feature maps have the shapes {[*map(tuple, shapes)]}")
    stem_module_names = [name for name, _ in takewhile(lambda call: not call[1], calls)]
    return TimmLayout(out_indices, [shape[0] for shape in shapes], stem_module_names)
