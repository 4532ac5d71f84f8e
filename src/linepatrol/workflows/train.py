"""The `train` workflow: from labeled datasets to a model file."""

import logging
import time
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path

from linepatrol.data.merged_dataset import DatasetSplits, build_dataset_splits
from linepatrol.evaluation.photo_hashes import build_photo_history
from linepatrol.evaluation.unseen_sources import UnseenSource
from linepatrol.experiments.recipe_loader import load_recipe
from linepatrol.exporting.onnx_export import TrainedModel
from linepatrol.modeling.devices import select_device
from linepatrol.structures.class_metadata import read_class_metadata
from linepatrol.training.checkpoint import (
    TrainingRunConfig,
    TrainingState,
    compute_data_digest,
    load_checkpoint,
)
from linepatrol.training.class_retention import select_retained_classes
from linepatrol.training.distributed import join_process_group
from linepatrol.training.legacy_split import restore_legacy_split
from linepatrol.training.provenance import (
    exclude_seen_validation_photos,
    merge_class_metadata,
    merge_photo_histories,
)
from linepatrol.training.recipe import Recipe
from linepatrol.training.run_config import (
    BaseModelSource,
    ClassMetadataByName,
    TrainingDuration,
    build_run_config,
    collect_source_cards,
    resolve_training_class_metadata,
)
from linepatrol.training.teacher import Teacher
from linepatrol.training.training_run import TrainingRun, has_resumable_run
from linepatrol.utils.errors import RefusedError
from linepatrol.utils.filesystem import PathLike, to_path_list
from linepatrol.utils.progress import ProgressCallback, ignore_progress

log = logging.getLogger(__name__)


def train(
    data: PathLike | Iterable[PathLike],
    out: PathLike,
    *,
    start_from: PathLike | None = None,
    drop_classes: bool = False,
    teacher: PathLike | None = None,
    classes: PathLike | None = None,
    rename: Mapping[str, str] | None = None,
    background: PathLike | Iterable[PathLike] = (),
    unseen: PathLike | Iterable[PathLike] = (),
    minutes: float | None = None,
    epochs: int | None = None,
    resume: bool = False,
    device: str = "auto",
    recipe: Recipe | PathLike | None = None,
    progress: ProgressCallback = ignore_progress,
) -> TrainedModel:
    """Validate the datasets `data`, train on them, and write the run and its model to `out`.

    The new model keeps the classes of `start_from` that `data` lacks, unless `drop_classes` is set.
    `teacher` is a model, or the name of a timm network, to distil into the new model.
    The datasets `unseen` are only scored, for the model card.
    """
    start_time = time.monotonic()
    output_directory, duration = Path(out), TrainingDuration(minutes, epochs)
    has_checkpoint = has_resumable_run(output_directory)
    if has_checkpoint and not resume:
        raise RefusedError(
            f"Output directory '{output_directory}' already contains a run. "
            "Either add --resume or choose another --out."
        )
    torch_device = select_device(device)
    declared_metadata = read_class_metadata(classes)
    data_paths = to_path_list(data)
    build_splits = partial(
        build_dataset_splits, data_paths, to_path_list(background), rename=rename, progress=progress
    )
    load_unseen_sources = partial(_load_unseen_sources, to_path_list(unseen), rename)
    create_run = partial(
        TrainingRun, output_directory, device=torch_device, progress_callback=progress
    )

    with join_process_group(torch_device) as context:
        if has_checkpoint:
            state, tensors = load_checkpoint(output_directory)
            splits = build_splits(learned_classes=state.plan.classes)
            splits = exclude_seen_validation_photos(splits, state.plan.inherited_photo_history)
            splits, state = restore_legacy_split(splits, state)
            state = _update_resumed_state(
                state, splits, declared_metadata, duration, output_directory
            )
            sources = load_unseen_sources(splits, state.plan)
            run = create_run(splits, distributed_context=context, unseen_sources=sources)
            return run.resume_training(state, tensors, start_time)

        base_model = None if start_from is None else BaseModelSource.load(start_from)
        recipe = load_recipe(recipe or "default", base_model.network.spec if base_model else None)
        teacher_model = None if teacher is None else Teacher.load(teacher)
        cards = collect_source_cards(base_model, teacher_model)
        inherited_metadata = merge_class_metadata(cards)
        splits = build_splits(
            canonical_names=[*inherited_metadata, *declared_metadata],
            learned_classes=base_model.network_classes if base_model else (),
        )
        splits = exclude_seen_validation_photos(splits, merge_photo_histories(cards))
        class_metadata = resolve_training_class_metadata(
            splits, inherited_metadata, declared_metadata
        )
        run_config = build_run_config(
            recipe, splits, duration, class_metadata, base_model, teacher_model
        )
        retained_model_path = None
        if base_model and select_retained_classes(
            base_model, splits, run_config.recipe, drop_classes
        ):
            retained_model_path = base_model.path
        sources = load_unseen_sources(splits, run_config)
        run = create_run(splits, distributed_context=context, unseen_sources=sources)
        return run.start_training(
            run_config, start_time, base_model, retained_model_path, teacher_model
        )


def _load_unseen_sources(
    paths: list[Path],
    rename: Mapping[str, str] | None,
    splits: DatasetSplits,
    run_config: TrainingRunConfig,
) -> list[UnseenSource]:
    if not paths:  # The history hashes every photo.
        return []
    history = build_photo_history(splits, run_config.inherited_photo_history)
    return [UnseenSource.load(path, splits.classes, history, rename) for path in paths]


def _update_resumed_state(
    state: TrainingState,
    splits: DatasetSplits,
    declared_metadata: ClassMetadataByName,
    duration: TrainingDuration,
    output_directory: Path,
) -> TrainingState:
    """Return `state` with the class metadata and duration of this command, if it sets any."""
    run_config = state.plan
    if compute_data_digest(splits) != run_config.data_digest:
        raise RefusedError(
            f"The run in '{output_directory}' started on other photos or labels. Pass the same "
            "data in the same order, or choose another --out."
        )
    updates: dict[str, object] = {
        "classes": resolve_training_class_metadata(splits, run_config.classes, declared_metadata)
    }
    if duration:
        updates["budget"] = duration.to_budget(splits, run_config.recipe)
    return state.model_copy(update={"plan": run_config.model_copy(update=updates)})
