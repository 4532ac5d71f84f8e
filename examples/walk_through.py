"""Inspect real photos, review the findings by script, write reports and fine-tune a model.

Usage: python examples/walk_through.py FITTINGS OUT [--minutes 3]

FITTINGS is the directory of the `fittings` dataset. Its `cplid-*` photos have GPS positions. The
review decisions come from its ground truth, which is model-labelled.
"""

import argparse
import csv
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np

import linepatrol
from linepatrol.data.loader import open_dataset
from linepatrol.geo.geodesy import cluster_positions
from linepatrol.media.exif import read_capture_metadata
from linepatrol.structures.box_ops import compute_box_iou

MIN_TOWER_GAP_M = 80
MATCH_IOU_THRESHOLD = 0.3


def run_cli(*arguments):
    print("\n$ linepatrol", *arguments, flush=True)
    subprocess.run([sys.executable, "-m", "linepatrol", *map(str, arguments)], check=True)


def copy_photos(photos, flight_directory):
    flight_directory.mkdir(parents=True)
    for photo in photos:
        shutil.copyfile(photo.path, flight_directory / photo.path.name)


def write_tower_list(photos, path):
    """Write a Chinese tower list with one tower at the center of each cluster of GPS positions."""
    positions = sorted(filter(None, (read_capture_metadata(p.path).position for p in photos)))
    with path.open("w", encoding="gbk", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["线路", "杆塔号", "经度", "纬度"])  # Line, tower, longitude, latitude.
        for number, indices in enumerate(cluster_positions(positions, MIN_TOWER_GAP_M), start=1):
            latitude, longitude = np.mean([positions[index] for index in indices], axis=0)
            writer.writerow(["示例线", f"#{number:03}", f"{longitude:.6f}", f"{latitude:.6f}"])


def review_findings(run_directory, ground_truth_by_name):
    """Confirm or reject each finding, merge those of one class and tower, and draw missed nests."""
    review = linepatrol.Review(run_directory, "script")
    inspection = linepatrol.report(run_directory, formats=["csv"]).inspection
    for group in inspection.groups:
        confirmed_numbers = []
        for finding, photo, *_ in group.entries:
            ground_truth = ground_truth_by_name[photo.file.display_path.name]
            boxes = ground_truth.xyxy[ground_truth.labels == finding.label]
            if (compute_box_iou(np.array([finding.box]), boxes) > MATCH_IOU_THRESHOLD).any():
                review.change(finding.number, state="confirmed")
                confirmed_numbers.append(finding.number)
            else:
                review.change(finding.number, state="rejected")
        if group.tower and len(confirmed_numbers) > 1:
            review.merge(confirmed_numbers[0], confirmed_numbers[1:])

    nest_photo_numbers = {e.photo.number for e in inspection.findings if e.finding.label == "nest"}
    for photo_number, photo in inspection.flight.photos.items():
        for label, _, box in ground_truth_by_name[photo.file.display_path.name]:
            if label == "nest" and photo_number not in nest_photo_numbers:
                review.draw(photo_number, label, box)
        review.check_photo(photo_number)  # `report --labels` exports only checked photos.


def main(dataset_directory, output_directory, minutes):
    flight_directory = output_directory / "flight"
    tower_list_path = output_directory / "towers.csv"
    run_directory = output_directory / "run"
    marked_directory = output_directory / "marked"
    labels_directory = output_directory / "reviewed"
    model_directory = output_directory / "model"

    photos = [p for p in open_dataset(dataset_directory).photos if p.path.name.startswith("cplid")]
    # No model may be fine-tuned on the validation photos.
    training_photos = [photo for photo in photos if photo.split == "train"]
    copy_photos(training_photos, flight_directory)
    write_tower_list(photos, tower_list_path)
    run_cli("inspect", flight_directory, "--towers", tower_list_path, "--out", run_directory)
    review_findings(run_directory, {p.path.name: p.ground_truth for p in training_photos})
    run_cli("report", run_directory, "--photos", marked_directory, "--labels", labels_directory)
    if minutes:
        options = ["--from", "hardware", "--minutes", minutes, "--out", model_directory]
        run_cli("train", labels_directory, *options)
        run_cli("inspect", flight_directory, "--model", model_directory, "--out", run_directory)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fittings", type=Path, help="directory of the fittings dataset")
    parser.add_argument("out", type=Path, help="output directory")
    parser.add_argument("--minutes", type=float, default=3, help="fine-tuning time; 0 skips it")
    arguments = parser.parse_args()
    main(arguments.fittings, arguments.out, arguments.minutes)
