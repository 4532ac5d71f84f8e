"""Sprites cut out of real training photos."""

from functools import cache

import cv2
import numpy as np
from numpy.random import Generator

from linepatrol import RefusedError
from linepatrol.data.annotations import LabeledPhoto
from synthetic.compositing import (
    create_sprite,
)
from synthetic.scene import Floats, load_scene
from synthetic.sources import SourcePhotos

MAX_ATTEMPT_COUNT = 1000
CUTOUT_SIDE = 128
_COLOR_MODEL_SHAPE = (1, 65)  # Of GrabCut's working arrays.


@cache
def extract_cutout(photo: LabeledPhoto, label: str) -> Floats | None:
    """Segment the largest `label` box with GrabCut. Return None for an implausible mask."""
    scene = load_scene(photo, CUTOUT_SIDE)
    boxes = [box for name, box in zip(scene.labels, scene.boxes, strict=True) if name == label]
    if not boxes:
        return None
    box = max(boxes, key=lambda box: np.prod(box[2:] - box[:2]))
    x0, y0, x1, y1 = box.clip(2, np.tile(scene.size_wh - 2, 2)).astype(int).tolist()
    if min(x1 - x0, y1 - y0) < 24:
        return None
    mask = np.zeros(scene.pixels.shape[:2], np.uint8)
    cv2.setRNGSeed(0)
    cv2.grabCut(
        (scene.pixels * 255).astype(np.uint8),
        mask,
        (x0, y0, x1 - x0, y1 - y0),
        np.zeros(_COLOR_MODEL_SHAPE),
        np.zeros(_COLOR_MODEL_SHAPE),
        2,
        cv2.GC_INIT_WITH_RECT,
    )
    alpha = (mask == cv2.GC_PR_FGD)[y0:y1, x0:x1]
    if (
        not 0.25 < alpha.mean() < 0.8
        or min(alpha.any(axis=0).mean(), alpha.any(axis=1).mean()) < 0.8
    ):
        return None
    return create_sprite(scene.pixels[y0:y1, x0:x1], alpha.astype(np.float32))


def sample_cutout(sources: SourcePhotos, dataset_name: str, label: str, rng: Generator) -> Floats:
    for _ in range(MAX_ATTEMPT_COUNT):
        if (sprite := extract_cutout(sources.sample_photo(dataset_name, rng), label)) is not None:
            return sprite
    raise _build_no_cutout_error(dataset_name, label)


def sample_distractor(sources: SourcePhotos, rng: Generator) -> Floats:
    """Fill a machine's outline with part of a street, so that the seam identifies no class."""
    alpha = sample_cutout(sources, "machinery", "machinery", rng)[::-1, :, 3]
    pixels = load_scene(sources.sample_photo("streets", rng), 400).pixels
    top, left = rng.integers(
        np.array(pixels.shape[:2]) // (2, 400), np.array(pixels.shape[:2]) - 60
    )
    return create_sprite(
        cv2.resize(pixels[top : top + 60, left : left + 60], alpha.shape[::-1]), alpha
    )


def sample_flame(sources: SourcePhotos, rng: Generator) -> Floats:
    """Extract a real flame by its brightness and redness."""
    for _ in range(MAX_ATTEMPT_COUNT):
        scene = load_scene(sources.sample_photo("flames", rng))
        if not scene.boxes:
            continue
        x0, y0, x1, y1 = scene.boxes[rng.integers(len(scene.boxes))].astype(int)
        crop = scene.pixels[y0:y1, x0:x1]
        if min(crop.shape[:2]) < 16:
            continue
        red, blue = crop[..., 0], crop[..., 2]
        window = np.outer(*(np.hanning(side) for side in red.shape)) ** 0.3
        alpha = (
            ((red - 0.55) * 4).clip(0, 1)
            * np.maximum((red - blue) * 4 - 0.4, (red - 0.94) * 20).clip(0, 1)
            * window
        )
        if alpha.mean() > 0.2:
            return create_sprite(crop, alpha.astype(np.float32))
    raise _build_no_cutout_error("flames", "flame")


def _build_no_cutout_error(dataset_name: str, label: str) -> RefusedError:
    return RefusedError(
        f"No '{label}' box of dataset '{dataset_name}' could be segmented in {MAX_ATTEMPT_COUNT} "
        "attempts. Add photos with larger objects."
    )
