"""The `compare` workflow, and `explain` on the models that it trains."""

import csv
import json
import shutil
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

import linepatrol
from linepatrol import RefusedError
from linepatrol.data.merged_dataset import build_dataset_splits
from linepatrol.evaluation.comparison import ComparisonRow, ModelCosts
from linepatrol.reports.comparison import write_comparison
from linepatrol.training.checkpoint import load_checkpoint
from support.label_writers import write_text_file

SMALL_RECIPE_TOML = """
base = "yolov5s-se-cbam"
suppression = "soft-linear"
[network]
size = "n"
"""


@pytest.fixture(scope="module")
def split_dataset(rendered_dataset, tmp_path_factory):
    directory = shutil.copytree(rendered_dataset, tmp_path_factory.mktemp("split") / "set")
    write_text_file(directory / "val.txt", "scene-018\nscene-019")
    return directory


@pytest.fixture(scope="module")
def comparison(run_cli, split_dataset, tmp_path_factory):
    """Compare one recipe over two seeds with a predictions file that equals the ground truth."""
    directory = tmp_path_factory.mktemp("compared")
    write_text_file(directory / "small.toml", SMALL_RECIPE_TOML)
    lines = [
        json.dumps({"image": str(p.path), "detections": [row._asdict() for row in p.ground_truth]})
        for p in build_dataset_splits([split_dataset]).validation_split
    ]
    write_text_file(directory / "=perfect.jsonl", "\n".join(lines))
    options = "--recipe small.toml --predictions =perfect.jsonl --seeds 2 --input-size 96"
    result = run_cli(
        "compare", split_dataset, "--out", "out", "--epochs", 2, *options.split(), cwd=directory
    )
    assert result.returncode == 0, result.stderr
    return SimpleNamespace(directory=directory, out=directory / "out", stdout=result.stdout)


def make_row(*ap50s, resampled=(0.0, 0.0)):
    summaries = [
        SimpleNamespace(
            overall=SimpleNamespace(ap50=ap, ap=ap, recall=ap, f1=ap),
            bootstrap_ap50=np.add(resampled, ap),
        )
        for ap in ap50s
    ]
    return ComparisonRow("", summaries, photo_count=2)


def test_compare_writes_table_and_plot(comparison):
    with (comparison.out / "comparison.csv").open(encoding="utf-8-sig") as file:
        small, perfect = csv.DictReader(file)
    assert (small["seeds"], small["M parameters"], small["samples"]) == ("2", "1.79", "32")
    assert float(small["AP50"]) < 50
    assert float(small["photos/s"]) > 0
    assert (perfect["name"], perfect["AP50"], perfect["MB"]) == ("'=perfect.jsonl", "100.0", "")
    assert perfect["verdict"] == "better"
    assert "=perfect.jsonl against small" in comparison.stdout
    assert Image.open(comparison.out / "comparison.png").width > 1000


def test_seeds_give_different_losses(comparison):
    first, second = (load_checkpoint(run)[0] for run in sorted(comparison.out.glob("small/seed-*")))
    assert first.curves["loss/boxes"] != second.curves["loss/boxes"]


@pytest.mark.slow
def test_second_call_completes_only_unfinished_runs(comparison, split_dataset, tmp_path):
    out = shutil.copytree(comparison.out, tmp_path / "out")
    finished, unfinished = (out / f"small/seed-{seed}/model.onnx" for seed in (0, 1))
    unfinished.unlink()
    modified_time = finished.stat().st_mtime_ns
    arguments = split_dataset, out, [comparison.directory / "small.toml"]

    [row] = linepatrol.compare(*arguments, seeds=2, epochs=2, input_size=96)

    assert (len(row.summaries), finished.stat().st_mtime_ns) == (2, modified_time)
    with pytest.raises(RefusedError, match="other data, classes, recipe or length"):
        linepatrol.compare(*arguments, seeds=2, epochs=3, input_size=96)


def test_preset_model_supports_inspect_and_evaluate(
    comparison, flight_directory, split_dataset, tmp_path
):
    model = comparison.out / "small/seed-0"
    detector = linepatrol.load(model)
    assert (detector.card.precision, detector.card.int8_agreement) == ("float32", None)
    assert detector.pipeline.predictor.suppression == "soft-linear"
    assert linepatrol.load(model, suppression="nms").pipeline.predictor.suppression == "nms"
    assert linepatrol.inspect(flight_directory / "tower-1", tmp_path, model).inspected_count > 0
    assert linepatrol.evaluate(split_dataset, model, effort="thorough").without_result == []


def test_ap50_margin_includes_seed_and_photo_variance():
    by_seeds = make_row(0.52, 0.55, 0.58).compute_ap50_difference(make_row(0.46, 0.5, 0.54))
    assert by_seeds == pytest.approx((0.05, 2 * 0.05))
    assert by_seeds.is_within_margin
    noisy_row = make_row(0.55, resampled=(-0.1, 0.1))
    assert noisy_row.compute_ap50_difference(make_row(0.5)).is_within_margin
    # The comparison is paired, so noise that both rows share cancels.
    assert not noisy_row.compute_ap50_difference(
        make_row(0.5, resampled=(-0.1, 0.1))
    ).is_within_margin


@pytest.mark.parametrize(
    ("recipes", "options", "cause"),
    [
        ([], {}, "nothing to train"),
        (["yolov5s"], {"epochs": None}, "Pass --minutes or --epochs"),
        (["yolov5s", "YOLOv5s"], {}, "2 recipes are named 'yolov5s'"),
        (["yolov5s", "yolov9"], {}, "neither a file nor a preset"),
        (["yolov5s"], {"study": "ablation"}, "no ablation"),
        (["yolov5s"], {"study": "tea"}, "Unknown study 'tea'"),
        (["yolov5s"], {"predictions": "ssd.json"}, "no validation split"),
        (["yolov5s"], {"seeds": 0}, "1 or more"),
        (["yolov5s"], {"input_size": 100}, "multiple of 32"),
    ],
)
def test_invalid_arguments_are_refused_before_training(
    rendered_dataset, tmp_path, recipes, options, cause
):
    with pytest.raises(RefusedError, match=cause):
        linepatrol.compare(rendered_dataset, tmp_path / "out", recipes, **{"epochs": 1} | options)
    assert not (tmp_path / "out").exists()


def test_explain_draws_attention_only_for_attention_layers(
    comparison, flight_directory, run_cli, tmp_path
):
    photo = flight_directory / "tower-1/RENDER_0001.jpg"
    result = run_cli("explain", photo, "--out", tmp_path / "plain")
    image_paths = linepatrol.explain(photo, tmp_path, comparison.out / "small/seed-0", branch=3)

    assert (len(result.stdout.splitlines()), "no attention layers" in result.stderr) == (2, True)
    kinds = [path.stem.removeprefix("RENDER_0001-") for path in image_paths]
    assert kinds == ["branch-3-maps", "branch-3-sum", "attention"]
    assert all(np.asarray(Image.open(path)).std() > 10 for path in image_paths)
    with pytest.raises(RefusedError, match=r"1 \(finest\) to 3"):
        linepatrol.explain(photo, tmp_path, branch=4)


def test_one_seed_gives_no_verdict(tmp_path):
    rows = [replace(make_row(ap50), costs=ModelCosts(1, 1, 1, 1, 1)) for ap50 in (0.1, 0.9)]
    write_comparison(rows, tmp_path)
    with (tmp_path / "comparison.csv").open(encoding="utf-8-sig") as file:
        _, row = csv.DictReader(file)
    assert (row["AP50 against first"], row["spread"], row["verdict"]) == ("80.0", "", "")
