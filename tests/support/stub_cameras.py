"""Rendered camera views with planted hazards, and a stub model that detects exactly those."""

import itertools
import math
import time
from datetime import datetime
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from linepatrol.inference.detector import Detector
from linepatrol.inference.pipeline import InferencePipeline
from linepatrol.inference.predictor import Predictor
from linepatrol.media.image_io import encode_jpeg
from linepatrol.model_io.onnx_file import read_model_card
from linepatrol.model_io.registry import resolve_model_path

LABELS = "bird", "machinery", "smoke"  # Tinted red, green and blue.
VIEW_WH = 320, 192

_frame_indices = itertools.count()


class Hazard(NamedTuple):
    label: str
    x: int
    y: int = 100
    look: int = 0  # The seed of its texture.
    is_detectable: bool = True  # Otherwise it is gray, which the model misses.


@cache
def _render_texture(seed, size_wh, cell_px):
    shape = [math.ceil(side / cell_px) for side in size_wh[::-1]]
    cells = np.random.default_rng(seed).uniform(70, 180, shape)
    return cv2.resize(np.float32(cells), size_wh, interpolation=cv2.INTER_CUBIC)


def render_view(hazards=(), scene=0, exposure=1.0):
    """Return RGB pixels. Another `scene` is a turned camera. A moving line prevents a freeze."""
    pixels = cv2.merge([_render_texture(1000 + scene, VIEW_WH, 20)] * 3)
    for label, x, y, look, is_detectable in hazards:
        tint = np.eye(3)[LABELS.index(label)] - (0.299, 0.587, 0.114)[LABELS.index(label)]
        texture = _render_texture(look, (40, 40), 6)[..., None]
        pixels[y : y + 40, x : x + 40] = texture + 80 * tint * is_detectable
    pixels[next(_frame_indices) % VIEW_WH[1]] += 4
    return cv2.convertScaleAbs(pixels, alpha=exposure)


def write_still(directory, hazards=(), age_seconds=0, **view_options):
    """Upload a still whose name gives its capture time, and return its path."""
    directory.mkdir(parents=True, exist_ok=True)
    capture_time = datetime.fromtimestamp(time.time() - age_seconds)
    path = directory / f"{capture_time:%Y%m%d-%H%M%S}_{time.time_ns()}.jpg"
    (directory / ".upload").write_bytes(encode_jpeg(render_view(hazards, **view_options), 92))
    return (directory / ".upload").rename(path)


def detect_tinted_blocks(image):
    planes, boxes, scores = cv2.split(image), [], []
    for channel in range(3):
        others = cv2.max(planes[channel - 1], planes[channel - 2])
        if not (mask := cv2.subtract(planes[channel], others) > 15).any():
            continue
        for x, y, width, height, _ in cv2.connectedComponentsWithStats(np.uint8(mask))[2][1:]:
            if min(width, height) >= 12:
                boxes.append((x, y, x + width, y + height))
                scores.append(0.9 * np.eye(3)[channel])
    return np.float32(boxes).reshape(-1, 4), np.float32(scores).reshape(-1, 3)


@cache
def create_stub_detector():
    card = read_model_card(resolve_model_path("corridor"))
    entries = {entry.name: entry for entry in card.classes}
    card = card.model_copy(update={"classes": [entries[label] for label in LABELS]})
    predictor = Predictor(detect_tinted_blocks, card.class_metadata, VIEW_WH[0], card.suppression)
    return Detector(InferencePipeline(predictor, "fast"), card)
