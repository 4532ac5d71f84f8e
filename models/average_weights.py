"""Average the EMA weights of a finished training run with the weights of its base model.

Usage: python average_weights.py MODEL WEIGHT RUN OUT

WEIGHT is that of MODEL, from 0 to 1.
Export the result with `linepatrol train ... --out OUT --resume`.
"""

import shutil
import sys
from pathlib import Path

from linepatrol.model_io.registry import resolve_model_path
from linepatrol.model_io.weights import load_weights
from linepatrol.modeling.detectors.base import remap_network_classes
from linepatrol.training.checkpoint import load_checkpoint, save_checkpoint

if __name__ == "__main__":
    base_model, base_weight = sys.argv[1], float(sys.argv[2])
    run_directory, output_directory = map(Path, sys.argv[3:])
    state, tensors = load_checkpoint(run_directory)
    base_network, base_card = load_weights(resolve_model_path(base_model))
    base_classes, classes = [*base_card.class_metadata], [*state.plan.classes]
    base_network = remap_network_classes(base_network, base_classes, classes)
    new_indices = [index for index, name in enumerate(classes) if name not in base_classes]
    for name, base_tensor in base_network.state_dict().items():
        tensor = tensors[f"average/{name}"]
        if name in base_network.get_class_parameter_names():
            base_tensor[new_indices] = tensor[new_indices]  # A new class keeps its own weights.
        if tensor.is_floating_point():
            tensor.lerp_(base_tensor, base_weight)
    shutil.copytree(run_directory, output_directory)  # `--resume` needs the run's teacher.
    for path in output_directory.glob("model.*"):
        path.unlink()
    save_checkpoint(output_directory, state, tensors)
