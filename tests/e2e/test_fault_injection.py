"""Recovery from SIGKILL, SIGINT, a full disk and a missing or read-only source; corrupt files."""

import json
import shutil
import sqlite3
from contextlib import closing

import onnx
import pytest
import torch
from PIL import Image

import linepatrol
from linepatrol.model_io.model_card import MODEL_CARD_KEY
from linepatrol.model_io.registry import resolve_model_path
from linepatrol.model_io.weights import load_weights
from linepatrol.training import training_run
from linepatrol.training.checkpoint import load_checkpoint
from support.inject_faults import FAULTS
from support.label_writers import write_text_file
from support.namespaces import run_in_namespace

DETECT_FUNCTION = "linepatrol.inference.detector:Detector:detect_photo"
WATCH_FUNCTION = "linepatrol.monitoring.camera:CameraMonitor:process_frame"
TRAIN_FUNCTION = "linepatrol.training.train_step:TrainStep:train_on_batch"


@pytest.fixture
def run_with_faults(tmp_path, monkeypatch):
    """A function that runs a command into `out` once per fault, and returns the exit statuses."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LINEPATROL_CORES", "1")  # Limits prefetching before the fault.

    def run_command(function, command, faults=tuple(FAULTS), full_disk_message="is full"):
        attempts = json.loads(
            run_in_namespace(
                "inject_faults", tmp_path, " ".join(faults), function, *command.split()
            )
        )
        assert not [stderr for _, stderr in attempts.values() if "Traceback" in stderr]
        status, stderr = attempts["disk-full"]
        assert full_disk_message in (stderr.splitlines()[-1] if status else stderr)
        assert "no such file" in attempts["source-missing"][1].lower()
        if attempts["interrupted"][0]:
            assert "stopped by Ctrl-C" in attempts["interrupted"][1].splitlines()[-1]
        return [status for status, _ in attempts.values()]

    return run_command


def read_files(directory):
    return {p.relative_to(directory): p.read_bytes() for p in directory.rglob("*") if p.is_file()}


def test_inspect_recovers_from_faults(run_with_faults, rendered_dataset, tmp_path):
    shutil.copytree(rendered_dataset / "images", "source")
    assert run_with_faults(DETECT_FUNCTION, "inspect source") == [-9, 130, 2, 1, 0]
    linepatrol.inspect("source", "expected")
    actual, expected = (
        (tmp_path / run / "detections.jsonl").read_text() for run in ("out", "expected")
    )
    assert actual == expected


def test_data_convert_recovers_from_faults(run_with_faults, rendered_dataset, tmp_path):
    shutil.copytree(rendered_dataset, "source")
    assert run_with_faults("shutil:copyfile", "data convert source --to yolo") == [-9, 130, 2, 2, 0]
    linepatrol.convert_data("source", "expected", "yolo")
    assert read_files(tmp_path / "out") == read_files(tmp_path / "expected")


def test_watch_recovers_from_faults(run_with_faults, flight_directory, tmp_path):
    (tmp_path / "source").mkdir()
    nest = Image.open(flight_directory / "tower-2/RENDER_0004.jpg").resize((640, 480))
    for minute in range(50):
        still = nest if minute % 10 < 7 else Image.new("RGB", nest.size)
        still.save(f"source/20260601-12{minute:02}00.jpg", quality=80 + minute % 10)
    # A full disk does not stop `watch`, so it comes last.
    faults = "killed", "interrupted", "source-missing", "disk-full"
    command = "watch source --once --model hardware"
    assert run_with_faults(WATCH_FUNCTION, command, faults, "storage_full starts") == [-9, 0, 1, 0]
    linepatrol.watch("source", "expected", "hardware", once=True)
    actual, expected = (
        [
            (line["label"], line["state"], line["time"])
            for line in map(json.loads, (tmp_path / run / "events.jsonl").read_text().splitlines())
            if line["camera"]
        ]
        for run in ("out", "expected")
    )
    assert actual == expected
    assert len(actual) > 5


@pytest.mark.slow
def test_train_recovers_from_faults(run_with_faults, rendered_dataset, tmp_path, monkeypatch):
    shutil.copytree(rendered_dataset, "source")
    sizes = "input_size = 128\nmosaic_wh = [64, 64]\nfinish_wh = [64, 64]\nbatch_size = 2"
    write_text_file(
        tmp_path / "tiny.toml", f"pretrained = false\n{sizes}\n[augmentation]\nmosaic = 0"
    )
    monkeypatch.setenv("OMP_NUM_THREADS", str(torch.get_num_threads()))
    command = "train source --recipe tiny.toml --epochs 3 --resume"
    assert run_with_faults(TRAIN_FUNCTION, command) == [-9, 130, 2, 2, 0]

    monkeypatch.setattr(training_run, "export_model", lambda *_: None)
    linepatrol.train("source", "expected", recipe="tiny.toml", epochs=3)
    actual, expected = (load_checkpoint(tmp_path / run)[1] for run in ("out", "expected"))
    torch.testing.assert_close(actual, expected, rtol=0, atol=0)


def copy_with_flipped_bit(source, target):
    content = bytearray(source.read_bytes())
    content[600_000] ^= 1
    target.write_bytes(content)
    return target


@pytest.mark.parametrize("name", ["hardware", "corridor"])
def test_corrupt_model_or_weights_file_is_refused(name, tmp_path):
    model = copy_with_flipped_bit(resolve_model_path(name), tmp_path / "a.onnx")
    copy_with_flipped_bit(
        resolve_model_path(name).with_suffix(".safetensors"), tmp_path / "a.safetensors"
    )
    for read in (linepatrol.load, load_weights):
        with pytest.raises(linepatrol.RefusedError, match="is damaged"):
            read(model)


def test_model_without_checksum_loads(hardware_detector, tmp_path):
    model = onnx.load(resolve_model_path("hardware"))
    onnx.helper.set_model_props(model, {MODEL_CARD_KEY: hardware_detector.card.model_dump_json()})
    onnx.save(model, tmp_path / "a.onnx")
    assert linepatrol.load(tmp_path / "a.onnx").card == hardware_detector.card


def test_corrupt_database_error_names_the_file(run_directory):
    with closing(sqlite3.connect(run_directory / "run.sqlite")) as database:
        [(page,)] = database.execute("SELECT rootpage FROM sqlite_master WHERE name = 'findings'")
    with (run_directory / "run.sqlite").open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(b"x" * 4096)
    with pytest.raises(linepatrol.RefusedError, match=r"run\.sqlite: .*Restore the damaged file"):
        linepatrol.report(run_directory)
