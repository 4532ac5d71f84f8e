"""Count the events of `watch` on clips of birds, on series of fixed cameras and on single stills.

python benchmarks/events.py [--clips CLIP...] [--cameras DIRECTORY...] [--stills DIRECTORY...]

Each clip needs a JSON file of the same name that lists the xyxy boxes of each frame.
"""

import argparse
import json
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from markdown_table import print_header, print_row

import linepatrol
from linepatrol.media.discovery import find_photos
from linepatrol.media.video_io import read_frames
from linepatrol.structures.box_ops import compute_box_iou

# An event is a true positive if it overlaps a ground-truth box soon after its start.
MATCH_WINDOW_SECONDS = 2
MIN_MATCH_IOU = 0.1


def collect_start_events(source, **options):
    with TemporaryDirectory() as run_directory:
        events_path = linepatrol.watch(source, run_directory, **options).events_file
        lines = events_path.read_bytes().splitlines() if events_path.exists() else []
    return [event for event in map(json.loads, lines) if event["state"] == "start"]


def print_clip_row(clip_path, **options):
    boxes_by_frame = json.loads(clip_path.with_suffix(".json").read_bytes())
    timestamps = [frame.timestamp_ms / 1000 for frame in read_frames(clip_path, max_fps=0)]

    def is_true_positive(event):
        ground_truth = [
            box
            for timestamp, boxes in zip(timestamps, boxes_by_frame, strict=False)
            if 0 <= timestamp - event["seconds"] < MATCH_WINDOW_SECONDS
            for box in boxes
        ]
        iou = compute_box_iou(np.array([event["box"]]), np.reshape(ground_truth, (-1, 4)))
        return (iou > MIN_MATCH_IOU).any()

    events = collect_start_events(clip_path, **options)
    bird_events = [event for event in events if event["label"] == "bird"]
    print_row(
        clip_path.stem,
        max(map(len, boxes_by_frame)),
        len(bird_events),
        sum(map(is_true_positive, bird_events)),
        ", ".join(event["label"] for event in events if event["label"] != "bird"),
    )


def print_camera_row(directory, **options):
    """Treat the stills of `directory` as the series of one camera."""
    still_count = len(find_photos(directory))
    events = collect_start_events(directory, once=True, **options)
    hazards, faults = (
        Counter(event["label"] for event in events if bool(event["box"]) == has_box)
        for has_box in (True, False)
    )
    print_row(
        directory.name,
        still_count,
        hazards.total(),
        f"{100 * hazards.total() / still_count:.1f}",
        *(", ".join(f"{k} {v}" for k, v in sorted(counts.items())) for counts in (hazards, faults)),
    )


def print_still_event_counts(still_directory, **options):
    """Treat each still as a separate camera, so that each can start its own events."""
    paths = find_photos(still_directory)
    with TemporaryDirectory() as cameras_directory:
        for path in paths:
            Path(cameras_directory, path.stem).mkdir()
            Path(cameras_directory, path.stem, path.name).symlink_to(path.resolve())
        events = collect_start_events(f"{cameras_directory}/{{camera}}", once=True, **options)
    print(f"{still_directory}: {len(paths)} stills,", dict(Counter(e["label"] for e in events)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("--clips", "--cameras", "--stills"):
        parser.add_argument(name, type=Path, nargs="*", default=[])
    parser.add_argument("--model", default="corridor")
    arguments = parser.parse_args()
    if arguments.clips:
        print_header("Clip", "Max birds per frame", "Bird events", "True positives", "Other events")
    for clip in arguments.clips:
        print_clip_row(clip, model=arguments.model)
    if arguments.cameras:
        print_header("Camera", "Stills", "Hazard events", "Per 100 stills", "By class", "Faults")
    for directory in arguments.cameras:
        print_camera_row(directory, model=arguments.model)
    for directory in arguments.stills:
        print_still_event_counts(directory, model=arguments.model)
