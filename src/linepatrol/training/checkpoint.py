"""Training checkpoints: tensors and the JSON run state in one file, replaced atomically."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path

from pydantic import Field
from torch import Tensor

from linepatrol.data.merged_dataset import DatasetSplits
from linepatrol.model_io.model_card import DatasetAttribution, PhotoHistory
from linepatrol.model_io.safetensors_io import open_tensor_file, read_tensors, write_tensors
from linepatrol.structures.class_metadata import ClassMetadata
from linepatrol.training.recipe import Recipe
from linepatrol.training.schedule import TrainingBudget
from linepatrol.utils.config import StrictModel

CHECKPOINT_FILE_NAME = "checkpoint.safetensors"
_CHECKPOINT_FORMAT_VERSION = 5


class TrainingRunConfig(StrictModel):
    """The settings that are fixed when a run starts."""

    recipe: Recipe
    budget: TrainingBudget
    classes: dict[str, ClassMetadata]
    data_digest: str
    start: str
    freeze_stem: bool
    inherited_data: list[DatasetAttribution]
    inherited_thresholds: dict[str, dict[str, float]] = {}  # By effort and class.
    # Format 1 lacks this key, and identifies the base model's datasets only by name.
    inherited_photo_history: PhotoHistory = Field(
        default_factory=lambda fields: PhotoHistory(unhashed_data=fields["inherited_data"])
    )
    # Formats 1 and 2 lack these keys.
    teacher_name: str | None = None
    added_backbone_parameters: list[str] = []  # Absent from the base model, so never frozen.


class TrainingState(StrictModel):
    """The progress of a run. The seed and `step` determine its entire random state."""

    plan: TrainingRunConfig
    step: int = 0
    samples: int = Field(
        default_factory=lambda fields: fields["step"] * fields["plan"].recipe.batch_size
    )
    seconds: float = 0
    curves: dict[str, list[tuple[int, float]]] = {}  # Steps and values, by TensorBoard tag.


def save_checkpoint(
    run_directory: Path, state: TrainingState, tensors: Mapping[str, Tensor]
) -> None:
    metadata = {"run": state.model_dump_json()}
    write_tensors(
        run_directory / CHECKPOINT_FILE_NAME, tensors, metadata, _CHECKPOINT_FORMAT_VERSION
    )


def load_checkpoint(run_directory: Path) -> tuple[TrainingState, dict[str, Tensor]]:
    tensors, metadata = read_tensors(
        run_directory / CHECKPOINT_FILE_NAME, "run", _CHECKPOINT_FORMAT_VERSION
    )
    return TrainingState.model_validate_json(metadata["run"]), tensors


def load_training_state(run_directory: Path) -> TrainingState:
    """Return the run state without reading the tensors, which are nearly all of the file."""
    with open_tensor_file(
        run_directory / CHECKPOINT_FILE_NAME, "run", _CHECKPOINT_FORMAT_VERSION
    ) as file:
        return TrainingState.model_validate_json(file.metadata()["run"])


def compute_data_digest(splits: DatasetSplits) -> str:
    """Return a digest of the training photos' names and labels, independent of their directory."""
    classes = {*splits.classes}
    photos = [
        (photo.path.name, sorted(photo.annotated_classes & classes), list(photo.ground_truth))
        for photo in splits.train_split
    ]
    return hashlib.sha256(json.dumps(photos).encode()).hexdigest()
