"""Label assigners, which match a network's predictions to ground-truth boxes.

Each assigner takes the A predictions of one image and its N >= 1 ground-truth boxes.
"""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor
from torchvision.ops import box_iou

from linepatrol.modeling.detectors.base import AssignerName
from linepatrol.modeling.heads import DensePredictions

IGNORE_LABEL = -1.0

_TOP_K = 10
_ALIGNMENT_SCORE_EXPONENT = 0.5
_ALIGNMENT_IOU_EXPONENT = 6.0
_MIN_CENTER_RADIUS_PX = 6.0  # More than half a cell, so that every box contains a cell center.
_COINCIDENT_BOX_IOU = 0.9
_MAX_SIDE_RATIO = 4.0
_MATCH_IOU_THRESHOLD = 0.5


class AssignedTargets(NamedTuple):
    xyxy: Tensor  # (A, 4), undefined where `scores` is all zero
    scores: Tensor  # (A, classes)
    objectness: Tensor  # (A,), `IGNORE_LABEL` where no loss applies


@torch.no_grad()
def assign_targets(
    assigner_name: AssignerName,
    predictions: DensePredictions,
    ground_truth_xyxy: Tensor,
    class_ids: Tensor,
) -> AssignedTargets:
    """Return one image's targets. `predictions` has no batch dimension, and N may be 0."""
    if not len(ground_truth_xyxy):
        zeros = torch.zeros_like(predictions.logits)
        return AssignedTargets(predictions.xyxy, zeros, zeros[:, 0])
    return _ASSIGNERS[assigner_name](predictions, ground_truth_xyxy, class_ids)


def _assign_task_aligned(
    predictions: DensePredictions, ground_truth_xyxy: Tensor, class_ids: Tensor
) -> AssignedTargets:
    """Assign each box the cells inside it that predict it best (task-aligned assignment).

    Target scores are scaled so that the best cell's equals its IoU, which trains scores to rank
    boxes by localization quality.
    """
    offsets, size_wh = _compute_offsets_and_sizes(predictions, ground_truth_xyxy)
    is_inside = (offsets.abs() < (size_wh / 2).clamp(min=_MIN_CENTER_RADIUS_PX)).all(dim=-1)
    # The lower bound keeps a gradient for a box that no prediction overlaps yet.
    iou = box_iou(ground_truth_xyxy, predictions.xyxy).nan_to_num().clamp(min=1e-3)
    alignment = (
        predictions.logits.T[class_ids].sigmoid() ** _ALIGNMENT_SCORE_EXPONENT
        * iou**_ALIGNMENT_IOU_EXPONENT
        * is_inside
    )
    best_cells = alignment.topk(min(_TOP_K, len(predictions.cell_xy)), dim=1).indices
    match_mask = torch.zeros_like(is_inside).scatter_(1, best_cells, True) & is_inside

    match_mask, box_indices = _resolve_conflicts(match_mask, iou, ground_truth_xyxy)
    alignment *= match_mask
    top_alignment = alignment.amax(dim=1, keepdim=True).clamp(min=1e-30)
    top_iou = (iou * match_mask).amax(dim=1, keepdim=True).clamp(min=0.1)
    return _build_targets(
        predictions, ground_truth_xyxy[box_indices], class_ids, alignment / top_alignment * top_iou
    )


def _assign_by_anchor_shape(
    predictions: DensePredictions, ground_truth_xyxy: Tensor, class_ids: Tensor
) -> AssignedTargets:
    """Assign each box the anchors within 4x of its sides, in its three nearest cells (YOLOv5).

    The objectness target is the IoU of the prediction.
    """
    assert predictions.anchors is not None
    offsets, size_wh = _compute_offsets_and_sizes(predictions, ground_truth_xyxy)
    offset_cells = offsets.abs() / predictions.anchors[:, 2:]
    is_near = (offset_cells.amax(dim=-1) < 1) & (offset_cells.amin(dim=-1) <= 0.5)
    ratios = size_wh / predictions.anchors[:, :2]
    has_similar_shape = torch.maximum(ratios, 1 / ratios).amax(dim=-1) < _MAX_SIDE_RATIO
    match_mask, box_indices = _resolve_conflicts(
        is_near & has_similar_shape,
        _compute_anchor_iou(predictions, ground_truth_xyxy),
        ground_truth_xyxy,
    )
    matched_iou = (box_iou(ground_truth_xyxy, predictions.xyxy).nan_to_num() * match_mask).amax(
        dim=0
    )
    targets = _build_targets(
        predictions, ground_truth_xyxy[box_indices], class_ids, match_mask.float()
    )
    return targets._replace(objectness=matched_iou)


