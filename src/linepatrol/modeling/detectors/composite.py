"""Networks that contain a finished network, whose weights and classes stay as they are."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from linepatrol.modeling.detectors.base import DetectionNetwork, NetworkSpec
from linepatrol.modeling.heads import FeatureMaps
from linepatrol.modeling.hub import EncoderReference

if TYPE_CHECKING:
    from linepatrol.modeling.detectors.registry import AnyNetworkSpec


class CompositeSpec(NetworkSpec):
    base: AnyNetworkSpec
    base_classes: list[str]  # The first classes of the composite network, in order.


class CompositeNetwork(DetectionNetwork):
    """The network `base`, with further predictions appended to its own."""

    def __init__(self, spec: CompositeSpec, base: DetectionNetwork) -> None:
        nn.Module.__init__(self)  # The backbone, neck and head are those of `base`.
        self.spec = spec
        self.base = base

    def extract_features(self, pixels: Tensor) -> FeatureMaps:
        return self.base.extract_features(pixels)


class UnionSpec(CompositeSpec):
    """A fine-tuned network, and the network it started from for the classes that it lacks."""

    architecture: Literal["union"] = "union"
    retained: AnyNetworkSpec
    retained_classes: list[str]  # All classes of `retained`, including those that `base` replaces.

    @property
    def frozen_encoder(self) -> EncoderReference | None:
        return self.base.frozen_encoder or self.retained.frozen_encoder

    def build_network(self, class_count: int, pretrained: bool = False) -> UnionNetwork:
        return UnionNetwork(
            self,
            self.base.build_network(len(self.base_classes)),
            self.retained.build_network(len(self.retained_classes)),
        )


class UnionNetwork(CompositeNetwork):
    def __init__(self, spec: UnionSpec, base: DetectionNetwork, retained: DetectionNetwork) -> None:
        super().__init__(spec, base)
        self.retained = retained
        self.union = ClassUnion(spec.base_classes, spec.retained_classes)

    def predict_boxes(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        outputs: tuple[Tensor, Tensor] = self.union(
            *self.base.predict_boxes(pixels), *self.retained.predict_boxes(pixels)
        )
        return outputs


class ClassUnion(nn.Module):
    """Concatenates the outputs of two networks. The first has the classes that both know."""

    def __init__(self, base_classes: Sequence[str], other_classes: Sequence[str]) -> None:
        super().__init__()
        extra_classes = [name for name in other_classes if name not in base_classes]
        classes = [*base_classes, *extra_classes]
        self.base_columns = ColumnMapping(base_classes, classes)
        self.other_columns = ColumnMapping(
            [name if name in extra_classes else None for name in other_classes], classes
        )

    def forward(
        self, base_xyxy: Tensor, base_scores: Tensor, other_xyxy: Tensor, other_scores: Tensor
    ) -> tuple[Tensor, Tensor]:
        scores = [self.base_columns(base_scores), self.other_columns(other_scores)]
        return torch.cat([base_xyxy, other_xyxy], dim=1), torch.cat(scores, dim=1)


class ColumnMapping(nn.Module):
    """Reorders score columns from `in_classes` to `out_classes`. A missing class scores 0."""

    indices: Tensor

    def __init__(self, in_classes: Sequence[str | None], out_classes: Sequence[str]) -> None:
        super().__init__()
        indices = [in_classes.index(c) + 1 if c in in_classes else 0 for c in out_classes]
        self.register_buffer("indices", torch.tensor(indices), persistent=False)

    def forward(self, scores: Tensor) -> Tensor:
        return pad(scores, (1, 0)).index_select(-1, self.indices)
