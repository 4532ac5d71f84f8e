"""Measure the register's links on a simulated second flight of real photos.

    python benchmarks/register_linking.py DIRECTORY_OF_DATASETS WORK_DIRECTORY [--split train]

The photos of `defects` and `fittings` are shuffled onto towers. The second flight has new file
names, a crop, a rotation, a perspective change and another exposure. Some towers are left out, and
some labelled defects are painted out. Both runs are kept in WORK_DIRECTORY, and reused.
"""

import argparse
import shutil
import time
from collections import Counter
from datetime import date
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from markdown_table import print_header, print_row

import linepatrol
from linepatrol.data.loader import open_dataset
from linepatrol.media.image_io import encode_jpeg, read_photo
from linepatrol.structures.box_ops import compute_box_ioa, compute_box_iou

PHOTOS_PER_TOWER = 3
OMITTED_TOWER_FRACTION = 0.15
PAINTED_DEFECT_FRACTION = 0.2
MAX_CROP_FRACTION = 0.1
MAX_ROTATION_DEGREES = 5
MAX_PERSPECTIVE_FRACTION = 0.02
MIN_IOU = 0.3


class SimulatedPhoto(NamedTuple):
    source: object  # A `LabeledPhoto`.
    tower: int
    is_omitted: bool
    homography: np.ndarray
    gain: float
    defect_boxes: np.ndarray  # The labelled ones.
    is_painted: np.ndarray


def plan_flight(photos, defect_labels, rng):
    tower_count = -(-len(photos) // PHOTOS_PER_TOWER)
    omitted = rng.permutation(tower_count)[: round(OMITTED_TOWER_FRACTION * tower_count)]
    plans = []
    for index, source_index in enumerate(rng.permutation(len(photos))):
        source, tower = photos[source_index], index // PHOTOS_PER_TOWER
        boxes = source.ground_truth.xyxy[np.isin(source.ground_truth.labels, defect_labels)]
        is_painted = rng.random(len(boxes)) < PAINTED_DEFECT_FRACTION
        homography, gain = sample_homography(source.size_wh, rng), rng.uniform(0.7, 1.3)
        plans.append(
            SimulatedPhoto(source, tower + 1, tower in omitted, homography, gain, boxes, is_painted)
        )
    return plans


def sample_homography(size_wh, rng):
    corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1]], float)
    crop = rng.uniform(0, MAX_CROP_FRACTION)
    window = corners * (1 - crop) + rng.uniform(0, crop, 2)
    window += rng.uniform(-MAX_PERSPECTIVE_FRACTION, MAX_PERSPECTIVE_FRACTION, (4, 2))
    angle = rng.uniform(-MAX_ROTATION_DEGREES, MAX_ROTATION_DEGREES)
    rotation = cv2.getRotationMatrix2D(np.divide(size_wh, 2), angle, 1)
    window = cv2.transform((window * size_wh)[None], rotation)[0]
    return cv2.getPerspectiveTransform(np.float32(window), np.float32(corners * size_wh))


def render_second_photo(plan):
    pixels = read_photo(plan.source.path).pixels.copy()
    mask = np.zeros(pixels.shape[:2], np.uint8)
    for x0, y0, x1, y1 in plan.defect_boxes[plan.is_painted].round().astype(int):
        mask[max(y0 - 2, 0) : y1 + 2, max(x0 - 2, 0) : x1 + 2] = 255
    if mask.any():
        pixels = cv2.inpaint(pixels, mask, 3, cv2.INPAINT_TELEA)
    pixels = cv2.warpPerspective(
        pixels, plan.homography, plan.source.size_wh, borderMode=cv2.BORDER_REPLICATE
    )
    return encode_jpeg(cv2.convertScaleAbs(pixels, alpha=plan.gain), 90)


def inspect_flights(plans, directory):
    for index, plan in enumerate(plans):
        contents = {f"first/tower-{plan.tower}/A_{index}.jpg": plan.source.path.read_bytes()}
        if not plan.is_omitted:
            contents[f"second/tower-{plan.tower}/B_{index}.jpg"] = render_second_photo(plan)
        for name, content in contents.items():
            (directory / name).parent.mkdir(parents=True, exist_ok=True)
            # Without EXIF, no position or pose helps the matching.
            (directory / name).write_bytes(strip_metadata(content))
    rows = (f"L,{tower},{30 + tower / 300},110\n" for tower in range(1, plans[-1].tower + 1))
    (directory / "towers.csv").write_text("line,tower,latitude,longitude\n" + "".join(rows))
    for name in ("first", "second"):
        linepatrol.inspect(
            directory / name, directory / f"{name}-run", towers=directory / "towers.csv"
        )


def strip_metadata(jpeg):
    """Remove the APP1 to APP15 segments without recompressing the photo."""
    kept, offset = [jpeg[:2]], 2
    while jpeg[offset + 1] >= 0xE0:
        end = offset + 2 + int.from_bytes(jpeg[offset + 2 : offset + 4])
        kept += [jpeg[offset:end]] if jpeg[offset + 1] in (0xE0, 0xEE) else []
        offset = end
    return b"".join([*kept, jpeg[offset:]])


def transform_boxes(boxes, homography):
    corners = np.reshape(boxes, (-1, 4))[:, [0, 1, 2, 1, 2, 3, 0, 3]].reshape(-1, 4, 2)
    points = np.concatenate([corners, np.ones((len(corners), 4, 1))], axis=2) @ homography.T
    points = points[..., :2] / points[..., 2:]
    return np.hstack([points.min(axis=1), points.max(axis=1)])


