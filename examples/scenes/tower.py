"""Scene composition: a tower's cross-arm and insulator string, as seen from a drone."""

from dataclasses import dataclass

import numpy as np

from scenes import parts
from scenes.surfaces import PerspectiveCamera, build_cylinder, normalize_vectors, render_surfaces
from scenes.terrain import render_terrain

DEFECTS = ("broken", "flashover", "missing_disc", "nest")

_GLAZE_COLORS = np.array(
    [(0.42, 0.17, 0.09), (0.3, 0.15, 0.12), (0.42, 0.5, 0.58), (0.56, 0.25, 0.1)]
)
_DOWN = np.array([0.0, -1, 0])


@dataclass
class Scene:
    pixels: np.ndarray  # RGB, uint8
    labels: list[tuple[str, tuple[float, float, float, float]]]  # Class label and xyxy pixel box.


def render_scene(seed, defect=None, size_wh=(1600, 1200)):
    """Render the scene that `seed` determines. `defect` is one of `DEFECTS`, or None."""
    rng = np.random.default_rng(seed)
    steel_color = np.array([0.6, 0.62, 0.64]) * rng.uniform(0.8, 1.1)
    side = rng.choice([-1, 1])  # The sign of x at the tower body.
    disc_count = rng.integers(7, 11)
    length = disc_count * parts.DISC_PITCH
    axis = normalize_vectors(_DOWN + np.array([rng.uniform(-0.1, 0.1), 0, 0]))
    top = axis * 1.1
    clamp = top + axis * (length + 0.9)
    line_direction = normalize_vectors(np.array([side * rng.uniform(0.7, 1.3), 0, 1]))
    sag = rng.uniform(0.04, 0.1)

    glaze_color = rng.choice(_GLAZE_COLORS) * rng.uniform(0.85, 1.15)
    labeled_parts = [
        parts.build_insulator_string(top, axis, disc_count, glaze_color, steel_color, rng, defect)
    ]
    for distance in np.array([-1, 1]) * rng.uniform(6.5, 8):
        point = clamp + line_direction * distance + _DOWN * sag * abs(distance)
        labeled_parts.append(parts.build_damper(point, line_direction, steel_color, rng))
    if defect == "nest":
        nest_center = np.array([side * rng.uniform(5, 7), 1, 1.8])
        labeled_parts.append(parts.build_nest(nest_center, rng))

    arm_corners = np.array([(15, 0, 3), (15, 0, -3), (15, 6, -3), (15, 6, 3)]) * [side, 1, 1]
    clamp_extent = 0.9 * line_direction
    foreground = [
        *parts.build_truss(arm_corners, arm_corners * [-0.04, 0.06, 0.1], 5, steel_color, rng),
        *parts.build_conductor(clamp, line_direction, sag, steel_color, rng),
        build_cylinder([0, 0.2, 0], top, 0.13, steel_color * 0.7, rng),
        build_cylinder(top + axis * length, clamp, 0.14, steel_color * 0.7, rng),
        build_cylinder(clamp - clamp_extent, clamp + clamp_extent, 0.23, steel_color, rng),
        *(surface for surfaces, _ in labeled_parts for surface in surfaces),
    ]
    leg_corners = np.array([(15, 0, 3), (15, 0, -3), (22, 0, -3), (22, 0, 3)]) * [side, 1, 1]
    tower_body = parts.build_truss(
        leg_corners + 36 * _DOWN, leg_corners - 24 * _DOWN, 10, steel_color, rng, chord_radius=0.36
    )

    target = np.array([side * rng.uniform(1.5, 5.5), -length / 2 - rng.uniform(0, 0.8), 0])
    view_height = (length + 5) * rng.uniform(1.1, 1.35)
    yaw, pitch = rng.uniform(-0.25, 0.25), rng.uniform(0.25, 0.45)
    camera = PerspectiveCamera(size_wh, target, view_height, yaw, pitch)
    sun_direction = normalize_vectors(np.array([rng.uniform(-0.9, 0.9), rng.uniform(0.6, 1), 0.6]))

    image = render_terrain(size_wh, rng)
    image = render_surfaces(
        tower_body, camera, sun_direction, image, blur_sigma_px=size_wh[0] / 1100
    )
    image = render_surfaces(foreground, camera, sun_direction, image)
    image += rng.normal(0, 0.008, image.shape[:2])[..., None]
    boxes = [
        (label, camera.project_bounding_box(points))
        for _, labels in labeled_parts
        for label, points in labels
    ]
    return Scene(
        (image.clip(0, 1) * 255).astype(np.uint8),
        [(label, box) for label, box in boxes if min(box[2] - box[0], box[3] - box[1]) > 4],
    )
