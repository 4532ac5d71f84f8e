"""Convert Svanström's video clips of distant birds to a YOLO dataset.

Usage: python extract_birds.py CLIPS OUT

Beside each clip in the directory CLIPS, a JSON file lists the xyxy boxes of each frame.
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from linepatrol.data.annotations import Split
from linepatrol.data.manifest import DatasetManifest
from synthetic.dataset_writer import SceneFile, write_dataset
from synthetic.scene import Scene

FRAME_STRIDE = 20
FIRST_VALIDATION_CLIP_NUMBER = 35
JPEG_QUALITY = 92


def iter_frames(clip_directory: Path) -> Iterator[SceneFile]:
    for clip_path in sorted(clip_directory.glob("*.mp4")):
        clip_number = int(clip_path.stem.rpartition("_")[2])
        split: Split = "train" if clip_number < FIRST_VALIDATION_CLIP_NUMBER else "val"
        capture = cv2.VideoCapture(str(clip_path))
        for index, boxes in enumerate(json.loads(clip_path.with_suffix(".json").read_bytes())):
            is_read, frame = capture.read()
            if is_read and index % FRAME_STRIDE == 0:
                pixels = frame[..., ::-1].astype(np.float32) / 255
                scene = Scene(pixels, ["bird"] * len(boxes), [*np.array(boxes, float)], {"bird"})
                yield SceneFile(scene, clip_path.stem, index, JPEG_QUALITY, split)


if __name__ == "__main__":
    clip_directory, output_directory = map(Path, sys.argv[1:])
    write_dataset(iter_frames(clip_directory), DatasetManifest(), output_directory)
