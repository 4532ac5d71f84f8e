"""Drawings of tower cranes and mobile cranes."""

import cv2
import numpy as np
from numpy.random import Generator

from synthetic.compositing import (
    blend_sprite,
    convert_hsv,
    draw_polyline,
)
from synthetic.cutouts import sample_cutout
from synthetic.scene import Floats
from synthetic.sources import SourcePhotos


def draw_lattice(sprite: Floats, start: Floats, end: Floats, width: float, color: Floats) -> None:
    length = np.linalg.norm(end - start)
    offset = np.array([1, -1]) * (end - start)[::-1] / length * width / 2
    nodes = np.linspace(start, end, max(3, round(length / width)))
    for points in ([start + offset, end + offset], [start - offset, end - offset]):
        draw_polyline(sprite, points, color, 2)
    draw_polyline(sprite, nodes + offset * (-1) ** np.arange(len(nodes))[:, None], color, 1)


def draw_crane(sources: SourcePhotos, rng: Generator) -> Floats:
    """Draw a tower crane, or a mobile crane with a raised boom."""
    uniform = rng.uniform
    sprite = np.zeros((320, 400, 4), np.float32)
    hue, saturation, value = [
        (0.13, 0.85, 0.85),
        (0.1, 0.85, 0.85),
        (0.01, 0.8, 0.7),
        (0.6, 0.6, 0.55),
        (0, 0, 0.85),
        (0, 0, 0.2),
    ][rng.integers(6)]
    color = np.append(
        convert_hsv(hue, saturation * uniform(0.6, 1), value * uniform(0.6, 1.1)), np.float32(1)
    )
    dark, base = np.array([0.15, 0.15, 0.15, 1]), np.array([130.0, 315.0])
    if rng.random() < 0.55:
        pivot, width = base - (0, uniform(110, 240)), uniform(5, 10)
        slope = uniform(-1.1, -0.4) if rng.random() < 0.2 else rng.normal(0, 0.1)
        direction = np.array([np.cos(slope), np.sin(slope)])
        tip = pivot + direction * min(uniform(90, 250), (pivot[1] - 5) / max(-direction[1], 0.01))
        tail, apex = pivot - (uniform(30, 70), 0), pivot - (0, uniform(14, 36))
        draw_lattice(sprite, base, pivot, width, color)
        for end in (tip, tail):
            draw_lattice(sprite, pivot, end, 0.75 * width, color)
        if rng.random() < 0.75:
            draw_polyline(sprite, [pivot, apex], color, 4)
            draw_polyline(sprite, [tail, apex, pivot + 0.65 * (tip - pivot)], color, 1)
        draw_polyline(
            sprite, [tail + np.array([5, 2]), tail + np.array([5, 10])], (0.5, 0.5, 0.5, 1), 11
        )
        draw_polyline(
            sprite, [pivot + np.array([6, 7]), pivot + np.array([9, 7])], (0.8, 0.8, 0.8, 1), 8
        )
        hook = pivot + uniform(0.3, 0.95) * (tip - pivot)
    else:
        pivot, elevation = base - (0, 26), uniform(0.6, 1.4)
        hook = pivot + uniform(120, 260) * np.array([np.cos(elevation), -np.sin(elevation)])
        if rng.random() < 0.3:
            draw_lattice(sprite, pivot, hook, uniform(5, 8), color)
        else:
            for fraction, thickness, shade in (
                (1, 4, dark if rng.random() < 0.4 else color),
                (0.7, 6, color),
                (0.4, 9, color),
            ):
                draw_polyline(sprite, [pivot, pivot + fraction * (hook - pivot)], shade, thickness)
        body = cv2.resize(
            sample_cutout(sources, "cranes", "crane", rng),
            (int(uniform(55, 105)), 38),
            interpolation=cv2.INTER_AREA,
        )
        blend_sprite(
            sprite, body, int(base[0] - uniform(0.3, 0.7) * body.shape[1]), int(base[1]) - 36
        )
    hook_end = hook + np.array([0, uniform(0.1, 0.7) * (base[1] - hook[1])])
    draw_polyline(sprite, [hook, hook_end], dark * 0.7, 1)
    draw_polyline(sprite, [hook_end, hook_end + np.array([0, 3])], dark, 4)
    x, y, width, height = cv2.boundingRect((sprite[..., 3] > 0).astype(np.uint8))
    return sprite[y : y + height, x : x + width]
