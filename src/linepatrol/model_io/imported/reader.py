"""Reading of another framework's ONNX file: its layout, its class names and its derived card."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from pydantic import ValidationError

from linepatrol.model_io.imported.card import (
    apply_class_entries,
    build_imported_card,
    create_placeholder_names,
    get_explicit_class_names,
)
from linepatrol.model_io.imported.layout import (
    GraphLayout,
    GraphSignature,
    UnsupportedLayoutError,
)
from linepatrol.model_io.imported.rf_detr import parse_rf_detr_layout
from linepatrol.model_io.imported.ultralytics import parse_ultralytics_layout
from linepatrol.model_io.model_card import MODEL_CARD_KEY, ModelCard
from linepatrol.model_io.onnx_file import read_model_card
from linepatrol.model_io.registry import resolve_model_path
from linepatrol.structures.class_metadata import (
    ClassEntry,
    canonicalize_class_names,
    read_class_entries,
)
from linepatrol.utils.config import format_validation_error
from linepatrol.utils.errors import RefusedError
from linepatrol.utils.filesystem import PathLike

if TYPE_CHECKING:
    from onnx import ModelProto

_LAYOUT_PARSERS = (parse_rf_detr_layout, parse_ultralytics_layout)
_MAX_LISTED_TENSOR_COUNT = 4
_EXPORT_HINT = "Pass a linepatrol model, or the ONNX export of a YOLO or RF-DETR detector."


class ImportedModel(NamedTuple):
    graph: ModelProto
    layout: GraphLayout
    card: ModelCard
    column_by_class_id: dict[int, int]  # The index in `card.classes`. Unnamed IDs are absent.


def has_model_card(path: Path) -> bool:
    return MODEL_CARD_KEY.encode() in path.read_bytes()  # Spares those models the import of onnx.


def load_model_card(model: PathLike, classes: PathLike | None = None) -> ModelCard:
    """Return the stored or derived card of `model`, with the `--classes` file applied."""
    path, entries = resolve_model_path(model), read_class_entries(classes)
    card = (
        read_model_card(path) if has_model_card(path) else read_imported_model(path, entries).card
    )
    return apply_class_entries(card, entries)


def read_imported_model(path: Path, entries: Mapping[str, ClassEntry]) -> ImportedModel:
    """Read the file at `path`. `entries` supply the class names if the file has none."""
    graph = _parse_graph(path)
    layout = _recognize_layout(GraphSignature.from_model(graph), path)
    names = dict(sorted((layout.class_names or _name_classes(layout, entries, path)).items()))
    # IDs that have the same name become one class.
    id_names = canonicalize_class_names(names.values(), names.values())
    class_names = [*dict.fromkeys(id_names)]
    card = build_imported_card(
        layout.framework, class_names, layout.score_threshold, max(layout.input_wh)
    )
    columns = dict(zip(names, map(class_names.index, id_names), strict=True))
    return ImportedModel(graph, layout, card, columns)


def _parse_graph(path: Path) -> ModelProto:
    import onnx
    from google.protobuf.message import DecodeError

    try:
        graph = onnx.load(path, format="protobuf")
        if not graph.graph.output:
            raise DecodeError
    except DecodeError as error:
        fix = "Export it to ONNX" if path.suffix in (".pt", ".pth") else "Copy the file again"
        raise RefusedError(f"File '{path}' is not an ONNX model. {fix}.") from error
    except (onnx.checker.ValidationError, ValueError) as error:
        raise RefusedError(
            f"The external weights of '{path}' cannot be read ({str(error).splitlines()[0]}). "
            "Copy them together with the model."
        ) from error
    return graph


def _recognize_layout(signature: GraphSignature, path: Path) -> GraphLayout:
    try:
        for parse_layout in _LAYOUT_PARSERS if signature.has_single_image_input else ():
            if layout := parse_layout(signature):
                return layout
    except UnsupportedLayoutError as error:
        raise RefusedError(f"File '{path}' is {error}. {_EXPORT_HINT}") from error
    except ValidationError as error:
        raise RefusedError(
            f"The metadata of '{path}' is invalid ({format_validation_error(error)}). "
            "Export the model again."
        ) from error
    inputs, outputs = (
        ", ".join(map(str, tensors[:_MAX_LISTED_TENSOR_COUNT]))
        for tensors in (signature.inputs, signature.outputs)
    )
    raise RefusedError(
        f"File '{path}' has no linepatrol model card, and its layout is not recognized: "
        f"inputs {inputs}; outputs {outputs}. {_EXPORT_HINT}"
    )


def _name_classes(
    layout: GraphLayout, entries: Mapping[str, ClassEntry], path: Path
) -> dict[int, str]:
    count = layout.class_id_count
    if names := get_explicit_class_names(entries):
        if count and max(names) >= count:
            raise RefusedError(
                f"--classes gives '{names[max(names)]}' the id {max(names)}, but the class IDs of "
                f"'{path}' are 0 to {count - 1}. Correct the id."
            )
        return names
    if not entries:
        if not count:
            raise RefusedError(f"File '{path}' has no class names. Pass --classes to name them.")
        return create_placeholder_names(range(count), path)
    # RF-DETR has one unused ID, which is the first or the last, depending on its version.
    if count and count != len(entries):
        raise RefusedError(
            f"File '{path}' has {count} unnamed class IDs, but --classes lists {len(entries)} "
            f"classes. Give each class in that file its `id`, from 0 to {count - 1}."
        )
    return dict(enumerate(entries))
