"""Measure how often embedded previews are accepted, and what they change in the detections.

python benchmarks/previews.py guard DIRECTORY_OF_LARGE_JPEGS
python benchmarks/previews.py accuracy DATASET
"""

import argparse
import random
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from inputs import embed_previews, encode_preview
from markdown_table import print_header, print_row

import linepatrol
from linepatrol.media.discovery import find_photos
from linepatrol.media.image_io import encode_jpeg, open_image, read_photo
from linepatrol.media.previews import decode_preview

STANDARD_LONG_SIDE = 960
FAST_LONG_SIDE = 576
MAIN_IMAGE_QUALITY = 93
PATCH_SIDE_FRACTIONS = 0.05, 0.15, 0.3
EDITS = {
    "None": lambda pixels, _: pixels,
    "Mirrored": lambda pixels, _: pixels[:, ::-1],
    "Rotated by 180°": lambda pixels, _: pixels[::-1, ::-1],
    "Cropped by 2%": lambda pixels, _: pixels[len(pixels) // 50 :, pixels.shape[1] // 50 :],
    **{
        f"A patch of {fraction:.0%} of the height": (
            lambda pixels, rng, fraction=fraction: paste_patch(pixels, fraction, rng)
        )
        for fraction in PATCH_SIDE_FRACTIONS
    },
}


def paste_patch(pixels, side_fraction, rng):
    """Return a copy in which a random square is replaced with another part of the image."""
    side, edited = int(side_fraction * len(pixels)), pixels.copy()
    source, target = (
        tuple(slice(start := rng.randrange(length - side), start + side) for length in shape)
        for shape in [pixels.shape[:2]] * 2
    )
    edited[target] = pixels[source]
    return edited


def is_preview_accepted(content):
    with open_image(Path("photo.jpg"), content) as image:
        return decode_preview(content, image, FAST_LONG_SIDE) is not None


def measure_guard(directory):
    """Edit each main image, and leave no trace of that in the metadata or the MPF index."""
    paths, accepted_counts, rng = find_photos(directory), dict.fromkeys(EDITS, 0), random.Random(0)
    for path in paths:
        pixels = read_photo(path).pixels
        preview = encode_preview(pixels, STANDARD_LONG_SIDE)
        for name, edit in EDITS.items():
            main_image = encode_jpeg(np.ascontiguousarray(edit(pixels, rng)), MAIN_IMAGE_QUALITY)
            accepted_counts[name] += is_preview_accepted(embed_previews(main_image, preview))
    print_header("Edit of the main image", f"Previews accepted, of {len(paths)}")
    for name, count in accepted_counts.items():
        print_row(name, count)


def measure_accuracy(dataset):
    """Evaluate `dataset`, and a copy of it whose validation JPEGs have previews."""
    with TemporaryDirectory() as directory:
        copy = shutil.copytree(dataset, Path(directory, "copy"), copy_function=shutil.copyfile)
        accepted_count = 0
        for path in (copy / "val").rglob("*.jpg"):
            preview = encode_preview(read_photo(path).pixels, STANDARD_LONG_SIDE)
            path.write_bytes(content := embed_previews(path.read_bytes(), preview))
            accepted_count += is_preview_accepted(content)
        print(f"{accepted_count} photos are large enough to use their preview.")
        print_header("Effort", "Main images, AP50 / AP", "Previews")
        for effort in ("fast", "standard"):
            results = (
                linepatrol.evaluate(s, effort=effort).summary.overall for s in (dataset, copy)
            )
            print_row(effort, *(f"{r.ap50:.1%} / {r.ap:.1%}" for r in results))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("subject", choices=("guard", "accuracy"))
    parser.add_argument("directory", type=Path)
    arguments = parser.parse_args()
    {"guard": measure_guard, "accuracy": measure_accuracy}[arguments.subject](arguments.directory)
