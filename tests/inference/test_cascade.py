"""The two-model cascade of `--defect-model`."""

import json
import math

import numpy as np
import pytest

import linepatrol
from linepatrol import RefusedError
from linepatrol.inference.cascade import SINGLE_CROP_LAYOUT, DefectStage, build_cascade
from linepatrol.inference.nms import MAX_CANDIDATES
from linepatrol.inference.pipeline import InferencePipeline
from linepatrol.inference.predictor import Predictor
from linepatrol.structures.class_metadata import ClassMetadata
from scenes.saving import FLIGHT_SCENES
from support.stub_backend import (
    CLASSES,
    FakeBlockBackend,
    assert_detections_match,
    make_block_photo,
)

DEFECT_CLASSES = {"chip": CLASSES["chip"]}


@pytest.fixture
def make_cascade(hardware_detector):
    """Builds a cascade whose defect model detects only green blocks, with a score of 0.6."""

    def make_card(class_metadata):
        entries = [
            hardware_detector.card.classes[0].model_copy(update={"name": name, "meaning": metadata})
            for name, metadata in class_metadata.items()
        ]
        return hardware_detector.card.model_copy(update={"classes": entries})

    def build_pipeline(defect_classes, base_classes=CLASSES):
        pipeline = InferencePipeline(Predictor(FakeBlockBackend(), base_classes, 640), "standard")
        backend = FakeBlockBackend(channels=(1,), score=0.6)
        predictor = Predictor(backend, defect_classes, 640)
        return build_cascade(
            pipeline, make_card(base_classes), predictor, make_card(defect_classes)
        )

    return build_pipeline


def make_single_crop_pipeline(defect_predictor):
    stage = DefectStage(defect_predictor, ["chip"], ["string"], SINGLE_CROP_LAYOUT)
    return InferencePipeline(Predictor(FakeBlockBackend(), CLASSES, 640), "fast", (stage,))


def test_packed_layout_covers_many_long_components(make_cascade):
    strings = [("string", (0, top, 3990, top + 200)) for top in range(0, 2700, 300)]
    chips = [("chip", (1000, top + 70, 1060, top + 130)) for top in range(0, 2700, 300)]
    isolated_chip = ("chip", (3000, 2930, 3060, 2990))
    pipeline, _ = make_cascade({"Chip ": ClassMetadata()})

    detections = pipeline(make_block_photo((4000, 3200), [*strings, *chips, isolated_chip]))

    assert_detections_match(detections, strings + chips, tolerance_px=6.3)
    assert detections.scores[detections.labels == "chip"] == pytest.approx(0.6)


def test_single_layout_resizes_each_component_to_the_input_size():
    string_widths = []

    def record_string_width(image):
        string_widths.append((image[..., 0] > 128).any(axis=0).sum())
        return FakeBlockBackend(channels=(1,))(image)

    objects = [
        ("string", (100, 100, 600, 200)),
        ("chip", (300, 130, 340, 170)),
        ("string", (300, 500, 800, 600)),
    ]
    predictor = Predictor(record_string_width, DEFECT_CLASSES, 320, supports_flip=False)
    pipeline = make_single_crop_pipeline(predictor)
    detections = pipeline(make_block_photo((1000, 800), objects))
    assert_detections_match(detections, objects, tolerance_px=2)
    assert string_widths == pytest.approx([320 * 500 / 580] * 2, abs=2)
    assert pipeline.min_long_side == math.inf


def test_candidate_count_is_limited():
    def predict_random_boxes(image):
        starts = np.random.default_rng(0).uniform(0, min(image.shape[:2]) - 9, (900, 2))
        return np.float32(np.hstack([starts, starts + 9])), np.full((900, 1), 0.3, np.float32)

    predictor = Predictor(predict_random_boxes, DEFECT_CLASSES, 640)
    strings = [("string", (0, top, 900, top + 200)) for top in range(0, 1500, 300)]
    photo = make_block_photo((2000, 1500), strings)
    for pipeline in make_single_crop_pipeline(predictor), InferencePipeline(predictor, "thorough"):
        assert 500 < len(pipeline(photo)) <= MAX_CANDIDATES + len(strings)


def test_missing_parent_is_taken_from_the_base_card(make_cascade):
    pipeline, card = make_cascade({"chip": ClassMetadata(role="defect", parent=None)})
    [stage] = pipeline.extra_stages
    assert (stage.defect_labels, stage.component_labels) == (("chip",), {"string"})
    assert card.class_metadata["chip"] == CLASSES["chip"]


def test_defect_in_two_crops_is_reported_once(make_cascade):
    objects = [
        ("string", (100, 100, 500, 200)),
        ("string", (100, 205, 500, 300)),
        ("chip", (300, 196, 320, 208)),
    ]
    pipeline, _ = make_cascade(DEFECT_CLASSES)
    detections = pipeline(make_block_photo((640, 480), objects))
    assert_detections_match(detections, objects, tolerance_px=1)


def test_new_class_without_parent_is_detected_on_all_components(make_cascade):
    pipeline, card = make_cascade({"rust": ClassMetadata()})
    objects = [("damper", (99, 99, 160, 160)), ("chip", (120, 120, 130, 130))]
    detections = pipeline(make_block_photo((640, 480), objects))
    assert sorted(detections.labels) == ["chip", "damper", "rust"]
    assert list(card.class_metadata) == [*CLASSES, "rust"]
    assert card.get_image_level_metrics("standard") is None


@pytest.mark.parametrize(
    ("defect_classes", "base_classes", "expected_message"),
    [
        ({"string": CLASSES["string"]}, CLASSES, "no class that is a defect"),
        ({"crack": ClassMetadata(role="defect", parent="pole")}, CLASSES, "crack on pole"),
        ({"rust": ClassMetadata()}, {"smoke": ClassMetadata(role="hazard")}, "rust on a"),
    ],
)
def test_incompatible_models_are_refused(
    make_cascade, defect_classes, base_classes, expected_message
):
    with pytest.raises(RefusedError, match=expected_message):
        make_cascade(defect_classes, base_classes)


def test_detect_command_finds_example_defects_with_defect_model(run_cli, flight_directory):
    process = run_cli("detect", flight_directory, "--defect-model", "hardware")
    for line, (_, defect) in zip(process.stdout.splitlines(), FLIGHT_SCENES.values(), strict=True):
        detections = json.loads(line)["detections"]
        assignments = [
            (detection["label"], detections[detection["component"]]["label"])
            for detection in detections
            if "component" in detection
        ]
        assert assignments == ([] if defect in (None, "nest") else [(defect, "insulator")])


def test_report_states_that_the_cascade_is_not_validated(flight_directory, tmp_path):
    linepatrol.inspect(flight_directory / "tower-1", tmp_path, defect_model="hardware")
    assert "not as a pair" in (tmp_path / "report.html").read_text(encoding="utf-8")
