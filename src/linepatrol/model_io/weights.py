"""The float16 weights file next to an ONNX file, used for CUDA, export and fine-tuning."""

from pathlib import Path

from pydantic import TypeAdapter

from linepatrol.model_io.model_card import MODEL_CARD_KEY, ModelCard
from linepatrol.model_io.safetensors_io import read_tensors, write_tensors
from linepatrol.modeling.detectors.base import DetectionNetwork
from linepatrol.modeling.detectors.registry import AnyNetworkSpec
from linepatrol.utils.errors import RefusedError

_WEIGHTS_FORMAT_VERSION = 4


def save_weights(network: DetectionNetwork, card: ModelCard, model_path: Path) -> None:
    # 1-D tensors keep their type: they are small, and variances can exceed the range of float16.
    tensors = {
        name: tensor.half() if tensor.ndim > 1 else tensor
        for name, tensor in network.state_dict().items()
    }
    metadata = {"network": network.spec.model_dump_json(), MODEL_CARD_KEY: card.model_dump_json()}
    write_tensors(
        model_path.with_suffix(".safetensors"), tensors, metadata, _WEIGHTS_FORMAT_VERSION
    )


def load_weights(model_path: Path) -> tuple[DetectionNetwork, ModelCard]:
    path = model_path.with_suffix(".safetensors")
    if not path.is_file():
        raise RefusedError(
            f"Weights file '{path}' is missing. Copy it together with '{model_path.name}'."
        )
    tensors, metadata = read_tensors(path, "network", _WEIGHTS_FORMAT_VERSION)
    card = ModelCard.from_metadata(metadata, path)
    spec: AnyNetworkSpec = TypeAdapter(AnyNetworkSpec).validate_json(metadata["network"])
    network = spec.build_network(len(card.classes))
    network.load_state_dict(tensors)
    return network.eval(), card
