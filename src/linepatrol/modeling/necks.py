"""Necks (FPN, PAN and BiFPN variants), which fuse backbone feature maps across scales."""

from collections.abc import Sequence

import torch
from timm.layers.separable_conv import SeparableConv2d
from timm.layers.squeeze_excite import SEModule
from torch import Tensor, nn
from torch.nn.functional import interpolate

from linepatrol.modeling.layers import (
    ASPP,
    C3,
    LEAKY_RELU,
    SPP,
    SPPF,
    ActivationFactory,
    ConvBlock,
    SeparableConvBlock,
    build_batch_norm,
)

BIFPN_LEVEL_COUNT = 5

_FUSION_EPSILON = 1e-4


class AdditivePAN(nn.Module):
    """A top-down, then bottom-up pyramid over strides 8, 16 and 32, all `channels` wide.

    Feature maps are added instead of concatenated, and the large stride-8 map gets only depthwise
    layers, because memory traffic costs more than arithmetic on a CPU.
    """

    def __init__(self, in_channels: Sequence[int], channels: int) -> None:
        super().__init__()
        self.enter_8 = ConvBlock(in_channels[0], channels)
        self.enter_16 = ConvBlock(in_channels[1], channels)
        self.enter_32 = SPPF(in_channels[2], channels)
        self.enlarge = nn.Upsample(scale_factor=2)
        self.top_down_16 = ConvBlock(channels, channels, 3)
        self.leave_8 = SeparableConvBlock(channels)
        self.shrink_8 = ConvBlock(channels, channels, 3, stride=2)
        self.leave_16 = ConvBlock(channels, channels, 3)
        self.shrink_16 = ConvBlock(channels, channels, 3, stride=2)
        self.leave_32 = ConvBlock(channels, channels, 3)

    def forward(self, feature_maps: Sequence[Tensor]) -> list[Tensor]:
        top_32 = self.enter_32(feature_maps[2])
        top_16 = self.top_down_16(self.enter_16(feature_maps[1]) + self.enlarge(top_32))
        out_8 = self.leave_8(self.enter_8(feature_maps[0]) + self.enlarge(top_16))
        out_16 = self.leave_16(top_16 + self.shrink_8(out_8))
        out_32 = self.leave_32(top_32 + self.shrink_16(out_16))
        return [out_8, out_16, out_32]


class ConcatFusion(nn.Module):
    """Resizes a feature map, concatenates it with the lateral map and fuses the two."""

    def __init__(self, resize: nn.Module, mix: nn.Module, lateral: nn.Module | None = None) -> None:
        super().__init__()
        self.resize = resize
        self.lateral = lateral or nn.Identity()
        self.mix = mix

    def forward(self, features: Tensor, lateral_features: Tensor) -> Tensor:
        fused: Tensor = self.mix(
            torch.cat([self.resize(features), self.lateral(lateral_features)], dim=1)
        )
        return fused


class ConcatPAN(nn.Module):
    """YOLOv5's PAN. Each output has the channel count of its input."""

    def __init__(
        self, channels: Sequence[int], depth: int, c3_act_layer: ActivationFactory
    ) -> None:
        super().__init__()
        width_8, width_16, width_32 = channels

        def build_fusion(resize: nn.Module, in_channels: int, out_channels: int) -> ConcatFusion:
            return ConcatFusion(
                resize, C3(in_channels, out_channels, depth, c3_act_layer, use_shortcuts=False)
            )

        self.narrow_32 = ConvBlock(width_32, width_16, act_layer=nn.SiLU)
        self.top_down_16 = build_fusion(_build_upsample_block(), 2 * width_16, width_16)
        self.narrow_16 = ConvBlock(width_16, width_8, act_layer=nn.SiLU)
        self.leave_8 = build_fusion(_build_upsample_block(), 2 * width_8, width_8)
        self.leave_16 = build_fusion(
            ConvBlock(width_8, width_8, 3, stride=2, act_layer=nn.SiLU), 2 * width_8, width_16
        )
        self.leave_32 = build_fusion(
            ConvBlock(width_16, width_16, 3, stride=2, act_layer=nn.SiLU), 2 * width_16, width_32
        )

    def forward(self, feature_maps: Sequence[Tensor]) -> list[Tensor]:
        top_32 = self.narrow_32(feature_maps[2])
        top_16 = self.narrow_16(self.top_down_16(top_32, feature_maps[1]))
        out_8 = self.leave_8(top_16, feature_maps[0])
        out_16 = self.leave_16(out_8, top_16)
        return [out_8, out_16, self.leave_32(out_16, top_32)]


