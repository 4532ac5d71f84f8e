"""Base types of every detector: the `NetworkSpec` and the `DetectionNetwork` it builds."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import ClassVar, Literal, Self

from torch import Tensor, nn

from linepatrol.modeling.backbones import Backbone
from linepatrol.modeling.heads import DensePredictions, FeatureMaps
from linepatrol.modeling.hub import EncoderReference
from linepatrol.utils.config import StrictModel

type AssignerName = Literal["task-aligned", "anchor-shape", "best-anchor", "anchor-overlap"]


class NetworkSpec(StrictModel):
    assignment: ClassVar[AssignerName]  # The label assigner that the head is designed for.
    default_recipe: ClassVar[str] = "default"  # The preset with which a model is fine-tuned.
    relative_cost: ClassVar[int] = 1  # A rough inference time, in units of the default network's.
    # The options in which a network may differ from the model whose weights it starts from.
    variant_options: ClassVar[tuple[str, ...]] = ()

    @property
    def imagenet_weights(self) -> str | None:
        """The timm name of the backbone's pretrained weights, or None if there are none."""
        return None

    @property
    def frozen_encoder(self) -> EncoderReference | None:
        """The encoder that the network loads from its published file, or None if there is none."""
        return None

    def inherit_options(self, base: NetworkSpec) -> Self:
        """Return this spec with the options of `base` on which its trained weights depend."""
        return self

    @abstractmethod
    def build_network(self, class_count: int, pretrained: bool = False) -> DetectionNetwork: ...


class DetectionNetwork(nn.Module):
    """A detector for RGB values in [0, 255], shape (B, 3, H, W). H and W are multiples of 32."""

    def __init__(
        self, spec: NetworkSpec, backbone: Backbone, neck: nn.Module, head: nn.Module
    ) -> None:
        super().__init__()
        self.spec = spec
        self.backbone = backbone
        self.neck = neck
        self.head = head

    def forward(self, pixels: Tensor) -> DensePredictions:
        features = self.extract_features(pixels)
        predictions: DensePredictions = self.head(features.neck)
        return predictions._replace(features=features)

    def predict_boxes(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """Return the outputs of a model file: xyxy boxes (B, A, 4) and scores (B, A, classes)."""
        predictions = self(pixels)
        return predictions.xyxy, predictions.scores

    def extract_features(self, pixels: Tensor) -> FeatureMaps:
        """Return the outputs of the backbone and the neck, without running the head."""
        backbone_maps = self.backbone(pixels)
        return FeatureMaps(backbone_maps, self.neck(backbone_maps))

    def get_class_parameter_names(self) -> set[str]:
        """Return the names of the parameters whose first dimension is (anchors * classes)."""
        return {name for name, _ in self.named_parameters() if ".classes." in name}


def remap_network_classes(
    source: DetectionNetwork, old_classes: Sequence[str], new_classes: Sequence[str]
) -> DetectionNetwork:
    """Return a copy of `source` for `new_classes`. Classes of the same name keep their weights."""
    network = source.spec.build_network(len(new_classes))
    state, new_state = source.state_dict(), network.state_dict()
    old_indices = [old_classes.index(name) for name in new_classes if name in old_classes]
    new_indices = [index for index, name in enumerate(new_classes) if name in old_classes]
    for key in network.get_class_parameter_names():
        old_weights = state[key].reshape(-1, len(old_classes), *state[key].shape[1:])
        new_weights = new_state[key].view(-1, len(new_classes), *new_state[key].shape[1:])
        new_weights[:, new_indices] = old_weights[:, old_indices]
        state[key] = new_state[key]
    network.load_state_dict(state)
    return network
