"""Models, weights and checkpoints that earlier commits wrote still work. See fixtures/README.md."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

import linepatrol
from linepatrol.model_io.safetensors_io import write_tensors
from linepatrol.model_io.weights import load_weights
from linepatrol.training import training_run
from linepatrol.training.checkpoint import load_checkpoint

MODELS_DIRECTORY = Path(__file__).parents[1] / "fixtures/models"


@pytest.fixture
def training_directory(tmp_path):
    shutil.unpack_archive(MODELS_DIRECTORY / "ca93770/training-run.tar.xz", tmp_path)
    return tmp_path


def test_format_1_card_loads_with_its_threshold():
    detector = linepatrol.load(MODELS_DIRECTORY / "43dcd50/model.onnx", effort="fast")
    [entry] = detector.card.classes
    assert (entry.fast.threshold, entry.standard.validation.found) == (0.6, 15)
    assert [*detector(np.full((64, 64, 3), 255, np.uint8))] == [("nest", 1, (8, 8, 24, 24))]
    assert len(detector(np.full((64, 64, 3), 140, np.uint8))) == 0


def test_format_1_weights_load_and_run(training_directory):
    network, card = load_weights(training_directory / "run/model.onnx")
    logits = network(torch.zeros(1, 3, 64, 64)).logits
    assert logits.shape[-1] == len(card.classes)
    assert logits.isfinite().all()


@pytest.mark.parametrize("format_version", [1, 2, 3, 4])
def test_older_checkpoint_resumes(training_directory, monkeypatch, format_version):
    monkeypatch.setattr(training_run, "export_model", lambda *_: None)
    run_directory = training_directory / "run"
    before, tensors = load_checkpoint(run_directory)
    if format_version > 1:  # These have the keys of format 1 and the photo history.
        content = before.model_dump(mode="json", exclude_unset=True)
        content["plan"]["inherited_photo_history"] = {"hashes": {}, "unhashed_data": []}
        metadata = {"run": json.dumps(content)}
        write_tensors(run_directory / "checkpoint.safetensors", tensors, metadata, format_version)
    linepatrol.train(training_directory / "data", run_directory, resume=True, epochs=2)
    after, _ = load_checkpoint(run_directory)
    assert (after.step, after.plan.classes) == (2 * before.step, before.plan.classes)
