"""Initialization and training of one head on cached features."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from linepatrol.modeling.detectors.taught import Features, TaughtHead
from linepatrol.teaching.encoding import EncodedView
from linepatrol.teaching.feature_cache import to_float32
from linepatrol.teaching.probe import fit_probe
from linepatrol.training.losses import compute_detection_losses, sum_weighted_losses
from linepatrol.training.recipe import Recipe

_RECIPE = Recipe(box_loss="giou", learning_rate=4e-4, batch_size=2, warm_up_share=0.08)
_ADAM_BETAS = (0.9, 0.98)
_MAX_GRADIENT_NORM = 2.0
_NEW_LAYER_RATE_FACTOR = 10
_NEW_CLASS_LOGIT = -4.5
_CHANNEL_DROPOUT = 0.3
_WHOLE_VIEW_PROBABILITY = 1 / 6
_MIN_STEP_COUNT = 20  # Even past the time limit, because an untrained head detects nothing.


class HeadWeights(NamedTuple):
    """Weights to start from, under the names that `TaughtHead` gives them."""

    state: Mapping[str, Tensor]
    classes: Sequence[str]


class Schedule(NamedTuple):
    """Training ends after `step_count` steps or `seconds`, whichever comes first."""

    step_count: int
    seconds: float


@torch.no_grad()
def load_head_weights(head: TaughtHead, source: HeadWeights) -> None:
    """Copy `source` into `head`. The outputs for a class that `source` lacks start at a prior."""
    for name, tensor in head.state_dict().items():
        if ".classes." not in name and "probe." not in name:
            tensor.copy_(source.state[name])
            continue
        tensor.fill_(_NEW_CLASS_LOGIT if name.endswith(".classes.bias") else 0)
        class_axis = 1 if name.startswith("embed_probe.") else 0
        for index, label in enumerate(head.classes):
            if label in source.classes and name in source.state:
                row = source.state[name].select(class_axis, source.classes.index(label))
                tensor.select(class_axis, index).copy_(row)


def train_head(
    head: TaughtHead,
    views: Sequence[EncodedView],
    schedule: Schedule,
    report_progress: Callable[[float], None],
) -> int:
    """Train `head` in place and return its sample count. `report_progress` gets a fraction."""
    start_time = time.monotonic()
    samples = [view.build_sample(head.classes) for view in views]
    with torch.no_grad():
        for class_id in range(len(head.classes)):
            if probe := fit_probe([view.features.tokens for view in views], samples, class_id):
                _update_probe(head, class_id, *probe)

    # Evaluation mode: two samples are too few for batch statistics.
    head.eval().to(memory_format=torch.channels_last)
    optimizer = _build_optimizer(head)
    rng = np.random.default_rng(_RECIPE.seed)
    probabilities = _compute_sampling_probabilities(views)
    class_weights = torch.ones(len(head.classes))
    sample_count = 0
    for fraction in _iter_schedule_fractions(schedule, start_time):
        report_progress(fraction)
        for group in optimizer.param_groups:
            group["lr"] = group["peak_lr"] * min(fraction / _RECIPE.warm_up_share, 1.02 - fraction)
        # Views differ in size, so a batch is accumulated from single samples.
        for index in rng.choice(len(views), _RECIPE.batch_size, p=probabilities):
            predictions = head(_drop_channels(views[index].features, rng))
            losses = compute_detection_losses(predictions, [samples[index]], class_weights, _RECIPE)
            sum_weighted_losses(losses, _RECIPE).backward()  # type: ignore[no-untyped-call]
            sample_count += 1
        torch.nn.utils.clip_grad_norm_(head.parameters(), _MAX_GRADIENT_NORM, foreach=True)
        optimizer.step()
        optimizer.zero_grad()
    report_progress(1)
    return sample_count


def _update_probe(head: TaughtHead, class_id: int, weights: Tensor, bias: Tensor) -> None:
    """Set the probe of a class. One from an earlier round keeps half of the weight."""
    fraction = 0.5 if head.probe.weight[class_id].any() else 1.0
    head.probe.weight[class_id, :, 0, 0].lerp_(weights, fraction)
    head.probe.get_parameter("bias")[class_id].lerp_(bias, fraction)


def _build_optimizer(head: TaughtHead) -> torch.optim.AdamW:
    parameters_by_factor: dict[int, list[Tensor]] = {1: [], _NEW_LAYER_RATE_FACTOR: []}
    for name, parameter in head.named_parameters():
        is_new = ".classes." in name or name.startswith("embed_probe.")
        if parameter.requires_grad:
            parameters_by_factor[_NEW_LAYER_RATE_FACTOR if is_new else 1].append(parameter)
    groups = [
        {"params": parameters, "peak_lr": factor * _RECIPE.learning_rate}
        for factor, parameters in parameters_by_factor.items()
    ]
    return torch.optim.AdamW(
        groups, betas=_ADAM_BETAS, weight_decay=_RECIPE.weight_decay, fused=True
    )


def _compute_sampling_probabilities(views: Sequence[EncodedView]) -> list[float]:
    """Give whole photos a fixed fraction of the samples. They cost as much as five crops."""
    is_whole = np.array([view.whole_photo is not None for view in views])
    weights = np.where(
        is_whole,
        _WHOLE_VIEW_PROBABILITY / max(is_whole.sum(), 1),
        (1 - _WHOLE_VIEW_PROBABILITY) / max((~is_whole).sum(), 1),
    )
    return [*weights / weights.sum()]


def _iter_schedule_fractions(schedule: Schedule, start_time: float) -> Iterator[float]:
    for step in range(1, schedule.step_count + 1):
        elapsed_fraction = (time.monotonic() - start_time) / max(schedule.seconds, 1e-9)
        fraction = max(step / schedule.step_count, min(elapsed_fraction, step / _MIN_STEP_COUNT))
        if fraction > 1:
            return
        yield fraction


def _drop_channels(features: Features, rng: np.random.Generator) -> Features:
    """Apply dropout from `rng`. Torch's generator is shared with the threads of other heads."""
    features = to_float32(features)
    is_kept = rng.random((1, features.tokens.shape[1], 1, 1)) >= _CHANNEL_DROPOUT
    features.tokens.mul_(torch.from_numpy(is_kept) / (1 - _CHANNEL_DROPOUT))
    return features
