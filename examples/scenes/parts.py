"""3D models of line hardware and its defects.

A builder of a labeled part returns its surfaces and a list of (class name, world-space points).
The other builders return only surfaces.
"""

from itertools import pairwise

import cv2
import numpy as np

from scenes.surfaces import (
    Surface,
    build_cylinder,
    build_surface,
    convert_grid_to_quads,
    normalize_vectors,
    revolve_profile,
)

DISC_PITCH = 1.15

# (distance along the axis, radius) pairs.
_CAP_PROFILE = [(0, 0.1), (0.04, 0.24), (0.16, 0.31), (0.45, 0.34), (0.52, 0.41), (0.58, 0.41)]
_PIN_PROFILE = [(0.58, 0.3), (0.9, 0.26), (0.95, 0.1), (DISC_PITCH, 0.1)]
_SHELL_PROFILE = [(0.52, 0.38), (0.6, 0.52), (0.66, 0.72), (0.76, 0.91), (0.87, 1), (0.98, 0.98)]
_RIB_PROFILE = [(0.9, 0.86), (1.03, 0.76), (0.88, 0.64), (1.03, 0.52), (0.86, 0.3)]
_DAMPER_WEIGHT_PROFILE = [(0, 0), (0, 0.24), (0.7, 0.27), (0.9, 0.18), (0.95, 0)]
_BARE_PORCELAIN_COLOR = np.array([1.0, 0.95, 0.84])


def build_insulator_string(start, axis, disc_count, glaze_color, steel_color, rng, defect=None):
    """Build cap-and-pin discs from `start` along `axis`. One random disc gets `defect`."""
    defect_index = rng.integers(2, disc_count - 1)
    shell_profile = _resample_profile(_SHELL_PROFILE, 16) + _RIB_PROFILE
    surfaces, labels = [], []
    for index in range(disc_count):
        origin = start + axis * index * DISC_PITCH
        metal_grid = revolve_profile(origin, axis, _CAP_PROFILE + _PIN_PROFILE, 24)
        metal = build_surface(metal_grid, steel_color * 0.75, rng, gloss=0.25, color_noise=0.06)
        surfaces.append(metal)
        grid = revolve_profile(origin, axis, shell_profile, 72)
        disc_defect = defect if index == defect_index else None
        if disc_defect == "missing_disc":
            damage_points = np.concatenate([grid[:, 0], grid[:, 18], grid[:, 54], *metal.quads])
        else:
            shell, damage_points = _build_shell(grid, glaze_color, disc_defect, rng)
            surfaces.append(shell)
        if len(damage_points):
            labels.append((defect, damage_points))
    labels.append(("insulator", np.concatenate([surface.quads for surface in surfaces])))
    return surfaces, labels


def _resample_profile(profile, point_count):
    steps = np.linspace(0, len(profile) - 1, point_count)
    columns = (np.interp(steps, range(len(profile)), column) for column in np.transpose(profile))
    return list(zip(*columns, strict=True))


def _build_shell(grid, glaze_color, defect, rng):
    """Return the porcelain surface of one disc, and its damaged quads."""
    quads = convert_grid_to_quads(grid)
    ring_count, side_count = quads.shape[:2]
    ring, side = np.mgrid[:ring_count, :side_count]
    noise = cv2.resize(rng.normal(size=(6, 24)), ring.shape[::-1], interpolation=cv2.INTER_CUBIC)
    # Ambient occlusion: the shell is darker under the cap and between the ribs.
    brightness = np.interp(ring, [0, 5, 15, 16], [0.62, 1, 1, 0.5]) * (1 + 0.025 * noise)
    colors = brightness[..., None] * glaze_color
    lateral_offset = (side - side_count / 2 - rng.uniform(-5, 5)) / rng.uniform(8, 11)
    is_removed = is_damaged = np.zeros((ring_count, side_count), dtype=bool)
    if defect == "broken":
        distance = np.hypot(lateral_offset, (ring - 15).clip(max=0) / 12) + 0.09 * noise
        is_removed, is_damaged = distance < 0.68, distance < 1.1
        colors[is_damaged] = _BARE_PORCELAIN_COLOR * (1.05 + 0.08 * noise[is_damaged, None])
    elif defect == "flashover":
        distance = np.hypot(lateral_offset * 1.25, (ring - 7) / 9) + 0.16 * noise
        is_damaged = (distance < 1) & (ring < 15)
        soot_alpha = np.interp(distance, [0.75, 1.2], [0.9, 0])[..., None]
        colors += soot_alpha * (np.array([0.1, 0.08, 0.07]) - colors)
        ash_alpha = np.interp(distance, [0.45, 0.7], [0.9, 0])[..., None]
        colors += ash_alpha * (np.array([0.72, 0.7, 0.68]) + 0.1 * noise[..., None] - colors)
    return Surface(quads[~is_removed], colors[~is_removed], gloss=0.55), quads[is_damaged]


def build_damper(point, direction, steel_color, rng):
    """Build a Stockbridge damper that hangs from `point` on a conductor along `direction`."""
    center = point - [0, 0.75, 0]
    cable_extent = 1.5 * direction
    surfaces = [
        build_cylinder(point + np.array([0, 0.2, 0]), center - [0, 0.1, 0], 0.15, steel_color, rng),
        build_cylinder(center - cable_extent, center + cable_extent, 0.05, steel_color * 0.7, rng),
    ]
    for axis in (direction, -direction):
        grid = revolve_profile(center + 0.8 * axis, axis, _DAMPER_WEIGHT_PROFILE, 16)
        surfaces.append(build_surface(grid, steel_color * 0.75, rng))
    return surfaces, [("damper", np.concatenate([surface.quads for surface in surfaces]))]


def build_nest(center, rng):
    """Build an ellipsoid of randomly oriented twigs around `center`."""
    surfaces = []
    for _ in range(420):
        offset = normalize_vectors(rng.normal(size=3)) * rng.random() ** 0.5 * [1.5, 0.85, 1.2]
        extent = normalize_vectors(rng.normal(size=3) * [1, 0.45, 1]) * rng.uniform(0.3, 0.9)
        color = np.array([0.42, 0.32, 0.21]) * rng.uniform(0.3, 1.3)
        start, end = center + offset - extent, center + offset + extent
        surfaces.append(build_cylinder(start, end, 0.028, color, rng, side_count=4))
    return surfaces, [("nest", np.concatenate([surface.quads for surface in surfaces]))]


def build_truss(base_corners, tip_corners, bay_count, steel_color, rng, chord_radius=0.26):
    """Build four chords of angle steel with zigzag bracing. Both corner arrays are (4, 3)."""
    frames = np.linspace(base_corners, tip_corners, bay_count + 1)
    members = [(base, tip, chord_radius) for base, tip in zip(frames[0], frames[-1], strict=True)]
    for bay_index, (frame, next_frame) in enumerate(pairwise(frames)):
        for corner_index in range(4):
            start_index, end_index = np.roll([corner_index, (corner_index + 1) % 4], bay_index)
            members.append((frame[start_index], next_frame[end_index], chord_radius / 2))
    return [
        build_cylinder(start, end, radius, steel_color * rng.uniform(0.85, 1.1), rng, side_count=4)
        for start, end, radius in members
    ]


def build_conductor(point, direction, sag, steel_color, rng):
    """Build a cable through `point` that descends on both sides with slope `sag`."""
    points = [point + direction * d - [0, sag * abs(d), 0] for d in (-34, 0, 34)]
    return [
        build_cylinder(start, end, 0.11, steel_color * 0.85, rng, color_noise=0.05)
        for start, end in pairwise(points)
    ]
