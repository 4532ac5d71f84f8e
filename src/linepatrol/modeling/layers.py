"""Layers that the architectures share. SE, CBAM and coordinate attention come from timm."""

from collections.abc import Callable
from functools import partial

import torch
from timm.layers.coord_attn import CoordAttn
from torch import Tensor, nn

type ActivationFactory = Callable[[], nn.Module]

DEFAULT_ATTENTION_RATIO = 1 / 16  # The hidden channels of coordinate attention, over its input's.
RELU: ActivationFactory = partial(nn.ReLU, inplace=True)
LEAKY_RELU: ActivationFactory = partial(nn.LeakyReLU, 0.1, inplace=True)


def build_batch_norm(channels: int) -> nn.BatchNorm2d:
    return nn.BatchNorm2d(channels, momentum=0.05)


class ConvBlock(nn.Sequential):
    """Convolution, batch norm and activation, padded so that only `stride` changes the size."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: int = 1,
        stride: int = 1,
        groups: int = 1,
        dilation: int = 1,
        act_layer: ActivationFactory = RELU,
    ) -> None:
        padding = kernel_size // 2 * dilation
        super().__init__(
            nn.Conv2d(
                in_channels,
                out_channels,
                kernel_size,
                stride,
                padding,
                dilation,
                groups,
                bias=False,
            ),
            build_batch_norm(out_channels),
            act_layer(),
        )


class SeparableConvBlock(nn.Sequential):
    """A depthwise and a pointwise convolution: a large receptive field at a low cost."""

    def __init__(self, channels: int, kernel_size: int = 5) -> None:
        super().__init__(
            ConvBlock(channels, channels, kernel_size, groups=channels),
            ConvBlock(channels, channels),
        )


class ResidualBlock(nn.Sequential):
    def forward(self, features: Tensor) -> Tensor:
        output: Tensor = features + super().forward(features)  # type: ignore[no-untyped-call]
        return output


class ParallelConcat(nn.ModuleList):
    """Applies every layer to the same input and concatenates the outputs along the channels."""

    def forward(self, features: Tensor) -> Tensor:
        return torch.cat([layer(features) for layer in self], dim=1)


class InputNormalization(nn.Module):
    """Normalizes RGB values in [0, 255] with the ImageNet mean and standard deviation."""

    mean: Tensor
    deviation: Tensor

    def __init__(self) -> None:
        super().__init__()
        for name, rgb in {
            "mean": (123.675, 116.28, 103.53),
            "deviation": (58.395, 57.12, 57.375),
        }.items():
            self.register_buffer(name, torch.tensor(rgb).view(3, 1, 1), persistent=False)

    def forward(self, pixels: Tensor) -> Tensor:
        return (pixels - self.mean) / self.deviation


class Focus(nn.Sequential):
    """Space-to-depth stem: moves each 2x2 pixel block into channels, then convolves."""

    def __init__(self, in_channels: int, out_channels: int, act_layer: ActivationFactory) -> None:
        super().__init__(
            nn.PixelUnshuffle(2), ConvBlock(4 * in_channels, out_channels, 3, act_layer=act_layer)
        )


class Bottleneck(ResidualBlock):
    def __init__(self, channels: int, hidden_channels: int, act_layer: ActivationFactory) -> None:
        super().__init__(
            ConvBlock(channels, hidden_channels, act_layer=act_layer),
            ConvBlock(hidden_channels, channels, 3, act_layer=act_layer),
        )


class C3(nn.Sequential):
    """YOLOv5's CSP block: half of the channels pass through bottlenecks and half bypass them."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        depth: int,
        act_layer: ActivationFactory,
        use_shortcuts: bool = True,
    ) -> None:
        hidden_channels = out_channels // 2
        bottlenecks = (
            Bottleneck(hidden_channels, hidden_channels, act_layer) for _ in range(depth)
        )
        main_branch = nn.Sequential(
            ConvBlock(in_channels, hidden_channels, act_layer=act_layer),
            *(block if use_shortcuts else nn.Sequential(*block) for block in bottlenecks),
        )
        super().__init__(
            ParallelConcat(
                [main_branch, ConvBlock(in_channels, hidden_channels, act_layer=act_layer)]
            ),
            ConvBlock(2 * hidden_channels, out_channels, act_layer=act_layer),
        )


