"""Training of a comparison's runs, all on the same number of samples."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from linepatrol.model_io.registry import MODEL_FILE_NAME
from linepatrol.training.checkpoint import TrainingRunConfig, load_training_state
from linepatrol.training.run_config import BaseModelSource
from linepatrol.training.schedule import TrainingBudget, compute_step_count
from linepatrol.training.training_run import TrainingRun


class Trial(NamedTuple):
    name: str
    run: TrainingRun
    run_config: TrainingRunConfig


def validate_trials(trials: Sequence[Trial]) -> None:
    """Raise now what `train_trials` would raise, possibly hours later."""
    for trial in trials:
        trial.run.validate_config(_match_sample_count(trial, trials[0]))


def train_trials(
    trials: Sequence[Trial], base_model: BaseModelSource | None
) -> dict[str, list[Path]]:
    """Train `trials` in order, and return their model paths by name."""
    model_paths = defaultdict(list)
    for trial in trials:
        run_config = _match_sample_count(trial, trials[0])
        model_paths[trial.name].append(trial.run.train_to_completion(run_config, base_model))
    return model_paths


def _match_sample_count(trial: Trial, first_trial: Trial) -> TrainingRunConfig:
    """Replace a budget in minutes by the sample count of `first_trial`, once that has finished.

    In equal time, a slower network would see fewer samples, which hides the effect of its design.
    """
    run_config, first_directory = trial.run_config, first_trial.run.run_directory
    is_finished = (first_directory / MODEL_FILE_NAME).exists()
    if trial is first_trial or run_config.budget.minutes is None or not is_finished:
        return run_config
    sample_count = load_training_state(first_directory).samples
    steps = compute_step_count(run_config.recipe, photo_count=sample_count, epochs=1)
    return run_config.model_copy(update={"budget": TrainingBudget(steps=steps)})
