"""Evaluation of an experiment's trained models on the validation split."""

import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from linepatrol.data.annotations import LabeledPhoto
from linepatrol.data.merged_dataset import DatasetSplits
from linepatrol.data.transforms.corruptions import CORRUPTIONS
from linepatrol.evaluation.comparison import ComparisonRow, ModelCosts
from linepatrol.evaluation.evaluator import predict_readable_photos
from linepatrol.evaluation.summary import compute_mean_ap50, summarize_detections
from linepatrol.inference.detector import Detector, load
from linepatrol.model_io.weights import load_weights
from linepatrol.training.checkpoint import load_training_state
from linepatrol.utils.concurrency import map_in_order

_TIMED_PHOTO_COUNT = 60


def evaluate_experiment(
    name: str, model_paths: Sequence[Path], splits: DatasetSplits, include_corruptions: bool
) -> ComparisonRow:
    """Score `model_paths`, one per seed, at `fast` effort and each model's own thresholds."""
    photos, summaries, corrupted_ap50s = splits.validation_split, [], []
    for model_path in model_paths:
        detector = load(model_path, effort="fast")
        detections = predict_readable_photos(detector.pipeline, photos)
        summaries.append(summarize_detections(photos, detections, detector.thresholds))
        if include_corruptions:
            corrupted_ap50s.append(_compute_corrupted_ap50(detector, splits))
    states = [load_training_state(model_path.parent) for model_path in model_paths]
    costs = ModelCosts(
        parameter_count=sum(
            parameter.numel() for parameter in load_weights(model_paths[-1])[0].parameters()
        ),
        file_bytes=model_paths[-1].stat().st_size,
        training_seconds=float(np.mean([state.seconds for state in states])),
        training_samples=float(np.mean([state.samples for state in states])),
        photos_per_second=_measure_throughput(detector, photos),
    )
    return ComparisonRow(name, summaries, len(photos), costs, corrupted_ap50s)


def _compute_corrupted_ap50(detector: Detector, splits: DatasetSplits) -> float:
    photos = splits.validation_split
    results = (
        predict_readable_photos(detector.pipeline, photos, corruption=name) for name in CORRUPTIONS
    )
    return float(
        np.mean(
            [compute_mean_ap50(photos, detections, splits.classes) or 0 for detections in results]
        )
    )


def _measure_throughput(detector: Detector, photos: Sequence[LabeledPhoto]) -> float:
    """Return photos per second from file to boxes. `detector` must already be warmed up."""
    paths = [photos[index % len(photos)].path for index in range(_TIMED_PHOTO_COUNT)]
    start_time = time.perf_counter()
    results = list(map_in_order(detector.detect_file, paths))
    return len(results) / (time.perf_counter() - start_time)
