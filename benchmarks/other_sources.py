"""Print a model's accuracy on the datasets of other grids and cameras, at `standard` effort.

python benchmarks/other_sources.py DIRECTORY_OF_DATASETS MODEL
"""

import argparse
from pathlib import Path

import numpy as np
from markdown_table import print_header, print_row

import linepatrol
from linepatrol.data.loader import open_dataset
from linepatrol.evaluation.evaluator import predict_readable_photos
from linepatrol.evaluation.summary import compute_mean_ap50
from linepatrol.structures.box_ops import compute_box_ioa

# The scored classes by dataset. A model skips the classes that it lacks.
HARDWARE_CLASSES = {
    "unseen": ["insulator", "foreign_object"],
    "poles": ["insulator"],
    "wires": ["foreign_object"],
}
CORRIDOR_CLASSES = {
    "flames": ["flame"],
    "fires": ["smoke", "flame"],
    "cranes-research": ["crane"],
    "wild-birds": ["bird"],
    "wires": ["foreign_object"],
    "site": ["crane", "machinery"],
}
DISC_CLASSES = ["broken", "missing_disc"]
MIN_DISC_IOA = 0.5


def count_disc_detections(photos, predictions, thresholds):
    """Return the numbers of discs, of discs with an insulator defect on them, and of the others."""
    counts = np.zeros(3, int)
    for photo, detections in zip(photos, predictions, strict=True):
        reported = detections.filter_by_score(thresholds)
        defects = reported.xyxy[np.isin(reported.labels, [*DISC_CLASSES, "flashover"])]
        discs = photo.ground_truth.xyxy[np.isin(photo.ground_truth.labels, DISC_CLASSES)]
        overlaps = np.maximum(compute_box_ioa(defects, discs), compute_box_ioa(discs, defects).T)
        is_on_disc = overlaps >= MIN_DISC_IOA
        counts += len(discs), is_on_disc.any(axis=0).sum(), (~is_on_disc.any(axis=1)).sum()
    return counts.tolist()


def print_accuracy_table(root_directory, model):
    detector = linepatrol.load(model)
    is_hardware = "insulator" in detector.thresholds
    print_header("Validation photos", model)
    for name, classes in (HARDWARE_CLASSES if is_hardware else CORRIDOR_CLASSES).items():
        photos = [p for p in open_dataset(root_directory / name).photos if p.split == "val"]
        predictions = predict_readable_photos(detector.pipeline, photos)
        for label in filter(detector.thresholds.__contains__, classes):
            ap50 = compute_mean_ap50(photos, predictions, [label])
            print_row(f"`{name}`: AP50 of `{label}`", f"{100 * ap50:.1f}")
        if name == "unseen":
            total, found, false = count_disc_detections(photos, predictions, detector.thresholds)
            print_row(f"`{name}`: of {total} broken or missing discs, those detected", found)
            print_row(f"`{name}`: insulator defects detected elsewhere", false)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets_directory", type=Path, help="one subdirectory for each dataset")
    parser.add_argument("model")
    arguments = parser.parse_args()
    print_accuracy_table(arguments.datasets_directory, arguments.model)
