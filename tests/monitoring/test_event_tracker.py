import numpy as np
import pytest

import linepatrol
from linepatrol.media.image_io import convert_to_gray
from linepatrol.monitoring.appearance import FrameView
from linepatrol.monitoring.event_tracker import HazardTracker
from linepatrol.monitoring.tracking_rules import (
    IMAGE_CONFIRMATION,
    VIDEO_CONFIRMATION,
    TrackingRules,
)
from linepatrol.monitoring.view_history import ViewHistory
from linepatrol.structures.detections import Detections
from support.stub_cameras import VIEW_WH, Hazard, render_view
from support.watch_helpers import read_events

FRAME_INTERVAL_SECONDS = 0.5
MACHINE = Hazard("machinery", 20)
UNDETECTED = MACHINE._replace(is_detectable=False)


def count_video_transitions(frames):
    """Return how many hazards start and end. Each frame lists the (x, score) of its birds."""
    rules = TrackingRules({"bird": 0.4}, VIDEO_CONFIRMATION, 0, 5, {"bird"}, {"bird"}, {})
    tracker = HazardTracker(rules, ViewHistory())
    started_count = ended_count = 0
    for index, frame in enumerate(frames):
        detections = Detections.from_lists(
            ["bird"] * len(frame),
            [(x, 100, x + 40, 140) for x, _ in frame],
            [score for _, score in frame],
        )
        pixels = render_view([Hazard("bird", x) for x, _ in frame])
        view = FrameView(index * FRAME_INTERVAL_SECONDS, convert_to_gray(pixels))
        is_new = np.ones(len(frame), bool)
        started, ended = tracker.update_hazards(detections, is_new, view, VIEW_WH)
        started_count += len(started)
        ended_count += len(ended)
    return started_count, ended_count


@pytest.mark.parametrize(
    ("frames", "expected"),
    [
        pytest.param([[(70 * index, 0.5)] for index in range(5)], (1, 0), id="fast motion"),
        pytest.param(([[(9, 0.5)]] + [[]] * 7) * 4, (0, 0), id="flicker"),
        pytest.param([[(9, 0.3)]] * 9, (0, 0), id="below threshold"),
        pytest.param([[(9, 0.5)]] * 3 + [[(9, 0.3)]] * 20, (1, 0), id="keep-alive"),
        pytest.param(
            [[(9, 0.5)]] * 3 + [[]] * 5 + [[(80, 0.5)]] * 3 + [[]] * 12, (1, 1), id="reappearance"
        ),
        pytest.param([[(9, 0.5)]] * 3 + [[]] * 2 + [[(270, 0.5)]] * 3, (2, 0), id="far away"),
        pytest.param([[(x, 0.5)] for x in (60, 35, 10, 275, 270, 265)], (1, 0), id="camera jerk"),
        pytest.param([[(9, 0.5)]] * 3 + [[(270, 0.5)]] * 3, (2, 0), id="resting, then far away"),
        pytest.param([[(9, 0.5), (270, 0.5), (11, 0.5)]] * 3, (2, 0), id="duplicate box"),
    ],
)
def test_video_hazard_transitions(frames, expected):
    assert count_video_transitions(frames) == expected


@pytest.mark.parametrize(
    ("stills", "expected_count"),
    [
        pytest.param([[], [], [MACHINE._replace(x=250)]], 2, id="later and elsewhere"),
        pytest.param([[MACHINE._replace(x=250, look=1)]], 2, id="other look elsewhere"),
        pytest.param([[], [MACHINE._replace(look=1)]], 2, id="other look in its position"),
        pytest.param([[MACHINE._replace(look=1)]] * 3, 2, id="replaced without a gap"),
        pytest.param([[MACHINE._replace(x=40, look=1)]], 1, id="other look and box, as if slewing"),
        pytest.param([[UNDETECTED, MACHINE._replace(x=64)]], 2, id="twin beside it"),
        pytest.param([[MACHINE._replace(x=250)]], 1, id="moved"),
        pytest.param([[], [], [MACHINE._replace(x=24)]], 1, id="briefly hidden"),
    ],
)
def test_stills_are_matched_by_position_and_appearance(site, stills, expected_count):
    site.upload_series([MACHINE], *stills)
    assert site.watch_once().events == expected_count


@pytest.mark.parametrize(
    ("stills", "expected_labels"),
    [
        pytest.param([("crane", 22, 0)], [], id="other class"),
        pytest.param([("crane", 22, 1)], ["crane"], id="other class and look"),
        pytest.param([("smoke", 22, 0)], ["smoke"], id="transient class"),
        pytest.param([("machinery", x, 0) for x in (38, 56, 20)], [], id="box drifts and returns"),
        pytest.param(
            [("machinery", 38, 0), ("machinery", 56, 0), ("machinery", 20, 1)],
            ["machinery"],
            id="box drifts, and another machine arrives",
        ),
    ],
)
def test_standing_machine_keeps_its_event_when_its_detection_changes(stills, expected_labels):
    thresholds = dict.fromkeys(["crane", "machinery", "smoke"], 0.4)
    rules = TrackingRules(thresholds, IMAGE_CONFIRMATION, 0, 600, {"smoke"}, (), {})
    tracker, labels = HazardTracker(rules, ViewHistory()), []
    for index, (label, x, look) in enumerate([("machinery", 20, 0), *stills]):
        detections = Detections.from_lists([label], [(x, 100, x + 40, 140)], [0.5])
        view = FrameView(600 * index, convert_to_gray(render_view([MACHINE._replace(look=look)])))
        started, _ = tracker.update_hazards(detections, np.ones(1, bool), view, VIEW_WH)
        labels += [hazard.track.label for hazard in started]
    assert labels == ["machinery", *expected_labels]


def test_machine_that_stands_for_weeks_is_one_event(site):
    site.upload_series([])
    for _ in range(3):  # Each week, it is detected on two days and on no night.
        for hazard in (MACHINE, UNDETECTED, UNDETECTED) * 2:
            site.upload_series([hazard], interval_seconds=80_000)
            site.upload_series([UNDETECTED], exposure=0.3, interval_seconds=6000)
        site.watch_once()
    assert site.read_transitions() == ["machinery start"]
    site.upload_series([], [], [])
    site.watch_once()
    assert site.read_transitions() == ["machinery start", "machinery end"]


def test_real_second_machine_is_a_second_event(shared_directory, tmp_path):
    linepatrol.watch(shared_directory / "cases/second-hazard/gate", tmp_path, once=True)
    transitions = [(event["label"], event["state"]) for event in read_events(tmp_path)]
    assert transitions.count(("machinery", "start")) == 2
    assert {label for label, _ in transitions} == {"machinery"}
