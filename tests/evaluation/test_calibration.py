"""Threshold calibration, with a stub network that reads each score from the pixel values."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from linepatrol.data.annotations import LabeledPhoto
from linepatrol.data.merged_dataset import DatasetSplits
from linepatrol.evaluation.calibration import calibrate_thresholds
from linepatrol.inference.pipeline import InferencePipeline
from linepatrol.inference.predictor import Predictor
from linepatrol.structures.class_metadata import ClassMetadata
from linepatrol.structures.detections import Detections

CLASSES = {
    "insulator": ClassMetadata(role="component"),
    "broken": ClassMetadata(role="defect", parent="insulator"),
}
IMAGE_SIZE = 320
CELL_SIZE = 32
CELL_BOXES = np.float32(
    [
        (x, y, x + CELL_SIZE, y + CELL_SIZE)
        for y in range(0, IMAGE_SIZE, CELL_SIZE)
        for x in range(0, IMAGE_SIZE, CELL_SIZE)
    ]
)
# The scores of the true and of the false positives, for both classes.
SEPARABLE_SCORES = ([0.705] * 10, [0.305] * 10)


def predict_cells(image):
    return CELL_BOXES, np.float32(image[::CELL_SIZE, ::CELL_SIZE, :2] / 200).reshape(-1, 2)


def write_sample(path, true_scores, false_scores):
    scores = np.zeros(len(CELL_BOXES))
    scores[: len(true_scores) + len(false_scores)] = true_scores + false_scores
    cells = np.uint8((200 * scores).round()).reshape(IMAGE_SIZE // CELL_SIZE, -1)
    Image.fromarray(cells.repeat(CELL_SIZE, 0).repeat(CELL_SIZE, 1)).convert("RGB").save(path)
    ground_truth = Detections.from_lists(
        [label for label in CLASSES for _ in true_scores],
        np.tile(CELL_BOXES[: len(true_scores)], (len(CLASSES), 1)),
    )
    return LabeledPhoto(path, (IMAGE_SIZE, IMAGE_SIZE), ground_truth, frozenset(CLASSES))


@pytest.fixture
def run_calibration(tmp_path):
    def run_calibration(calibration_scores, validation_scores=SEPARABLE_SCORES, inherited=None):
        calibration_sample = write_sample(tmp_path / "calibration.png", *calibration_scores)
        validation_sample = write_sample(tmp_path / "validation.png", *validation_scores)
        dataset = SimpleNamespace(name="grid", photos=[calibration_sample, validation_sample])
        splits = DatasetSplits(
            [*CLASSES],
            [dataset],
            calibration_split=[calibration_sample],
            validation_split=[validation_sample],
        )
        pipeline = InferencePipeline(Predictor(predict_cells, CLASSES, IMAGE_SIZE, "nms"), "fast")
        return calibrate_thresholds(pipeline, splits, inherited or {})

    return run_calibration


def test_threshold_is_midway_between_separable_scores(run_calibration):
    calibrations, _ = run_calibration(SEPARABLE_SCORES, inherited={"broken": 0.12})
    for label in CLASSES:
        assert calibrations[label].threshold == pytest.approx(0.5, abs=0.03)
        assert not calibrations[label].threshold_is_default


def test_components_maximize_f1_and_defects_maximize_f2(run_calibration):
    # Above 0.405, F1 is 0.67 and F2 0.56. Between 0.155 and 0.405, F1 is 0.62 and F2 0.8.
    calibrations, _ = run_calibration(([0.805] * 10 + [0.405] * 10, [0.405] * 25 + [0.155] * 30))
    assert 0.405 < calibrations["insulator"].threshold < 0.805
    assert 0.155 < calibrations["broken"].threshold < 0.405


def test_narrow_f_score_peak_is_not_selected(run_calibration):
    # F1 is 1 at a threshold of 0.31 only, and 0.86 from 0.32 to 0.8.
    calibrations, _ = run_calibration(([0.805] * 15 + [0.315] * 5, [0.305] * 60))
    assert 0.35 < calibrations["insulator"].threshold < 0.805


@pytest.mark.parametrize(
    "scores",
    [([0.705] * 9, [0.305] * 10), ([0.705] + [0] * 9, [0.805] * 40)],
    ids=["nine boxes", "low F-score"],
)
def test_inconclusive_class_gets_the_inherited_or_default_threshold(run_calibration, scores):
    calibrations, _ = run_calibration(scores, inherited={"broken": 0.12})
    assert [calibrations[label].threshold for label in CLASSES] == [0.3, 0.12]
    assert all(calibration.threshold_is_default for calibration in calibrations.values())


def test_validation_split_gives_the_metrics_but_not_the_threshold(run_calibration):
    validation_scores = ([0.905] * 3 + [0.205] * 9, [0.605] * 2 + [0.105] * 5)
    calibration = run_calibration(SEPARABLE_SCORES, validation_scores)[0]["broken"]
    metrics = calibration.validation
    assert calibration.threshold == pytest.approx(0.5, abs=0.03)
    assert (metrics.boxes, metrics.found, metrics.false_alarms) == (12, 3, 2)
    # Precision is 1 at the 26 recall levels up to 0.25, and 12/14 at the other 75.
    assert metrics.ap50 == pytest.approx((26 + 75 * 12 / 14) / 101, abs=1e-4)


@pytest.mark.parametrize(("score", "expected_count"), [(0.405, 0), (0.605, 1)])
def test_image_level_counts_use_the_calibrated_threshold(run_calibration, score, expected_count):
    _, image_level_metrics = run_calibration(SEPARABLE_SCORES, validation_scores=([score], []))
    flagged = image_level_metrics.flagged["grid"]
    assert (flagged.count, flagged.photos) == (expected_count, 1)


@pytest.mark.parametrize(("score", "expected"), [(0.105, 0.2), (0.245, 0.25), (0.905, 0.3)])
def test_background_finding_raises_a_threshold_up_to_the_default(tmp_path, score, expected):
    background = replace(write_sample(tmp_path / "a.png", [], [score]), is_background=True)
    splits = DatasetSplits([*CLASSES], calibration_split=[background])
    pipeline = InferencePipeline(Predictor(predict_cells, CLASSES, IMAGE_SIZE, "nms"), "fast")
    calibrations, _ = calibrate_thresholds(pipeline, splits, dict.fromkeys(CLASSES, 0.2))
    assert [calibrations[label].threshold for label in CLASSES] == [0.2, expected]
