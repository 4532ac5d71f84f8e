"""Matching of new sightings to stored findings."""

from datetime import datetime

from linepatrol.inspection.findings import extract_sightings, reconcile_findings
from linepatrol.structures.class_metadata import ClassMetadata
from linepatrol.structures.detections import Detection, Detections


def test_finding_numbers_are_stable_and_never_reused():
    first, second, third = (Detection("nest", 0.5, (x, 0, x + 10, 10)) for x in (0, 20, 40))
    moved = second._replace(box=(22, 0, 32, 10))
    findings = reconcile_findings(7, reconcile_findings(7, [], [first, second]), [third, moved])
    assert [(f.number, f.box, f.is_withdrawn) for f in findings] == [
        ("P7-1", first.box, True),
        ("P7-2", moved.box, False),
        ("P7-3", third.box, False),
    ]


def test_rejected_duplicate_does_not_displace_open_finding():
    first, second = (Detection("broken", 0.5, (x, 0, x + 10, 10)) for x in (0, 2))
    rejected, duplicate = reconcile_findings(1, [], [first, second])
    rejected = rejected.model_copy(update={"state": "rejected", "reviewed": datetime.now()})
    findings = reconcile_findings(1, [rejected, duplicate], [first])
    assert [(f.state, f.is_withdrawn) for f in findings] == [("rejected", False), ("open", False)]


def test_reviewed_finding_matches_other_class_of_its_group():
    sighting = Detection("flashover", 0.5, (0, 0, 10, 10))
    [finding] = reconcile_findings(1, [], [sighting])
    finding = finding.model_copy(update={"state": "rejected", "reviewed": datetime.now()})
    groups = {"flashover": "insulator", "broken": "insulator"}
    assert reconcile_findings(1, [finding], [sighting._replace(label="broken")], (), groups) == [
        finding
    ]


def test_hazard_with_two_classes_on_one_box_is_one_sighting():
    metadata = dict.fromkeys(["crane", "machinery", "smoke"], ClassMetadata(role="hazard"))
    detections = Detections.from_lists(
        ["crane", "machinery", "smoke"],
        [(0, 0, 100, 100), (2, 0, 100, 100), (0, 0, 100, 60)],
        [0.3, 0.6, 0.2],
    )
    assert [s.label for s in extract_sightings(detections, metadata)] == ["machinery", "smoke"]
