"""Model cards, and their display in the CLI and in reports."""

import json
from pathlib import Path

import pytest

import linepatrol
from linepatrol.data.annotations import LabeledPhoto
from linepatrol.evaluation.image_level_metrics import compute_image_level_metrics
from linepatrol.model_io.model_card import ImageLevelCount, ImageLevelMetrics, ModelCardClass
from linepatrol.model_io.registry import list_bundled_models
from linepatrol.structures.detections import Detections
from support.run_helpers import read_csv_rows
from support.stub_backend import CLASSES


def make_result(ground_truth, reported, annotated_classes=CLASSES, **options):
    def make_detections(labels):
        return Detections.from_lists(labels.split(), [(0, 0, 9, 9)] * len(labels.split()))

    photo = LabeledPhoto(
        Path(), (9, 9), make_detections(ground_truth), frozenset(annotated_classes), **options
    )
    return photo, make_detections(reported)


def test_image_level_metrics_count_only_annotated_classes():
    results_by_dataset = {
        "defective": [
            make_result("string chip", "chip chip"),
            make_result("string chip", "string"),
        ],
        "healthy": [
            make_result("string", "string chip chip"),
            make_result("string", ""),
            make_result("damper", "chip"),
        ],
        "unannotated": [make_result("string", "chip", annotated_classes=["string"])],
        "backgrounds": [
            make_result("", "chip damper", is_background=True),
            make_result("", "", is_background=True),
        ],
    }
    assert compute_image_level_metrics(results_by_dataset, CLASSES) == ImageLevelMetrics(
        flagged={"defective": ImageLevelCount(count=1, photos=2)},
        false_on_healthy={"string": ImageLevelCount(count=2, photos=2)},
        false_on_backgrounds=ImageLevelCount(count=1, photos=2),
    )


@pytest.mark.parametrize(
    ("box_count", "ap50", "experimental"),
    [(10, 0.35, False), (9, 0.99, True), (500, 0.3, True), (0, None, True)],
)
def test_few_boxes_or_low_ap_mark_class_experimental(
    hardware_detector, box_count, ap50, experimental
):
    entry = hardware_detector.card.classes[0].model_dump(exclude={"experimental"})
    entry["standard"]["validation"] |= {"boxes": box_count, "ap50": ap50}
    assert ModelCardClass(**entry).model_dump()["experimental"] == experimental


def test_bundled_models_are_small_and_state_license_terms(run_cli):
    assert list(list_bundled_models()) == [
        "corridor",
        "corridor-open",
        "hardware",
        "hardware-large",
    ]
    assert all(path.stat().st_size < 10e6 for path in list_bundled_models().values())
    corridor, corridor_open, hardware, large = cards = run_cli("models").stdout.split("Model: ")[1:]
    assert "non-commercial" in corridor
    assert "non-commercial" not in (corridor_open + hardware + large).lower()
    assert "damper_defect (experimental)" in hardware
    assert "per 100 photos" in hardware
    assert all("AP50 on the unseen source" in card for card in cards)


def test_models_command_prints_card_as_json(run_cli):
    card = json.loads(run_cli("models", "corridor", "--json").stdout)
    roles = {entry["name"]: entry["meaning"]["role"] for entry in card["classes"]}
    names = ["bird", "crane", "flame", "foreign_object", "machinery", "smoke"]
    assert roles == dict.fromkeys(names, "hazard")


@pytest.mark.parametrize(
    ("version", "later_keys"), [(1, {"photo_history", "unseen"}), (2, {"unseen"})]
)
def test_older_card_round_trips(hardware_detector, version, later_keys):
    card = hardware_detector.card.model_dump(exclude=later_keys) | {"format": version}
    assert hardware_detector.card.model_validate(card).model_dump() == card


def test_report_shows_experimental_classes_and_metrics(
    hardware_detector, flight_directory, tmp_path
):
    linepatrol.inspect(flight_directory, tmp_path)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    rows = read_csv_rows(tmp_path / "findings.csv")
    flagged = hardware_detector.card.get_image_level_metrics("standard").flagged["defects"]
    assert f"{flagged.count} flagged" in page
    assert '<b>Missing disc</b> <span class="tag">experimental' in page
    assert [row["label"] for row in rows if row["experimental"] == "yes"] == ["missing_disc"]
