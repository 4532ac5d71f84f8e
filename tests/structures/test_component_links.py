from linepatrol.structures.detections import Detections
from support.stub_backend import CLASSES


def test_defect_is_assigned_to_enclosing_parent_component():
    detections = Detections.from_lists(
        ["string", "damper", "string", "chip", "chip"],
        [(0, 0, 52, 99), (40, 0, 99, 99), (45, 0, 99, 99), (50, 5, 60, 9), (200, 5, 210, 9)],
    )
    linked = detections.link_components(CLASSES)
    assert linked.component_indices == {3: 2}
    assert Detections.from_records(linked.to_records()).to_records() == linked.to_records()
    assert linked[1:].component_indices == {}
    assert Detections.from_lists().link_components(CLASSES).component_indices == {}
