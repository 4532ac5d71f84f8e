"""Teach one class from ten photos, and score it on the validation photos of its dataset.

    python benchmarks/teaching.py [TASK...] [--left-out-model M] [--peer-python VENV/bin/python]

`foreign_object`, `nest` and `grading_ring` need a large model that was trained without them.
`--peer-python` adds Ultralytics' fine-tuning on the same photos for the same time. It is the
interpreter of an environment with the `bench` extra.
"""

import argparse
import os
import resource
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
from markdown_table import print_header, print_row

import linepatrol
from linepatrol.data.loader import open_dataset
from linepatrol.evaluation.evaluator import predict_readable_photos
from linepatrol.evaluation.matching import match_class_detections
from linepatrol.evaluation.metrics import compute_average_precision
from linepatrol.model_io.imported.reader import load_model_card
from linepatrol.teaching.result import RESULT_FILE_NAME, TeachingResult

TRAINING_PHOTO_COUNT = 10
OLD_CLASS_DATASETS = "defects", "fittings"


class Task(NamedTuple):
    label: str
    dataset: str
    is_left_out: bool = False  # The bundled models have the class, so another one is taught.
    # If set, the dataset has no training split, and its photos from this name on are one source.
    first_photo_name: str = ""


TASKS = {
    "crane": Task("crane", "cranes-research"),
    "flame": Task("flame", "fires"),
    "truck": Task("truck", "site"),
    "foreign_object": Task("foreign_object", "wires", is_left_out=True),
    "nest": Task("nest", "fittings", is_left_out=True),
    "grading_ring": Task("grading_ring", "fittings", is_left_out=True),
    "new-grid": Task("insulator", "unseen", first_photo_name="unseen-051"),
}


def split_task_photos(task, data_directory, seed):
    """Return ten random photos with the class, and the photos on which it is scored."""
    photos = sorted(open_dataset(data_directory / task.dataset).photos, key=lambda p: p.path)
    photos = [photo for photo in photos if photo.path.name >= task.first_photo_name]
    candidates = [
        photo
        for photo in photos
        if task.label in photo.ground_truth.labels
        and (task.first_photo_name or photo.split == "train")
    ]
    indices = np.random.default_rng(seed).permutation(len(candidates))[:TRAINING_PHOTO_COUNT]
    training = [candidates[index] for index in indices]
    return training, [p for p in photos if p.split == "val" and p not in training]


def write_yolo_dataset(photos, label, directory):
    for name in ("images", "labels"):
        (directory / name).mkdir(parents=True)
    for photo in photos:
        shutil.copy(photo.path, directory / "images")
        xyxy = photo.ground_truth.xyxy[photo.ground_truth.labels == label] / (photo.size_wh * 2)
        rows = np.hstack([(xyxy[:, :2] + xyxy[:, 2:]) / 2, xyxy[:, 2:] - xyxy[:, :2]])
        text = "".join(f"0 {x:.6f} {y:.6f} {w:.6f} {h:.6f}\n" for x, y, w, h in rows)
        (directory / "labels" / f"{photo.path.stem}.txt").write_text(text)
    (directory / "classes.txt").write_text(f"{label}\n")


def measure_ap50(model, photos, labels, effort="standard"):
    """Return the AP50, in points, of each of `labels` that has a box in `photos`."""
    pipeline = linepatrol.load(model, effort=effort).pipeline
    detections = predict_readable_photos(pipeline, photos)
    matches = {label: match_class_detections(label, photos, detections) for label in labels}
    return {c: 100 * compute_average_precision(m)[0] for c, m in matches.items() if m.box_count}


