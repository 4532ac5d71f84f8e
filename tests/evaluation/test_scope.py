import json
import re

import linepatrol
from support.label_writers import (
    BOX,
    write_photos,
    write_text_file,
    write_voc,
)


def test_all_outputs_report_scope_of_predictions(run_cli, tmp_path):
    write_voc(tmp_path / "dataset/val", {stem: [("nest", BOX), ("kite", BOX)] for stem in "abc"})
    write_photos(tmp_path / "dataset/val/JPEGImages", ["unlabelled"])
    write_photos(tmp_path / "dataset/train/JPEGImages", ["other-split"])
    detections = [{"label": label, "score": 0.5, "box": BOX} for label in ("Nest", "<crane>")]
    records = [
        {"image": "a.jpg", "detections": detections},
        {"image": "b.jpg", "error": "truncated"},
    ]
    write_text_file(tmp_path / "predictions.jsonl", "\n".join(map(json.dumps, records)))
    command = ["evaluate", "dataset", "--predictions", "predictions.jsonl", "--min-score", "0.25"]

    result = json.loads(run_cli(*command, "--json", "--out", "out", cwd=tmp_path).stdout)
    terminal = run_cli(*command, cwd=tmp_path).stdout

    assert (result["split"], result["photos"]) == ("val", 3)
    assert [entry["cause"] for entry in result["unreadable"]] == ["truncated"]
    assert [path[-5:] for path in result["without_prediction"]] == ["c.jpg"]
    assert [entry["reason"] for entry in result["omitted"]] == ["unlabelled"]
    assert result["classes_not_in_data"] == ["<crane>"]
    assert result["classes_not_in_model"] == ["kite"]
    assert result["thresholds"] == {"kite": 0.25, "nest": 0.25}
    page = (tmp_path / "out/evaluation.html").read_text("utf-8")
    for expected in ("3: the validation split", "1 without labels", "0.25"):
        assert expected in page
        assert expected in terminal
    for expected in ("b.jpg: truncated", "c.jpg: no prediction", "&lt;crane&gt;"):
        assert expected in page
    assert re.search(r"Unreadable photos.*: 1\n.*without a prediction.*: 1\n.*: kite", terminal)


def test_json_reports_model_thresholds_and_classes(hardware_detector, tmp_path):
    write_voc(tmp_path, {stem: [("Nest", BOX), ("kite", BOX)] for stem in "ab"})
    truncated_path = tmp_path / "JPEGImages/a.jpg"
    truncated_path.write_bytes(truncated_path.read_bytes()[:-100])

    result = json.loads(linepatrol.evaluate(tmp_path).to_json())

    assert result["thresholds"] == {"Nest": hardware_detector.thresholds["nest"], "kite": None}
    assert result["classes_not_in_model"] == ["kite"]
    assert result["classes_not_in_data"] == sorted(hardware_detector.thresholds.keys() - {"nest"})
    assert [entry["photo"] for entry in result["unreadable"]] == [str(truncated_path)]