class CSPTinyBlock(nn.Module):
    """YOLOv4-tiny's CSP block. Returns its output, of `2 * channels`, and its inner feature map."""

    def __init__(self, channels: int, act_layer: ActivationFactory) -> None:
        super().__init__()
        self.enter = ConvBlock(channels, channels, 3, act_layer=act_layer)
        self.first = ConvBlock(channels // 2, channels // 2, 3, act_layer=act_layer)
        self.second = ConvBlock(channels // 2, channels // 2, 3, act_layer=act_layer)
        self.mix = ConvBlock(channels, channels, act_layer=act_layer)

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        projected = self.enter(features)
        first = self.first(projected[:, projected.shape[1] // 2 :])
        inner = self.mix(torch.cat([self.second(first), first], dim=1))
        return torch.cat([projected, inner], dim=1), inner


class SPP(nn.Module):
    """Spatial pyramid pooling: fuses the input with its max-pools of 5, 9 and 13 cells."""

    def __init__(
        self, in_channels: int, out_channels: int, act_layer: ActivationFactory = RELU
    ) -> None:
        super().__init__()
        self.reduce = ConvBlock(in_channels, in_channels // 2, act_layer=act_layer)
        self.mix = ConvBlock(in_channels // 2 * 4, out_channels, act_layer=act_layer)

    def forward(self, features: Tensor) -> Tensor:
        output: Tensor = self.mix(torch.cat(self.pool_features(self.reduce(features)), dim=1))
        return output

    def pool_features(self, features: Tensor) -> list[Tensor]:
        return [features, *(torch.max_pool2d(features, size, 1, size // 2) for size in (5, 9, 13))]


class SPPF(SPP):
    """Fast SPP: the same outputs from three 5x5 max-pools in series."""

    def pool_features(self, features: Tensor) -> list[Tensor]:
        pooled = [features]
        for _ in range(3):
            pooled.append(torch.max_pool2d(pooled[-1], 5, 1, 2))
        return pooled


class ASPP(ParallelConcat):
    """Atrous spatial pyramid: 3x3 convolutions of dilation 1, 3 and 7, each to half the width."""

    def __init__(self, channels: int, act_layer: ActivationFactory) -> None:
        super().__init__(
            ConvBlock(channels, channels // 2, 3, dilation=dilation, act_layer=act_layer)
            for dilation in (1, 3, 7)
        )
        self.out_channels = channels // 2 * 3


def build_sandglass_block(
    in_channels: int,
    out_channels: int,
    kernel_size: int,
    stride: int,
    reduction: int,
    attention_ratio: float = DEFAULT_ATTENTION_RATIO,
) -> nn.Module:
    """Build a sandglass block: depthwise convolutions at its wide ends, a bottleneck between."""
    hidden_channels = max(in_channels // reduction, 1)
    layers = (
        ConvBlock(in_channels, in_channels, kernel_size, groups=in_channels, act_layer=nn.SiLU),
        CoordAttn(in_channels, attention_ratio),
        ConvBlock(in_channels, hidden_channels, act_layer=nn.Identity),
        ConvBlock(hidden_channels, out_channels, act_layer=nn.SiLU),
        ConvBlock(
            out_channels,
            out_channels,
            kernel_size,
            stride,
            groups=out_channels,
            act_layer=nn.Identity,
        ),
    )
    if (in_channels, stride) != (out_channels, 1):
        return nn.Sequential(*layers)
    nn.init.zeros_(layers[-1][1].get_parameter("weight"))  # The block starts as the identity.
    return ResidualBlock(*layers)
