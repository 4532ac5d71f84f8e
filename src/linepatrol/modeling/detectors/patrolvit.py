"""The large detector: a frozen ViT, with the default detector's neck and head."""

from collections.abc import Sequence
from typing import Literal, Self

import torch
from pydantic import PositiveInt, field_validator
from timm.models import VisionTransformer
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, pixel_shuffle

from linepatrol.modeling.backbones import FEATURE_STRIDES, Backbone, MobileNetV4Backbone
from linepatrol.modeling.detectors.base import DetectionNetwork, NetworkSpec
from linepatrol.modeling.detectors.patrolnet import PatrolNetSpec
from linepatrol.modeling.frozen_vit import FrozenVit, create_empty_vit
from linepatrol.modeling.heads import AnchorFreeHeadLevel, MultiLevelHead
from linepatrol.modeling.hub import EncoderReference
from linepatrol.modeling.layers import ConvBlock
from linepatrol.modeling.necks import AdditivePAN
from linepatrol.modeling.pretrained import validate_timm_name

DINOV2_SMALL = EncoderReference(
    name="vit_small_patch14_dinov2.lvd142m",
    sha256="04d27f3400d059fc0cfd7d17dd1909a75bf3ea8fb3eeb48b97cb99e57ee20081",
)

TOKEN_CHANNELS = 256
DETAIL_CHANNELS = 64

_MOBILENET_NAME = "mobilenetv4_conv_small.e2400_r224_in1k"
_TOKEN_DROPOUT = 0.1
# The CNN is weak on unfamiliar photos and absent in `teach`, so the head must work without it.
_CNN_BRANCH_DROPOUT = 0.25


class PatrolVitSpec(NetworkSpec):
    assignment = "task-aligned"
    default_recipe = "large"
    relative_cost = 12

    architecture: Literal["patrolvit"] = "patrolvit"
    encoder: EncoderReference = DINOV2_SMALL
    width: PositiveInt = 96
    cnn_branch: PatrolNetSpec | None = None

    @field_validator("encoder")
    @classmethod
    def _validate_encoder(cls, encoder: EncoderReference) -> EncoderReference:
        validate_timm_name(encoder.name)
        vit = create_empty_vit(encoder.name)
        if not (
            isinstance(vit, VisionTransformer)
            and (vit.has_class_token, vit.num_reg_tokens, vit.no_embed_class) == (True, 0, False)
            and isinstance(vit.norm_pre, nn.Identity)
        ):
            raise ValueError(
                f"'{encoder.name}' is not a plain ViT with a class token. "
                "Name one such as DINOv2 without registers"
            )
        return encoder

    @property
    def imagenet_weights(self) -> str:
        return _MOBILENET_NAME

    @property
    def frozen_encoder(self) -> EncoderReference:
        return self.encoder

    def inherit_options(self, base: NetworkSpec) -> Self:
        if not isinstance(base, PatrolVitSpec):
            return self
        return self.model_copy(update={"cnn_branch": self.cnn_branch or base.cnn_branch})

    def build_network(self, class_count: int, pretrained: bool = False) -> DetectionNetwork:
        backbone = FrozenVitBackbone(self, pretrained)
        neck = AdditivePAN(backbone.out_channels, self.width)
        head = MultiLevelHead(
            AnchorFreeHeadLevel(self.width, class_count, stride) for stride in FEATURE_STRIDES
        )
        return DetectionNetwork(self, backbone, neck, head)


class TokenPyramid(nn.Module):
    """Builds a feature pyramid from ViT tokens at stride 16 and from detail at stride 8."""

    def __init__(self, token_channels: int) -> None:
        super().__init__()
        self.project_tokens = nn.Sequential(
            nn.Dropout2d(_TOKEN_DROPOUT), ConvBlock(token_channels, TOKEN_CHANNELS)
        )
        self.project_detail = ConvBlock(DETAIL_CHANNELS, DETAIL_CHANNELS)
        self.out_channels = [TOKEN_CHANNELS // 4 + DETAIL_CHANNELS, TOKEN_CHANNELS, TOKEN_CHANNELS]

    def build_pyramid(self, projected_tokens: Tensor, detail: Tensor) -> list[Tensor]:
        finest = torch.cat([pixel_shuffle(projected_tokens, 2), self.project_detail(detail)], dim=1)
        return [finest, projected_tokens, avg_pool2d(projected_tokens, 2)]


class CnnBranch(nn.Module):
    """The backbone and neck of a small detector, which resolves objects smaller than a token."""

    def __init__(self, spec: PatrolNetSpec, out_channels: Sequence[int], pretrained: bool) -> None:
        super().__init__()
        detector = spec.build_network(1, pretrained)
        self.backbone, self.neck = detector.backbone, detector.neck
        self.projections = nn.ModuleList(
            nn.Conv2d(spec.width, channels, 1, bias=False) for channels in out_channels
        )
        for weight in self.projections.parameters():
            nn.init.zeros_(weight)  # Adding the branch to a trained network changes no output.

    def forward(self, pixels: Tensor) -> list[Tensor]:
        feature_maps = self.neck(self.backbone(pixels))
        if self.training:
            is_kept = torch.rand(len(pixels), 1, 1, 1, device=pixels.device) >= _CNN_BRANCH_DROPOUT
            feature_maps = [x * is_kept for x in feature_maps]
        return [project(x) for project, x in zip(self.projections, feature_maps, strict=True)]


class FrozenVitBackbone(TokenPyramid, Backbone):
    """A frozen ViT, and the first layers of MobileNetV4 for the detail that its tokens lack.

    `pretrained` applies only to the CNN layers: the ViT always has its published weights.
    """

    def __init__(self, spec: PatrolVitSpec, pretrained: bool) -> None:
        vit = FrozenVit(spec.encoder)
        super().__init__(vit.out_channels)
        self.encoder = vit
        self.stem = build_detail_stem(pretrained)
        self.cnn_branch = (
            CnnBranch(spec.cnn_branch, self.out_channels, pretrained) if spec.cnn_branch else None
        )

    def freeze_stem(self) -> None:
        self.stem.eval().requires_grad_(False)
        if self.cnn_branch:
            self.cnn_branch.backbone.freeze_stem()

    def forward(self, pixels: Tensor) -> list[Tensor]:
        pyramid = self.build_pyramid(self.project_tokens(self.encoder(pixels)), self.stem(pixels))
        if not self.cnn_branch:
            return pyramid
        return [x + y for x, y in zip(pyramid, self.cnn_branch(pixels), strict=True)]


def build_detail_stem(pretrained: bool) -> nn.Sequential:
    """Return the layers of MobileNetV4 up to stride 8, which output `DETAIL_CHANNELS`."""
    mobilenet = MobileNetV4Backbone(_MOBILENET_NAME, pretrained)
    return nn.Sequential(mobilenet.stem, mobilenet.stages[0])
