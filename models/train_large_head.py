"""Train the head of a large model on cached features, which is several times faster on a CPU.

    python train_large_head.py FAMILY CACHE OUT [--small MODEL] [--large MODEL] [--steps N] ...

The head starts from --large, or else from random weights. Its CNN branch is a frozen copy of
--small. Each batch takes 6 s of one core to encode, 15 MB in CACHE and 20 MB in memory.
Export the result with `linepatrol train ... --out OUT --resume`.
"""

import random
from collections.abc import Iterator, Sequence
from typing import cast

import torch

from encoded_samples import (
    FAMILIES,
    EncodedSample,
    SampleEncoder,
    parse_arguments,
    replay_features,
)
from linepatrol.data.merged_dataset import DatasetSplits
from linepatrol.modeling.detectors.base import DetectionNetwork
from linepatrol.modeling.detectors.patrolvit import FrozenVitBackbone
from linepatrol.training.batch_builder import BatchBuilder
from linepatrol.training.checkpoint import TrainingRunConfig, TrainingState, save_checkpoint
from linepatrol.training.recipe import Recipe
from linepatrol.training.run_config import BaseModelSource, TrainingDuration, build_run_config
from linepatrol.training.samplers import compute_class_weights
from linepatrol.training.schedule import TrainingBudget, compute_schedule_state
from linepatrol.training.teacher import Teacher
from linepatrol.training.train_step import TrainStep
from linepatrol.utils.allocator import retain_freed_tensors

RECIPE_OVERRIDES = {"optimiser": "muon", "learning_rate": 3e-3, "average_decay": 0.995}


def build_run(
    splits: DatasetSplits, recipe: Recipe, small: Teacher, large: BaseModelSource | None
) -> tuple[DetectionNetwork, TrainingRunConfig]:
    assert small.card
    small_network = cast(DetectionNetwork, small.network)
    spec = recipe.network.model_copy(update={"cnn_branch": small_network.spec})
    recipe = recipe.apply_overrides(**RECIPE_OVERRIDES).model_copy(update={"network": spec})
    torch.manual_seed(recipe.seed)
    network = spec.build_network(len(splits.classes), pretrained=large is None)
    if large:
        network.load_state_dict(large.network.state_dict(), strict=False)
        large = large._replace(network=network)
    network.get_submodule("backbone.cnn_branch").load_state_dict(
        small_network.state_dict(), strict=False
    )
    # As the teacher, the small model adds its data credits and photo hashes to the model card.
    metadata = small.card.class_metadata
    config = build_run_config(recipe, splits, TrainingDuration(), metadata, large, small)
    start = config.start.removesuffix(f", distilled from {small.format_credit()}")
    start += f", with the model {small.name} as its CNN branch"
    return network.eval(), config.model_copy(update={"start": start, "teacher_name": None})


def iter_training_steps(
    train_step: TrainStep, config: TrainingRunConfig, samples: Sequence[EncodedSample]
) -> Iterator[int]:
    rng = random.Random(config.recipe.seed)
    pools = {flag: [x for x in samples if x.is_final_phase == flag] for flag in (False, True)}
    for step in range(config.budget.steps or 0):
        state = compute_schedule_state(config.recipe, config.budget.compute_progress(step, 0))
        is_final_phase = rng.random() < (0.7 if state.is_final_phase else 0.25)
        batch = rng.sample(pools[is_final_phase], state.batch_size)
        replay_features(cast(FrozenVitBackbone, train_step.network.backbone), batch)
        train_step.train_on_batch([x.sample for x in batch], step, state)
        yield step + 1


def main() -> None:
    arguments = parse_arguments(__doc__, default_batch_count=400)
    arguments.output_directory.mkdir(parents=True)
    retain_freed_tensors()
    family = FAMILIES[arguments.family]
    splits = family.load_splits(arguments.exclude)
    recipe = family.load_recipe(arguments.seed, is_teacher=True)
    small = Teacher.load(arguments.small or arguments.family)
    large = BaseModelSource.load(arguments.large) if arguments.large else None
    network, config = build_run(splits, recipe, small, large)
    config = config.model_copy(update={"budget": TrainingBudget(steps=arguments.steps)})
    backbone = cast(FrozenVitBackbone, network.backbone)
    encoder = SampleEncoder(backbone, BatchBuilder(splits, recipe), arguments.cache_directory)
    samples = [x for index in range(arguments.batches) for x in encoder.encode_batch(index)]
    class_weights = compute_class_weights(splits, config.recipe.rare_class_power)
    train_step = TrainStep(network, config.recipe, class_weights, torch.device("cpu"), True)
    for step in iter_training_steps(train_step, config, samples):
        print(f"Step {step} of {arguments.steps}", end="\r")
    state = TrainingState(plan=config, step=arguments.steps, samples=len(samples))
    save_checkpoint(arguments.output_directory, state, train_step.get_state_dict())


if __name__ == "__main__":
    main()
