"""Copy the model-labelled datasets, with the corrections of `label_corrections.csv`.

    python correct_labels.py DIRECTORY_OF_DATASETS OUT

A second model found these errors in the training boxes. Coordinates are in pixels.
"""

import csv
import shutil
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np
import yaml
from PIL import Image

CORRECTIONS_PATH = Path(__file__).with_name("label_corrections.csv")
MAX_ROUNDING_ERROR_PX = 1.5


def apply_correction(dataset_directory: Path, correction: Mapping[str, str]) -> None:
    """Add a box to a training photo of a YOLO dataset, or remove one from it."""
    photo_path = dataset_directory / "train" / "images" / correction["photo"]
    label_path = dataset_directory / "train" / "labels" / f"{photo_path.stem}.txt"
    class_names = yaml.safe_load((dataset_directory / "data.yaml").read_bytes())["names"]
    with Image.open(photo_path) as image:
        scale = np.array([1, *image.size, *image.size])
    x0, y0, x1, y1 = (float(correction[key]) for key in ("x0", "y0", "x1", "y1"))
    row = [class_names.index(correction["label"]), (x0 + x1) / 2, (y0 + y1) / 2, x1 - x0, y1 - y0]
    rows = np.array(label_path.read_text().split(), float).reshape(-1, 5) * scale
    if correction["action"] == "add":
        rows = np.vstack([rows, row])
    else:
        is_same_box = (abs(rows - row) <= MAX_ROUNDING_ERROR_PX).all(axis=1)
        [index] = np.flatnonzero(is_same_box & (rows[:, 0] == row[0]))
        rows = np.delete(rows, index, axis=0)
    np.savetxt(label_path, rows / scale, "%d %.5f %.5f %.5f %.5f")


def write_corrected_datasets(
    source_directory: Path, output_directory: Path, corrections: Iterable[Mapping[str, str]]
) -> None:
    copied_names: set[str] = set()
    for correction in corrections:
        if (name := correction["dataset"]) not in copied_names:
            # `copyfile` leaves the copies of read-only files writable.
            shutil.copytree(
                source_directory / name, output_directory / name, copy_function=shutil.copyfile
            )
            copied_names.add(name)
        apply_correction(output_directory / name, correction)


if __name__ == "__main__":
    source, output = map(Path, sys.argv[1:])
    with CORRECTIONS_PATH.open(newline="") as file:
        write_corrected_datasets(source, output, csv.DictReader(file))
