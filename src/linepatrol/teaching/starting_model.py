"""The model that teaching starts from, and the initial weights of a new head."""

import copy
from dataclasses import dataclass
from pathlib import Path
from typing import Self, cast

import onnx
from torch import nn

from linepatrol.exporting.composition import extract_graph, read_graph
from linepatrol.model_io.imported.reader import load_model_card
from linepatrol.model_io.model_card import ModelCard, PhotoHistory
from linepatrol.model_io.registry import resolve_model_path
from linepatrol.model_io.weights import load_weights
from linepatrol.modeling.detectors.base import DetectionNetwork
from linepatrol.modeling.detectors.patrolvit import FrozenVitBackbone, PatrolVitSpec
from linepatrol.modeling.detectors.taught import (
    FeatureExtractor,
    TaughtBranch,
    TaughtNetwork,
    TaughtSpec,
)
from linepatrol.teaching.config import HEAD_SOURCE_MODEL
from linepatrol.training.provenance import merge_photo_histories
from linepatrol.utils.errors import RefusedError
from linepatrol.utils.filesystem import PathLike


def read_teachable_card(model: PathLike) -> ModelCard:
    """Return the card of `model`, or raise `RefusedError` if it cannot be taught."""
    card = load_model_card(model)
    if card.is_imported:
        raise RefusedError(
            f"Model '{model}' was imported from another framework, so it cannot be taught. "
            "Pass a bundled model, or one from `linepatrol train` or `linepatrol teach`."
        )
    if card.learnt_on_cut_outs:
        raise RefusedError(
            f"Model '{model}' is a defect model for component crops, so it cannot be taught. "
            "Pass a model for whole photos."
        )
    return card


@dataclass(frozen=True)
class StartingModel:
    name: str
    path: Path
    card: ModelCard
    network: TaughtNetwork  # Its branch has no heads if the model was never taught.
    is_taught: bool
    # The large detector from whose neck and head a head for new classes starts.
    head_source: DetectionNetwork
    head_source_card: ModelCard

    @classmethod
    def load(cls, model: PathLike) -> Self:
        path = resolve_model_path(model)
        network, card = load_weights(path)
        is_taught = isinstance(network, TaughtNetwork)
        base = network.base if isinstance(network, TaughtNetwork) else network
        if isinstance(base.spec, PatrolVitSpec):
            source, source_card = base, card
        else:
            source, source_card = load_weights(resolve_model_path(HEAD_SOURCE_MODEL))
        if card.encoder not in (None, source_card.encoder):
            raise RefusedError(
                f"Model '{model}' has another encoder than '{HEAD_SOURCE_MODEL}', so it cannot "
                "be taught. Pass the model that it was trained from."
            )
        if not isinstance(network, TaughtNetwork):
            network = _attach_empty_branch(network, [*card.class_metadata], source)
        return cls(Path(model).name, path, card, network, is_taught, source, source_card)

    @property
    def photo_history(self) -> PhotoHistory:
        return merge_photo_histories([self.card, self.head_source_card])

    def read_base_graph(self) -> onnx.ModelProto:
        """Return the graph of the base network as it was exported, in INT8 if it was."""
        graph = read_graph(self.path)
        return extract_graph(graph, 0) if self.is_taught else graph

    def get_head_source_classes(self) -> list[str]:
        """Return the classes of `head_source`, which are the first ones of its card."""
        head_level = cast(nn.ModuleList, self.head_source.head.levels)[0]
        class_count = cast(nn.Conv2d, head_level.classes).out_channels
        return [*self.head_source_card.class_metadata][:class_count]


def _attach_empty_branch(
    base: DetectionNetwork, classes: list[str], head_source: DetectionNetwork
) -> TaughtNetwork:
    spec = TaughtSpec.model_validate(
        {
            "base": base.spec,
            "base_classes": classes,
            "classes": classes,
            "head_network": head_source.spec,
        }
    )
    backbone = cast(FrozenVitBackbone, head_source.backbone)
    # `head_source` can be `base`, and a weights file cannot store a tensor under two names.
    extractor = FeatureExtractor(backbone.encoder, copy.deepcopy(backbone.stem))
    return TaughtNetwork(base, extractor, TaughtBranch(spec))
