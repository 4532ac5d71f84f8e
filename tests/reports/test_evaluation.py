import json

import pytest

import linepatrol
from linepatrol.reports import error_gallery
from support.label_writers import BOX, write_text_file, write_voc

CLASSES = [f"suspension_clamp_type_{index}" for index in range(14)]


@pytest.fixture
def evaluate_to_page(tmp_path):
    """Each class has one miss. The first also has three false alarms, one of them on its label."""
    write_voc(tmp_path, {f"p{index}": [(name, BOX)] for index, name in enumerate(CLASSES)})
    boxes = [(30, 50, 90, 95), (100, 10, 120, 30), (150, 10, 170, 30)]
    detections = [{"label": CLASSES[0], "score": 0.75, "box": box} for box in boxes]
    record = {"image": "p0.jpg", "detections": detections}
    write_text_file(tmp_path / "predictions.jsonl", json.dumps(record))

    def write_page():
        linepatrol.evaluate(
            tmp_path, predictions=tmp_path / "predictions.jsonl", out=tmp_path / "o"
        )
        return tmp_path / "o/evaluation.html"

    return write_page


def test_reader_picks_class_enlarges_error_and_prints_all_columns(page, evaluate_to_page):
    page.goto(evaluate_to_page().as_uri())
    close_ups = page.locator(".close-up:visible")
    assert close_ups.count() == 17

    page.get_by_role("radio", name=CLASSES[0]).check()
    assert close_ups.count() == 4
    assert f"Label: {CLASSES[0]}\nPrediction: {CLASSES[0]} 0.75" in close_ups.first.inner_text()
    close_ups.first.click()
    assert page.locator(":checked + .content svg").bounding_box()["height"] > 500

    page.emulate_media(media="print")
    page.set_viewport_size({"width": 703, "height": 1000})  # A4 inside the page margins.
    script = "tables => Math.max(...tables.map(table => table.getBoundingClientRect().right))"
    assert page.locator("table").evaluate_all(script) <= 703


def test_close_up_limit_shortens_only_the_largest_gallery(evaluate_to_page, monkeypatch):
    monkeypatch.setattr(error_gallery, "MAX_CLOSE_UP_COUNT", 16)
    markup = evaluate_to_page().read_text(encoding="utf-8")
    assert markup.count('class="close-up"') == 16
    assert "These are the 2 with the highest scores" in markup
