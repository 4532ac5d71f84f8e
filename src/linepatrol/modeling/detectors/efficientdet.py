"""EfficientDet D0 to D7, with the changes of Song et al."""

from typing import Any, Literal, NamedTuple, Self

from pydantic import Field, PositiveFloat, PositiveInt, model_validator
from torch import nn

from linepatrol.modeling.backbones import EFFICIENTNET_NAMES, EfficientNetBackbone, SandglassRatios
from linepatrol.modeling.detectors.base import DetectionNetwork, NetworkSpec
from linepatrol.modeling.heads import EfficientDetHead
from linepatrol.modeling.necks import BIFPN_LEVEL_COUNT, BiFPN


class EfficientDetScale(NamedTuple):
    input_size: int
    backbone_scale: int
    neck_channels: int
    neck_depth: int
    head_depth: int
    anchor_scale: float = 4


EFFICIENTDET_SCALES = (
    EfficientDetScale(512, 0, 64, 3, 3),
    EfficientDetScale(640, 1, 88, 4, 3),
    EfficientDetScale(768, 2, 112, 5, 3),
    EfficientDetScale(896, 3, 160, 6, 4),
    EfficientDetScale(1024, 4, 224, 7, 4),
    EfficientDetScale(1280, 5, 288, 7, 4),
    EfficientDetScale(1280, 6, 384, 8, 5),
    EfficientDetScale(1536, 6, 384, 8, 5, anchor_scale=5),
)


class EfficientDetSpec(NetworkSpec):
    assignment = "anchor-overlap"
    variant_options = ("cross_level", "sandglass", "sandglass_expansion", "sandglass_reduction")

    architecture: Literal["efficientdet"] = "efficientdet"
    scale: int = Field(default=0, ge=0, lt=len(EFFICIENTDET_SCALES))
    cross_level: bool = False  # Cross-level connections in the BiFPN.
    sandglass: bool = False  # Sandglass blocks with coordinate attention in the backbone.
    sandglass_expansion: PositiveInt = 6  # The wide ends of a block, over EfficientNet's width.
    sandglass_reduction: PositiveInt = 6  # The wide ends of a block, over its bottleneck.
    stem_stride: Literal[2, 4] = 2
    # The side of the smallest anchor, in cells. Training derives it from the input size.
    anchor_scale: PositiveFloat | None = None

    @model_validator(mode="before")
    @classmethod
    def _upgrade_unexpanded_sandglass(cls, content: Any) -> Any:
        """Convert the specs of weights format 1, whose blocks have EfficientNet's own widths."""
        if isinstance(content, dict) and "sandglass_reduction" in content:
            return {"sandglass_expansion": 1} | content
        return content

    @property
    def anchor_cells(self) -> float:
        return self.anchor_scale or EFFICIENTDET_SCALES[self.scale].anchor_scale

    def inherit_options(self, base: NetworkSpec) -> Self:
        if not isinstance(base, EfficientDetSpec):
            return self
        return self.model_copy(update={"anchor_scale": base.anchor_cells})

    def compute_anchor_scale(self, input_size: int) -> float:
        """Return the `anchor_scale` that keeps the published ratio of anchors to `input_size`."""
        scale = EFFICIENTDET_SCALES[self.scale]
        return scale.anchor_scale * input_size / scale.input_size

    @property
    def imagenet_weights(self) -> str | None:
        name = EFFICIENTNET_NAMES[EFFICIENTDET_SCALES[self.scale].backbone_scale]
        return None if self.sandglass else name

    def build_network(self, class_count: int, pretrained: bool = False) -> DetectionNetwork:
        scale = EFFICIENTDET_SCALES[self.scale]
        backbone = EfficientNetBackbone(
            EFFICIENTNET_NAMES[scale.backbone_scale],
            pretrained,
            SandglassRatios(self.sandglass_expansion, self.sandglass_reduction)
            if self.sandglass
            else None,
            self.stem_stride,
        )
        neck = BiFPN(backbone.out_channels, scale.neck_channels, scale.neck_depth, self.cross_level)
        strides = [4 * self.stem_stride * 2**level for level in range(BIFPN_LEVEL_COUNT)]
        head = EfficientDetHead(
            scale.neck_channels, scale.head_depth, class_count, strides, self.anchor_cells
        )
        for module in (neck, head, backbone) if self.sandglass else (neck, head):
            module.apply(_initialize_weights)
        for output_layer in (head.offsets, head.classes):  # The biases set the first predictions.
            nn.init.normal_(output_layer.weight, std=0.01)
        return DetectionNetwork(self, backbone, neck, head)


def _initialize_weights(layer: nn.Module) -> None:
    """Apply Kaiming initialization. With torch's smaller default, SGD barely trains this stack."""
    if isinstance(layer, nn.Conv2d):
        nn.init.kaiming_normal_(layer.weight)
