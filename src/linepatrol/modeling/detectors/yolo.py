"""The YOLO family: YOLOv3, YOLOv4, their tiny variants and YOLOv5."""

import math
from collections.abc import Sequence
from itertools import batched, pairwise
from typing import Literal, Self

from pydantic import PositiveFloat, model_validator
from timm.layers.cbam import CbamModule
from timm.layers.squeeze_excite import SEModule
from torch import Tensor, nn

from linepatrol.modeling.backbones import (
    EFFICIENTNET_NAMES,
    FEATURE_STRIDES,
    EfficientNetBackbone,
    StagedBackbone,
)
from linepatrol.modeling.detectors.base import DetectionNetwork, NetworkSpec
from linepatrol.modeling.heads import AnchorSizes, MultiLevelHead, YoloHeadLevel
from linepatrol.modeling.layers import (
    C3,
    LEAKY_RELU,
    SPP,
    SPPF,
    ActivationFactory,
    Bottleneck,
    ConvBlock,
    CSPTinyBlock,
    Focus,
    InputNormalization,
    ParallelConcat,
)
from linepatrol.modeling.necks import ConcatPAN, DarknetNeck, TinyFPN

# From the Darknet configurations, for six and for nine anchors.
_COCO_ANCHORS: dict[int, AnchorSizes] = {
    6: ((10, 14), (23, 27), (37, 58), (81, 82), (135, 169), (344, 319)),
    9: (
        *((10, 13), (16, 30), (33, 23)),
        *((30, 61), (62, 45), (59, 119)),
        *((116, 90), (156, 198), (373, 326)),
    ),
}
_DARKNET_STAGE_CHANNELS_AND_DEPTHS = ((64, 1), (128, 2), (256, 8), (512, 8), (1024, 4))
_YOLOV5_DEPTH_AND_WIDTH_MULTIPLIERS = {
    "n": (0.33, 0.25),
    "s": (0.33, 0.5),
    "m": (0.67, 0.75),
    "l": (1.0, 1.0),
    "x": (1.33, 1.25),
}


class YoloSpec(NetworkSpec):
    """The base of the YOLO specs, which holds their anchors."""

    # Training replaces "k-means" with the widths and heights that it fits.
    anchors: Literal["coco", "k-means"] | tuple[tuple[PositiveFloat, PositiveFloat], ...] = "coco"

    @property
    def anchor_count(self) -> int:
        return 9

    @property
    def anchors_wh(self) -> AnchorSizes:
        if isinstance(self.anchors, str):
            return _COCO_ANCHORS[self.anchor_count]
        return sorted(self.anchors, key=lambda anchor: anchor[0] * anchor[1])

    @model_validator(mode="after")
    def _validate_anchor_count(self) -> Self:
        if len(self.anchors_wh) != self.anchor_count:
            raise ValueError(
                f"The network needs {self.anchor_count} anchors, three per head, "
                f"but has {len(self.anchors_wh)}. Correct 'anchors', or set it to \"k-means\"."
            )
        return self

    def inherit_options(self, base: NetworkSpec) -> Self:
        if not (isinstance(base, YoloSpec) and base.anchor_count == self.anchor_count):
            return self
        return self.model_copy(update={"anchors": base.anchors})

    def _build_head(
        self, channels: Sequence[int], class_count: int, use_sigmoid_decoding: bool = False
    ) -> MultiLevelHead:
        """Build a head with three anchors per feature map, smallest first, ending at stride 32."""
        strides = FEATURE_STRIDES[-len(channels) :]
        anchors_by_level = batched(self.anchors_wh, 3, strict=True)
        return MultiLevelHead(
            YoloHeadLevel(width, class_count, stride, anchors_wh, use_sigmoid_decoding)
            for width, stride, anchors_wh in zip(channels, strides, anchors_by_level, strict=True)
        )


