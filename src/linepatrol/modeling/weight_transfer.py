"""Transfer of a baseline's weights into an improved network of the same architecture."""

import re

import torch
from torch import Tensor

from linepatrol.modeling.detectors.base import DetectionNetwork, NetworkSpec

_ANCHOR_OPTIONS = {"anchors", "anchor_scale"}


def has_same_layers(first: NetworkSpec, second: NetworkSpec) -> bool:
    return first.model_dump(exclude=_ANCHOR_OPTIONS) == second.model_dump(exclude=_ANCHOR_OPTIONS)


def is_variant_of(first: NetworkSpec, second: NetworkSpec) -> bool:
    """Return whether the specs differ only in anchors and in the published changes."""
    ignored_options = {*_ANCHOR_OPTIONS, *first.variant_options}
    return first.model_dump(exclude=ignored_options) == second.model_dump(exclude=ignored_options)


def has_same_backbone(first: NetworkSpec, second: NetworkSpec) -> bool:
    """Return whether two variants share a backbone, apart from the modules that one adds."""
    return first.imagenet_weights == second.imagenet_weights


def transfer_weights(source: DetectionNetwork, target: DetectionNetwork) -> None:
    """Copy every layer that `target` shares with `source`. Both must have the same classes."""
    target.load_state_dict(_match_layers(source, target), strict=False)


def find_added_backbone_parameters(source: DetectionNetwork, spec: NetworkSpec) -> list[str]:
    """Return the names of the parameters that `spec` adds to the backbone of `source`."""
    if has_same_layers(source.spec, spec) or not has_same_backbone(source.spec, spec):
        return []
    with torch.device("meta"):
        target = spec.build_network(1)
    matches = _match_layers(source, target)
    return [name for name, _ in target.backbone.named_parameters("backbone") if name not in matches]


def _match_layers(source: DetectionNetwork, target: DetectionNetwork) -> dict[str, Tensor]:
    """Return the tensors of `source`, by their name in `target`, of layers whose shapes agree."""
    # An added head is the finest, so it shifts the indices of the others.
    offset = len(getattr(target.head, "levels", ())) - len(getattr(source.head, "levels", ()))
    keeps_backbone = has_same_backbone(source.spec, target.spec)
    tensors = {
        re.sub(r"(?<=^head\.levels\.)\d", lambda index: str(int(index[0]) + offset), name): tensor
        for name, tensor in source.state_dict().items()
        if keeps_backbone or not name.startswith("backbone.")
    }
    target_state = target.state_dict()
    new_layers = {
        name.rpartition(".")[0]
        for name, tensor in target_state.items()
        if name not in tensors or tensors[name].shape != tensor.shape
    }
    return {
        name: tensors[name] for name in target_state if name.rpartition(".")[0] not in new_layers
    }
