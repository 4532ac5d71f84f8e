from types import SimpleNamespace

from linepatrol.monitoring.health import CAMERA_FAULT_CLASSES
from linepatrol.reports.camera_tables import build_camera_tables
from linepatrol.reports.i18n import ENGLISH_TRANSLATOR
from linepatrol.reports.tables import ReportTables
from linepatrol.storage.camera_records import CameraEvent


def test_merged_events_are_listed_and_rejected_events_are_not():
    lead, merged = (SimpleNamespace(number=number, label="nest") for number in ("P1-1", "P2-1"))
    events = [
        CameraEvent(camera="T1", label="nest", started=1e9, last_seen=1e9, finding=number)
        for number in ("P1-1", "P2-1", "P3-1")
    ]
    inspection = SimpleNamespace(
        findings=[SimpleNamespace(finding=lead, merged=[merged])],
        events=events,
        flight=SimpleNamespace(run_config=SimpleNamespace(classes={})),
    )

    [event_table] = build_camera_tables(ReportTables(inspection, ENGLISH_TRANSLATOR))

    assert [row[-1] for row in event_table.rows] == ["P1-1", "P2-1"]


def test_camera_faults_are_not_attributed_to_an_earlier_model():
    card = SimpleNamespace(class_metadata={})
    run_config = SimpleNamespace(classes=CAMERA_FAULT_CLASSES, card=card, added_classes=[])
    inspection = SimpleNamespace(flight=SimpleNamespace(run_config=run_config))
    assert ReportTables(inspection, ENGLISH_TRANSLATOR).earlier_model_caveat == ""
