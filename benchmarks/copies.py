"""Measure the recall of duplicate detection in `data check` on transformed copies of real photos.

python benchmarks/copies.py DATASET
"""

import argparse
import random
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from markdown_table import print_header, print_row
from PIL import Image, ImageEnhance, ImageOps

import linepatrol
from linepatrol.data.loader import open_dataset
from linepatrol.utils.concurrency import map_in_order

SPLITS = "train", "val"


def resize_randomly(image, rng):
    scale = rng.uniform(0.3, 1.3)
    resampling = rng.choice([Image.Resampling.BILINEAR, Image.Resampling.LANCZOS])
    return image.resize((round(image.width * scale), round(image.height * scale)), resampling)


def jitter_colors(image, rng):
    for enhancer in (ImageEnhance.Brightness, ImageEnhance.Contrast, ImageEnhance.Color):
        image = enhancer(image).enhance(rng.uniform(0.65, 1.35))
    hue, saturation, value = image.convert("HSV").split()
    hue_shift = rng.randrange(-25, 26)
    shifted_hue = hue.point(lambda level: (level + hue_shift) % 256)
    return Image.merge("HSV", (shifted_hue, saturation, value)).convert("RGB")


TRANSFORMS = {
    "mirrored and resized": lambda image, rng: resize_randomly(ImageOps.mirror(image), rng),
    "mirrored and resized to 640x360": lambda image, _: ImageOps.mirror(image).resize((640, 360)),
    "rotated by a multiple of 90 degrees": lambda image, rng: image.rotate(
        rng.choice([90, 180, 270]), expand=True
    ),
    "rotated by any angle": lambda image, rng: image.rotate(
        rng.uniform(0, 360), Image.Resampling.BILINEAR, expand=rng.random() < 0.5
    ),
    "colour-jittered": jitter_colors,
    "cropped by 5%": lambda image, _: image.crop((image.width // 20, 0, *image.size)),
}


def write_leaking_dataset(photos, transform, output_directory):
    """Write `photos` as the training split and transformed copies as the validation split."""

    def write_pair(index):
        source_path, rng = photos[index].path, random.Random(index)
        shutil.copyfile(source_path, output_directory / "train" / f"{index}{source_path.suffix}")
        with Image.open(source_path) as image:
            duplicate = transform(image.convert("RGB"), rng)
        duplicate.save(output_directory / "val" / f"{index}.jpg", quality=rng.randrange(60, 96))
        for split in SPLITS:
            (output_directory / split / f"{index}.xml").write_text("<annotation/>")

    for split in SPLITS:
        (output_directory / split).mkdir()
    list(map_in_order(write_pair, range(len(photos))))


def print_recall_table(dataset_path):
    photos = open_dataset(dataset_path).photos
    print_header("Transform", "Flagged as duplicates")
    for name, transform in TRANSFORMS.items():
        with TemporaryDirectory() as directory:
            write_leaking_dataset(photos, transform, Path(directory))
            result = linepatrol.check_data(directory, out=None)
        print_row(name, f"{len(result.copies)} of {len(photos)}")
    result = linepatrol.check_data(dataset_path, out=None)
    print_row("none (false positives)", f"{len(result.copies)} of {result.parts['val']}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path, help="a dataset whose splits have no site in common")
    print_recall_table(parser.parse_args().dataset)
