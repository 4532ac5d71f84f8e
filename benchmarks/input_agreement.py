"""Compare a detector's result for a large JPEG file with that of its array, and of `detect`.

python benchmarks/input_agreement.py PHOTO_DIRECTORY... [--effort E]
"""

import argparse
from collections import Counter

import numpy as np
from PIL import Image, ImageOps

import linepatrol
from linepatrol.media.discovery import find_photos
from linepatrol.media.image_io import read_header
from linepatrol.structures.box_ops import compute_box_iou

MIN_LONG_SIDE = 1920  # At `standard`, `detect` decodes smaller photos at full size too.


def print_agreement(title, pairs, thresholds):
    """Match each reported box of either result to the other's boxes, reported or not."""
    ious, score_differences, differing_count = [], [], 0
    for pair in pairs:
        reported = [result.filter_by_score(thresholds) for result in pair]
        differing_count += Counter(reported[0].labels) != Counter(reported[1].labels)
        for boxes, others in zip(reported, reversed(pair), strict=True):
            is_same_class = boxes.labels[:, None] == others.labels
            matrix = compute_box_iou(boxes.xyxy, others.xyxy) * is_same_class
            for score, row in zip(boxes.scores, matrix, strict=True):
                ious.append(row.max(initial=0))
                other_score = others.scores[row.argmax()] if row.any() else 0
                score_differences.append(abs(score - other_score))
    print(f"{title}: class counts differ on {differing_count} of {len(pairs)} photos.")
    print("  IoU median, 5th percentile, minimum:", np.percentile(ious, (50, 5, 0)).round(3))
    print(
        "  Score difference median, 95th percentile, maximum:",
        np.percentile(score_differences, (50, 95, 100)).round(3),
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directories", nargs="+")
    parser.add_argument("--effort", default="standard")
    arguments = parser.parse_args()
    paths = find_photos(arguments.directories)
    paths = [path for path in paths if max(read_header(path).size_wh) >= MIN_LONG_SIDE]
    thresholds = linepatrol.load(effort=arguments.effort).thresholds
    detector = linepatrol.load(effort=arguments.effort, min_score=0.05)
    results = detector(paths)
    arrays = (np.asarray(ImageOps.exif_transpose(Image.open(path))) for path in paths)
    for title, others in (
        ("Array", map(detector, arrays)),
        ("detect", map(detector.detect_path, paths)),
    ):
        print_agreement(title, [*zip(results, others, strict=True)], thresholds)


if __name__ == "__main__":
    main()
