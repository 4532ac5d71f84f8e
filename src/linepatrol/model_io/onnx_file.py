"""Reading of a model's ONNX file, and its references to the weights of a frozen encoder.

The encoder's tensors are ONNX external data: byte ranges of its published safetensors file. They
are inlined on reading, so both runtimes get a self-contained graph with verified weights.
"""

from pathlib import Path
from typing import TYPE_CHECKING

from linepatrol.model_io.checksum import verify_checksum
from linepatrol.model_io.model_card import ModelCard
from linepatrol.modeling.hub import EncoderReference
from linepatrol.utils.errors import RefusedError

if TYPE_CHECKING:
    from onnx import ModelProto

_ENCODER_LOCATION = "linepatrol-encoder.safetensors"
_MIN_EXTERNAL_TENSOR_BYTES = 256  # A reference takes about 70 bytes.


def read_onnx_bytes(path: Path) -> bytes:
    """Return the self-contained graph of the file at `path`, fetching its encoder if it has one."""
    content = _read_verified_bytes(path)
    if _ENCODER_LOCATION.encode() not in content:  # Spares the other models the import of onnx.
        return content
    model, card = _parse_model(content, path)
    if card.encoder:
        inline_encoder(model, card.encoder)
    inlined_content: bytes = model.SerializeToString()
    return inlined_content


def read_model_card(path: Path) -> ModelCard:
    """Return the card of the file at `path`, without loading a runtime or fetching an encoder."""
    return _parse_model(_read_verified_bytes(path), path)[1]


def externalize_encoder(model: ModelProto, encoder: EncoderReference) -> None:
    """Replace each tensor of `model` that occurs in the file of `encoder` with its byte range."""
    weights = encoder.read_weights()
    for tensor in model.graph.initializer:
        content = tensor.raw_data
        if len(content) >= _MIN_EXTERNAL_TENSOR_BYTES and (offset := weights.find(content)) >= 0:
            reference = {"location": _ENCODER_LOCATION, "offset": offset, "length": len(content)}
            for key, value in reference.items():
                tensor.external_data.add(key=key, value=str(value))
            tensor.data_location = tensor.EXTERNAL
            tensor.ClearField("raw_data")


def inline_encoder(model: ModelProto, encoder: EncoderReference) -> None:
    weights = encoder.read_weights()
    for tensor in model.graph.initializer:
        if reference := {entry.key: entry.value for entry in tensor.external_data}:
            offset = int(reference["offset"])
            tensor.raw_data = weights[offset : offset + int(reference["length"])]
            tensor.ClearField("external_data")
            tensor.ClearField("data_location")


def _read_verified_bytes(path: Path) -> bytes:
    content = path.read_bytes()
    verify_checksum(content, path)
    return content


def _parse_model(content: bytes, path: Path) -> tuple[ModelProto, ModelCard]:
    import onnx
    from google.protobuf.message import DecodeError

    try:
        model = onnx.load_from_string(content)
    except DecodeError as error:
        raise RefusedError(f"File '{path}' is not an ONNX model. Copy the file again.") from error
    metadata = {entry.key: entry.value for entry in model.metadata_props}
    return model, ModelCard.from_metadata(metadata, path)
