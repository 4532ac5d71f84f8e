"""The taught detector: an unchanged base network, and heads on a frozen ViT beside it."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, interpolate, pad

from linepatrol.modeling.backbones import FEATURE_STRIDES
from linepatrol.modeling.detectors.base import DetectionNetwork
from linepatrol.modeling.detectors.composite import ColumnMapping, CompositeNetwork, CompositeSpec
from linepatrol.modeling.detectors.patrolvit import (
    TOKEN_CHANNELS,
    PatrolVitSpec,
    TokenPyramid,
    build_detail_stem,
)
from linepatrol.modeling.frozen_vit import FrozenVit, create_empty_vit, get_token_channels
from linepatrol.modeling.heads import (
    AnchorFreeHeadLevel,
    DensePredictions,
    MultiLevelHead,
    flatten_head_output,
)
from linepatrol.modeling.hub import EncoderReference
from linepatrol.modeling.necks import AdditivePAN
from linepatrol.modeling.rejection_filter import RejectionFilter

# The probe is about 0 on the background and 1 on an object.
_PROBE_RANGE = (-0.2, 1.2)
_PROBE_MIDPOINT = 0.6
_PROBE_LOGIT_SCALE = 4.0


class TaughtSpec(CompositeSpec):
    architecture: Literal["taught"] = "taught"
    classes: list[str]
    head_network: PatrolVitSpec  # The encoder and the width of the heads.
    head_classes: list[list[str]] = []  # A class has at most one head.
    half_scale_classes: list[str] = []  # Their heads run at half the resolution.
    has_rejections: bool = False

    @property
    def frozen_encoder(self) -> EncoderReference:
        return self.head_network.encoder

    def build_network(self, class_count: int, pretrained: bool = False) -> TaughtNetwork:
        stem = build_detail_stem(pretrained=False)
        return TaughtNetwork(
            self.base.build_network(len(self.base_classes)),
            FeatureExtractor(FrozenVit(self.frozen_encoder), stem),
            TaughtBranch(self),
        )


class Features(NamedTuple):
    tokens: Tensor  # (B, channels, H / 16, W / 16)
    detail: Tensor  # (B, channels, H / 8, W / 8)


class FeatureExtractor(nn.Module):
    """The layers that teaching never changes, so that their outputs can be cached."""

    def __init__(self, encoder: FrozenVit, stem: nn.Module) -> None:
        super().__init__()
        self.encoder = encoder
        self.stem = stem

    def forward(self, pixels: Tensor) -> Features:
        return Features(self.encoder(pixels), self.stem(pixels))


class TaughtHead(nn.Module):
    """The trainable layers of the large detector, and one linear probe of the tokens per class.

    The probe is fitted in closed form. It shows the other layers where the objects of a class are
    from the first step, even if their initial weights take these objects for background.

    With `is_half_scale`, the features are pooled first. That doubles the receptive field, without
    which a large object is split into fragments.
    """

    def __init__(
        self, token_channels: int, width: int, classes: Sequence[str], is_half_scale: bool
    ) -> None:
        super().__init__()
        self.classes = [*classes]
        self.is_half_scale = is_half_scale
        self.probe = nn.Conv2d(token_channels, len(classes), 1).requires_grad_(False)
        self.embed_probe = nn.Conv2d(len(classes), TOKEN_CHANNELS, 1, bias=False)
        nn.init.zeros_(self.embed_probe.weight)
        self.pyramid = TokenPyramid(token_channels)
        self.neck = AdditivePAN(self.pyramid.out_channels, width)
        self.head = MultiLevelHead(
            AnchorFreeHeadLevel(width, len(classes), stride) for stride in FEATURE_STRIDES
        )

    def forward(self, features: Features) -> DensePredictions:
        if not self.is_half_scale:
            return self._predict_cells(features)
        predictions = self._predict_cells(_downsample_features(features))
        return predictions._replace(xyxy=2 * predictions.xyxy, cell_xy=2 * predictions.cell_xy)

    def _predict_cells(self, features: Features) -> DensePredictions:
        probe = self.probe(features.tokens).clamp(*_PROBE_RANGE)
        tokens = self.pyramid.project_tokens(features.tokens) + self.embed_probe(probe.relu())
        predictions: DensePredictions = self.head(
            self.neck(self.pyramid.build_pyramid(tokens, features.detail))
        )
        levels = interpolate(probe, scale_factor=2, mode="bilinear"), probe, avg_pool2d(probe, 2)
        prior = torch.cat([flatten_head_output(x, len(self.classes)) for x in levels], dim=1)
        logits = predictions.logits + _PROBE_LOGIT_SCALE * (prior - _PROBE_MIDPOINT)
        return predictions._replace(logits=logits)


def _downsample_features(features: Features) -> Features:
    """Halve the resolution, and pad the token grid to even sides as the feature pyramid needs."""
    tokens, detail = (avg_pool2d(x, 2) for x in features)
    bottom, right = (side % 2 for side in tokens.shape[2:])
    return Features(pad(tokens, (0, right, 0, bottom)), pad(detail, (0, 2 * right, 0, 2 * bottom)))


class TaughtBranch(nn.Module):
    """Appends the boxes of the heads to those of the base network, and filters rejected ones."""

    def __init__(self, spec: TaughtSpec) -> None:
        super().__init__()
        self.spec = spec
        vit = create_empty_vit(spec.frozen_encoder.name)
        self.heads = nn.ModuleList(
            TaughtHead(
                get_token_channels(vit),
                spec.head_network.width,
                classes,
                is_half_scale=classes[0] in spec.half_scale_classes,
            )
            for classes in spec.head_classes
        )
        self.columns = nn.ModuleList(
            ColumnMapping(classes, spec.classes)
            for classes in (spec.base_classes, *spec.head_classes)
        )
        self.rejection_filter = (
            RejectionFilter(vit.embed_dim, len(spec.classes)) if spec.has_rejections else None
        )
        self.eval()

    def forward(
        self, features: Features, base_xyxy: Tensor, base_scores: Tensor
    ) -> tuple[Tensor, Tensor]:
        predictions = [head(features) for head in self.heads]
        xyxy = torch.cat([base_xyxy, *(p.xyxy for p in predictions)], dim=1)
        all_scores = [base_scores, *(p.scores for p in predictions)]
        scores = torch.cat(
            [mapping(x) for mapping, x in zip(self.columns, all_scores, strict=True)], dim=1
        )
        if self.rejection_filter is not None:
            scores = scores * self.rejection_filter(features.tokens, xyxy)
        return xyxy, scores


class TaughtNetwork(CompositeNetwork):
    def __init__(
        self, base: DetectionNetwork, extractor: FeatureExtractor, branch: TaughtBranch
    ) -> None:
        super().__init__(branch.spec, base)
        self.extractor = extractor
        self.branch = branch
        self.eval()

    def predict_boxes(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        outputs: tuple[Tensor, Tensor] = self.branch(
            self.extractor(pixels), *self.base.predict_boxes(pixels)
        )
        return outputs
