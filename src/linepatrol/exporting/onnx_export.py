"""Serialization of an ONNX graph and its model card into a model file."""

from pathlib import Path
from typing import NamedTuple

import onnx

from linepatrol.model_io.checksum import append_checksum
from linepatrol.model_io.model_card import MODEL_CARD_KEY, ModelCard


class TrainedModel(NamedTuple):
    path: Path
    card: ModelCard


def serialize_model(graph: onnx.ModelProto, card: ModelCard | None) -> bytes:
    """Return the bytes of a model file: `graph`, with `card` in its metadata, and a checksum."""
    if card:
        onnx.helper.set_model_props(graph, {MODEL_CARD_KEY: card.model_dump_json()})
    return append_checksum(graph.SerializeToString())
