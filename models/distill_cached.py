"""Distill a large model into a small one on a CPU, from the teacher's cached features.

    python distill_cached.py FAMILY CACHE OUT [--small MODEL] [--large MODEL] [--steps N] ...

`train --teacher` runs the encoder on every batch. Here, steps on a fixed set of encoded batches
alternate with steps on new batches without the teacher. CACHE is as in `train_large_head.py`.
Export the result with `linepatrol train ... --out OUT --resume`.
"""

from collections.abc import Iterator, Sequence
from typing import cast

import numpy as np
import torch
from numpy.random import Generator

from encoded_samples import (
    FAMILIES,
    EncodedSample,
    SampleEncoder,
    parse_arguments,
    replay_features,
)
from linepatrol.data.transforms.photometric import apply_color_jitter, apply_random_corruption
from linepatrol.inference.predictor import PADDING_VALUE
from linepatrol.modeling.detectors.patrolvit import FrozenVitBackbone
from linepatrol.training.batch_builder import BatchBuilder, TrainingSample
from linepatrol.training.checkpoint import TrainingRunConfig, TrainingState, save_checkpoint
from linepatrol.training.distillation import Distiller
from linepatrol.training.run_config import (
    BaseModelSource,
    TrainingDuration,
    build_initial_network,
    build_run_config,
)
from linepatrol.training.samplers import compute_class_weights
from linepatrol.training.schedule import TrainingBudget, compute_schedule_state
from linepatrol.training.teacher import Teacher
from linepatrol.training.train_step import TrainStep
from linepatrol.utils.allocator import retain_freed_tensors

CORRUPTION_PROBABILITY = 0.2
CHANNEL_PERMUTATION_PROBABILITY = 0.15


def augment_colors(sample: TrainingSample, rng: Generator) -> TrainingSample:
    """Apply only photometric augmentation, so that the cached features stay aligned."""
    pixels = apply_color_jitter(sample.pixels.numpy(), PADDING_VALUE, rng)
    if rng.random() < CORRUPTION_PROBABILITY:
        pixels = apply_random_corruption(pixels, rng)
    if rng.random() < CHANNEL_PERMUTATION_PROBABILITY:
        pixels = pixels.take(rng.permutation(3), axis=2)
    return sample._replace(pixels=torch.from_numpy(pixels))


def iter_shuffled_epochs[T](items: Sequence[T], rng: Generator) -> Iterator[T]:
    while True:
        yield from (items[index] for index in rng.permutation(len(items)))


def run_training_steps(
    train_step: TrainStep,
    config: TrainingRunConfig,
    builder: BatchBuilder,
    teacher_backbone: FrozenVitBackbone,
    encoded_batches: Sequence[Sequence[EncodedSample]],
) -> TrainingState:
    rng = np.random.default_rng(config.recipe.seed)
    shuffled_batches = iter_shuffled_epochs(encoded_batches, rng)
    step_count, sample_count = config.budget.steps or 0, 0
    for step in range(step_count):
        state = compute_schedule_state(config.recipe, config.budget.compute_progress(step, 0))
        if use_teacher := step % (3 if state.is_final_phase else 2) == 0:
            encoded_batch = next(shuffled_batches)
            replay_features(teacher_backbone, encoded_batch)
            batch = [augment_colors(x.sample, rng) for x in encoded_batch]
        else:
            batch = builder.build_batch(step, state.batch_size, state.is_final_phase)
        train_step.train_on_batch(batch, step, state, use_teacher)
        sample_count += len(batch)
        print(f"Step {step + 1} of {step_count}", end="\r")
    return TrainingState(plan=config, step=step_count, samples=sample_count)


def main() -> None:
    arguments = parse_arguments(__doc__, default_batch_count=330)
    arguments.output_directory.mkdir(parents=True)
    retain_freed_tensors()
    family, device = FAMILIES[arguments.family], torch.device("cpu")
    splits, recipe = family.load_splits(), family.load_recipe(arguments.seed)
    base = BaseModelSource.load(arguments.small or arguments.family)
    teacher = Teacher.load(arguments.large or f"{arguments.family}-large")
    metadata = base.card.class_metadata
    config = build_run_config(recipe, splits, TrainingDuration(), metadata, base, teacher)
    config = config.model_copy(update={"budget": TrainingBudget(steps=arguments.steps)})
    network = build_initial_network(config, base)
    distiller = Distiller(teacher, network, splits.classes, device, includes_neck=True)
    backbone = cast(FrozenVitBackbone, teacher.network.get_submodule("backbone"))
    teacher_builder = BatchBuilder(
        family.load_splits(arguments.exclude) if arguments.exclude else splits,
        family.load_recipe(arguments.seed, is_teacher=True),
    )
    encoder = SampleEncoder(backbone, teacher_builder, arguments.cache_directory)
    batches = [encoder.encode_batch(index) for index in range(arguments.batches)]
    class_weights = compute_class_weights(splits, recipe.rare_class_power)
    train_step = TrainStep(network, config.recipe, class_weights, device, True, 1, distiller)
    state = run_training_steps(train_step, config, BatchBuilder(splits, recipe), backbone, batches)
    teacher.store_weights(arguments.output_directory)
    save_checkpoint(arguments.output_directory, state, train_step.get_state_dict())


if __name__ == "__main__":
    main()
