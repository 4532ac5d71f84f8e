"""The training budget, in steps or minutes, and the learning rate schedule and its phases."""

import math
from typing import NamedTuple

from pydantic import PositiveFloat, PositiveInt

from linepatrol.training.recipe import Recipe
from linepatrol.utils.config import StrictModel

# Estimates of the export time, measured on two CPU cores.
_EXPORT_SECONDS = 40
_EXPORT_SECONDS_PER_PHOTO = 0.1
_MAX_EXPORT_FRACTION = 0.5


class TrainingBudget(StrictModel):
    """Either `steps` or `minutes` is set."""

    steps: PositiveInt | None = None
    minutes: PositiveFloat | None = None
    scored_photos: int = 0  # The photos that the export scores, times the network's relative cost.

    def compute_progress(self, step: int, elapsed_seconds: float) -> float:
        """Return the progress from 0 to 1. A budget in minutes reserves time for the export."""
        if self.steps is not None:
            return min(step / self.steps, 1)
        assert self.minutes is not None
        total_seconds = 60 * self.minutes
        export_seconds = _EXPORT_SECONDS + _EXPORT_SECONDS_PER_PHOTO * self.scored_photos
        return min(
            elapsed_seconds
            / (total_seconds - min(export_seconds, _MAX_EXPORT_FRACTION * total_seconds)),
            1,
        )


class ScheduleState(NamedTuple):
    """The hyperparameters at one point of a run."""

    learning_rate: float
    batch_size: int
    is_backbone_frozen: bool
    is_final_phase: bool


def compute_schedule_state(recipe: Recipe, progress: float) -> ScheduleState:
    """Return the state at `progress` (0 to 1): linear warm-up, one cosine over both phases."""
    phase = (
        recipe.frozen if recipe.frozen and progress < _compute_frozen_fraction(recipe) else recipe
    )
    warm_up = min(1, 0.05 + progress / recipe.warm_up_share)
    cosine = (1 + math.cos(math.pi * progress)) / 2
    rate_factor = warm_up * (recipe.final_rate_share + (1 - recipe.final_rate_share) * cosine)
    is_final_phase = recipe.finish_share > 0 and progress >= 1 - recipe.finish_share
    return ScheduleState(
        rate_factor * phase.learning_rate, phase.batch_size, phase is not recipe, is_final_phase
    )


def compute_step_count(recipe: Recipe, photo_count: int, epochs: int | None) -> int:
    """Return the total step count. `epochs` is divided between the phases in the recipe's ratio."""
    recipe_epochs = sum(phase.epochs for phase in recipe.phases)
    steps = sum(phase.epochs * photo_count / phase.batch_size for phase in recipe.phases)
    return math.ceil(round(steps * (epochs or recipe_epochs) / recipe_epochs, 6))


def _compute_frozen_fraction(recipe: Recipe) -> float:
    """Return the frozen phase's fraction of the steps, or of the minutes."""
    frozen = recipe.frozen.epochs / recipe.frozen.batch_size if recipe.frozen else 0
    return frozen / (frozen + recipe.epochs / recipe.batch_size)