class TinyFPN(nn.Module):
    """Top-down FPN of the tiny YOLOs, over the last two or three backbone feature maps."""

    def __init__(
        self,
        in_channels: Sequence[int],
        act_layer: ActivationFactory,
        use_aspp: bool = False,
        use_channel_attention: bool = False,
    ) -> None:
        super().__init__()
        self.out_channels = [128, 256, 512][-len(in_channels) :]
        self.enter = ConvBlock(in_channels[-1], 256, act_layer=act_layer)
        self.leave_32 = ConvBlock(256, 512, 3, act_layer=act_layer)
        self.steps = nn.ModuleList()
        for in_width, width in zip(in_channels[-2::-1], self.out_channels[-2::-1], strict=True):
            aspp = [ASPP(256, act_layer)] if use_aspp else []
            reduction = ConvBlock(
                aspp[0].out_channels if use_aspp else 256, width // 2, act_layer=act_layer
            )
            mix = ConvBlock(width // 2 + in_width, width, 3, act_layer=act_layer)
            self.steps.append(ConcatFusion(_build_upsample_block(*aspp, reduction), mix))
        self.branches = nn.ModuleList(
            nn.Sequential(*_build_conv_stack(width, width // 2, 2), SEModule(width))
            if use_channel_attention
            else nn.Identity()
            for width in self.out_channels
        )

    def forward(self, feature_maps: Sequence[Tensor]) -> list[Tensor]:
        features = self.enter(feature_maps[-1])
        outputs = [self.leave_32(features)]
        for fusion, lateral in zip(self.steps, feature_maps[-2::-1], strict=False):
            features = fusion(features, lateral)
            outputs.insert(0, features)
        return [branch(x) for branch, x in zip(self.branches, outputs, strict=True)]


class DarknetNeck(nn.Module):
    """YOLOv3's top-down neck or, with `use_path_aggregation`, YOLOv4's SPP and PAN."""

    def __init__(self, channels: Sequence[int], use_path_aggregation: bool) -> None:
        super().__init__()
        top_channels, *lower_channels = reversed(channels)
        self.enter = _build_conv_stack(top_channels, top_channels // 2, 5)
        if use_path_aggregation:
            self.enter = _build_conv_stack(top_channels, top_channels // 2, 2).append(
                SPP(top_channels, top_channels // 2, LEAKY_RELU)
            )
            self.enter.extend(_build_conv_stack(top_channels, top_channels // 2, 3)[1:])
        self.top_down = nn.ModuleList(
            ConcatFusion(
                _build_upsample_block(ConvBlock(width, width // 2, act_layer=LEAKY_RELU)),
                _build_conv_stack(width if use_path_aggregation else width * 3 // 2, width // 2, 5),
                ConvBlock(width, width // 2, act_layer=LEAKY_RELU)
                if use_path_aggregation
                else None,
            )
            for width in lower_channels
        )
        self.bottom_up = nn.ModuleList(
            ConcatFusion(
                ConvBlock(width // 4, width // 2, 3, stride=2, act_layer=LEAKY_RELU),
                _build_conv_stack(width, width // 2, 5),
            )
            for width in (channels[1:] if use_path_aggregation else ())
        )
        self.leave = nn.ModuleList(
            ConvBlock(width // 2, width, 3, act_layer=LEAKY_RELU) for width in channels
        )

    def forward(self, feature_maps: Sequence[Tensor]) -> list[Tensor]:
        outputs = [self.enter(feature_maps[-1])]
        for fusion, lateral in zip(self.top_down, feature_maps[-2::-1], strict=True):
            outputs.insert(0, fusion(outputs[0], lateral))
        for level, fusion in enumerate(self.bottom_up, start=1):
            outputs[level] = fusion(outputs[level - 1], outputs[level])
        return [output_conv(x) for output_conv, x in zip(self.leave, outputs, strict=True)]


def _build_upsample_block(*preceding_layers: nn.Module) -> nn.Module:
    return nn.Sequential(*preceding_layers, nn.Upsample(scale_factor=2))


def _build_conv_stack(
    in_channels: int, bottleneck_channels: int, layer_count: int
) -> nn.Sequential:
    """Build `layer_count` alternating convolutions: 1x1 to the bottleneck, 3x3 to twice that."""
    squeeze = 2 * bottleneck_channels, bottleneck_channels, 1
    expand = bottleneck_channels, 2 * bottleneck_channels, 3
    shapes = [(in_channels, bottleneck_channels, 1), *[expand, squeeze] * layer_count]
    return nn.Sequential(
        *(ConvBlock(*shape, act_layer=LEAKY_RELU) for shape in shapes[:layer_count])
    )


class WeightedFeatureFusion(nn.Module):
    """A weighted mean of feature maps, followed by a separable convolution."""

    def __init__(self, channels: int, input_count: int) -> None:
        super().__init__()
        self.weights = nn.Parameter(torch.ones(input_count))
        self.mix = nn.Sequential(
            nn.SiLU(), SeparableConv2d(channels, channels), build_batch_norm(channels)
        )

    def forward(self, feature_maps: Sequence[Tensor]) -> Tensor:
        weights = self.weights.relu()
        normalized_weights = weights / (weights.sum() + _FUSION_EPSILON)
        fused: Tensor = self.mix(
            sum(weight * x for weight, x in zip(normalized_weights, feature_maps, strict=True))
        )
        return fused


class BiFPNLayer(nn.Module):
    """One BiFPN layer. `cross_level` feeds each bottom-up node the next coarser top-down node."""

    def __init__(self, channels: int, cross_level: bool) -> None:
        super().__init__()
        self.cross_level = cross_level
        self.top_down = nn.ModuleList(
            WeightedFeatureFusion(channels, 2) for _ in range(BIFPN_LEVEL_COUNT - 1)
        )
        self.bottom_up = nn.ModuleList(
            WeightedFeatureFusion(channels, 3 + cross_level) for _ in range(BIFPN_LEVEL_COUNT - 2)
        )
        self.top = WeightedFeatureFusion(channels, 2)

    def forward(self, feature_maps: Sequence[Tensor]) -> list[Tensor]:
        top_down = list(feature_maps)
        for level in reversed(range(BIFPN_LEVEL_COUNT - 1)):
            top_down[level] = self.top_down[level](
                [feature_maps[level], _upsample_to_match(top_down[level + 1], feature_maps[level])]
            )
        outputs = top_down[:1]
        for level, fusion in enumerate(self.bottom_up, start=1):
            inputs = [feature_maps[level], top_down[level], _downsample_features(outputs[-1])]
            if self.cross_level:
                inputs.append(_upsample_to_match(top_down[level + 1], feature_maps[level]))
            outputs.append(fusion(inputs))
        return [*outputs, self.top([feature_maps[-1], _downsample_features(outputs[-1])])]


class BiFPN(nn.Module):
    """EfficientDet's neck, over the three backbone feature maps and two derived coarser ones."""

    def __init__(
        self, in_channels: Sequence[int], channels: int, depth: int, cross_level: bool
    ) -> None:
        super().__init__()
        self.enter = nn.ModuleList(
            ConvBlock(width, channels, act_layer=nn.Identity) for width in in_channels
        )
        self.extend = ConvBlock(in_channels[-1], channels, act_layer=nn.Identity)
        self.layers = nn.Sequential(*(BiFPNLayer(channels, cross_level) for _ in range(depth)))

    def forward(self, feature_maps: Sequence[Tensor]) -> list[Tensor]:
        projected = [projection(x) for projection, x in zip(self.enter, feature_maps, strict=True)]
        extra_level = _downsample_features(self.extend(feature_maps[-1]))
        fused: list[Tensor] = self.layers(
            [*projected, extra_level, _downsample_features(extra_level)]
        )
        return fused


def _upsample_to_match(features: Tensor, reference: Tensor) -> Tensor:
    """Resize by size instead of by factor, because map sides can be odd beyond stride 32."""
    upsampled: Tensor = interpolate(features, reference.shape[2:])
    return upsampled


def _downsample_features(features: Tensor) -> Tensor:
    return torch.max_pool2d(features, 3, 2, 1)
