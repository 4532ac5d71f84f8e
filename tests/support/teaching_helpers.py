"""A tiny source of head weights, and photos of colored squares that its encoder can tell apart."""

import numpy as np
from PIL import Image

from linepatrol.model_io.onnx_file import read_model_card
from linepatrol.model_io.registry import resolve_model_path
from linepatrol.model_io.weights import save_weights
from linepatrol.modeling.detectors.patrolvit import PatrolVitSpec
from linepatrol.modeling.hub import ENCODER_DIRECTORY_ENV_VAR
from linepatrol.teaching import encoding, few_shot_trainer, head_training, starting_model
from support.tiny_encoder import write_tiny_encoder

SIZE_WH = (640, 160)


def use_tiny_head_source(monkeypatch, directory):
    """Replace `hardware-large` with random weights on the tiny encoder, and shorten training."""
    encoder, _ = write_tiny_encoder(directory)
    monkeypatch.setenv(ENCODER_DIRECTORY_ENV_VAR, str(directory))
    card = read_model_card(resolve_model_path("hardware-large"))
    card = card.model_copy(update={"encoder": encoder})
    path = directory / "source.onnx"
    path.touch()
    network = PatrolVitSpec(encoder=encoder, width=16).build_network(len(card.classes))
    save_weights(network, card, path)
    monkeypatch.setattr(starting_model, "HEAD_SOURCE_MODEL", path)
    monkeypatch.setattr(few_shot_trainer, "_STEPS_AT_TEN_PHOTOS", 30)
    monkeypatch.setattr(head_training, "_NEW_CLASS_LOGIT", -2)
    monkeypatch.setattr(encoding, "_MAX_CROPS_PER_PHOTO", 2)


def write_square_photo(path, seed, count=2):
    """Write a photo of `count` red squares on a random texture, and return their xyxy boxes."""
    rng = np.random.default_rng(seed)
    texture = Image.fromarray(rng.integers(60, 200, (6, 24), np.uint8))
    pixels = np.array(texture.resize(SIZE_WH, Image.Resampling.BICUBIC).convert("RGB"))
    boxes = []
    for index in range(count):
        x, y = 320 * index + int(rng.integers(20, 250)), int(rng.integers(10, 100))
        pixels[y : y + 32, x : x + 32] = (230, 20, 20)
        boxes.append((x, y, x + 32, y + 32))
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)
    return boxes


def write_square_dataset(directory, seeds, label="kite"):
    """Write a YOLO dataset with one photo per seed."""
    for seed in seeds:
        path = directory / f"{seed}.png"
        boxes = np.array(write_square_photo(path, seed)) / (SIZE_WH * 2)
        rows = np.hstack([(boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]])
        path.with_suffix(".txt").write_text("".join(f"0 {x} {y} {w} {h}\n" for x, y, w, h in rows))
    (directory / "classes.txt").write_text(f"{label}\n")
    return directory
