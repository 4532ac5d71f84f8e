"""The `search_scales` workflow: the smallest EfficientDets for a component-defect cascade."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from linepatrol.data.annotations import LabeledPhoto
from linepatrol.data.merged_dataset import build_dataset_splits
from linepatrol.data.transforms.crops import build_component_splits, build_defect_crop_splits
from linepatrol.evaluation.evaluator import predict_readable_photos
from linepatrol.evaluation.summary import compute_mean_ap50
from linepatrol.experiments.config import (
    DEFAULT_COMPONENT_TARGET,
    DEFAULT_DEFECT_TARGET,
    DEFAULT_MAX_SCALE,
    DEFAULT_SCALED_RECIPE,
)
from linepatrol.experiments.presets import scale_efficientdet_recipe
from linepatrol.experiments.recipe_loader import load_recipe, override_input_size
from linepatrol.inference.detector import Detector, load
from linepatrol.modeling.detectors.efficientdet import EFFICIENTDET_SCALES
from linepatrol.modeling.devices import select_device
from linepatrol.structures.class_metadata import read_class_metadata
from linepatrol.training.recipe import Recipe
from linepatrol.training.run_config import (
    ClassMetadataByName,
    TrainingDuration,
    build_run_config,
    resolve_training_class_metadata,
)
from linepatrol.training.training_run import TrainingRun
from linepatrol.utils.errors import RefusedError
from linepatrol.utils.filesystem import PathLike, to_path_list
from linepatrol.utils.progress import ProgressCallback, ignore_progress, prefix_progress


class ScaleTrial(NamedTuple):
    scale: int
    model: Path
    calibration_ap50: float


class StageSearchResult(NamedTuple):
    target_ap50: float
    trials: list[ScaleTrial]

    @property
    def best_trial(self) -> ScaleTrial:
        """The trial with the highest AP50, which is the last one if the target was met."""
        return max(self.trials, key=lambda trial: trial.calibration_ap50)

    @property
    def has_met_target(self) -> bool:
        return self.best_trial.calibration_ap50 >= self.target_ap50


class ScaleSearchResult(NamedTuple):
    components: StageSearchResult
    defects: StageSearchResult
    validation_ap50: float | None  # Of the cascade of the two best models, on whole photos.


def search_scales(
    data: PathLike | Iterable[PathLike],
    out: PathLike,
    classes: PathLike,
    *,
    recipe: Recipe | PathLike = DEFAULT_SCALED_RECIPE,
    target: float = DEFAULT_COMPONENT_TARGET,
    defect_target: float = DEFAULT_DEFECT_TARGET,
    largest: int = DEFAULT_MAX_SCALE,
    minutes: float | None = None,
    epochs: int | None = None,
    input_size: int | None = None,
    device: str = "auto",
    progress: ProgressCallback = ignore_progress,
) -> ScaleSearchResult:
    """Train each stage from scale D0 upward until its calibration AP50 meets its target.

    `input_size` is that of D0. Existing runs in the directory `out` are resumed or reused.
    """
    duration = TrainingDuration(minutes, epochs)
    base_recipe = load_recipe(recipe)
    _validate_arguments(base_recipe, target, defect_target, largest)
    d0_recipe = override_input_size(scale_efficientdet_recipe(base_recipe, 0), input_size)
    torch_device = select_device(device)
    declared_classes = read_class_metadata(classes)
    splits = build_dataset_splits(to_path_list(data), canonical_names=declared_classes)
    class_metadata = resolve_training_class_metadata(splits, {}, declared_classes)
    _validate_parents(class_metadata, classes)
    splits_by_stage = {
        "components": build_component_splits(splits, class_metadata),
        "defects": build_defect_crop_splits(splits, class_metadata, Path(out, "cut-outs")),
    }
    for stage, stage_splits in splits_by_stage.items():
        if not stage_splits.has_scorable_boxes(stage_splits.calibration_split):
            raise RefusedError(
                f"The calibration split has no boxes of {stage}. Add photos that show {stage}."
            )

    def search_stage(stage: str, stage_recipe: Recipe, target_ap50: float) -> StageSearchResult:
        stage_splits = splits_by_stage[stage]
        trials = []
        for scale in range(largest + 1):
            run = TrainingRun(
                Path(out, stage, f"d{scale}"),
                stage_splits,
                torch_device,
                prefix_progress(progress, f"{stage}, D{scale}"),
                source_splits=splits,
            )
            scaled_recipe = scale_efficientdet_recipe(stage_recipe, scale)
            model = run.train_to_completion(
                build_run_config(scaled_recipe, stage_splits, duration, class_metadata)
            )
            ap50 = _compute_ap50(load(model, effort="fast"), stage_splits.calibration_split) or 0
            trials.append(ScaleTrial(scale, model, ap50))
            if ap50 >= target_ap50:
                break
        return StageSearchResult(target_ap50, trials)

    components = search_stage("components", d0_recipe, target)
    # A larger stem stride discards detail, which only the component model can afford.
    defect_recipe = d0_recipe.apply_overrides(network={"stem_stride": 2})
    defects = search_stage("defects", defect_recipe, defect_target)
    cascade = load(
        components.best_trial.model, defect_model=defects.best_trial.model, effort="fast"
    )
    return ScaleSearchResult(components, defects, _compute_ap50(cascade, splits.validation_split))


def _compute_ap50(detector: Detector, photos: list[LabeledPhoto]) -> float | None:
    return compute_mean_ap50(
        photos, predict_readable_photos(detector.pipeline, photos), [*detector.thresholds]
    )


def _validate_arguments(
    recipe: Recipe, target: float, defect_target: float, max_scale: int
) -> None:
    if recipe.network.architecture != "efficientdet":
        raise RefusedError(
            f"The --recipe has the architecture '{recipe.network.architecture}', but only "
            "EfficientDet has scales. Pass an EfficientDet recipe."
        )
    for option, value in (("--target", target), ("--defect-target", defect_target)):
        if not 0 <= value <= 1:
            raise RefusedError(f"Option {option} is {value}. Pass an AP50 from 0 to 1.")
    if max_scale not in range(len(EFFICIENTDET_SCALES)):
        raise RefusedError(
            f"Option --largest is {max_scale}. "
            f"Pass a scale from 0 to {len(EFFICIENTDET_SCALES) - 1}."
        )


def _validate_parents(class_metadata: ClassMetadataByName, classes_path: PathLike) -> None:
    parents = {name: entry.parent for name, entry in class_metadata.items() if entry.parent}
    if not parents:
        raise RefusedError(
            f"No class of the dataset has a parent in '{classes_path}', so there are no defects "
            "to learn. Set the parent of each defect class."
        )
    for name, parent in parents.items():
        if parent not in class_metadata or parent in parents:
            raise RefusedError(
                f"Class '{name}' has the parent '{parent}' in '{classes_path}', but no training "
                f"photo labels '{parent}' as a component. Label it, or remove the parent."
            )
