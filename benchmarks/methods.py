"""Train each published method and its baseline on the paper's task, and print their AP50.

python benchmarks/methods.py DIRECTORY_OF_RUNS [--paper N]... [--scale FACTOR]

The datasets are in `data/`, as for retraining the bundled models. Existing runs are resumed or
reused. All five papers take about six hours of one core, and `--scale` multiplies their samples.
"""

import argparse
import math
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from markdown_table import print_header, print_row

import linepatrol
from linepatrol.data.merged_dataset import build_dataset_splits
from linepatrol.data.transforms.crops import (
    build_component_splits,
    build_defect_crop_splits,
    select_split_classes,
)
from linepatrol.evaluation.evaluator import predict_readable_photos
from linepatrol.evaluation.summary import compute_mean_ap50
from linepatrol.experiments.presets import RECIPES
from linepatrol.modeling.devices import select_device
from linepatrol.training.provenance import exclude_seen_validation_photos
from linepatrol.training.recipe import AugmentationConfig
from linepatrol.training.run_config import BaseModelSource, TrainingDuration, build_run_config
from linepatrol.training.schedule import TrainingBudget
from linepatrol.training.teacher import Teacher
from linepatrol.training.training_run import TrainingRun
from linepatrol.utils.progress import ignore_progress

MODELS_DIRECTORY = Path(__file__).parents[1] / "models"
BATCH_SIZE = 8
MAX_CALIBRATION_PHOTO_COUNT = 32  # Every run scores them ten times.

# These replace the papers' schedules, which need a GPU. Networks, losses and NMS are the papers'.
SHORT_SCHEDULE = {
    "optimiser": "muon",
    "momentum": 0.9,
    "batch_size": BATCH_SIZE,
    "final_rate_share": 0.05,
    "weight_decay": 0.05,
    "average_decay": 0.99,
    "teacher_feature_weight": 15,
    "teacher_neck_weight": 15,
    "finish_share": 0.25,
    "augmentation": dict.fromkeys(AugmentationConfig.model_fields, 0)
    | {"aim": 0.85, "mirror": 0.5, "lighting": 1, "zoom": (0.7, 1.3), "stretch": 0.12},
}


class Stage(NamedTuple):
    """One training run. The last quarter of its samples has the size `finish_wh`."""

    sample_count: int
    input_size: int
    mosaic_wh: tuple[int, int] = (192, 192)
    finish_wh: tuple[int, int] = (288, 224)


@dataclass(frozen=True, kw_only=True)
class Study:
    baseline: str
    method: str
    teacher: str
    dataset_weights: dict[str, float]  # By the manifest's path in `models`, without its suffix.
    classes: tuple[str, ...]
    learning_rate: float  # Of the base and of a frozen phase. Narrow layers need a higher one.
    network_options: dict[str, object] = field(default_factory=dict)
    augmentation: dict[str, float] = field(default_factory=dict)  # Added after the base.
    base: Stage
    detector: Stage
    defect_model: Stage | None = None  # The second stage of a cascade.


STUDIES = {
    1: Study(
        baseline="yolov5s",
        method="yolov5s-se-cbam",
        teacher="hardware",
        dataset_weights={"hardware/datasets/fittings": 1},
        classes=("insulator", "damper", "spacer"),
        learning_rate=8e-3,
        base=Stage(8000, 640),
        detector=Stage(1600, 640, (224, 224), (320, 256)),
    ),
    2: Study(
        baseline="yolov4-tiny",
        method="yolov4-tiny-aspp",
        teacher="corridor",
        dataset_weights={
            "corridor-open/datasets/cranes": 5,
            "corridor/datasets/cranes-research": 20,
            "corridor-open/datasets/machinery": 20,
            "corridor-open/datasets/wires": 15,
            "corridor-open/datasets/synthetic-foreign-objects": 12,
            "corridor-open/datasets/fires": 10,
            "corridor-open/datasets/flames": 18,
        },
        classes=("crane", "machinery", "foreign_object", "flame"),
        learning_rate=3e-3,
        base=Stage(22_000, 320, (224, 224), (288, 256)),
        detector=Stage(4800, 320, (224, 224), (288, 256)),
    ),
    3: Study(
        baseline="yolov3-tiny",
        method="ae-tiny-yolov3",
        teacher="hardware",
        dataset_weights={"hardware/datasets/defects": 1},
        classes=("insulator", "broken", "flashover"),
        learning_rate=5e-3,
        augmentation={"mosaic": 0.6, "upside_down": 0.3, "quarter_turn": 0.15, "tilt": 0.3},
        base=Stage(18_200, 640, (192, 192), (608, 352)),
        detector=Stage(5000, 640, (256, 256), (640, 384)),
    ),
    4: Study(
        baseline="yolov5s-birds",
        method="yolov5s-cbam-mish",
        teacher="corridor",
        dataset_weights={"corridor-open/datasets/birds": 1, "corridor-open/datasets/wild-birds": 1},
        classes=("bird",),
        learning_rate=8e-3,
        base=Stage(11_000, 384),
        detector=Stage(1600, 384),
    ),
    5: Study(
        baseline="efficientdet",
        method="efficientdet-ca",
        teacher="hardware",
        dataset_weights={"hardware/datasets/defects": 1},
        classes=("insulator", "broken", "flashover"),
        learning_rate=2e-2,
        network_options={"anchor_scale": 2.5},
        base=Stage(4000, 704, (160, 160), (192, 192)),
        detector=Stage(800, 256, (192, 192), (256, 224)),
        defect_model=Stage(2800, 448, (160, 160), (256, 192)),
    ),
}


