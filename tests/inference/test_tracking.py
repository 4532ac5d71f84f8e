"""Multi-object tracking."""

import numpy as np
import pytest

from linepatrol.inference.tracking import Tracker
from linepatrol.structures.detections import Detections


def test_track_survives_misses_and_camera_motion():
    scene = np.random.default_rng(0).integers(0, 255, (144, 400, 3), np.uint8)
    tracker = Tracker(timeout_seconds=3, defect_groups={})

    def observe_objects(seconds, view_x, *object_xs):
        detections = Detections.from_lists(
            ["a"] * len(object_xs), [(x - view_x, 50, x - view_x + 8, 58) for x in object_xs]
        )
        return tracker.update_tracks(detections, seconds, scene[:, view_x : view_x + 256].copy())

    first_id, second_id = observe_objects(0, 0, 100, 200)
    observe_objects(1, 30)
    assert observe_objects(2, 60, 200, 100) == [second_id, first_id]
    assert observe_objects(6, 60, 100) != [first_id]


@pytest.mark.parametrize(
    ("label", "left", "is_same_track"), [("burn", 0, True), ("burn", 16, False), ("nest", 0, False)]
)
def test_defect_changes_label_only_within_its_group_and_on_its_box(label, left, is_same_track):
    tracker = Tracker(timeout_seconds=3, defect_groups={"chip": "string", "burn": "string"})
    [first] = tracker.update_tracks(Detections.from_lists(["chip"], [(0, 0, 20, 20)]), 0)
    [second] = tracker.update_tracks(Detections.from_lists([label], [(left, 0, left + 20, 20)]), 1)
    assert (second is first, second.label) == (is_same_track, label)
