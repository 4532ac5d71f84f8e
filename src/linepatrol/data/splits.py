"""Grouped, class-stratified train/val/test splitting."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from linepatrol.data.annotations import LabeledPhoto, collect_class_names
from linepatrol.structures.box_ops import FloatArray

type PhotoList = list[LabeledPhoto]

_MAX_BUNDLE_FRACTION = 1 / 80
_MAX_RESTART_COUNT = 20
_RESTART_MOVE_BUDGET = 1500
# Equivalent to misplacing a quarter of a rare class's boxes, for a split of 10% of the photos.
_MISSING_CLASS_COST = 0.25
_EMPTY_SPLIT_COST = 1e3
_UNTRAINED_CLASS_COST = 1e4


def split_groups(
    groups: Sequence[PhotoList], fractions: Sequence[float], seed: int = 0
) -> list[PhotoList]:
    """Assign whole groups to splits, and return one photo list per entry of `fractions`.

    `fractions` are positive and sum to 1. The first is the training split.
    """
    bundles, bundle_fractions = _merge_small_groups(groups)
    rng = np.random.default_rng(seed)
    restart_count = int(np.clip(_RESTART_MOVE_BUDGET // len(bundles), 1, _MAX_RESTART_COUNT))
    solutions = (
        _optimize_assignment(bundle_fractions, np.array(fractions), rng)
        for _ in range(restart_count)
    )
    _, assignment = min(solutions, key=lambda solution: solution[0])
    return [
        [photo for index in np.flatnonzero(assignment == split_index) for photo in bundles[index]]
        for split_index in range(len(fractions))
    ]


def _merge_small_groups(groups: Sequence[PhotoList]) -> tuple[list[PhotoList], FloatArray]:
    """Merge small groups that are adjacent by file name, which often show the same insulator.

    Return the merged groups (bundles) and an array of shape (bundles, 1 + classes): each bundle's
    fraction of all photos, then of each class's boxes.
    """
    classes = collect_class_names(photo for group in groups for photo in group)
    box_counts = (
        Counter(label for photo in group for label in photo.ground_truth.labels.tolist())
        for group in groups
    )
    counts = [
        [len(group), *(counter[name] for name in classes)]
        for group, counter in zip(groups, box_counts, strict=True)
    ]
    bundles: list[PhotoList] = []
    bundle_fractions: list[FloatArray] = []
    for group, group_fractions in zip(groups, counts / np.sum(counts, axis=0), strict=True):
        if bundles and _can_merge_group(bundle_fractions[-1], group_fractions):
            bundles[-1] += group
            bundle_fractions[-1] += group_fractions
        else:
            bundles.append([*group])
            bundle_fractions.append(group_fractions)
    return bundles, np.array(bundle_fractions)


def _can_merge_group(bundle_fractions: FloatArray, group_fractions: FloatArray) -> bool:
    """Return whether the merged bundle stays small, so that no rare class ends up in one bundle."""
    shared_columns = (bundle_fractions > 0) & (group_fractions > 0)
    return bool((bundle_fractions + group_fractions)[shared_columns].max() <= _MAX_BUNDLE_FRACTION)


def _optimize_assignment(
    bundle_fractions: FloatArray, fractions: FloatArray, rng: np.random.Generator
) -> tuple[float, NDArray[np.intp]]:
    """Return the cost and each bundle's split index, found by greedy local search.

    All bundles start in the first split, and each moves to its best split until the cost stops
    falling.
    """
    assignment = np.zeros(len(bundle_fractions), np.intp)
    totals = np.zeros((len(fractions), bundle_fractions.shape[1]))
    totals[0] = 1
    one_hot = np.eye(len(fractions))[..., None]
    cost, previous_cost = float(_compute_split_cost(totals, fractions)), np.inf
    while cost < previous_cost:
        previous_cost = cost
        for index in rng.permutation(len(bundle_fractions)):
            candidate_totals = (
                totals + (one_hot - one_hot[assignment[index]]) * bundle_fractions[index]
            )
            costs = _compute_split_cost(candidate_totals, fractions)
            if costs.min() < cost - 1e-9:
                assignment[index] = costs.argmin()
                totals, cost = candidate_totals[assignment[index]], float(costs.min())
    return cost, assignment


def _compute_split_cost(totals: FloatArray, fractions: FloatArray) -> FloatArray:
    """Return the cost of `totals`, shape (..., splits, 1 + classes), against `fractions`.

    The photo count has the same weight as all classes together.
    """
    errors = ((totals - fractions[:, None]) ** 2 / fractions[:, None]).sum(axis=-2)
    is_absent = totals < 1e-9
    errors += _MISSING_CLASS_COST * is_absent.sum(axis=-2)
    return np.asarray(
        errors[..., 0]
        + errors[..., 1:].sum(axis=-1) / max(1, errors.shape[-1] - 1)
        + _EMPTY_SPLIT_COST * is_absent[..., 0].sum(axis=-1)
        + _UNTRAINED_CLASS_COST * is_absent[..., 0, :].sum(axis=-1)
    )
