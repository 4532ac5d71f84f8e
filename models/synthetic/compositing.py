"""Noise, drawing and sprites. A sprite is (H, W, 4) RGBA with premultiplied alpha."""

import colorsys

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from synthetic.scene import Floats, Scene


def sample_log_uniform(low: float, high: float, rng: Generator) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def convert_hsv(hue: float, saturation: float, value: float) -> Floats:
    return np.array(colorsys.hsv_to_rgb(hue % 1, saturation, value), np.float32)


def generate_noise(
    shape: tuple[int, ...],
    cell_size: float,
    rng: Generator,
    octave_count: int = 3,
    max_grid_side: int = 256,
) -> Floats:
    """Return fractal noise of `shape[:2]`, with a standard deviation of about 1."""
    noise = np.zeros(shape[:2], np.float32)
    for octave in range(octave_count):
        grid_shape = (
            (np.array(shape[:2]) * 2**octave / cell_size).clip(2, max_grid_side).astype(int)
        )
        grid = rng.standard_normal(grid_shape, np.float32)
        noise += 0.6**octave * cv2.resize(grid, shape[1::-1], interpolation=cv2.INTER_CUBIC)
    return noise


def create_sprite(colors: Floats, alpha: Floats) -> Floats:
    return np.dstack([colors * alpha[..., None], alpha]).astype(np.float32)


def blend_sprite(target: Floats, sprite: Floats, left: int, top: int) -> None:
    """Composite `sprite` over `target` in place, clipped to the bounds of `target`."""
    region = target[
        max(top, 0) : max(top + sprite.shape[0], 0), max(left, 0) : max(left + sprite.shape[1], 0)
    ]
    visible = sprite[max(-top, 0) :, max(-left, 0) :][: region.shape[0], : region.shape[1]]
    region *= 1 - visible[..., 3:]
    region += visible[..., : target.shape[2]]


def transform_sprite(sprite: Floats, scale: float, angle_degrees: float) -> Floats:
    size_wh = np.maximum(np.array(sprite.shape[1::-1]) * scale, 2).round().astype(int)
    resized = cv2.resize(
        sprite, size_wh.tolist(), interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
    )
    matrix = cv2.getRotationMatrix2D((size_wh / 2).tolist(), angle_degrees, 1)
    rotated_wh = np.ceil(np.abs(matrix[:, :2]) @ size_wh).astype(int)
    matrix[:, 2] += (rotated_wh - size_wh) / 2
    return cv2.warpAffine(resized, matrix, rotated_wh.tolist())


def find_mask_box(
    mask: Floats, left: int, top: int, scene: Scene, threshold: float = 0.25
) -> Floats | None:
    """Return the box of `mask` inside `scene`, or None if a side is under 3 pixels."""
    width, height = scene.size_wh.astype(int)
    visible = mask[max(-top, 0) : max(height - top, 0), max(-left, 0) : max(width - left, 0)]
    if not visible.size:
        return None
    x, y, box_width, box_height = cv2.boundingRect((visible > threshold).astype(np.uint8))
    if min(box_width, box_height) < 3:
        return None
    left, top = x + max(left, 0), y + max(top, 0)
    return np.array([left, top, left + box_width, top + box_height], float)


def match_atmosphere(sprite: Floats, scene: Scene, rng: Generator) -> Floats:
    """Apply the scene's exposure, a random amount of haze and a slight blur."""
    mean_color = scene.pixels[::8, ::8].mean(axis=(0, 1))
    exposure = np.clip(0.45 + 1.3 * mean_color.mean(), 0.4, 1) * rng.uniform(0.75, 1.1)
    haze = rng.uniform(0, 0.6) ** 2
    colors = (
        sprite[..., :3] * np.float32(exposure * (1 - haze))
        + np.float32(haze) * mean_color * sprite[..., 3:]
    )
    return cv2.GaussianBlur(np.dstack([colors, sprite[..., 3]]), (0, 0), rng.uniform(0.3, 0.8))


def draw_polyline(image: Floats, points: ArrayLike, color: ArrayLike, thickness: float) -> None:
    cv2.polylines(
        image,
        [np.rint(points).astype(np.int32)],
        False,
        np.asarray(color).tolist(),
        max(1, round(thickness)),
    )


def draw_conductors(scene: Scene, anchor_xy: Floats, rng: Generator) -> None:
    """Draw one conductor through `anchor_xy` and up to three parallel to it."""
    angle = rng.normal(0, 0.5)
    direction, normal = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    distances = np.linspace(-900, 900, 30)[:, None]
    curve = anchor_xy + distances * direction - distances**2 * normal * rng.uniform(0, 2e-4)
    mask = np.zeros(scene.pixels.shape[:2], np.uint8)
    thickness, spacing = int(rng.choice([1, 1, 1, 2, 3])), rng.uniform(-90, 90)
    for index in range(rng.integers(1, 5)):
        points = np.rint(16 * (curve + index * spacing * normal)).astype(np.int32)
        cv2.polylines(mask, [points], False, 255, thickness, cv2.LINE_AA, shift=4)
    rows, columns = np.nonzero(mask)
    opacity = mask[rows, columns, None] / 255 * rng.uniform(0.6, 1)
    scene.pixels[rows, columns] += opacity * (
        rng.uniform(0.1, 0.85) ** 2 - scene.pixels[rows, columns]
    )


def draw_beam(
    scene: Scene, center_xy: Floats, angle_degrees: float, width: float, rng: Generator
) -> None:
    """Draw a steel, wooden or concrete beam with two lit faces."""
    shape = max(3, round(width)), round(min(width * rng.uniform(6, 30), 600))
    color = convert_hsv(rng.uniform(0.03, 0.12), rng.uniform(0, 0.7) ** 2, rng.uniform(0.2, 0.9))
    shading = 1 + 0.08 * generate_noise(shape, width, rng)
    shading[round(shape[0] * rng.uniform(0.2, 0.8)) :] *= rng.uniform(0.4, 0.9)
    sprite = transform_sprite(
        create_sprite(shading[..., None] * color, np.ones(shape, np.float32)), 1, angle_degrees
    )
    blend_sprite(scene.pixels, sprite, *(center_xy - np.array(sprite.shape[1::-1]) / 2).astype(int))