def measure_old_class_change(start_model, taught_model, data_directory, photo_count):
    """Return the mean and the worst change in AP50, on evenly spaced validation photos."""
    photos = [
        photo
        for name in OLD_CLASS_DATASETS
        for photo in open_dataset(data_directory / name).photos
        if photo.split == "val"
    ]
    photos = photos[:: max(len(photos) // photo_count, 1)]
    labels = [*load_model_card(start_model).class_metadata]
    before, after = (measure_ap50(model, photos, labels) for model in (start_model, taught_model))
    changes = {label: after[label] - before[label] for label in before}
    worst = min(changes, key=changes.get)
    return f"{np.mean([*changes.values()]):+.1f} ({worst} {changes[worst]:+.1f})"


def run_for_cpu_seconds(command, cache_directory):
    """Run `command` with its own cache, and return the CPU time that it took."""
    hub_cache = os.environ.get("HF_HOME", Path.home() / ".cache" / "huggingface")
    environment = os.environ | {"XDG_CACHE_HOME": str(cache_directory), "HF_HOME": str(hub_cache)}
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([*map(str, command)], env=environment, stdout=sys.stderr, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def run_task(name, arguments, directory):
    task = TASKS[name]
    start_model = arguments.left_out_model if task.is_left_out else "hardware"
    training, validation = split_task_photos(task, arguments.data, arguments.seed)
    write_yolo_dataset(training, task.label, directory / "data")
    model = directory / "model"
    command = [sys.executable, "-m", "linepatrol", "teach", directory / "data", "--out", model]
    command += ["--from", start_model, "--minutes", arguments.minutes]
    cpu_seconds = run_for_cpu_seconds(command, directory / "cache")
    result = TeachingResult.model_validate_json((model / RESULT_FILE_NAME).read_text())
    [taught] = result.classes

    def format_ap50(scored_model, effort="standard"):
        return f"{measure_ap50(scored_model, validation, [task.label], effort)[task.label]:.0f}"

    peer_ap50 = old_class_change = "-"
    if arguments.peer_python:
        peer_script = Path(__file__).with_name("teaching_peer.py")
        peer_command = [arguments.peer_python, peer_script, directory, arguments.minutes]
        run_for_cpu_seconds([*peer_command, arguments.peer_model], directory / "cache")
        peer_ap50 = format_ap50(directory / "peer.onnx", "fast")
    if arguments.old_photos:
        old_class_change = measure_old_class_change(
            start_model, model, arguments.data, arguments.old_photos
        )
    print_row(
        f"`{task.label}` in `{task.dataset}`",
        len(validation),
        "-" if taught.is_new else format_ap50(start_model),
        format_ap50(model),
        f"{100 * taught.cross_validation.ap50:.0f}" if taught.cross_validation else "too few",
        old_class_change,
        f"{result.seconds:.0f}",
        f"{cpu_seconds:.0f}",
        peer_ap50,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", choices=TASKS)
    parser.add_argument("--data", type=Path, default=Path(__file__).parents[2] / "shared" / "data")
    parser.add_argument("--left-out-model", type=Path, help="without it, its tasks are skipped")
    parser.add_argument("--minutes", type=float, default=3)
    parser.add_argument("--seed", type=int, default=0, help="selects the ten photos")
    parser.add_argument("--old-photos", type=int, default=40, help="0 skips the old classes")
    parser.add_argument("--peer-python", type=Path)
    parser.add_argument("--peer-model", default="yolo11n.yaml", help="or a .pt file of weights")
    parser.add_argument("--keep", type=Path, help="a directory in which to keep the models")
    arguments = parser.parse_args()
    print_header(
        "Class",
        "Scored photos",
        "AP50 before",
        "AP50",
        "Cross-validated",
        "Old classes",
        "Seconds",
        "CPU seconds",
        f"Ultralytics from {arguments.peer_model}",
    )
    with tempfile.TemporaryDirectory() as temporary_directory:
        for task_name in arguments.tasks or TASKS:
            if arguments.left_out_model or not TASKS[task_name].is_left_out:
                run_task(
                    task_name, arguments, Path(arguments.keep or temporary_directory, task_name)
                )
