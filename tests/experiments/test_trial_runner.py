"""Equal samples for the runs of a comparison."""

import torch

from linepatrol.data.merged_dataset import build_dataset_splits
from linepatrol.experiments.trial_runner import Trial, train_trials, validate_trials
from linepatrol.training import training_run
from linepatrol.training.checkpoint import load_training_state
from linepatrol.training.recipe import Recipe
from linepatrol.training.run_config import TrainingDuration, build_run_config
from linepatrol.utils.progress import ignore_progress


def test_first_run_sets_the_sample_count_of_the_others(rendered_dataset, tmp_path, monkeypatch):
    monkeypatch.setattr(training_run, "export_model", lambda *arguments: arguments[4].touch())
    splits, trials = build_dataset_splits([rendered_dataset]), []
    for batch_size in (6, 2):
        recipe = Recipe(pretrained=False, batch_size=batch_size).scale_to_input_size(96)
        directory = tmp_path / str(batch_size)
        run = training_run.TrainingRun(directory, splits, torch.device("cpu"), ignore_progress)
        run_config = build_run_config(recipe, splits, TrainingDuration(minutes=1e-9), {})
        trials.append(Trial(directory.name, run, run_config))

    train_trials(trials, None)

    states = [load_training_state(trial.run.run_directory) for trial in trials]
    assert [(state.step, state.samples) for state in states] == [(1, 6), (3, 6)]
    validate_trials(trials)  # A repeated command reuses both runs.
