"""Resolution of a new run's configuration."""

from pathlib import Path
from types import SimpleNamespace

import pytest
import torch

from linepatrol import RefusedError
from linepatrol.data.merged_dataset import build_dataset_splits
from linepatrol.experiments.presets import RECIPES
from linepatrol.training.run_config import (
    BaseModelSource,
    TrainingDuration,
    build_initial_network,
    build_run_config,
)


def test_random_initialization_skips_frozen_phase_and_fits_anchors(rendered_dataset):
    splits = build_dataset_splits([rendered_dataset])
    run_config = build_run_config(RECIPES["yolov4-tiny-aspp"], splits, TrainingDuration(), {})
    assert (run_config.start, run_config.recipe.frozen, run_config.freeze_stem) == (
        "random weights",
        None,
        False,
    )
    assert run_config.budget.steps == 100 * len(splits.train_split) / 8
    assert len(set(run_config.recipe.network.anchors)) == 9
    assert build_run_config(RECIPES["ae-tiny-yolov3"], splits, TrainingDuration(), {}).recipe.frozen


def test_base_model_of_other_architecture_is_refused(rendered_dataset):
    base_model = BaseModelSource.load("hardware")
    with pytest.raises(RefusedError, match="not the recipe's"):
        build_run_config(
            RECIPES["yolov5s"],
            build_dataset_splits([rendered_dataset]),
            TrainingDuration(),
            {},
            base_model,
        )


def test_large_recipe_keeps_the_cnn_branch_of_its_base_model(rendered_dataset, hardware_detector):
    recipe = RECIPES["large"]
    network = SimpleNamespace(spec=recipe.apply_overrides(network={"cnn_branch": {}}).network)
    base_model = BaseModelSource("base", Path(), network, hardware_detector.card, ["insulator"])
    splits = build_dataset_splits([rendered_dataset])
    run_config = build_run_config(recipe, splits, TrainingDuration(), {}, base_model)
    assert run_config.recipe.network.cnn_branch.width == 64


def test_efficientdet_anchors_follow_the_input_size(rendered_dataset):
    splits = build_dataset_splits([rendered_dataset])
    recipes = [RECIPES["efficientdet"].scale_to_input_size(320), RECIPES["efficientdet-d7"]]
    specs = [build_run_config(r, splits, TrainingDuration(), {}).recipe.network for r in recipes]
    assert [spec.anchor_cells for spec in specs] == [4 * 320 / 512, 5]


def test_method_starts_from_its_baseline_with_a_frozen_phase(rendered_dataset, hardware_detector):
    splits = build_dataset_splits([rendered_dataset])
    source = RECIPES["yolov4-tiny"].network.build_network(1)
    base_model = BaseModelSource("base", Path(), source, hardware_detector.card, ["insulator"])
    run_config = build_run_config(
        RECIPES["yolov4-tiny-aspp"], splits, TrainingDuration(), {}, base_model
    )

    network = build_initial_network(run_config, base_model)

    assert run_config.recipe.frozen
    assert (network.spec.atrous, len(network.spec.anchors)) == (True, 9)
    torch.testing.assert_close(network.backbone.state_dict(), source.backbone.state_dict())
