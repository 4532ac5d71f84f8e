"""Pseudo-labels and the losses on a teacher's outputs and features."""

import math

import pytest
import torch

from linepatrol import RefusedError
from linepatrol.experiments.presets import RECIPES
from linepatrol.modeling.backbones import TimmBackbone
from linepatrol.modeling.heads import DensePredictions
from linepatrol.training.batch_builder import TrainingSample
from linepatrol.training.distillation import (
    Distiller,
    TeacherOutputs,
    compute_feature_loss,
    compute_output_losses,
)
from linepatrol.training.pseudo_labels import add_pseudo_labels
from linepatrol.training.schedule import compute_schedule_state
from linepatrol.training.teacher import Teacher
from linepatrol.training.train_step import TrainStep


def test_teacher_labels_only_unannotated_classes_that_it_knows():
    is_annotated = torch.tensor([True, False, False]).repeat(2, 3, 1)
    real_box = torch.tensor([[66.0, 2, 90, 30]])
    sample = TrainingSample(torch.zeros(64, 96, 3), real_box, torch.tensor([1]), is_annotated, [])
    xyxy = torch.tensor([[-4.0, 4, 28, 28], [0, 5, 28, 28], [36, 36, 60, 60], [66, 3, 90, 30]])
    scores = torch.tensor([0.9, 0.8, 0.3, 0.9])[:, None].expand(-1, 3)

    labeled = add_pseudo_labels(sample, xyxy, scores, torch.tensor([0.5, 0.5, math.inf]))

    assert labeled.xyxy.tolist() == [[66, 2, 90, 30], [0, 4, 28, 28]]
    assert labeled.class_ids.tolist() == [1, 1]
    known, taught, unknown = labeled.annotated_class_mask.permute(2, 0, 1)
    assert (known.all(), unknown.any()) == (True, False)
    assert taught.tolist() == [[False, True, False], [True, False, True]]


def test_output_losses_pull_taught_classes_towards_the_teacher():
    logits = torch.zeros(1, 2, 2, requires_grad=True)
    xyxy = torch.tensor([[[0.0, 0, 10, 10], [0, 0, 10, 10]]], requires_grad=True)
    outputs = TeacherOutputs([], xyxy.detach() + 2, torch.tensor([[[0.9, 0], [0.01, 0]]]))
    predictions = DensePredictions(xyxy, logits, torch.zeros(2, 2))
    sum(
        compute_output_losses(predictions, outputs, torch.tensor([True, False])).values()
    ).backward()
    assert logits.grad.sign().tolist() == [[[-1, 0], [1, 0]]]
    assert (xyxy.grad[0, 0].sum() < 0, xyxy.grad[0, 1].any()) == (True, False)


def test_channel_means_of_the_teacher_do_not_satisfy_the_feature_loss():
    detail = torch.randn(4, 8, 6, 6, generator=torch.Generator().manual_seed(0))
    detail[:, 0] = 0  # A dead channel.
    means = torch.full_like(detail, 20)
    assert compute_feature_loss([means], [means + detail]) == pytest.approx(1, abs=0.05)
    assert compute_feature_loss([detail], [means + detail]) == pytest.approx(0, abs=0.05)


@pytest.mark.parametrize(
    ("teacher_name", "recipe_name", "feature_terms"),
    [
        ("hardware", "yolov5n", {"teacher_features", "teacher_neck"}),
        ("hardware", "yolov4-tiny", {"teacher_features", "teacher_neck"}),  # Two neck maps.
        ("test_resnet", "yolov5n", {"teacher_features"}),
    ],
)
def test_yolo_learns_the_features_of_a_teacher(teacher_name, recipe_name, feature_terms):
    torch.manual_seed(0)
    if teacher_name == "hardware":
        teacher = Teacher.load(teacher_name)
    else:
        teacher = Teacher(teacher_name, TimmBackbone(teacher_name, pretrained=False))
    recipe = RECIPES[recipe_name].apply_overrides(teacher_neck_weight=4, optimiser="muon")
    device = torch.device("cpu")
    network = recipe.network.build_network(1)
    distiller = Distiller(teacher, network, ["insulator"], device, includes_neck=True)
    train_step = TrainStep(network, recipe, [1.0], device, False, distiller=distiller)
    no_labels = torch.zeros(0, 4), torch.zeros(0).long(), torch.zeros(2, 2, 1).bool(), []
    batch = [TrainingSample(torch.randint(256, (64, 64, 3)), *no_labels) for _ in range(2)]
    schedule_state = compute_schedule_state(recipe.apply_overrides(frozen=None), 0.1)

    losses = [train_step.train_on_batch(batch, step, schedule_state) for step in range(8)]

    assert losses[0].keys() == {"classes", "boxes", *feature_terms}
    assert all(losses[-1][term] < 0.9 * losses[0][term] for term in feature_terms)
    assert train_step.train_on_batch(batch, 8, schedule_state, use_teacher=False).keys() == {
        "classes",
        "boxes",
    }


@pytest.mark.parametrize(
    ("name", "cause"), [("vit_tiny_patch16_224", "strides"), ("no-such-model", "no such model")]
)
def test_unusable_teacher_is_refused(name, cause):
    with pytest.raises(RefusedError, match=cause):
        Teacher.load(name)