def get_photo_index(sighting):
    return int(Path(sighting.photo_name).stem[2:])


def find_labelled_defect(box, defect_boxes):
    ious = compute_box_iou(np.array([box]), defect_boxes)[0]
    return int(ious.argmax()) if ious.max(initial=0) >= MIN_IOU else None


def is_painted(sighting, plan):
    painted = plan.defect_boxes[plan.is_painted]
    box = np.array([sighting.box])
    overlaps = np.append(compute_box_ioa(box, painted), compute_box_ioa(painted, box))
    return overlaps.max(initial=0) >= 0.5


def is_in_frame(sighting, plan):
    frame = np.array([[0, 0, *plan.source.size_wh]])
    return compute_box_ioa(transform_boxes(sighting.box, plan.homography), frame)[0, 0] >= 0.8


def is_same_defect(old, new, plan):
    """Judge by the known homography, and by the labels where both boxes are on labelled defects."""
    if get_photo_index(old) != get_photo_index(new):
        return False
    old_index = find_labelled_defect(old.box, plan.defect_boxes)
    new_index = find_labelled_defect(new.box, transform_boxes(plan.defect_boxes, plan.homography))
    if None not in (old_index, new_index):
        return old_index == new_index
    expected = transform_boxes(old.box, plan.homography).clip(0, plan.source.size_wh * 2)
    return compute_box_iou(expected, np.array([new.box]))[0, 0] >= MIN_IOU


def count_outcomes(changes, plans):
    counts = Counter()
    for change in changes:
        counts["repaired"] += change.defect.status == "repaired"
        if change.previous is None:
            continue
        status = change.current.status
        pairs = [(old, plans[get_photo_index(old)]) for old in change.previous.sightings]
        is_kept = False
        for new in change.current.sightings:
            matches = [(old, plan) for old, plan in pairs if is_same_defect(old, new, plan)]
            is_correct = any(not is_painted(old, plan) for old, plan in matches)
            counts["links"] += 1
            counts["wrong position"] += not matches
            counts["wrong"] += not is_correct
            is_kept |= is_correct
        present = [(old, plan) for old, plan in pairs if not is_painted(old, plan)]
        if pairs[0][1].is_omitted:
            counts["omitted"] += 1
            counts["omitted, not photographed"] += status == "not_photographed"
        elif not present:
            counts["painted"] += 1
            counts["painted, not seen"] += status == "not_seen"
        elif visible := [(old, plan) for old, plan in present if is_in_frame(old, plan)]:
            is_labelled = any(
                find_labelled_defect(old.box, plan.defect_boxes) is not None
                for old, plan in visible
            )
            for name in ("persisting", "labelled") if is_labelled else ("persisting",):
                counts[name] += 1
                counts[f"{name}, kept"] += is_kept
            counts["rechecked"] += is_kept and not any(s.finding for s in change.current.sightings)
            counts["unregistered"] += status == "not_photographed"
    return counts


def print_counts(counts):
    print_header("Simulated second flight", "Count", "Percent")
    for title, numerator, denominator in (
        ("Persisting defects that keep their ID", "persisting, kept", "persisting"),
        ("The same, of those that the dataset labels", "labelled, kept", "labelled"),
        ("Persisting defects that only the recheck found", "rechecked", "persisting"),
        ("Persisting defects reported `not_photographed`", "unregistered", "persisting"),
        ("Links to another position", "wrong position", "links"),
        ("Links to another position or to a painted-out defect", "wrong", "links"),
        ("Painted-out defects that are `not_seen`", "painted, not seen", "painted"),
        (
            "Defects of omitted towers that are `not_photographed`",
            "omitted, not photographed",
            "omitted",
        ),
    ):
        fraction = counts[numerator] / max(counts[denominator], 1)
        print_row(title, f"{counts[numerator]} of {counts[denominator]}", f"{100 * fraction:.1f}")
    print_row("Defects that became `repaired`", counts["repaired"], "")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_directory", type=Path)
    parser.add_argument("work_directory", type=Path)
    parser.add_argument("--split", choices=("train", "val"), default="val")
    parser.add_argument("--step", type=int, default=1, help="Use only every Nth photo.")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()

    directory = arguments.work_directory / f"{arguments.split}-{arguments.step}-{arguments.seed}"
    datasets = (open_dataset(arguments.data_directory / name) for name in ("defects", "fittings"))
    photos = [p for dataset in datasets for p in dataset.photos if p.split == arguments.split]
    classes = linepatrol.load().card.class_metadata
    defect_labels = [name for name, metadata in classes.items() if metadata.is_finding]
    rng = np.random.default_rng(arguments.seed)
    plans = plan_flight(photos[:: arguments.step], defect_labels, rng)
    if not (directory / "second-run" / "report.html").exists():
        inspect_flights(plans, directory)

    shutil.rmtree(directory / "workspace", ignore_errors=True)
    register = linepatrol.Register(directory / "workspace")
    register.add_runs(directory / "first-run", flown_on=date(2026, 3, 1))
    start = time.process_time()
    [second] = register.add_runs(directory / "second-run", flown_on=date(2026, 9, 1))
    milliseconds = 1000 * (time.process_time() - start) / second.flight.photo_count
    print_counts(count_outcomes(second.changes, plans))
    print(f"\nAdding {second.flight.photo_count} photos took {milliseconds:.0f} CPU ms each.")


if __name__ == "__main__":
    main()