class StudyRunner:
    def __init__(self, study, directory, sample_scale):
        self._study, self._directory, self._sample_scale = study, directory, sample_scale
        self._teacher = Teacher.load(study.teacher)
        self._metadata = {name: self._teacher.card.class_metadata[name] for name in study.classes}
        history = self._teacher.card.get_photo_history()
        self._all_splits = splits = exclude_seen_validation_photos(load_splits(study), history)
        stride = math.ceil(len(splits.calibration_split) / MAX_CALIBRATION_PHOTO_COUNT)
        self._splits = replace(
            splits, calibration_split=splits.calibration_split[::stride], validation_split=[]
        )

    def measure_recipe(self, name):
        """Train the recipe `name` unless it has been trained, and print its row."""
        study, photos = self._study, self._all_splits.validation_split
        detector = self._train_cascade(name) if study.defect_model else self._train_detector(name)
        detections = predict_readable_photos(detector.pipeline, photos)

        def format_ap50(classes):
            return f"{100 * compute_mean_ap50(photos, detections, classes):.1f}"

        by_class = ", ".join(f"`{label}` {format_ap50([label])}" for label in study.classes)
        print_row(f"`{name}`", format_ap50(study.classes), by_class, len(photos))

    def _train_detector(self, name):
        base = self._train_model(self._study.baseline, "base", self._splits)
        path = self._train_model(name, "detector", self._splits, base)
        return linepatrol.load(path, effort="fast")

    def _train_cascade(self, name):
        """Paper 5's backbone has no ImageNet weights, so each network has its own base."""
        base = self._train_model(name, "base", self._splits)
        components = build_component_splits(self._splits, self._metadata)
        crops = build_defect_crop_splits(self._splits, self._metadata, self._directory / "crops")
        return linepatrol.load(
            self._train_model(name, "detector", components, base),
            defect_model=self._train_model(name, "defect_model", crops, base),
            effort="fast",
        )

    def _train_model(self, name, stage_name, splits, base_path=None):
        """Train from `base_path` or else from random weights, and return the model's path."""
        directory, stage = self._directory / name / stage_name, getattr(self._study, stage_name)
        device = select_device("auto")
        run = TrainingRun(
            directory, splits, device, ignore_progress, source_splits=self._all_splits
        )
        base = BaseModelSource.load(base_path) if base_path else None
        recipe, teacher = build_short_recipe(name, self._study, stage), self._teacher
        config = build_run_config(recipe, splits, TrainingDuration(), self._metadata, base, teacher)
        budget = TrainingBudget(steps=round(self._sample_scale * stage.sample_count / BATCH_SIZE))
        return run.train_to_completion(config.model_copy(update={"budget": budget}), base, teacher)


def load_splits(study):
    manifests = [MODELS_DIRECTORY / f"{name}.toml" for name in study.dataset_weights]
    splits = select_split_classes(build_dataset_splits(manifests), study.classes)
    datasets = [
        replace(dataset, manifest=dataset.manifest.model_copy(update={"weight": weight}))
        for dataset, weight in zip(splits.datasets, study.dataset_weights.values(), strict=True)
    ]
    return replace(splits, datasets=datasets)


def build_short_recipe(name, study, stage):
    recipe, rate = RECIPES[name], study.learning_rate
    if stage is study.base:
        overrides = {"learning_rate": rate, "pretrained": False}
    else:  # A paper's frozen phase takes the first third of the steps.
        frozen = recipe.frozen and {"epochs": 1, "batch_size": BATCH_SIZE, "learning_rate": rate}
        overrides = {"learning_rate": rate / 2, "epochs": 2, "frozen": frozen}
        overrides["augmentation"] = study.augmentation
    return recipe.apply_overrides(**SHORT_SCHEDULE).apply_overrides(
        **overrides,
        network=study.network_options,
        input_size=stage.input_size,
        mosaic_wh=stage.mosaic_wh,
        finish_wh=stage.finish_wh,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--paper", type=int, action="append", choices=STUDIES)
    parser.add_argument("--scale", type=float, default=1)
    arguments = parser.parse_args()
    print_header("Recipe", "AP50", "By class", "Validation photos")
    for number in arguments.paper or STUDIES:
        study = STUDIES[number]
        runner = StudyRunner(study, arguments.directory / f"paper-{number}", arguments.scale)
        runner.measure_recipe(study.baseline)
        runner.measure_recipe(study.method)


if __name__ == "__main__":
    main()
