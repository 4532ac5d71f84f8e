"""Training samples of a bundled model, with the cached features of its teacher's frozen backbone.

The encoder costs four times as much as a training step, so CPU runs encode each sample once.
"""

import argparse
import hashlib
from collections.abc import Sequence
from fnmatch import fnmatch
from pathlib import Path
from typing import NamedTuple, cast

import torch
from safetensors.torch import save
from torch import Tensor, nn

from linepatrol.data.merged_dataset import DatasetSplits, build_dataset_splits
from linepatrol.experiments.recipe_loader import load_recipe
from linepatrol.modeling.detectors.patrolvit import CnnBranch, FrozenVitBackbone
from linepatrol.modeling.export_wrapper import to_network_input
from linepatrol.training.batch_builder import BatchBuilder, TrainingSample
from linepatrol.training.recipe import Recipe
from linepatrol.utils.filesystem import write_atomically

MODELS_DIRECTORY = Path(__file__).parent
BATCH_SIZE = 8
FINAL_PHASE_BATCH_PERIOD = 3  # Every third batch has the augmentation of the final phase.


class ModelFamily(NamedTuple):
    """The files of a small model and its teacher, relative to `MODELS_DIRECTORY`."""

    manifest_pattern: str
    recipe_path: str
    teacher_recipe_path: str

    def load_splits(self, excluded_pattern: str = "") -> DatasetSplits:
        datasets, backgrounds = (
            sorted(MODELS_DIRECTORY.glob(f"{self.manifest_pattern}/{name}/*.toml"))
            for name in ("datasets", "backgrounds")
        )
        datasets = [path for path in datasets if not fnmatch(path.stem, excluded_pattern)]
        return build_dataset_splits(datasets, backgrounds)

    def load_recipe(self, seed: int, is_teacher: bool = False) -> Recipe:
        path = self.teacher_recipe_path if is_teacher else self.recipe_path
        return load_recipe(MODELS_DIRECTORY / path).apply_overrides(seed=seed)


FAMILIES = {
    "hardware": ModelFamily("hardware", "hardware/recipe.toml", "hardware-large/recipe.toml"),
    "corridor": ModelFamily("corridor*", "corridor/recipe.toml", "corridor/teacher-recipe.toml"),
}


class FrozenFeatures(NamedTuple):
    tokens: Tensor  # int8
    token_scales: Tensor
    cnn_maps: list[Tensor]  # float16: the output of the stem, and then those of the CNN branch.


class EncodedSample(NamedTuple):
    sample: TrainingSample
    is_final_phase: bool
    features: FrozenFeatures


def parse_arguments(description: str | None, default_batch_count: int) -> argparse.Namespace:
    """Parse the command line of a script that trains on encoded batches."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("family", choices=FAMILIES, help="selects the datasets and recipes")
    parser.add_argument("cache_directory", type=Path)
    parser.add_argument("output_directory", type=Path)
    parser.add_argument("--small", help="the small model (default: the family's bundled one)")
    parser.add_argument("--large", help="a trained large model")
    parser.add_argument("--exclude", default="", help="a pattern of datasets not to encode")
    parser.add_argument("--batches", type=int, default=default_batch_count)
    parser.add_argument("--steps", type=int, default=3000)
    parser.add_argument("--seed", type=int, default=0, help="selects the samples")
    return parser.parse_args()


class SampleEncoder:
    """Builds and encodes batches. A cache file is named after its pixels and the CNN's weights."""

    def __init__(
        self, backbone: FrozenVitBackbone, builder: BatchBuilder, cache_directory: Path
    ) -> None:
        branch = cast(CnnBranch, backbone.cnn_branch)
        self._encoder, self._stem = backbone.encoder, backbone.stem
        self._cnn = nn.Sequential(branch.backbone, branch.neck)
        weights = nn.ModuleList([self._stem, self._cnn]).state_dict()
        # At the precision of a weights file, so that the key survives the export of the teacher.
        stored_weights = {name: tensor.half().contiguous() for name, tensor in weights.items()}
        self._weights_hash = hashlib.sha256(save(stored_weights))
        self._builder = builder
        self._cache_directory = cache_directory
        cache_directory.mkdir(parents=True, exist_ok=True)

    def encode_batch(self, index: int) -> list[EncodedSample]:
        is_final_phase = (index + 1) % FINAL_PHASE_BATCH_PERIOD == 0
        batch = self._builder.build_batch(index, BATCH_SIZE, is_final_phase)
        key = self._weights_hash.copy()
        key.update(torch.stack([sample.pixels for sample in batch]).numpy())
        if not (path := self._cache_directory / f"{key.hexdigest()}.pt").exists():
            with write_atomically(path, sync=False) as temporary_path:
                torch.save([self._compute_features(x.pixels) for x in batch], temporary_path)
        with torch.serialization.safe_globals([FrozenFeatures]):
            pairs = zip(batch, torch.load(path), strict=True)
        return [EncodedSample(sample, is_final_phase, features) for sample, features in pairs]

    @torch.no_grad()
    def _compute_features(self, image: Tensor) -> FrozenFeatures:
        pixels = to_network_input(image[None])
        tokens = self._encoder(pixels)
        scales = tokens.abs().amax((2, 3), keepdim=True).clamp(min=1e-6) / 127
        cnn_maps = [x.half() for x in (self._stem(pixels), *self._cnn(pixels))]
        return FrozenFeatures((tokens / scales).round().to(torch.int8), scales, cnn_maps)


def replay_features(backbone: FrozenVitBackbone, batch: Sequence[EncodedSample]) -> None:
    """Make the frozen modules of `backbone` return the features of `batch` without running."""

    def set_output(module: nn.Module, output: object) -> None:
        module.forward = lambda _: output

    tokens, scales, cnn_maps = zip(*(x.features for x in batch), strict=True)
    detail, *neck_maps = (torch.cat(maps).float() for maps in zip(*cnn_maps, strict=True))
    branch = cast(CnnBranch, backbone.cnn_branch)
    set_output(backbone.encoder, torch.cat(tokens) * torch.cat(scales))
    set_output(backbone.stem, detail)
    set_output(branch.backbone, None)
    set_output(branch.neck, neck_maps)
