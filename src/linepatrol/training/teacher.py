"""The teacher of a distillation run: a trained model, or a pretrained timm network."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import timm

from linepatrol.model_io.model_card import ModelCard
from linepatrol.model_io.registry import MODEL_FILE_NAME, resolve_model_path
from linepatrol.model_io.weights import load_weights
from linepatrol.modeling.backbones import Backbone, TimmBackbone, probe_timm_model
from linepatrol.modeling.detectors.base import DetectionNetwork
from linepatrol.modeling.pretrained import resolve_pretrained_name, validate_timm_name
from linepatrol.utils.errors import RefusedError
from linepatrol.utils.filesystem import PathLike

_DIRECTORY_NAME = ".teacher"


@dataclass(frozen=True)
class Teacher:
    """A timm network has no `card` or `weights_path`, and teaches only features."""

    name: str
    network: DetectionNetwork | Backbone
    card: ModelCard | None = None
    weights_path: Path | None = None

    @classmethod
    def load(cls, model: PathLike) -> Self:
        """Load a bundled model, a model file, a training directory or a timm model."""
        if isinstance(model, str) and timm.is_model(model) and not Path(model).exists():
            return cls._load_timm_network(model)
        path = resolve_model_path(model)
        return cls(Path(model).name, *load_weights(path), path.with_suffix(".safetensors"))

    @classmethod
    def restore(cls, name: str, run_directory: Path) -> Self:
        """Load the teacher `name` of the run in `run_directory`."""
        path = run_directory / _DIRECTORY_NAME / MODEL_FILE_NAME
        if not path.parent.is_dir() and timm.is_model(name):
            return cls._load_timm_network(name)
        return cls(name, *load_weights(path))

    def store_weights(self, run_directory: Path) -> None:
        """Copy the weights into a new run, since a resumed run ignores --teacher."""
        if self.weights_path:
            path = run_directory / _DIRECTORY_NAME / MODEL_FILE_NAME
            path.parent.mkdir(exist_ok=True)
            shutil.copyfile(self.weights_path, path.with_suffix(".safetensors"))

    def format_credit(self) -> str:
        """Return the description of the teacher for the student's model card."""
        if not self.card:
            return f"the pretrained network {self.name}"
        return (
            f"the model {self.name} ({self.card.training_samples} samples from {self.card.start})"
        )

    @classmethod
    def _load_timm_network(cls, model_name: str) -> Self:
        try:
            validate_timm_name(model_name)
            probe_timm_model(model_name)
        except ValueError as error:
            raise RefusedError(f"Cannot use --teacher '{model_name}': {error}.") from error
        if not (name := resolve_pretrained_name(model_name)):
            raise RefusedError(
                f"The --teacher '{model_name}' has no pretrained weights on the Hugging Face Hub. "
                "Pass another, such as resnet50."
            )
        return cls(name, TimmBackbone(name, pretrained=True))