class DarknetSpec(YoloSpec):
    """Full-size YOLOv3 and YOLOv4, the baselines of Pei and Zhang."""

    assignment = "best-anchor"

    architecture: Literal["yolov3", "yolov4"]

    def build_network(self, class_count: int, pretrained: bool = False) -> DetectionNetwork:
        is_v4 = self.architecture == "yolov4"
        stages = [
            (_build_csp_stage if is_v4 else _build_residual_stage)(*shape)
            for shape in _DARKNET_STAGE_CHANNELS_AND_DEPTHS
        ]
        stem_conv = ConvBlock(3, 32, 3, act_layer=nn.Mish if is_v4 else LEAKY_RELU)
        out_channels = (256, 512, 1024)
        backbone = StagedBackbone(
            nn.Sequential(InputNormalization(), stem_conv, *stages[:2]), stages[2:], out_channels
        )
        head = self._build_head(out_channels, class_count)
        return DetectionNetwork(
            self, backbone, DarknetNeck(out_channels, use_path_aggregation=is_v4), head
        )


def _build_residual_stage(channels: int, depth: int) -> nn.Module:
    return nn.Sequential(
        ConvBlock(channels // 2, channels, 3, stride=2, act_layer=LEAKY_RELU),
        *(Bottleneck(channels, channels // 2, LEAKY_RELU) for _ in range(depth)),
    )


def _build_csp_stage(channels: int, depth: int) -> nn.Module:
    # The first stage is too narrow to halve.
    branch_channels = channels if depth == 1 else channels // 2
    main_branch = nn.Sequential(
        ConvBlock(channels, branch_channels, act_layer=nn.Mish),
        *(Bottleneck(branch_channels, channels // 2, nn.Mish) for _ in range(depth)),
        ConvBlock(branch_channels, branch_channels, act_layer=nn.Mish),
    )
    return nn.Sequential(
        ConvBlock(channels // 2, channels, 3, stride=2, act_layer=nn.Mish),
        ParallelConcat([main_branch, ConvBlock(channels, branch_channels, act_layer=nn.Mish)]),
        ConvBlock(2 * branch_channels, channels, act_layer=nn.Mish),
    )


class _TinyYoloSpec(YoloSpec):
    assignment = "best-anchor"

    heads: Literal[2, 3] = 2  # The third head is at stride 8.

    @property
    def anchor_count(self) -> int:
        return 3 * self.heads


class YoloV3TinySpec(_TinyYoloSpec):
    """YOLOv3-tiny, with the changes of Lin et al."""

    variant_options = ("heads", "efficientnet", "channel_attention")

    architecture: Literal["yolov3-tiny"] = "yolov3-tiny"
    efficientnet: bool = False  # EfficientNet-B0 as the backbone.
    channel_attention: bool = False  # An SE block in each neck branch.

    @property
    def imagenet_weights(self) -> str | None:
        return EFFICIENTNET_NAMES[0] if self.efficientnet else None

    def build_network(self, class_count: int, pretrained: bool = False) -> DetectionNetwork:
        name = self.imagenet_weights
        backbone = EfficientNetBackbone(name, pretrained) if name else _build_tiny_darknet()
        neck = TinyFPN(
            backbone.out_channels[-self.heads :],
            LEAKY_RELU,
            use_channel_attention=self.channel_attention,
        )
        head = self._build_head(neck.out_channels, class_count)
        return DetectionNetwork(self, backbone, neck, head)


class YoloV4TinySpec(_TinyYoloSpec):
    """YOLOv4-tiny, with the changes of Wu et al."""

    variant_options = ("heads", "atrous", "mish")

    architecture: Literal["yolov4-tiny"] = "yolov4-tiny"
    atrous: bool = False  # An ASPP block before each upsampling step of the neck.
    mish: bool = False  # Mish replaces every LeakyReLU.

    def build_network(self, class_count: int, pretrained: bool = False) -> DetectionNetwork:
        act_layer = nn.Mish if self.mish else LEAKY_RELU
        backbone = _TinyCSPDarknet(act_layer)
        neck = TinyFPN(backbone.out_channels[-self.heads :], act_layer, use_aspp=self.atrous)
        head = self._build_head(neck.out_channels, class_count)
        return DetectionNetwork(self, backbone, neck, head)


def _build_tiny_darknet() -> StagedBackbone:
    """Build tiny Darknet: seven convolutions and six max-pools, the last of stride 1."""
    widths = (3, 16, 32, 64, 128, 256, 512, 1024)
    first, *middle, last = (ConvBlock(*pair, 3, act_layer=LEAKY_RELU) for pair in pairwise(widths))
    stages = [nn.Sequential(nn.MaxPool2d(2), convolution) for convolution in middle]
    stages[-1].extend([nn.ReplicationPad2d((0, 1, 0, 1)), nn.MaxPool2d(2, stride=1), last])
    return StagedBackbone(
        nn.Sequential(InputNormalization(), first, *stages[:2]), stages[2:], (128, 256, 1024)
    )


class _TinyCSPDarknet(StagedBackbone):
    def __init__(self, act_layer: ActivationFactory) -> None:
        stem = nn.Sequential(
            InputNormalization(),
            ConvBlock(3, 32, 3, 2, act_layer=act_layer),
            ConvBlock(32, 64, 3, 2, act_layer=act_layer),
        )
        super().__init__(
            stem, [CSPTinyBlock(width, act_layer) for width in (64, 128, 256)], (128, 256, 512)
        )
        self.pool = nn.MaxPool2d(2)
        self.last = ConvBlock(512, 512, 3, act_layer=act_layer)

    def forward(self, pixels: Tensor) -> list[Tensor]:
        features, inner_maps = self.stem(pixels), []
        for stage in self.stages:
            output, inner = stage(features)
            features = self.pool(output)
            inner_maps.append(inner)
        return [*inner_maps[1:], self.last(features)]


class YoloV5Spec(YoloSpec):
    """YOLOv5 with its Focus stem, and the changes of You et al. and of Pei and Zhang."""

    assignment = "anchor-shape"
    variant_options = ("se", "cbam", "conv_cbam", "neck_mish", "sppf")

    architecture: Literal["yolov5"] = "yolov5"
    size: Literal["n", "s", "m", "l", "x"] = "s"
    se: bool = False  # An SE block after the first of the four downsampling convolutions.
    cbam: bool = False  # CBAM after the second and third downsampling convolutions.
    conv_cbam: bool = False  # Hardswish in, and CBAM after, all four downsampling convolutions.
    neck_mish: bool = False  # Mish in the C3 blocks of the neck.
    sppf: bool = False  # SPPF replaces SPP.

    def build_network(self, class_count: int, pretrained: bool = False) -> DetectionNetwork:
        depth_multiplier, width_multiplier = _YOLOV5_DEPTH_AND_WIDTH_MULTIPLIERS[self.size]
        width_2, width_4, width_8, width_16, width_32 = (
            8 * math.ceil(width * width_multiplier / 8) for width in (64, 128, 256, 512, 1024)
        )
        base_depth, middle_depth = round(3 * depth_multiplier), round(9 * depth_multiplier)
        stem = nn.Sequential(
            InputNormalization(),
            Focus(3, width_2, nn.SiLU),
            self._build_downsample_block(width_2, width_4, use_se=self.se),
            C3(width_4, width_4, base_depth, nn.SiLU),
        )
        stages = [
            nn.Sequential(
                self._build_downsample_block(width_4, width_8, use_cbam=self.cbam),
                C3(width_8, width_8, middle_depth, nn.SiLU),
            ),
            nn.Sequential(
                self._build_downsample_block(width_8, width_16, use_cbam=self.cbam),
                C3(width_16, width_16, middle_depth, nn.SiLU),
            ),
            nn.Sequential(
                self._build_downsample_block(width_16, width_32),
                (SPPF if self.sppf else SPP)(width_32, width_32, nn.SiLU),
                C3(width_32, width_32, base_depth, nn.SiLU, use_shortcuts=False),
            ),
        ]
        widths = width_8, width_16, width_32
        neck = ConcatPAN(widths, base_depth, nn.Mish if self.neck_mish else nn.SiLU)
        head = self._build_head(widths, class_count, use_sigmoid_decoding=True)
        return DetectionNetwork(self, StagedBackbone(stem, stages, widths), neck, head)

    def _build_downsample_block(
        self, in_channels: int, out_channels: int, use_se: bool = False, use_cbam: bool = False
    ) -> nn.Module:
        act_layer = nn.Hardswish if self.conv_cbam else nn.SiLU
        return nn.Sequential(
            ConvBlock(in_channels, out_channels, 3, stride=2, act_layer=act_layer),
            SEModule(out_channels) if use_se else nn.Identity(),
            CbamModule(out_channels) if use_cbam or self.conv_cbam else nn.Identity(),
        )
