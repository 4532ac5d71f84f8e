"""Anchor box fitting by k-means clustering of box sizes."""

from collections.abc import Sequence

import numpy as np

from linepatrol.data.annotations import LabeledPhoto
from linepatrol.structures.box_ops import FloatArray

_KMEANS_RESTART_COUNT = 5
_KMEANS_MAX_ITERATIONS = 40
_MAX_BOX_COUNT = 10_000


def compute_input_box_sizes(photos: Sequence[LabeledPhoto], input_size: int) -> FloatArray:
    """Return the width and height of every box in network input pixels, shape (N, 2)."""
    xyxy = np.concatenate([p.ground_truth.xyxy * (input_size / max(p.size_wh)) for p in photos])
    return (xyxy[:, 2:] - xyxy[:, :2]).clip(min=1)


def fit_anchors(sizes_wh: FloatArray, anchor_count: int) -> tuple[tuple[float, float], ...]:
    """Return (width, height) anchors from k-means with IoU distance, smallest first."""
    rng = np.random.default_rng(0)  # The same anchors for every seed of a run.
    sizes_wh = rng.permutation(sizes_wh)[:_MAX_BOX_COUNT]
    candidates = (_run_kmeans(sizes_wh, anchor_count, rng) for _ in range(_KMEANS_RESTART_COUNT))
    anchors = max(candidates, key=lambda anchors: compute_mean_best_iou(sizes_wh, anchors))
    sorted_anchors = anchors[np.argsort(anchors.prod(axis=1))].tolist()
    return tuple((round(width, 1), round(height, 1)) for width, height in sorted_anchors)


def compute_mean_best_iou(sizes_wh: FloatArray, anchors_wh: FloatArray) -> float:
    return float(_compute_shape_iou(sizes_wh, anchors_wh).max(axis=1).mean())


def _run_kmeans(sizes_wh: FloatArray, anchor_count: int, rng: np.random.Generator) -> FloatArray:
    anchors = rng.choice(sizes_wh, 1)
    while len(anchors) < anchor_count:  # k-means++: poorly covered boxes are sampled more often.
        weights = (1 - _compute_shape_iou(sizes_wh, anchors).max(axis=1).astype(float)) ** 2 + 1e-9
        anchors = np.vstack([anchors, rng.choice(sizes_wh, p=weights / weights.sum())])
    assignment = np.full(len(sizes_wh), -1)
    for _ in range(_KMEANS_MAX_ITERATIONS):
        assignment, previous_assignment = (
            _compute_shape_iou(sizes_wh, anchors).argmax(axis=1),
            assignment,
        )
        if (assignment == previous_assignment).all():
            break
        for index in np.unique(assignment):
            anchors[index] = sizes_wh[assignment == index].mean(axis=0)
    return anchors


def _compute_shape_iou(first_wh: FloatArray, second_wh: FloatArray) -> FloatArray:
    """Return the IoU, shape (N, M), of corner-aligned boxes of sizes (N, 2) and (M, 2)."""
    (width, height), (other_width, other_height) = first_wh.T, second_wh.T[..., None]
    intersection = np.minimum(width, other_width) * np.minimum(height, other_height)
    return np.asarray(intersection / (width * height + other_width * other_height - intersection)).T
