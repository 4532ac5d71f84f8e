"""The `search-scales` workflow and the datasets of its two stages."""

import re
import shutil
from dataclasses import replace

import pytest
from PIL import Image

import linepatrol
from conftest import REPOSITORY_ROOT
from linepatrol import RefusedError
from linepatrol.data.annotations import LabeledPhoto
from linepatrol.data.merged_dataset import DatasetSplits
from linepatrol.data.transforms.crops import build_component_splits, build_defect_crop_splits
from linepatrol.inference.cascade import SINGLE_CROP_LAYOUT
from linepatrol.media.image_io import read_photo
from linepatrol.structures.detections import Detections
from linepatrol.training.training_run import TrainingRun
from linepatrol.workflows import search_scales as workflow
from support.stub_backend import (
    CLASSES,
    make_block_photo,
)

OBJECTS = [
    ("string", (100, 100, 600, 200)),
    ("chip", (300, 130, 340, 170)),
    ("string", (100, 500, 600, 600)),
    ("damper", (800, 100, 900, 200)),
]
HARDWARE_CLASSES = REPOSITORY_ROOT / "models/hardware/classes.toml"


@pytest.fixture(scope="module")
def rendered_dataset(rendered_dataset, tmp_path_factory):
    """Keep only scenes with an insulator defect, so that every split contains one."""
    directory = shutil.copytree(rendered_dataset, tmp_path_factory.mktemp("scales") / "set")
    for annotation_path in directory.glob("annotations/*.xml"):
        if not re.search("broken|flashover|missing_disc", annotation_path.read_text()):
            annotation_path.unlink()
            (directory / f"images/{annotation_path.stem}.jpg").unlink()
    return directory


def test_stage_datasets_separate_classes_and_splits(tmp_path):
    Image.fromarray(make_block_photo((1000, 800), OBJECTS).pixels).save(tmp_path / "a.png")
    ground_truth = Detections.from_lists(*zip(*OBJECTS, strict=True))
    photo = LabeledPhoto(tmp_path / "a.png", (1000, 800), ground_truth, frozenset(CLASSES))
    partly_annotated = replace(photo, annotated_classes=frozenset(["string"]))
    splits = DatasetSplits([*CLASSES], train_split=[photo], calibration_split=[partly_annotated])

    components = build_component_splits(splits, CLASSES)
    defects = build_defect_crop_splits(splits, CLASSES, tmp_path / "cut")

    assert components.classes == ["damper", "string"]
    assert len(components.train_split[0].ground_truth) == 3
    assert (defects.classes, defects.calibration_split) == (["chip"], [])
    assert defects.is_crop_dataset is True
    chipped, healthy = defects.train_split
    assert chipped.size_wh == (580, 180)
    assert (len(healthy.ground_truth), healthy.annotated_classes) == (0, {"chip"})
    assert chipped.ground_truth.xyxy.tolist() == [[240, 70, 280, 110]]
    assert read_photo(chipped.path).pixels[75:105, 245:275, 1].min() > 200


def test_search_stops_at_target_or_selects_best_scale(monkeypatch, rendered_dataset, tmp_path):
    sizes, scores = [], iter([0.5, 0.9, 0.3, 0.6, 0.4, 0.55])

    def record_run(run, run_config):
        sizes.append((run_config.recipe.network.scale, run_config.recipe.input_size))
        return run.run_directory

    monkeypatch.setattr(TrainingRun, "train_to_completion", record_run)
    monkeypatch.setattr(workflow, "load", lambda *_, **__: None)
    monkeypatch.setattr(workflow, "_compute_ap50", lambda *_: next(scores))

    search = linepatrol.search_scales(rendered_dataset, tmp_path, HARDWARE_CLASSES, largest=2)

    assert sizes == [(0, 512), (1, 640), (0, 512), (1, 640), (2, 768)]
    assert (search.components.best_trial.scale, search.components.has_met_target) == (1, True)
    assert search.defects.best_trial.model == tmp_path / "defects/d1"
    assert search.defects.has_met_target is False


@pytest.mark.slow
def test_search_result_runs_as_cascade(run_cli, rendered_dataset, flight_directory, tmp_path):
    options = "--epochs 1 --largest 0 --input-size 128"
    result = run_cli(
        "search-scales",
        rendered_dataset,
        "--out",
        tmp_path,
        "--classes",
        HARDWARE_CLASSES,
        *options.split(),
    )
    assert "missed the target" in result.stdout, result.stderr
    model_options = result.stdout.split("Run them with:")[1].split()
    assert run_cli("detect", flight_directory, *model_options).returncode == 0
    assert (
        linepatrol.load(model_options[3], defect_model=model_options[5])
        .pipeline.extra_stages[0]
        .layout
        is SINGLE_CROP_LAYOUT
    )


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"recipe": "yolov5s"}, "only EfficientDet"),
        ({"target": 85}, "from 0 to 1"),
        ({"largest": 8}, "from 0 to 7"),
        ({"classes": REPOSITORY_ROOT / "models/corridor/classes.toml"}, "no defects to learn"),
    ],
)
def test_invalid_search_is_refused(rendered_dataset, tmp_path, options, cause):
    with pytest.raises(RefusedError, match=cause):
        linepatrol.search_scales(
            rendered_dataset, tmp_path, **{"classes": HARDWARE_CLASSES} | options
        )
