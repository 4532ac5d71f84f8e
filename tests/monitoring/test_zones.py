from linepatrol.monitoring.zones import CameraZones
from linepatrol.structures.detections import Detections


def test_included_boxes_touch_zone_and_are_not_mostly_ignored():
    zones = CameraZones(
        zones=[[(0, 0), (1, 0), (0, 1)]], ignore=[[(0, 0), (0.2, 0), (0.2, 0.2), (0, 0.2)]]
    )
    boxes = [(45, 45, 90, 90), (60, 60, 90, 90), (5, 5, 22, 18), (15, 5, 40, 18)]
    mask = zones.compute_inclusion_mask(Detections.from_lists(["a"] * 4, boxes), (100, 100))
    assert mask.tolist() == [True, False, False, True]
