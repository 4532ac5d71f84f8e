"""The inference pipeline and the composition of its stages."""

from dataclasses import replace

import pytest

from linepatrol.inference.config import EFFORTS
from linepatrol.inference.pipeline import InferencePipeline, Stage
from linepatrol.inference.predictor import Predictor
from support.stub_backend import (
    CLASSES,
    FakeBlockBackend,
    assert_detections_match,
    make_block_photo,
)


def run_pipeline(effort, size_wh, objects, backend=None, extra_stages=()):
    predictor = Predictor(backend or FakeBlockBackend(), CLASSES, input_size=640)
    pipeline = InferencePipeline(predictor, effort, extra_stages)
    return pipeline(make_block_photo(size_wh, objects), min_score=0.1)


@pytest.mark.parametrize("effort", EFFORTS)
@pytest.mark.parametrize("size_wh", [(4000, 3000), (900, 1601), (100, 37), (3000, 2)])
def test_boxes_are_in_full_size_photo_pixels(effort, size_wh):
    objects = [("string", (size_wh[0] // 2, 0, *size_wh))]
    detections = run_pipeline(effort, size_wh, objects)
    assert_detections_match(detections, objects, tolerance_px=max(size_wh) / 640)


@pytest.mark.parametrize("effort", EFFORTS)
@pytest.mark.parametrize("left", range(100, 900, 130))
def test_long_object_is_not_split_and_neighbors_are_not_merged(effort, left):
    objects = [
        ("string", (left, 700, left + 1100, 780)),
        ("chip", (left + 500, 720, left + 540, 760)),
        ("damper", (left + 200, 900, left + 240, 920)),
        ("damper", (left + 248, 900, left + 288, 920)),
    ]
    assert_detections_match(run_pipeline(effort, (2048, 1536), objects), objects, tolerance_px=3.2)


def test_higher_efforts_detect_more_small_objects():
    objects = [
        ("string", (1000, 500, 1200, 1500)),
        ("chip", (1080, 900, 1110, 930)),
        ("damper", (3000, 2500, 3030, 2530)),
    ]
    for expected_count, effort in enumerate(EFFORTS, start=1):
        detections = run_pipeline(effort, (4000, 3000), objects, FakeBlockBackend(min_side=8))
        assert_detections_match(detections, objects[:expected_count], tolerance_px=6.3)


def test_standard_costs_at_most_two_passes_and_one_on_an_empty_photo():
    objects = [
        ("damper", (x, y, x + 20, y + 20)) for x in range(0, 1900, 150) for y in (9, 600, 999)
    ]
    crowded_backend, empty_backend = FakeBlockBackend(), FakeBlockBackend()
    assert len(run_pipeline("standard", (2048, 1536), objects, crowded_backend)) == len(objects)
    assert len(run_pipeline("standard", (2048, 1536), [], empty_backend)) == 0
    assert empty_backend.processed_pixel_count == 640 * 480
    assert 640 * 480 < crowded_backend.processed_pixel_count <= 2 * 640 * 480


@pytest.mark.parametrize(
    ("effort", "expected_long_side"), [("fast", 576), ("standard", 960), ("thorough", 1600)]
)
def test_decode_size_is_the_largest_that_a_stage_needs(effort, expected_long_side):
    pipeline = InferencePipeline(Predictor(FakeBlockBackend(), CLASSES, 640), effort)
    assert pipeline.min_long_side == expected_long_side


@pytest.mark.parametrize(
    ("min_input_score", "score_factor", "expected_scores"),
    [(None, 10, []), (0.01, 10, [0.5]), (0.01, 1, [])],
)
def test_extra_stage_gets_its_min_input_score_and_precedes_the_threshold(
    min_input_score, score_factor, expected_scores
):
    class RescoringStage(Stage):
        def __call__(self, state, min_score):
            scores = score_factor * state.detections.scores
            return replace(state, detections=replace(state.detections, scores=scores))

    stage = RescoringStage()
    stage.min_input_score = min_input_score
    objects = [("string", (10, 10, 50, 50))]
    detections = run_pipeline("fast", (640, 480), objects, FakeBlockBackend(score=0.05), (stage,))
    assert detections.scores.tolist() == pytest.approx(expected_scores)
