"""Studies for `compare`: ablations, corruption rates and split ratios of a recipe."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from linepatrol.data.merged_dataset import DatasetSplits, resplit_datasets
from linepatrol.experiments.presets import ABLATIONS, CORRUPTED_FRACTION
from linepatrol.training.recipe import Recipe
from linepatrol.utils.errors import RefusedError

_CORRUPTION_PROBABILITIES = {"original": 0, "corrupted": 1, "both": CORRUPTED_FRACTION}


class Experiment(NamedTuple):
    name: str  # Also the name of its directory.
    recipe: Recipe
    splits: DatasetSplits


def _build_ablation_experiments(experiment: Experiment) -> Iterator[Experiment]:
    if (
        experiment.name not in ABLATIONS
        or experiment.recipe != ABLATIONS[experiment.name][experiment.name]
    ):
        raise RefusedError(
            f"Recipe '{experiment.name}' has no ablation. Pass one of: {', '.join(ABLATIONS)}."
        )
    for name, recipe in ABLATIONS[experiment.name].items():
        yield Experiment(name, recipe, experiment.splits)


def _build_corruption_experiments(experiment: Experiment) -> Iterator[Experiment]:
    for name, probability in _CORRUPTION_PROBABILITIES.items():
        recipe = experiment.recipe.apply_overrides(augmentation={"corrupt": probability})
        yield Experiment(f"{experiment.name}-{name}", recipe, experiment.splits)


def _build_split_experiments(experiment: Experiment) -> Iterator[Experiment]:
    for tenths in range(1, 6):
        name = f"{experiment.name}-{10 - tenths}-to-{tenths}"
        yield Experiment(name, experiment.recipe, resplit_datasets(experiment.splits, tenths / 10))


STUDIES: dict[str, Callable[[Experiment], Iterator[Experiment]]] = {
    "ablation": _build_ablation_experiments,
    "corruptions": _build_corruption_experiments,
    "splits": _build_split_experiments,
}
