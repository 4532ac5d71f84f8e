"""The starting model of a fine-tuning run, which goes on detecting the classes that the data lacks.

Without photos of a class, no loss keeps a network from forgetting it. The new model therefore
contains both networks.
"""

import shutil
from pathlib import Path

import onnx

from linepatrol.exporting.composition import compose_graphs, extract_graph, read_graph
from linepatrol.model_io.model_card import ModelCard
from linepatrol.model_io.registry import MODEL_FILE_NAME
from linepatrol.model_io.weights import load_weights
from linepatrol.modeling.detectors.base import DetectionNetwork
from linepatrol.modeling.detectors.composite import UnionNetwork, UnionSpec
from linepatrol.modeling.export_wrapper import create_example_outputs, export_to_onnx

_DIRECTORY_NAME = ".retained-model"


def store_retained_model(model_path: Path | None, run_directory: Path) -> None:
    """Copy `model_path` into a new run, since a resumed run ignores --from. None stores nothing."""
    directory = run_directory / _DIRECTORY_NAME
    shutil.rmtree(directory, ignore_errors=True)  # A run without a checkpoint can leave one.
    if model_path:
        directory.mkdir()
        copy_path = directory / MODEL_FILE_NAME
        shutil.copyfile(model_path, copy_path)
        shutil.copyfile(*(path.with_suffix(".safetensors") for path in (model_path, copy_path)))


def attach_retained_model(
    network: DetectionNetwork, graph: onnx.ModelProto, card: ModelCard, run_directory: Path
) -> tuple[DetectionNetwork, onnx.ModelProto, ModelCard]:
    """Return the model extended by the classes of the run's retained model, if it has one."""
    path = run_directory / _DIRECTORY_NAME / MODEL_FILE_NAME
    if not path.is_file():
        return network, graph, card
    retained, retained_card = load_weights(path)
    retained_graph, retained_classes = read_graph(path), [*retained_card.class_metadata]
    classes = [*card.class_metadata]
    # Leave out an earlier fine-tuned network whose classes were all trained again.
    while isinstance(spec := retained.spec, UnionSpec) and {*spec.base_classes} <= {*classes}:
        assert isinstance(retained, UnionNetwork)
        retained, retained_classes = retained.retained, spec.retained_classes
        retained_graph = extract_graph(retained_graph, 1)

    union_spec = UnionSpec.model_validate(
        {
            "base": network.spec,
            "base_classes": classes,
            "retained": retained.spec,
            "retained_classes": retained_classes,
        }
    )
    union = UnionNetwork(union_spec, network, retained).eval()
    base_inputs, base_shapes = create_example_outputs("base", len(classes))
    other_inputs, other_shapes = create_example_outputs("retained", len(retained_classes))
    merger = export_to_onnx(union.union, base_inputs | other_inputs, base_shapes + other_shapes)
    entries = {entry.name: entry for entry in (*retained_card.classes, *card.classes)}
    union_card = card.model_copy(
        update={
            "classes": [entries[name] for name in dict.fromkeys([*classes, *retained_classes])],
            "learnt_mirrored": card.learnt_mirrored and retained_card.learnt_mirrored,
            "encoder": union_spec.frozen_encoder,
        }
    )
    return union, compose_graphs([graph, retained_graph], merger), union_card
