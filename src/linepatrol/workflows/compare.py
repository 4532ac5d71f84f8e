"""The `compare` workflow: trains recipes under equal conditions and scores them on one split."""

import logging
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from linepatrol.data.merged_dataset import DatasetSplits, build_dataset_splits
from linepatrol.evaluation.comparison import ComparisonRow
from linepatrol.evaluation.evaluator import fill_missing_results
from linepatrol.evaluation.predictions import read_predictions
from linepatrol.evaluation.summary import summarize_detections
from linepatrol.experiments.ablations import STUDIES, Experiment
from linepatrol.experiments.config import DEFAULT_SEED_COUNT
from linepatrol.experiments.recipe_loader import get_recipe_name, load_recipe, override_input_size
from linepatrol.experiments.trial_runner import Trial, train_trials, validate_trials
from linepatrol.experiments.trials import evaluate_experiment
from linepatrol.inference.config import DEFAULT_SCORE_THRESHOLD, check_min_score
from linepatrol.media.discovery import create_output_directory
from linepatrol.modeling.devices import select_device
from linepatrol.modeling.weight_transfer import is_variant_of
from linepatrol.reports.comparison import write_comparison
from linepatrol.structures.class_metadata import read_class_metadata
from linepatrol.structures.detections import Detections
from linepatrol.training.provenance import (
    exclude_seen_validation_photos,
    merge_class_metadata,
    merge_photo_histories,
)
from linepatrol.training.run_config import (
    BaseModelSource,
    TrainingDuration,
    build_run_config,
    collect_source_cards,
    resolve_training_class_metadata,
)
from linepatrol.training.training_run import TrainingRun
from linepatrol.utils.errors import RefusedError
from linepatrol.utils.filesystem import PathLike, to_path_list
from linepatrol.utils.progress import (
    ProgressCallback,
    ignore_progress,
    prefix_progress,
    track_progress,
)

log = logging.getLogger(__name__)


def compare(
    data: PathLike | Iterable[PathLike],
    out: PathLike,
    recipes: Sequence[PathLike] = (),
    *,
    study: str | None = None,
    predictions: PathLike | Iterable[PathLike] = (),
    min_score: float = DEFAULT_SCORE_THRESHOLD,
    seeds: int = DEFAULT_SEED_COUNT,
    start_from: PathLike | None = None,
    minutes: float | None = None,
    epochs: int | None = None,
    input_size: int | None = None,
    classes: PathLike | None = None,
    device: str = "auto",
    progress: ProgressCallback = ignore_progress,
) -> list[ComparisonRow]:
    """Train each recipe `seeds` times into `out`, and write a table and a plot there.

    Existing runs in `out` are resumed or reused. `min_score` is the threshold for the recall and F1
    of `predictions`. `minutes` limits the first run, and every other run gets as many samples.
    `start_from` is a model of the recipes' baseline network, from which every run starts.
    """
    output_directory, prediction_paths = Path(out), to_path_list(predictions)
    duration = TrainingDuration(minutes, epochs)
    _validate_arguments(recipes, prediction_paths, study, seeds, duration)
    check_min_score(min_score)
    torch_device, declared_metadata = select_device(device), read_class_metadata(classes)
    named_recipes = [(get_recipe_name(recipe), load_recipe(recipe)) for recipe in recipes]
    base_model = None if start_from is None else BaseModelSource.load(start_from)
    cards = collect_source_cards(base_model, None)
    inherited_metadata, history = merge_class_metadata(cards), merge_photo_histories(cards)
    splits = build_dataset_splits(
        to_path_list(data), canonical_names=[*inherited_metadata, *declared_metadata]
    )
    splits = exclude_seen_validation_photos(splits, history)
    experiments = [Experiment(name, recipe, splits) for name, recipe in named_recipes]
    if study is not None:
        experiments = [
            variant for experiment in experiments for variant in STUDIES[study](experiment)
        ]
    if study == "splits":  # It moves training photos to the validation split.
        experiments = [
            e._replace(splits=exclude_seen_validation_photos(e.splits, history))
            for e in experiments
        ]
    _validate_experiments(experiments, splits, base_model)

    # Validate everything before the hours of training.
    prediction_rows = [
        _score_predictions_file(path, splits, min_score) for path in prediction_paths
    ]
    class_metadata = resolve_training_class_metadata(splits, inherited_metadata, declared_metadata)
    trials = []
    for seed in range(seeds):  # Seed-major, so that an interrupted comparison has every recipe.
        for name, recipe, experiment_splits in experiments:
            seeded_recipe = override_input_size(recipe, input_size).apply_overrides(seed=seed)
            run_config = build_run_config(
                seeded_recipe, experiment_splits, duration, class_metadata, base_model
            )
            run = TrainingRun(
                output_directory / name / f"seed-{seed}",
                experiment_splits,
                torch_device,
                prefix_progress(progress, f"{name}, seed {seed}"),
            )
            trials.append(Trial(name, run, run_config))
    validate_trials(trials)
    create_output_directory(output_directory)
    model_paths = train_trials(trials, base_model)

    rows = [
        evaluate_experiment(
            name, model_paths[name], experiment_splits, include_corruptions=study == "corruptions"
        )
        for name, _, experiment_splits in track_progress(
            experiments, len(experiments), "Scoring", progress
        )
    ]
    rows += prediction_rows
    write_comparison(rows, output_directory)
    return rows


