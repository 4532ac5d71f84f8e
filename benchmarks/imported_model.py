"""Compare an imported Ultralytics export with Ultralytics' own `predict`: boxes and speed.

    python benchmarks/imported_model.py PHOTO_DIRECTORY [MODEL.onnx ...] [--peer-python PYTHON]

PYTHON is an interpreter that has the `bench` extra. Without a model, an untrained YOLO11n is
exported. Ultralytics is timed on the ONNX file and, if one lies beside it, on the `.pt` file.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import linepatrol
from linepatrol.media.discovery import find_photos
from linepatrol.structures.box_ops import compute_box_iou

PEER_SCRIPT = Path(__file__).with_name("imported_model_peer.py")
MIN_IOU = 0.98
MAX_BOX_COUNT = 300


def run_peer(python, *arguments):
    process = subprocess.run([python, PEER_SCRIPT, *arguments], stdout=subprocess.PIPE, check=True)
    return json.loads(process.stdout.splitlines()[-1])


def compute_best_ious(rows, detections):
    """Return the best IoU of each of Ultralytics' `rows` with a detection of its class."""
    rows = np.array(rows).reshape(-1, 6)
    rows = rows[(rows[:, 2:4] > rows[:, :2]).all(axis=1)]  # It keeps boxes without area.
    is_same_class = rows[:, 5, None] == detections.class_ids
    return (compute_box_iou(rows[:, :4], detections.xyxy) * is_same_class).max(axis=1, initial=0)


def measure_rate(detect, photos):
    detect(photos)  # Compiles the network, which the peer's warm-up also excludes.
    start_time = time.perf_counter()
    detect(photos)
    return len(photos) / (time.perf_counter() - start_time)


def compare_model(model, photos, arguments):
    peer = run_peer(arguments.peer_python, "predict", model, *photos)
    detector = linepatrol.load(model, effort="fast", runtime=arguments.runtime)
    results = detector(photos)
    rates = {
        "linepatrol": measure_rate(detector, photos),
        "linepatrol, one at a time": measure_rate(lambda paths: [*map(detector, paths)], photos),
    }
    rates["Ultralytics .onnx"] = len(photos) / peer["seconds"]
    if (weights := model.with_suffix(".pt")).is_file():
        seconds = run_peer(arguments.peer_python, "predict", weights, *photos)["seconds"]
        rates["Ultralytics .pt"] = len(photos) / seconds

    # An untrained network fills the limit with scores of exactly 1, whose order is arbitrary.
    pairs = [
        (rows, detections)
        for rows, detections in zip(peer["boxes"], results, strict=True)
        if len(rows) < MAX_BOX_COUNT
    ]
    ious = np.concatenate([compute_best_ious(*pair) for pair in pairs])
    print(
        f"{model.name}, on the {len(pairs)} photos with fewer than {MAX_BOX_COUNT} boxes: "
        f"{sum(len(detections) for _, detections in pairs)} boxes, Ultralytics {len(ious)}, "
        f"of which {(ious >= MIN_IOU).sum()} match at IoU {MIN_IOU}; "
        f"lowest IoU {ious.min(initial=1):.4f}. Photos/s:",
        "; ".join(f"{name} {rate:.1f}" for name, rate in rates.items()),
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photo_directory", type=Path)
    parser.add_argument("models", type=Path, nargs="*")
    parser.add_argument("--peer-python", default=sys.executable)
    parser.add_argument("--runtime", default="openvino")
    parser.add_argument("--count", type=int, default=60, help="The maximum number of photos.")
    arguments = parser.parse_args()
    photos = find_photos(arguments.photo_directory)[: arguments.count]
    with tempfile.TemporaryDirectory() as directory:
        weights = Path(directory, "untrained.pt")
        models = arguments.models or [
            Path(run_peer(arguments.peer_python, "export", weights, *photos[:4]))
        ]
        for model in models:
            compare_model(model, photos, arguments)


if __name__ == "__main__":
    main()
