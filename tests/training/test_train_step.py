"""The optimization step, freezing and state restoration."""

import numpy as np
import pytest
import torch

from linepatrol.experiments.presets import RECIPES
from linepatrol.modeling.detectors.patrolnet import PatrolNetSpec
from linepatrol.modeling.export_wrapper import ExportWrapper
from linepatrol.structures.box_ops import compute_box_iou
from linepatrol.training import train_step
from linepatrol.training.batch_builder import TrainingSample
from linepatrol.training.recipe import Recipe
from linepatrol.training.schedule import compute_schedule_state
from linepatrol.training.train_step import TrainStep


@pytest.mark.parametrize("bfloat16", [False, True])
def test_ema_weights_overfit_one_batch(monkeypatch, bfloat16):
    monkeypatch.setattr(train_step, "has_fast_bfloat16", lambda _: bfloat16)
    torch.manual_seed(0)
    batch = []
    for class_id, (x, y) in enumerate([(8, 12), (50, 40)]):
        pixels = torch.randint(60, (96, 96, 3), dtype=torch.uint8)
        pixels[y : y + 44, x : x + 20, class_id] = 255
        box, class_mask = torch.tensor([[x, y, x + 20.0, y + 44]]), torch.ones(3, 3, 2).bool()
        batch.append(TrainingSample(pixels, box, torch.tensor([class_id]), class_mask, []))
    step_runner = train_step.TrainStep(
        PatrolNetSpec().build_network(2), Recipe(), [1.0, 1.0], torch.device("cpu"), False
    )

    for step in range(100):
        step_runner.train_on_batch(batch, step, compute_schedule_state(Recipe(), step / 100))

    for sample in batch:
        boxes, scores = ExportWrapper(step_runner.ema.network).run_inference(sample.pixels.numpy())
        cell, class_id = np.unravel_index(scores.argmax(), scores.shape)
        assert class_id == sample.class_ids[0]
        assert compute_box_iou(boxes[[cell]], sample.xyxy.numpy()) > 0.7


@pytest.mark.parametrize("optimiser", ["sgd", "muon"])
def test_backbone_unfreezes_after_frozen_phase_and_optimizer_resumes(optimiser):
    recipe = RECIPES["yolov5s-birds"].apply_overrides(network={"size": "n"}, optimiser=optimiser)
    box, class_mask = torch.tensor([[8.0, 8, 40, 40]]), torch.ones(2, 2, 1).bool()
    pixels = torch.randint(256, (64, 64, 3), dtype=torch.uint8)
    batch = [TrainingSample(pixels, box, torch.tensor([0]), class_mask, [])] * 2
    first, second = (
        TrainStep(recipe.network.build_network(1), recipe, [1.0], torch.device("cpu"), False)
        for _ in "12"
    )

    def find_updated_modules(progress):
        before = {key: value.clone() for key, value in first.network.state_dict().items()}
        first.train_on_batch(batch, 0, compute_schedule_state(recipe, progress))
        after = first.network.state_dict()
        return {key.split(".")[0] for key in before if not before[key].equal(after[key])}

    assert find_updated_modules(0.1) == {"neck", "head"}
    second.load_state_dict({key: value.clone() for key, value in first.get_state_dict().items()})
    assert find_updated_modules(0.5) == {"backbone", "neck", "head"}
    second.train_on_batch(batch, 0, compute_schedule_state(recipe, 0.5))
    torch.testing.assert_close(second.get_state_dict(), first.get_state_dict())