def _validate_arguments(
    recipes: Sequence[PathLike],
    prediction_paths: list[Path],
    study: str | None,
    seed_count: int,
    duration: TrainingDuration,
) -> None:
    if not recipes and (study or not prediction_paths):
        raise RefusedError("There is nothing to train. Pass --recipe once for each recipe.")
    if study is not None and study not in STUDIES:
        raise RefusedError(f"Unknown study '{study}'. Pass one of: {', '.join(STUDIES)}.")
    if study == "splits" and prediction_paths:
        raise RefusedError(
            "--study splits scores different photos in each row. Omit --predictions."
        )
    if recipes and not duration:
        raise RefusedError("Recipes differ in length. Pass --minutes or --epochs for all runs.")
    if seed_count < 1:
        raise RefusedError(f"--seeds is {seed_count}. Pass 1 or more.")


def _validate_experiments(
    experiments: Sequence[Experiment], splits: DatasetSplits, base_model: BaseModelSource | None
) -> None:
    for name, recipe, _ in experiments:
        if base_model and not is_variant_of(base_model.network.spec, recipe.network):
            raise RefusedError(
                f"The network of '{base_model.name}' is not the baseline of recipe '{name}'. "
                "Omit --from or that recipe."
            )
    for name, count in Counter(experiment.name.casefold() for experiment in experiments).items():
        if count > 1:
            raise RefusedError(f"{count} recipes are named '{name}'. Rename or omit all but one.")
    for experiment_splits in [experiment.splits for experiment in experiments] or [splits]:
        if not experiment_splits.has_scorable_boxes(experiment_splits.validation_split):
            raise RefusedError("No validation photo has a box to score. Pass more labelled photos.")


def _score_predictions_file(path: Path, splits: DatasetSplits, min_score: float) -> ComparisonRow:
    if any(photo.split != "val" for photo in splits.validation_split):
        raise RefusedError(
            f"The detector behind '{path}' may have trained on the scored photos, because the data "
            "has no validation split. Add one, and exclude it from that detector's training."
        )
    results = read_predictions(path, splits.validation_split)
    if missing_count := sum(not isinstance(result, Detections) for result in results):
        log.warning(
            "'%s' has no result for %d photos. Their boxes count as missed.", path, missing_count
        )
    detections = fill_missing_results(results, splits.classes)
    summary = summarize_detections(
        splits.validation_split, detections, dict.fromkeys(splits.classes, min_score)
    )
    return ComparisonRow(path.name, [summary], len(splits.validation_split))
