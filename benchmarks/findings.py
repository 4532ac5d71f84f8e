"""Compare a model's raw defect boxes with the findings that `inspect` merges them into.

python benchmarks/findings.py DATASET

Only the validation split is inspected. Each labelled defect is matched to at most one box.
"""

import argparse
import json
from collections import Counter, defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from markdown_table import print_header, print_row

import linepatrol
from linepatrol.data.loader import open_dataset
from linepatrol.inference.tracking import match_greedily
from linepatrol.structures.box_ops import compute_box_ioa, compute_box_iou, is_inside_window
from linepatrol.structures.detections import Detections

NESTED_IOA = 0.8


def inspect_photos(paths):
    """Return the raw detections, the findings, and the labels of the classes that are findings.

    The detections and the findings are lists of (label, xyxy box) by photo file name.
    """
    with TemporaryDirectory() as run_directory:
        inspection = linepatrol.inspect(paths, run_directory)
        lines = Path(run_directory, "detections.jsonl").read_bytes().splitlines()
    detections, findings = defaultdict(list), defaultdict(list)
    for row in map(json.loads, lines):
        detections[Path(row["image"]).name] = [(d["label"], d["box"]) for d in row["detections"]]
    for entry in inspection.findings:
        findings[entry.photo.file.display_path.name].append(
            (entry.finding.label, entry.finding.box)
        )
    class_metadata = inspection.flight.run_config.classes
    return detections, findings, [label for label, m in class_metadata.items() if m.is_finding]


def count_photo_matches(detections, ground_truth):
    iou = compute_box_iou(detections.xyxy, ground_truth.xyxy)
    is_same_class = detections.labels[:, None] == ground_truth.labels
    centers = np.tile((detections.xyxy[:, :2] + detections.xyxy[:, 2:]) / 2, 2)
    has_center_inside = is_inside_window(centers[:, None], ground_truth.xyxy)
    is_nested = compute_box_ioa(detections.xyxy, detections.xyxy) >= NESTED_IOA
    return {
        "Boxes": len(detections),
        "Pairs with one box 80% inside the other": int(np.triu(is_nested | is_nested.T, 1).sum()),
        "Labelled defects": len(ground_truth),
        "Matched: same class, IoU 0.5": len(match_greedily(iou * is_same_class, 0.5)),
        "Matched: same class, IoU 0.3": len(match_greedily(iou * is_same_class, 0.3)),
        "Matched: any class, IoU 0.5": len(match_greedily(iou, 0.5)),
        "Matched: any class, IoU 0.3": len(match_greedily(iou, 0.3)),
        "Matched: any class, centre inside": len(match_greedily(has_center_inside * (1 + iou), 1)),
    }


def count_dataset_matches(boxes_by_photo, photos, labels):
    counts = Counter()
    for photo in photos:
        pairs = [(label, box) for label, box in boxes_by_photo[photo.path.name] if label in labels]
        detections = Detections.from_lists([label for label, _ in pairs], [box for _, box in pairs])
        ground_truth = photo.ground_truth[np.isin(photo.ground_truth.labels, labels)]
        counts.update(count_photo_matches(detections, ground_truth))
    return counts


def print_comparison_table(dataset_path):
    photos = [photo for photo in open_dataset(dataset_path).photos if photo.split == "val"]
    detections, findings, labels = inspect_photos([photo.path for photo in photos])
    finding_counts = count_dataset_matches(findings, photos, labels)
    print_header(f"On {len(photos)} photos", "Raw boxes", "Findings")
    for name, detection_count in count_dataset_matches(detections, photos, labels).items():
        print_row(name, detection_count, finding_counts[name])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path)
    print_comparison_table(parser.parse_args().dataset)
