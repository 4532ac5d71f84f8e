"""Kites, plastic film, balloons and branches that hang on conductors."""

import cv2
import numpy as np
from numpy.random import Generator

from synthetic.compositing import (
    blend_sprite,
    convert_hsv,
    create_sprite,
    draw_conductors,
    draw_polyline,
    find_mask_box,
    generate_noise,
    match_atmosphere,
    sample_log_uniform,
    transform_sprite,
)
from synthetic.scene import Floats, Scene

SIDE = 192  # Each sprite is a square whose centre is the point of attachment.


def sample_color(rng: Generator) -> Floats:
    """Return an opaque RGBA color: saturated, white or black."""
    saturation, value = [
        (rng.uniform(0.5, 1), rng.uniform(0.5, 1)),
        (0.05, 0.92),
        (0.1, 0.12),
    ][rng.choice(3, p=[0.55, 0.27, 0.18])]
    return np.append(convert_hsv(rng.random(), saturation, value), np.float32(1))


def draw_kite(rng: Generator) -> Floats:
    sprite = np.zeros((SIDE, SIDE, 4), np.float32)
    outlines = [[(0, -45), (36, -8), (0, 45), (-36, -8)], [(0, -35), (62, 25), (0, 15), (-62, 25)]]
    corners = np.array(outlines[rng.integers(2)]) + rng.normal(SIDE / 2, 6, (4, 2))
    palette = [sample_color(rng) for _ in range(rng.integers(1, 5))]
    for index in range(4):
        panel = np.array([corners.mean(axis=0), corners[index - 1], corners[index]], np.int32)
        cv2.fillPoly(sprite, [panel], palette[index % len(palette)].tolist())
    for _ in range(rng.integers(0, 4)):
        tail = corners[2] + np.vstack([(0, 0), rng.normal((0, 5), (5, 2), (9, 2))]).cumsum(axis=0)
        draw_polyline(sprite, tail, palette[0], rng.uniform(2, 5))
    return sprite


def draw_film(rng: Generator) -> Floats:
    alpha = np.zeros((SIDE, SIDE), np.float32)
    for _ in range(rng.integers(1, 4)):
        step = rng.normal((0, 6), (5, 3))
        spine = SIDE / 2 + np.vstack([(0, -4), rng.normal(step, 2.5, (8, 2))]).cumsum(axis=0)
        half_widths = (
            sample_log_uniform(5, 30, rng)
            * rng.uniform(0.4, 1, (9, 1))
            * np.linspace(rng.uniform(0.2, 1), rng.uniform(0.2, 1), 9)[:, None]
        )
        offsets = half_widths * np.array([step[1], -step[0]]) / np.linalg.norm(step)
        cv2.fillPoly(
            alpha, [np.vstack([spine + offsets, (spine - offsets)[::-1]]).astype(np.int32)], 1
        )
    folds = np.abs(cv2.resize(generate_noise((SIDE // 3, SIDE), 14, rng), (SIDE, SIDE)))
    alpha *= (rng.uniform(0.55, 1.2) + 0.15 * folds).clip(0, 1)
    return create_sprite(sample_color(rng)[:3] * (1.05 - 0.25 * folds[..., None]).clip(0.3), alpha)


def draw_balloons(rng: Generator) -> Floats:
    sprite = np.zeros((SIDE, SIDE, 4), np.float32)
    for _ in range(rng.integers(1, 6)):
        center, color = rng.normal((SIDE / 2, SIDE / 2 - 22), 18), sample_color(rng)
        draw_polyline(sprite, np.array([center, (SIDE / 2, SIDE / 2 + 10)]), (0.4, 0.4, 0.4, 1), 1)
        for fraction in np.linspace(1, 0.1, 8):
            shaded = np.append(
                color[:3] * (1.2 - 0.5 * fraction**2) + 0.4 * (1 - fraction) ** 4, np.float32(1)
            )
            cv2.ellipse(
                sprite,
                ((center - 7 * (1 - fraction)).tolist(), (36 * fraction, 44 * fraction), 0),
                shaded.tolist(),
                cv2.FILLED,
            )
    return sprite


def draw_branch(rng: Generator) -> Floats:
    sprite = np.zeros((SIDE, SIDE, 4), np.float32)
    bark = np.append(convert_hsv(0.07, rng.uniform(0.1, 0.5), rng.uniform(0.1, 0.5)), np.float32(1))
    has_leaves = rng.random() < 0.5
    pending = [(np.array([SIDE / 2, SIDE / 2 - 60]), np.pi / 2, rng.uniform(3, 7))]
    while pending:
        start, angle, thickness = pending.pop()
        end = start + rng.uniform(14, 30) * np.array([np.cos(angle), np.sin(angle)])
        draw_polyline(sprite, [start, end], bark, thickness)
        if thickness > 1.2:
            pending.append((end, angle + rng.normal(0, 0.25), thickness * 0.72))
            pending.append((end, angle + rng.normal(0, 0.8), thickness * 0.42))
        elif has_leaves:
            for position in rng.normal(end, 5, (4, 2)):
                leaf = convert_hsv(rng.uniform(0.15, 0.3), 0.6, rng.uniform(0.15, 0.5))
                cv2.ellipse(
                    sprite,
                    (position.tolist(), (4, 9), rng.uniform(0, 180)),
                    [*leaf.tolist(), 1],
                    cv2.FILLED,
                )
    return transform_sprite(sprite, 1, rng.uniform(-90, 90))


def add_foreign_objects(scene: Scene, rng: Generator) -> None:
    """Add one or two objects on conductors, and conductors without any."""
    draw_conductors(scene, rng.uniform(0, scene.size_wh), rng)
    for _ in range(rng.integers(1, 3)):
        sprite = [
            draw_kite,
            draw_kite,
            draw_film,
            draw_film,
            draw_film,
            draw_balloons,
            draw_branch,
        ][rng.integers(7)](rng)
        y, x = np.indices(sprite.shape[:2], np.float32)
        x, y = (
            axis + np.float32(rng.uniform(0.5, 4)) * generate_noise(sprite.shape, 40, rng)
            for axis in (x, y)
        )
        sprite = cv2.remap(sprite, x, y, cv2.INTER_LINEAR)
        sprite[..., :3] *= 1 + 0.12 * generate_noise(sprite.shape, 25, rng)[..., None]
        sprite = transform_sprite(sprite, sample_log_uniform(0.2, 2, rng), rng.normal(0, 30))
        anchor = rng.uniform((0.1, 0.1), (0.9, 0.7)) * scene.size_wh
        left, top = (anchor - np.array(sprite.shape[1::-1]) / 2).astype(int)
        box = find_mask_box(sprite[..., 3], left, top, scene)
        if box is not None and not scene.overlaps_box(box):
            draw_conductors(scene, anchor, rng)
            blend_sprite(scene.pixels, match_atmosphere(sprite, scene, rng), left, top)
            scene.add_box("foreign_object", box)
