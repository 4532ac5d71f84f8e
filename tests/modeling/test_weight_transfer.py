"""Transfer of a baseline's weights into its improved network."""

import pytest
import torch

from linepatrol.experiments.presets import ABLATIONS, RECIPES
from linepatrol.modeling.weight_transfer import (
    find_added_backbone_parameters,
    is_variant_of,
    transfer_weights,
)
from linepatrol.training.batch_builder import TrainingSample
from linepatrol.training.schedule import compute_schedule_state
from linepatrol.training.train_step import TrainStep


@pytest.mark.parametrize("method", ABLATIONS)
def test_every_ablation_row_is_a_variant_of_its_baseline(method):
    baseline, *variants = (recipe.network for recipe in ABLATIONS[method].values())
    assert all(is_variant_of(baseline, variant) for variant in variants)
    assert not is_variant_of(baseline, RECIPES["yolov5n"].network)


def test_added_head_leaves_the_other_predictions_unchanged():
    source = RECIPES["yolov4-tiny"].network.build_network(2).eval()
    target = source.spec.model_copy(update={"heads": 3}).build_network(2).eval()
    transfer_weights(source, target)
    pixels = 255 * torch.rand(1, 3, 32, 32)
    expected = source(pixels).scores
    torch.testing.assert_close(target(pixels).scores[:, -expected.shape[1] :], expected)


def test_frozen_phase_trains_only_the_added_modules_of_the_backbone():
    baseline, recipe = (
        RECIPES[name].apply_overrides(network={"size": "n"})
        for name in ("yolov5s-birds", "yolov5s-cbam-mish")
    )
    source, network = baseline.network.build_network(1), recipe.network.build_network(1)
    transfer_weights(source, network)
    added_names = find_added_backbone_parameters(source, recipe.network)
    train_step = TrainStep(network, recipe, [1.0], torch.device("cpu"), False, 1, None, added_names)
    labels = torch.tensor([[8.0, 8, 40, 40]]), torch.tensor([0]), torch.ones(2, 2, 1).bool(), []
    batch = [TrainingSample(torch.randint(256, (64, 64, 3)), *labels) for _ in range(2)]

    train_step.train_on_batch(batch, 0, compute_schedule_state(recipe, 0.1))

    assert added_names
    for name, parameter in network.backbone.named_parameters("backbone"):
        assert (parameter.grad is not None) == (".channel." in name or ".spatial." in name)
        assert name in added_names or parameter.equal(source.get_parameter(name))
