"""One finding or event per defect, in photos, in videos and on cameras."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import linepatrol
from linepatrol.inference.backends.openvino import OpenVinoBackend
from linepatrol.inspection.findings import merge_duplicate_defects
from linepatrol.structures.box_ops import compute_box_ioa, compute_box_iou
from linepatrol.structures.class_metadata import ClassMetadata
from linepatrol.structures.detections import Detections
from support.run_helpers import write_video

CLASS_METADATA = {
    "string": ClassMetadata(role="component"),
    "chip": ClassMetadata(role="defect", parent="string"),
    "burn": ClassMetadata(role="defect", parent="string"),
    "slip": ClassMetadata(role="defect", parent="damper"),
    "damper": ClassMetadata(),
    "nest": ClassMetadata(role="defect"),
    "kite": ClassMetadata(role="defect"),
    "rust": ClassMetadata(),
    "bird": ClassMetadata(role="hazard"),
}
UNMERGED_LABELS = ["string", "damper", "bird"]
UPPER_DISC, LOWER_DISC = (100, 100, 200, 140), (100, 140, 200, 180)
BOTH_DISCS, UPPER_FRAGMENT = (100, 100, 200, 180), (110, 105, 140, 135)


def build_detections(rows):
    """Each row is (label, score, box)."""
    return Detections.from_lists([r[0] for r in rows], [r[2] for r in rows], [r[1] for r in rows])


def merge_rows(*rows):
    merged = merge_duplicate_defects(build_detections(rows), CLASS_METADATA)
    return [(label, round(score, 4), box) for label, score, box in merged]


def test_merged_defect_has_best_label_and_score_and_weighted_mean_box():
    merged = merge_rows(("burn", 0.25, (100, 100, 160, 140)), ("chip", 0.75, UPPER_DISC))
    assert merged == [("chip", 0.75, (100, 100, 190, 140))]


@pytest.mark.parametrize(
    ("first", "second", "expected_count"),
    [
        ("chip", "chip", 1),
        ("chip", "burn", 1),
        ("nest", "nest", 1),
        ("rust", "rust", 1),
        ("chip", "slip", 2),
        ("nest", "kite", 2),
        ("string", "chip", 2),
        ("damper", "slip", 2),
        ("string", "string", 2),
        ("bird", "bird", 2),
    ],
)
@pytest.mark.parametrize("inner_score", [0.2, 0.9])
def test_nested_boxes_merge_only_within_a_defect_group(first, second, expected_count, inner_score):
    merged = merge_rows((first, 0.5, UPPER_DISC), (second, inner_score, UPPER_FRAGMENT))
    assert len(merged) == expected_count


def test_overlapping_neighboring_discs_stay_apart():
    rows = [("chip", 0.5, UPPER_DISC), ("chip", 0.4, (100, 124, 200, 164))]
    assert merge_rows(*rows) == rows


@pytest.mark.parametrize("spanning_score", [0.1, 0.4, 0.55])
def test_box_spanning_two_detected_discs_is_dropped(spanning_score):
    discs = [("chip", 0.5, UPPER_DISC), ("burn", 0.3, LOWER_DISC)]
    assert merge_rows(("chip", spanning_score, BOTH_DISCS), *discs) == discs


def test_weak_fragments_do_not_split_a_confident_box():
    fragments = [("chip", 0.1, UPPER_FRAGMENT), ("chip", 0.1, (160, 105, 190, 135))]
    assert len(merge_rows(("chip", 0.8, UPPER_DISC), *fragments)) == 1


_boxes = st.tuples(*[st.integers(0, 30)] * 2, *[st.integers(0, 40)] * 2).map(
    lambda box: (box[0], box[1], box[0] + box[2], box[1] + box[3])
)
_labels = st.sampled_from(["chip", "chip", "burn", *CLASS_METADATA])
_rows = st.lists(st.tuples(_labels, st.sampled_from([0.125, 0.25, 0.5, 1]), _boxes), max_size=20)


@given(_rows)
def test_merging_leaves_no_nested_pair_and_is_idempotent(rows):
    merged = merge_rows(*rows)
    xyxy = build_detections([row for row in merged if row[0] in ("chip", "burn")]).xyxy
    assert not (compute_box_ioa(xyxy, xyxy) >= 0.5)[~np.eye(len(xyxy), dtype=bool)].any()
    assert merge_rows(*merged) == merged


@given(_rows, st.randoms())
def test_merging_is_independent_of_input_order(rows, rng):
    assert sorted(merge_rows(*rng.sample(rows, len(rows)))) == sorted(merge_rows(*rows))


@given(_rows)
def test_components_and_hazards_are_unchanged_and_no_defect_group_vanishes(rows):
    merged = merge_rows(*rows)
    expected = [row for row in rows if row[0] in UNMERGED_LABELS]
    assert [row for row in merged if row[0] in UNMERGED_LABELS] == expected
    for group in ({"chip", "burn"}, {"slip"}, {"nest"}, {"rust"}):
        assert any(row[0] in group for row in merged) == any(row[0] in group for row in rows)


@pytest.fixture
def stub_network(monkeypatch, hardware_detector):
    """Make `hardware` return `rows_for_image(image)`, in the pixels of a 640x480 image."""
    labels = [*hardware_detector.card.class_metadata]

    def install_stub(rows_for_image):
        def predict_boxes(_backend, image):
            detections = build_detections(rows_for_image(image))
            scores = (detections.labels[:, None] == labels) * detections.scores[:, None]
            return detections.xyxy, scores

        monkeypatch.setattr(OpenVinoBackend, "__call__", predict_boxes)

    return install_stub


def test_inspect_reports_and_grades_each_broken_disc_once(stub_network, tmp_path):
    rows = [
        ("insulator", 0.9, (80, 20, 220, 400)),
        ("broken", 0.6, UPPER_DISC),
        ("broken", 0.5, LOWER_DISC),
        ("broken", 0.4, BOTH_DISCS),
        ("flashover", 0.3, LOWER_DISC),
        ("broken", 0.2, UPPER_FRAGMENT),
    ]
    stub_network(lambda _image: rows)
    Image.new("RGB", (640, 480), "gray").save(tmp_path / "string.jpg")
    options = {"effort": "fast", "classes": tmp_path / "classes.toml"}
    options["classes"].write_text("[classes]\nbroken.threshold = 0.1\nflashover.threshold = 0.1")

    entries = linepatrol.inspect(tmp_path / "string.jpg", tmp_path / "run", **options).findings

    assert [(entry.finding.label, entry.grade) for entry in entries] == [("broken", "serious")] * 2
    boxes = np.array(sorted((entry.finding.box for entry in entries), key=lambda box: box[1]))
    assert (compute_box_iou(boxes, np.array([UPPER_DISC, LOWER_DISC])).diagonal() > 0.7).all()
    raw_line = json.loads((tmp_path / "run/detections.jsonl").read_text())
    assert len(raw_line["detections"]) == len(rows)


def write_scripted_video(path, stub_network, first_rows, second_rows):
    """Write 8 frames in which the stub detects `first_rows`, then 8 with `second_rows`."""
    texture = np.random.default_rng(0).integers(60, 180, (30, 40, 3), np.uint8)
    frames = [Image.fromarray(texture).resize((640, 480)) for _ in range(16)]
    for index, frame in enumerate(frames):
        frame.paste("white" if index < 8 else "black", (0, 0, 96, 96))
    write_video(path, frames)
    stub_network(lambda image: first_rows if image[8, 8, 0] > 128 else second_rows)


BROKEN_UPPER = [("broken", 0.6, UPPER_DISC)]
VIDEO_CASES = [
    pytest.param(BROKEN_UPPER, [("flashover", 0.5, UPPER_DISC)], ["broken"], id="class flips"),
    pytest.param(
        [*BROKEN_UPPER, ("flashover", 0.5, UPPER_DISC)], BROKEN_UPPER, ["broken"], id="two classes"
    ),
    pytest.param(
        BROKEN_UPPER, [("flashover", 0.5, LOWER_DISC)], ["broken", "flashover"], id="next disc"
    ),
    pytest.param(
        [("broken", 0.7, BOTH_DISCS), *BROKEN_UPPER, ("flashover", 0.5, LOWER_DISC)],
        [],
        ["broken", "flashover"],
        id="spanning box",
    ),
]


@pytest.mark.parametrize(("first_rows", "second_rows", "expected_labels"), VIDEO_CASES)
def test_inspect_reports_each_filmed_defect_once(
    stub_network, tmp_path, first_rows, second_rows, expected_labels
):
    write_scripted_video(tmp_path / "clip.mp4", stub_network, first_rows, second_rows)
    entries = linepatrol.inspect(tmp_path / "clip.mp4", tmp_path / "run", effort="fast").findings
    assert sorted(entry.finding.label for entry in entries) == expected_labels


@pytest.mark.parametrize(
    ("first_rows", "second_rows", "expected_labels"),
    [
        *VIDEO_CASES,
        pytest.param(
            [("missing_disc", 0.25, UPPER_DISC), ("broken", 0.2, UPPER_DISC)],
            [],
            ["broken"],
            id="higher score below its threshold",
        ),
    ],
)
def test_watch_starts_one_event_per_defect(
    stub_network, tmp_path, first_rows, second_rows, expected_labels
):
    write_scripted_video(tmp_path / "clip.mp4", stub_network, first_rows, second_rows)
    result = linepatrol.watch(tmp_path / "clip.mp4", tmp_path / "run", "hardware", fps=0)
    events = map(json.loads, result.events_file.read_text().splitlines())
    assert sorted(e["label"] for e in events if e["state"] == "start") == expected_labels


def test_real_photo_with_two_broken_discs_gives_two_findings(inspect_two_broken_discs, tmp_path):
    entries = inspect_two_broken_discs(tmp_path / "run").findings

    assert [(entry.finding.label, entry.grade) for entry in entries] == [("broken", "serious")] * 2
    boxes = np.array([entry.finding.box for entry in entries])
    is_match = compute_box_ioa(boxes, np.array([(800, 756, 925, 820), (784, 812, 938, 903)])) > 0.5
    assert is_match.sum(axis=0).tolist() == is_match.sum(axis=1).tolist() == [1, 1]