def _assign_best_anchor(
    predictions: DensePredictions, ground_truth_xyxy: Tensor, class_ids: Tensor
) -> AssignedTargets:
    """Assign each box the anchor of the most similar shape in its center cell (Darknet).

    Other predictions that overlap a box by more than IoU 0.5 get no objectness loss.
    """
    assert predictions.anchors is not None
    offsets, size_wh = _compute_offsets_and_sizes(predictions, ground_truth_xyxy)
    is_in_cell = (offsets.abs() <= predictions.anchors[:, 2:] / 2).all(dim=-1)
    intersection = torch.minimum(size_wh, predictions.anchors[:, :2]).prod(dim=-1)
    shape_iou = intersection / (
        size_wh.prod(dim=-1) + predictions.anchors[:, :2].prod(dim=-1) - intersection
    )
    match_mask, box_indices = _resolve_conflicts(
        _select_best_matches(shape_iou * is_in_cell), shape_iou, ground_truth_xyxy
    )
    targets = _build_targets(
        predictions, ground_truth_xyxy[box_indices], class_ids, match_mask.float()
    )
    is_close = box_iou(ground_truth_xyxy, predictions.xyxy).amax(dim=0) > _MATCH_IOU_THRESHOLD
    targets.objectness[is_close & ~match_mask.any(dim=0)] = IGNORE_LABEL
    return targets


def _assign_by_anchor_iou(
    predictions: DensePredictions, ground_truth_xyxy: Tensor, class_ids: Tensor
) -> AssignedTargets:
    """Assign each box its best anchor and all anchors of IoU 0.5 or more (EfficientDet)."""
    iou = _compute_anchor_iou(predictions, ground_truth_xyxy)
    match_mask, box_indices = _resolve_conflicts(
        (iou >= _MATCH_IOU_THRESHOLD) | _select_best_matches(iou), iou, ground_truth_xyxy
    )
    return _build_targets(
        predictions, ground_truth_xyxy[box_indices], class_ids, match_mask.float()
    )


_ASSIGNERS: dict[AssignerName, Callable[[DensePredictions, Tensor, Tensor], AssignedTargets]] = {
    "task-aligned": _assign_task_aligned,
    "anchor-shape": _assign_by_anchor_shape,
    "best-anchor": _assign_best_anchor,
    "anchor-overlap": _assign_by_anchor_iou,
}


def _compute_offsets_and_sizes(
    predictions: DensePredictions, ground_truth_xyxy: Tensor
) -> tuple[Tensor, Tensor]:
    """Return the offsets from cell centers to box centers (N, A, 2), and box sizes (N, 1, 2)."""
    starts, ends = ground_truth_xyxy[:, None, :2], ground_truth_xyxy[:, None, 2:]
    return (starts + ends) / 2 - predictions.cell_xy, ends - starts


def _compute_anchor_iou(predictions: DensePredictions, ground_truth_xyxy: Tensor) -> Tensor:
    assert predictions.anchors is not None
    half_wh = predictions.anchors[:, :2] / 2
    iou: Tensor = box_iou(
        ground_truth_xyxy,
        torch.cat([predictions.cell_xy - half_wh, predictions.cell_xy + half_wh], 1),
    )
    return iou.clamp(min=1e-6)


def _select_best_matches(match_quality: Tensor) -> Tensor:
    return torch.zeros_like(match_quality, dtype=torch.bool).scatter_(
        1, match_quality.argmax(1, keepdim=True), True
    )


def _resolve_conflicts(
    candidate_mask: Tensor, match_quality: Tensor, ground_truth_xyxy: Tensor
) -> tuple[Tensor, Tensor]:
    """Return the match mask (N, A) and the index of each prediction's box (A,).

    A prediction that several boxes claim goes to the one of the highest `match_quality`.
    Coincident boxes, such as a damper that is also a damper defect, share their predictions.
    """
    box_indices = (match_quality * candidate_mask).argmax(dim=0)
    is_coincident = box_iou(ground_truth_xyxy, ground_truth_xyxy) >= _COINCIDENT_BOX_IOU
    return candidate_mask & is_coincident[:, box_indices], box_indices


def _build_targets(
    predictions: DensePredictions, xyxy: Tensor, class_ids: Tensor, quality: Tensor
) -> AssignedTargets:
    """Build targets from `quality` (N, A), the target score of each box at each prediction."""
    scores = torch.zeros_like(predictions.logits)
    scores.scatter_reduce_(1, class_ids.expand_as(quality.T), quality.T, "amax")
    return AssignedTargets(xyxy, scores, quality.amax(dim=0))
