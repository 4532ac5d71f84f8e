"""The detection loss and its box regression losses. Unannotated classes contribute no loss."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, smooth_l1_loss
from torchvision.ops import complete_box_iou_loss, generalized_box_iou_loss, sigmoid_focal_loss

from linepatrol.data.transforms.mosaic import CLASS_MASK_CELL_PX
from linepatrol.modeling.heads import DensePredictions
from linepatrol.training.assigners import IGNORE_LABEL, AssignedTargets, assign_targets
from linepatrol.training.batch_builder import TrainingSample
from linepatrol.training.recipe import Recipe

type Losses = dict[str, Tensor]  # Unweighted scalar terms. Each is logged as `loss/<name>`.
_EPSILON = 1e-7
_SMOOTH_L1_BETA = 0.1


def compute_detection_losses(
    predictions: DensePredictions,
    batch: Sequence[TrainingSample],
    class_weights: Tensor,
    recipe: Recipe,
) -> Losses:
    """Return the terms "classes", which includes objectness if the head has it, and "boxes".

    Each term is a sum over the batch, divided by the weighted sum of the target scores.
    """
    targets = _assign_batch_targets(predictions, batch, recipe)
    weighted_scores = targets.scores * class_weights
    normalizer = weighted_scores.sum().clamp(min=len(batch))
    weights = weighted_scores.amax(dim=-1)
    positive_mask = weights > 0

    annotated_class_mask = _gather_annotated_class_mask(batch, predictions.cell_xy)
    element_weights = (annotated_class_mask | (targets.scores > 0)) * class_weights
    if predictions.objectness is None:
        class_loss = _compute_classification_loss(
            predictions.logits, targets.scores, element_weights, recipe
        )
    else:
        class_loss = _compute_classification_loss(
            predictions.logits[positive_mask],
            targets.scores[positive_mask],
            element_weights[positive_mask],
            recipe,
        ) + _compute_objectness_loss(
            predictions, targets, annotated_class_mask, positive_mask, recipe
        )
    box_loss = (
        _compute_box_losses(predictions, targets, positive_mask, recipe) @ weights[positive_mask]
    )
    return {"classes": class_loss / normalizer, "boxes": box_loss / normalizer}


def sum_weighted_losses(losses: Losses, recipe: Recipe) -> Tensor:
    """Return the training objective. A term missing from `recipe.loss_weights` has weight 1."""
    terms = [recipe.loss_weights.get(name, 1) * loss for name, loss in losses.items()]
    return torch.stack(terms).sum()


def _assign_batch_targets(
    predictions: DensePredictions, batch: Sequence[TrainingSample], recipe: Recipe
) -> AssignedTargets:
    device = predictions.logits.device
    targets = [
        assign_targets(
            recipe.network.assignment,
            predictions._replace(xyxy=xyxy, logits=logits),
            sample.xyxy.to(device, non_blocking=True),
            sample.class_ids.to(device, non_blocking=True),
        )
        for sample, xyxy, logits in zip(
            batch, predictions.xyxy.detach(), predictions.logits.detach(), strict=True
        )
    ]
    return AssignedTargets(*(torch.stack(tensors) for tensors in zip(*targets, strict=True)))


def _gather_annotated_class_mask(batch: Sequence[TrainingSample], cell_xy: Tensor) -> Tensor:
    """Return whether each class is annotated at each prediction's cell, shape (B, A, classes)."""
    grid = torch.stack([sample.annotated_class_mask for sample in batch]).to(cell_xy.device)
    columns, rows = (cell_xy // CLASS_MASK_CELL_PX).long().T
    # The center of the last cell of a coarse feature map can lie outside the sample.
    return grid[:, rows.clamp(max=grid.shape[1] - 1), columns.clamp(max=grid.shape[2] - 1)]


def _compute_classification_loss(
    logits: Tensor, target_scores: Tensor, weights: Tensor, recipe: Recipe
) -> Tensor:
    if not recipe.focal:
        return binary_cross_entropy_with_logits(logits, target_scores, weights, reduction="sum")
    focal_loss: Tensor = sigmoid_focal_loss(logits, target_scores, gamma=recipe.focal_gamma)
    return (focal_loss * weights).sum()


def _compute_objectness_loss(
    predictions: DensePredictions,
    targets: AssignedTargets,
    annotated_class_mask: Tensor,
    positive_mask: Tensor,
    recipe: Recipe,
) -> Tensor:
    """Return the summed objectness loss.

    A cell where some class is not annotated may contain an object of that class. There, the target
    0 applies to the score (objectness times class probability) of each annotated class instead of
    to objectness itself.
    """
    assert predictions.objectness is not None
    is_supervised = targets.objectness != IGNORE_LABEL
    is_known = positive_mask | annotated_class_mask.all(dim=-1)
    loss = _compute_classification_loss(
        predictions.objectness[..., 0],
        targets.objectness.clamp(min=0),
        (is_supervised & is_known).float(),
        recipe,
    )
    partial_mask = annotated_class_mask & (is_supervised & ~is_known)[..., None]
    score_logits = predictions.scores[partial_mask].logit(eps=1e-7)
    zeros = torch.zeros_like(score_logits)
    return loss + _compute_classification_loss(score_logits, zeros, zeros + 1, recipe)


def _compute_box_losses(
    predictions: DensePredictions, targets: AssignedTargets, positive_mask: Tensor, recipe: Recipe
) -> Tensor:
    predicted_xyxy, target_xyxy = predictions.xyxy[positive_mask], targets.xyxy[positive_mask]
    if recipe.box_loss == "offsets":
        assert predictions.anchors is not None
        return compute_offset_loss(
            predicted_xyxy, target_xyxy, predictions.anchors[positive_mask.nonzero()[:, 1], :2]
        )
    if recipe.box_loss == "alpha-iou":
        return compute_alpha_iou_loss(predicted_xyxy, target_xyxy, recipe.iou_alpha)
    loss = generalized_box_iou_loss if recipe.box_loss == "giou" else complete_box_iou_loss
    losses: Tensor = loss(predicted_xyxy, target_xyxy)
    return losses


def compute_alpha_iou_loss(predicted_xyxy: Tensor, target_xyxy: Tensor, alpha: float) -> Tensor:
    """Return the GIoU loss with its IoU and penalty terms each raised to the power `alpha`.

    Both inputs have shape (N, 4), and the result has shape (N,).
    """
    starts = torch.maximum(predicted_xyxy, target_xyxy)[:, :2]
    ends = torch.minimum(predicted_xyxy, target_xyxy)[:, 2:]
    intersection = (ends - starts).clamp(min=0).prod(dim=1)
    predicted_area = _compute_box_sizes(predicted_xyxy).prod(dim=1)
    target_area = _compute_box_sizes(target_xyxy).prod(dim=1)
    iou = intersection / (predicted_area + target_area - intersection + _EPSILON)
    penalty: Tensor = generalized_box_iou_loss(predicted_xyxy, target_xyxy) - (1 - iou)
    return 1 - (iou + _EPSILON) ** alpha + penalty.clamp(min=_EPSILON) ** alpha


def compute_offset_loss(predicted_xyxy: Tensor, target_xyxy: Tensor, anchors_wh: Tensor) -> Tensor:
    """Return the smooth L1 loss on center offsets, in units of `anchors_wh`, and on log sizes.

    The boxes have shape (N, 4), `anchors_wh` has shape (N, 2), and the result has shape (N,).
    """
    difference = predicted_xyxy - target_xyxy
    shift = (difference[:, :2] + difference[:, 2:]) / 2 / anchors_wh
    errors = torch.cat(
        [shift, (_compute_box_sizes(predicted_xyxy) / _compute_box_sizes(target_xyxy)).log()], dim=1
    )
    zeros = torch.zeros_like(errors)
    return smooth_l1_loss(errors, zeros, reduction="none", beta=_SMOOTH_L1_BETA).sum(dim=1)


def _compute_box_sizes(xyxy: Tensor) -> Tensor:
    return xyxy[:, 2:] - xyxy[:, :2]
