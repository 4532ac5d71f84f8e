"""The default detector: a timm backbone, an additive PAN and an anchor-free head."""

from typing import Literal

from pydantic import PositiveInt, field_validator

from linepatrol.modeling.backbones import (
    FEATURE_STRIDES,
    MobileNetV4Backbone,
    TimmBackbone,
    probe_timm_model,
)
from linepatrol.modeling.detectors.base import DetectionNetwork, NetworkSpec
from linepatrol.modeling.heads import AnchorFreeHeadLevel, MultiLevelHead
from linepatrol.modeling.necks import AdditivePAN
from linepatrol.modeling.pretrained import resolve_pretrained_name, validate_timm_name

# This family has its own backbone class, which is faster and defines the keys of stored weights.
_MOBILENET_V4_PREFIX = "mobilenetv4_"


class PatrolNetSpec(NetworkSpec):
    assignment = "task-aligned"

    architecture: Literal["patrolnet"] = "patrolnet"
    backbone: str = "mobilenetv4_conv_small.e2400_r224_in1k"  # A timm model name.
    width: PositiveInt = 64

    @field_validator("backbone")
    @classmethod
    def _validate_backbone(cls, name: str) -> str:
        validate_timm_name(name)
        if not name.startswith(_MOBILENET_V4_PREFIX):
            probe_timm_model(name)
        return name

    @property
    def imagenet_weights(self) -> str | None:
        return resolve_pretrained_name(self.backbone)

    def build_network(self, class_count: int, pretrained: bool = False) -> DetectionNetwork:
        is_mobilenet = self.backbone.startswith(_MOBILENET_V4_PREFIX)
        backbone = (MobileNetV4Backbone if is_mobilenet else TimmBackbone)(
            self.backbone, pretrained
        )
        neck = AdditivePAN(backbone.out_channels, self.width)
        head = MultiLevelHead(
            AnchorFreeHeadLevel(self.width, class_count, stride) for stride in FEATURE_STRIDES
        )
        return DetectionNetwork(self, backbone, neck, head)
