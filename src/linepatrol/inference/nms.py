"""Non-maximum suppression (NMS), Soft-NMS and box voting."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from linepatrol.structures.box_ops import FloatArray, compute_box_iou
from linepatrol.structures.detections import Detections

MAX_CANDIDATES = 1500  # Memory is quadratic in this count, and a weak model predicts many boxes.
MIN_VOTER_SCORE_RATIO = 0.5  # The score that a voter needs, relative to that of the kept box.

_MIN_VOTER_IOU = 0.55
_NMS_IOU_THRESHOLD = 0.5
_SOFT_NMS_SIGMA = 0.5

# The factor on a box's score, as a function of its IoU with a higher-scoring box of its class.
NMS_DECAY_FUNCTIONS: dict[str, Callable[[FloatArray], FloatArray]] = {
    # Voting is hard NMS followed by `apply_box_voting`.
    **dict.fromkeys(("voting", "nms"), lambda iou: np.where(iou > _NMS_IOU_THRESHOLD, 0.0, 1.0)),
    "soft-linear": lambda iou: np.where(iou > _NMS_IOU_THRESHOLD, 1 - iou, 1.0),
    "soft-gaussian": lambda iou: np.exp(-(iou**2) / _SOFT_NMS_SIGMA),
}


def apply_nms(candidates: Detections, method: str, min_score: float) -> Detections:
    """Apply NMS per class; return the boxes that keep `min_score` (> 0), by descending score."""
    final_scores = np.zeros_like(candidates.scores)
    for label in set(candidates.labels.tolist()):
        indices = np.flatnonzero(candidates.labels == label)
        decay = NMS_DECAY_FUNCTIONS[method](
            compute_box_iou(candidates.xyxy[indices], candidates.xyxy[indices])
        )
        np.fill_diagonal(decay, 0)
        scores = candidates.scores[indices]
        while scores[best_index := scores.argmax()] >= min_score:
            final_scores[indices[best_index]] = scores[best_index]
            scores *= decay[best_index]
    return replace(candidates, scores=final_scores)[final_scores > 0].sort_by_score()


def apply_limited_nms(candidates: Detections, iou_threshold: float, max_count: int) -> Detections:
    """Return the first `max_count` boxes that hard NMS per class keeps of the sorted `candidates`.

    Unlike `apply_nms`, this needs no IoU matrix, and so no limit on the candidates.
    """
    class_ids = np.unique(candidates.labels, return_inverse=True)[1]
    is_pending = np.ones(len(candidates), bool)
    kept_indices: list[int] = []
    while is_pending.any() and len(kept_indices) < max_count:
        kept_indices.append(best_index := int(is_pending.argmax()))
        is_pending[best_index] = False
        pending_indices = np.flatnonzero(is_pending & (class_ids == class_ids[best_index]))
        [iou] = compute_box_iou(candidates.xyxy[best_index, None], candidates.xyxy[pending_indices])
        is_pending[pending_indices[iou > iou_threshold]] = False
    return candidates[kept_indices]


def apply_box_voting(kept: Detections, candidates: Detections) -> Detections:
    """Move each `kept` box to the mean of its overlapping `candidates`, weighted by score**2."""
    xyxy = kept.xyxy.copy()
    for label in set(kept.labels.tolist()):
        is_class = kept.labels == label
        voters = candidates[candidates.labels == label]
        may_vote = voters.scores >= MIN_VOTER_SCORE_RATIO * kept.scores[is_class, None]
        iou = compute_box_iou(xyxy[is_class], voters.xyxy)
        weights = (iou > _MIN_VOTER_IOU) * may_vote * voters.scores**2
        # A box without area has no voter, and is dropped when it is clipped.
        xyxy[is_class] = weights @ voters.xyxy / weights.sum(axis=1, keepdims=True).clip(min=1e-12)
    return replace(kept, xyxy=xyxy)
