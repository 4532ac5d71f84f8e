import json
import re

import pytest

import linepatrol
from support.label_writers import write_text_file, write_voc


def test_saved_predictions_match_model_metrics(run_cli, rendered_dataset, tmp_path):
    output = run_cli("detect", rendered_dataset, "--effort", "fast", "--min-score", "0").stdout
    write_text_file(tmp_path / "predictions.jsonl", output, "utf-16")  # As in PowerShell.

    model_summary = linepatrol.evaluate(
        rendered_dataset, effort="fast", include_training_photos=True, out=tmp_path
    ).summary
    file_summary = linepatrol.evaluate(
        rendered_dataset, predictions=tmp_path / "predictions.jsonl"
    ).summary

    assert "spacer" not in model_summary.classes
    assert file_summary.overall.ap50 == pytest.approx(model_summary.overall.ap50, abs=0.01)
    assert model_summary.classes["insulator"].ap50 > 0.9
    page = (tmp_path / "evaluation.html").read_text(encoding="utf-8")
    assert len(re.findall("<polyline", page)) == len(model_summary.classes)


def test_validation_split_is_scored_and_read_error_is_reported(run_cli, tmp_path):
    box = (10, 10, 50, 50)
    write_voc(tmp_path / "dataset/train", {"a": [("nest", box)]})
    write_voc(tmp_path / "dataset/val", {stem: [("nest", box)] for stem in "ab"})
    detection = {"label": "Nest", "score": 0.5, "box": box}
    records = [
        {"image": "C:\\dataset\\train\\JPEGImages\\a.jpg", "detections": []},
        {"image": "C:\\dataset\\val\\JPEGImages\\a.jpg", "detections": [detection]},
        {"image": "b.jpg", "error": "truncated"},
    ]
    write_text_file(tmp_path / "predictions.jsonl", "\n".join(map(json.dumps, records)))

    process = run_cli(
        "evaluate", "dataset", "--predictions", "predictions.jsonl", "--out", "out", cwd=tmp_path
    )

    assert process.returncode == 1
    assert "b.jpg" in process.stderr
    assert re.search(r"nest .* 1 of 2 +0", process.stdout)
    assert (tmp_path / "out/evaluation.html").read_text(encoding="utf-8").count("<image") == 1


def test_record_matches_only_one_photo(tmp_path):
    for flight_name in ("one", "two"):
        write_voc(tmp_path / flight_name, {"DJI_1": [("nest", (10, 10, 50, 50))]})
    path = tmp_path / "predictions.jsonl"
    write_text_file(path, '{"image": "two/JPEGImages/DJI_1.jpg", "detections": []}')
    evaluation = linepatrol.evaluate(tmp_path, predictions=path)
    assert evaluation.without_result == [tmp_path / "one/JPEGImages/DJI_1.jpg"]
