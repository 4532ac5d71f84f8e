"""Training budgets and the learning rate schedule."""

import pytest

from linepatrol.experiments.presets import RECIPES
from linepatrol.training.recipe import Recipe
from linepatrol.training.schedule import TrainingBudget, compute_schedule_state, compute_step_count


def test_time_budget_covers_schedule_and_reserves_export_time():
    budget, recipe = TrainingBudget(minutes=10, scored_photos=200), Recipe()
    states = [
        compute_schedule_state(recipe, budget.compute_progress(7, seconds))
        for seconds in (0, 20, 270, 540)
    ]
    rates = [state.learning_rate / recipe.learning_rate for state in states]
    assert rates == pytest.approx([0.05, 1, 0.51, 0.02], abs=0.01)


def test_two_phase_schedule_matches_paper():
    recipe = RECIPES["ae-tiny-yolov3"]
    frozen_steps, steps = 50 * 160 // 16, compute_step_count(recipe, photo_count=160, epochs=None)
    assert steps == frozen_steps + 100 * 160 // 8
    assert compute_step_count(recipe, photo_count=160, epochs=15) == steps // 10
    assert compute_schedule_state(recipe, (frozen_steps - 1) / steps) == (1e-3, 16, True, False)
    assert compute_schedule_state(recipe, (frozen_steps + 1) / steps) == (1e-4, 8, False, False)
