"""Detection loss terms, their class masks, and box losses against closed-form values."""

import math

import pytest
import torch

from linepatrol.experiments.presets import RECIPES
from linepatrol.training.batch_builder import TrainingSample
from linepatrol.training.losses import (
    compute_alpha_iou_loss,
    compute_detection_losses,
    compute_offset_loss,
)
from linepatrol.training.recipe import Recipe
from support.predictions import (
    make_anchor_free_predictions,
    make_anchor_predictions,
)

FULL_CLASS_MASK = torch.ones(2, 2, 2, dtype=torch.bool)


def compute_single_box_losses(box, **overrides):
    sample = TrainingSample(None, torch.tensor([box]), torch.tensor([1]), FULL_CLASS_MASK, [])
    recipe = RECIPES["yolov4-tiny"].apply_overrides(**overrides)
    return compute_detection_losses(make_anchor_predictions(), [sample], torch.ones(2), recipe)


@pytest.fixture(scope="module")
def predictions():
    return make_anchor_free_predictions()


def test_giou_and_ciou_match_formula():
    box = [
        23.0,
        20,
        25,
        28,
    ]  # Against the 4x4 anchor at (24, 24): intersection 8, union 24, hull 32.
    giou, ciou = (
        compute_single_box_losses(box, box_loss=name)["boxes"].item() for name in ("giou", "ciou")
    )
    aspect = 4 / math.pi**2 * (math.atan(2 / 8) - math.atan(1)) ** 2
    assert giou == pytest.approx(2 / 3 + 8 / 32)
    assert ciou == pytest.approx(2 / 3 + aspect**2 / (2 / 3 + aspect))


def test_focal_loss_matches_formula():
    plain, focal = (
        compute_single_box_losses([22.0, 22, 26, 26], focal=use_focal)["classes"]
        for use_focal in (False, True)
    )
    # One objectness and one class have target 1, and 47 and one have 0. All predict 0.5.
    assert plain.item() == pytest.approx(50 * math.log(2))
    assert focal.item() == pytest.approx((2 * 0.25 + 48 * 0.75) * 0.5**2 * math.log(2))


def test_objectness_loss_ignores_unannotated_classes():
    class_mask = FULL_CLASS_MASK.clone()
    class_mask[:, 1:, 1] = False
    predictions = make_anchor_predictions()
    # Every cell predicts an object of the second class.
    logits = torch.tensor([-12.0, 12]).expand_as(predictions.logits)
    objectness = torch.full_like(predictions.objectness, 3).requires_grad_()
    sample = TrainingSample(None, torch.zeros(0, 4), torch.zeros(0).long(), class_mask, [])

    compute_detection_losses(
        predictions._replace(logits=logits, objectness=objectness),
        [sample],
        torch.ones(2),
        RECIPES["yolov5s"],
    )["classes"].backward()

    assert (objectness.grad.flatten() > 1e-3).tolist() == (predictions.cell_xy[:, 0] < 32).tolist()


def test_unannotated_class_has_no_gradient(predictions):
    class_mask = torch.ones(2, 4, 2, dtype=torch.bool)
    class_mask[:, 2:, 1] = False
    sample = TrainingSample(
        None, torch.tensor([[70.0, 10, 110, 50]]), torch.tensor([0]), class_mask, []
    )
    logits = predictions.logits.clone().requires_grad_()

    compute_detection_losses(
        predictions._replace(logits=logits), [sample], torch.ones(2), Recipe()
    )["classes"].backward()

    has_gradient = logits.grad[0] != 0
    assert has_gradient[:, 0].all()
    assert has_gradient[:, 1].tolist() == (predictions.cell_xy[:, 0] < 64).tolist()


def test_class_weight_scales_gradient(predictions):
    coincident_boxes = torch.tensor([[20.0, 10, 50, 40]] * 2)
    sample = TrainingSample(
        None, coincident_boxes, torch.tensor([0, 1]), torch.ones(2, 4, 2).bool(), []
    )
    logits = torch.zeros_like(predictions.logits).requires_grad_()
    losses = compute_detection_losses(
        predictions._replace(logits=logits), [sample], torch.tensor([1, 3]), Recipe()
    )
    losses["classes"].backward()
    torch.testing.assert_close(logits.grad[..., 1], 3 * logits.grad[..., 0])


def test_batch_without_boxes_has_finite_loss(predictions):
    empty = TrainingSample(
        None, torch.zeros(0, 4), torch.zeros(0).long(), torch.ones(2, 4, 2).bool(), []
    )
    losses = compute_detection_losses(predictions, [empty], torch.ones(2), Recipe())
    assert losses["boxes"] == 0
    assert 0 < losses["classes"] < 10


@pytest.mark.parametrize("alpha", [1, 3])
def test_alpha_iou_loss_matches_formula(alpha):
    predicted, target = torch.tensor([[[0.0, 0, 2, 2]], [[1, 1, 3, 3]]])
    expected = 1 - (1 / 7) ** alpha + (2 / 9) ** alpha
    assert compute_alpha_iou_loss(predicted, target, alpha).item() == pytest.approx(expected)


def test_offset_loss_matches_formula():
    predicted, target = torch.tensor([[[0.0, 0, 20, 10]], [[0, 0, 10, 10]]])
    loss = compute_offset_loss(predicted, target, torch.tensor([[10.0, 10]]))
    assert loss.item() == pytest.approx((0.5 - 0.05) + (math.log(2) - 0.05))
