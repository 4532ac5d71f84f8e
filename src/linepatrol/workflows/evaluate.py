"""The `evaluate` workflow: metrics of a model or a predictions file on a labelled dataset."""

import json
import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Unpack

from linepatrol.data.annotations import LabeledPhoto
from linepatrol.data.loader import open_dataset
from linepatrol.data.transforms.corruptions import CORRUPTIONS
from linepatrol.evaluation.evaluator import fill_missing_results, predict_photos
from linepatrol.evaluation.predictions import read_predictions
from linepatrol.evaluation.scope import EvaluationScope, select_photos
from linepatrol.evaluation.summary import EvaluationSummary, compute_mean_ap50, summarize_detections
from linepatrol.inference.config import DEFAULT_MODEL, DetectorConfig, DetectorOptions
from linepatrol.inference.detector import Detector, load_detector
from linepatrol.model_io.imported.reader import load_model_card
from linepatrol.model_io.model_card import ModelCard
from linepatrol.reports.evaluation import write_evaluation_page
from linepatrol.structures.class_metadata import canonicalize_class_names, normalize_class_name
from linepatrol.structures.detections import Detections
from linepatrol.utils.errors import PhotoError, RefusedError
from linepatrol.utils.filesystem import PathLike
from linepatrol.utils.progress import ProgressCallback, ignore_progress

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Evaluation:
    summary: EvaluationSummary
    photos: int
    without_result: list[Path]  # All of their boxes count as missed.
    ap50_by_corruption: dict[str, float | None]
    scope: EvaluationScope

    def to_json(self) -> str:
        details = {
            "without_result": [str(path) for path in self.without_result],
            "ap50_by_corruption": self.ap50_by_corruption,
            "classes": {name: asdict(metrics) for name, metrics in self.summary.classes.items()},
        }
        return json.dumps(asdict(self.summary.overall) | self.scope.to_dict() | details)


def evaluate(
    data: PathLike,
    model: PathLike | None = None,
    *,
    predictions: PathLike | None = None,
    only: Iterable[str] = (),
    rename: Mapping[str, str] | None = None,
    include_training_photos: bool = False,
    corruptions: bool = False,
    out: PathLike | None = None,
    progress: ProgressCallback = ignore_progress,
    **options: Unpack[DetectorOptions],
) -> Evaluation:
    """Score the validation split of `data`, else its test split, else all of it.

    Photos that the model was trained or calibrated on are omitted, unless
    `include_training_photos`. With `out`, write `evaluation.html` to that directory.
    `options` are those of `load`.
    """
    config = DetectorConfig.from_options(model or DEFAULT_MODEL, options, DetectorOptions)
    if predictions is not None and (model or config.defect_model or corruptions):
        raise RefusedError(
            "Option --predictions excludes --model, --defect-model and --corruptions. "
            "Remove either --predictions or those options."
        )
    dataset = open_dataset(Path(data), rename, require_photos=predictions is None)
    source = load_detector(config) if predictions is None else Path(predictions)
    cards = [] if isinstance(source, Path) else _load_model_cards(config, source)
    selection = select_photos(dataset, cards, include_training_photos, progress)
    photos = selection.photos
    classes = _select_classes(photos, only, Path(data))

    results: Sequence[Detections | PhotoError | None]
    if isinstance(source, Path):
        subject = f"predictions in {predictions}"
        results = read_predictions(source, photos, dataset.declared_classes, config.classes)
        detections = fill_missing_results(results, classes)
        model_classes = {label for result in detections for label in set(result.labels.tolist())}
        thresholds = dict.fromkeys(classes, config.min_score or 0.0)
        ap50_by_corruption = {}
    else:
        cascade_suffix = f" with {config.defect_model}" if config.defect_model else ""
        subject = f"model {config.model}{cascade_suffix}, effort {config.effort}"
        predict = partial(predict_photos, source.pipeline, photos, progress=progress)
        results = predict()
        detections = fill_missing_results(results, classes)
        model_classes = {*source.thresholds}
        threshold_names = canonicalize_class_names(source.thresholds, classes)
        thresholds = dict(zip(threshold_names, source.thresholds.values(), strict=True))
        ap50_by_corruption = {
            name: compute_mean_ap50(photos, fill_missing_results(predict(name), classes), classes)
            for name in (CORRUPTIONS if corruptions else ())
        }

    failures = {
        photo.path: result
        for photo, result in zip(photos, results, strict=True)
        if not isinstance(result, Detections)
    }
    for path, error in failures.items():
        log.warning("Boxes counted as missed: %s", error or f"{path}: The photo has no prediction.")
    dataset_classes = {name for photo in photos for name in photo.annotated_classes}
    scope = EvaluationScope(
        selection,
        unreadable={error.file: error.cause for error in failures.values() if error},
        without_prediction=[path for path, error in failures.items() if error is None],
        classes_not_in_data=_subtract_classes(model_classes, dataset_classes),
        classes_not_in_model=_subtract_classes(classes, model_classes),
        thresholds={name: thresholds.get(name) for name in classes},
    )
    summary = summarize_detections(
        photos, detections, {name: thresholds.get(name, 0) for name in classes}
    )
    if out is not None:
        write_evaluation_page(summary, scope, ap50_by_corruption, f"{data} · {subject}", Path(out))
    return Evaluation(summary, len(photos), [*failures], ap50_by_corruption, scope)


def _load_model_cards(config: DetectorConfig, detector: Detector) -> list[ModelCard]:
    """Return the card of each model. A cascade's card has only its first model's photo history."""
    if config.defect_model is None:
        return [detector.card]
    return [load_model_card(m, config.classes) for m in (config.model, config.defect_model)]


def _subtract_classes(classes: Iterable[str], excluded: Iterable[str]) -> list[str]:
    excluded_keys = {normalize_class_name(name) for name in excluded}
    return sorted(name for name in classes if normalize_class_name(name) not in excluded_keys)


def _select_classes(
    photos: Sequence[LabeledPhoto], requested_names: Iterable[str], dataset_path: Path
) -> list[str]:
    """Return `requested_names`, or else all annotated classes, as the dataset spells them."""
    name_by_key = {
        normalize_class_name(name): name for photo in photos for name in photo.annotated_classes
    }
    keys = {normalize_class_name(name) for name in requested_names} or name_by_key.keys()
    if unknown_keys := sorted(keys - name_by_key.keys()):
        raise RefusedError(
            f"Dataset '{dataset_path}' does not label {', '.join(unknown_keys)}. "
            f"Pass --only one of: {', '.join(sorted(name_by_key.values()))}."
        )
    if not keys:
        raise RefusedError(f"Dataset '{dataset_path}' labels no class. Pass a dataset with boxes.")
    return sorted(name_by_key[key] for key in keys)
