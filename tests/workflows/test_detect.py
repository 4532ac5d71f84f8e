"""The `detect` workflow."""

import json

from PIL import Image

import linepatrol

BROKEN_DISC_PHOTO = "tower-1/RENDER_0001.jpg"


def test_bundled_model_meets_accuracy_limits_on_real_photos(shared_directory):
    metrics = json.loads(
        linepatrol.evaluate(shared_directory / "data/defects", "hardware").to_json()
    )
    for label, min_ap50, min_recall, max_false_per_true in [
        ("insulator", 0.92, 0.9, 0.2),
        ("broken", 0.43, 0.48, 0.8),
        ("flashover", 0.6, 0.64, 0.55),
    ]:
        class_metrics = metrics["classes"][label]
        assert class_metrics["ap50"] >= min_ap50, label
        assert class_metrics["recall"] >= min_recall, label
        assert class_metrics["false_per_true"] <= max_false_per_true, label
    assert metrics["ap"] >= 0.34


def test_result_is_independent_of_other_photos(hardware_detector, flight_directory, tmp_path):
    for index, size in enumerate([(1600, 1200), (1600, 900), (700, 1200)] * 4):
        Image.open(flight_directory / BROKEN_DISC_PHOTO).resize(size).save(
            tmp_path / f"{index}.jpg"
        )
    results = list(linepatrol.detect(tmp_path))
    assert len(results) == 12
    for result in results:
        assert list(result.detections) == list(hardware_detector(result.path))
