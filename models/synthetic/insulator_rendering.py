"""Rendering of cap-and-pin, composite and post insulators, with and without defects."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from synthetic.compositing import (
    blend_sprite,
    convert_hsv,
    generate_noise,
    sample_log_uniform,
)
from synthetic.scene import Floats, Scene

MAX_RENDER_RADIUS = 64
SPRITE_HALF_SIDE = 1.5  # In shed radii.


@dataclass(frozen=True)
class InsulatorDesign:
    """The geometry and lighting of one insulator. Lengths are in shed radii; z is the axis."""

    kind: str
    # (N, 2): radius and z, from the top of the shed around its rim to its underside.
    shed_profile: Floats
    core_radius: float
    pitch: float
    shed_count: int
    color: Floats
    metal_color: Floats
    opacity: float
    tilt: float  # Radians between the axis and the image plane.
    light_direction: Floats
    ambient: float
    gloss: float
    reflection_map: Floats
    render_radius: int


def sample_design(scene: Scene, radius: float, rng: Generator) -> InsulatorDesign:
    uniform = rng.uniform
    kind = str(rng.choice(["glass", "porcelain", "composite", "post"], p=[0.3, 0.3, 0.15, 0.25]))
    brown = convert_hsv(uniform(-0.01, 0.06), uniform(0.35, 0.8), uniform(0.15, 0.6))
    gray = convert_hsv(uniform(0.5, 0.65), uniform(0, 0.2), uniform(0.4, 0.9))
    white = convert_hsv(uniform(0.05, 0.17), uniform(0, 0.15), uniform(0.75, 1))
    color, opacity = [brown, brown, gray, white][rng.integers(4)], 1.0
    core_radius, pitch, drop = uniform(0.26, 0.38), uniform(0.85, 1.25), uniform(0.15, 0.45)
    shed_count, rib_depth = round(sample_log_uniform(2, 22, rng)), uniform(0.05, 0.25)
    if kind == "glass":
        color, opacity = (
            convert_hsv(uniform(0.36, 0.56), uniform(0.08, 0.65), uniform(0.4, 0.9)),
            uniform(0.55, 0.92),
        )
    elif kind == "composite":
        color = [convert_hsv(uniform(-0.02, 0.03), uniform(0.45, 0.8), uniform(0.4, 0.8)), gray][
            rng.integers(2)
        ]
        core_radius, pitch, drop = uniform(0.18, 0.35), uniform(0.4, 0.9), uniform(0.08, 0.2)
        shed_count, rib_depth = int(rng.integers(6, 36)), 0.0
    elif kind == "post":
        core_radius, pitch, drop = uniform(0.42, 0.68), uniform(0.35, 0.65), uniform(0.15, 0.4)
        shed_count, rib_depth = round(sample_log_uniform(2, 12, rng)), 0.0

    fractions = np.linspace(0, 1, 40)
    radii = core_radius + (1 - core_radius) * np.sin(fractions * np.pi / 2)
    top = np.column_stack([radii, drop * fractions ** uniform(1, 2.5)])
    ribs = rib_depth * np.sin(np.pi * rng.integers(3, 5) * fractions) ** 2
    underside = np.column_stack(
        [1 - 0.9 * fractions, drop * (1 - 0.5 * fractions) + uniform(0.03, 0.1) + ribs]
    )
    light_direction = rng.normal((0, -0.5, 0.6), 0.5)
    return InsulatorDesign(
        kind=kind,
        shed_profile=np.vstack([top, underside]),
        core_radius=core_radius,
        pitch=pitch,
        shed_count=shed_count,
        color=color,
        metal_color=convert_hsv(uniform(0.03, 0.1), uniform(0, 0.75) ** 3, uniform(0.2, 0.75)),
        opacity=opacity,
        tilt=float(np.clip(rng.normal(0, 0.42), -0.95, 0.95)),
        light_direction=light_direction / np.linalg.norm(light_direction),
        ambient=uniform(0.25, 0.7),
        gloss=uniform(0, 0.15) if kind == "composite" else uniform(0.15, 0.9),
        reflection_map=cv2.resize(scene.pixels[::8, ::8], (24, 24), interpolation=cv2.INTER_AREA),
        render_radius=int(np.clip(1.6 * radius, 12, MAX_RENDER_RADIUS)),
    )


def render_surface(
    design: InsulatorDesign,
    profile: Floats,
    color: Floats,
    gloss: float,
    rng: Generator,
    defect: str = "",
) -> tuple[Floats, Floats]:
    """Rasterise a surface of revolution. Returns its opaque sprite and its depth map."""
    scale = design.render_radius
    arc_lengths = np.append(0, np.linalg.norm(np.diff(profile, axis=0), axis=1).cumsum())
    positions = np.linspace(0, arc_lengths[-1], round(1.5 * scale * arc_lengths[-1]) + 2)
    radius, z = (
        np.interp(positions, arc_lengths, column).astype(np.float32)[:, None]
        for column in profile.T
    )
    azimuth = np.linspace(0, 2 * np.pi, round(9 * scale * radius.max()) + 8, dtype=np.float32)
    cosine, sine = float(np.cos(design.tilt)), float(np.sin(design.tilt))
    x, forward = radius * np.cos(azimuth), radius * np.sin(azimuth)
    y, depth = z * cosine + forward * sine, forward * cosine - z * sine

    damage = np.full(x.shape, -1, np.float32)  # Positive inside the damaged area.
    if defect in ("broken", "flashover"):
        angle = rng.uniform(-0.2, np.pi + 0.2)
        offset = x * np.cos(angle) + forward * np.sin(angle)
        lateral = forward * np.cos(angle) - x * np.sin(angle)
        jitter = np.interp(lateral, np.linspace(-1, 1, 9), rng.normal(0, 0.07, 9))
        if defect == "broken":
            damage = (
                offset - rng.uniform(-0.5, 0.65) - rng.uniform(0, 1.1) * np.abs(lateral) + jitter
            )
            damage = np.minimum(damage, radius - design.core_radius - 0.06 + jitter / 2)
        else:
            damage = (
                rng.uniform(0.2, 0.4)
                - np.hypot(offset - 0.7, lateral)
                + 0.09 * generate_noise(x.shape, scale / 2, rng)
            )
    candidates = np.flatnonzero(damage <= 0) if defect == "broken" else np.arange(x.size)

    side = 2 * round(SPRITE_HALF_SIDE * scale)
    columns, rows = (
        (axis.ravel()[candidates] * scale + side / 2).astype(int).clip(0, side - 1)
        for axis in (x, y)
    )
    pixel_indices, depths = rows * side + columns, depth.ravel()[candidates]
    depth_map = np.full(side * side, -9, np.float32)
    np.maximum.at(depth_map, pixel_indices, depths)
    is_nearest = depths == depth_map[pixel_indices]
    pixel_indices, visible = pixel_indices[is_nearest], candidates[is_nearest]

    ring, spoke = np.divmod(visible, len(azimuth))
    tangent = np.column_stack([np.gradient(radius[:, 0]), np.gradient(z[:, 0])])
    axial, radial = (tangent / np.linalg.norm(tangent, axis=1, keepdims=True).clip(1e-9) * (-1, 1))[
        ring
    ].T
    normal_forward = radial * np.sin(azimuth[spoke])
    normals = np.column_stack(
        [
            radial * np.cos(azimuth[spoke]),
            axial * cosine + normal_forward * sine,
            normal_forward * cosine - axial * sine,
        ]
    )
    diffuse = design.ambient * (1 - 0.35 * axial) + 0.7 * (normals @ design.light_direction).clip(0)
    halfway = design.light_direction + np.array([0, 0, 1])
    highlight = (normals @ (halfway / np.linalg.norm(halfway))).clip(0) ** 50
    reflection = design.reflection_map[*(normals[:, 1::-1] * 11.4 + 12).astype(int).T]
    fresnel = 0.15 + 0.6 * (1 - np.abs(normals[:, 2:])) ** 2
    colors = color * diffuse[:, None] + gloss * (highlight[:, None] + fresnel * reflection)

    exposed_color = convert_hsv(0.1, rng.uniform(0, 0.25), rng.uniform(0.6, 0.95))
    if defect == "broken":
        is_fracture = (damage.ravel()[visible] > -rng.uniform(0.03, 0.16)) | (normals[:, 2] < -0.2)
        colors[is_fracture] = color * 1.1 if design.kind == "composite" else exposed_color
    elif defect == "flashover":
        visible_damage = damage.ravel()[visible]
        colors *= 1 - rng.uniform(0.2, 0.8) * (1 + visible_damage[:, None] / 0.12).clip(0, 1)
        colors[visible_damage > 0] = exposed_color * (0.5 + 0.5 * diffuse[visible_damage > 0, None])
    sprite = np.zeros((side * side, 4), np.float32)
    sprite[pixel_indices] = np.column_stack([colors.clip(0, 1), np.ones(len(colors))])
    return sprite.reshape(side, side, 4), depth_map.reshape(side, side)


def render_unit(design: InsulatorDesign, rng: Generator, defect: str = "") -> Floats:
    """Render one shed with its cap and pin, or with its length of core."""
    core, pitch = design.core_radius, design.pitch
    if design.kind in ("glass", "porcelain"):
        profile = [
            (0, -0.62),
            (0.55 * core, -0.6),
            (0.8 * core, -0.45),
            (0.9 * core, -0.12),
            (1.1 * core, 0),
            (core, 0.1),
            (0.09, 0.14),
            (0.09, pitch - 0.55),
        ]
        core_sprite, core_depth = render_surface(
            design, np.array(profile), design.metal_color, 0.1, rng
        )
    else:
        profile = [(0, -pitch), (0.7 * core, -pitch), (core, -0.75 * pitch), (core, 0.2), (0, 0.2)]
        core_sprite, core_depth = render_surface(
            design, np.array(profile), design.color, design.gloss, rng
        )
    if defect == "missing_disc":
        return core_sprite
    shed, shed_depth = render_surface(
        design, design.shed_profile, design.color, design.gloss, rng, defect
    )
    shed *= design.opacity
    return np.where(
        (core_depth > shed_depth)[..., None], core_sprite, shed + (1 - shed[..., 3:]) * core_sprite
    )


def stack_units(design: InsulatorDesign, units: list[Floats]) -> Floats:
    step, side = design.pitch * np.cos(design.tilt) * design.render_radius, len(units[0])
    sprite = np.zeros((round(step * (len(units) - 1)) + side, side, 4), np.float32)
    for index in sorted(range(len(units)), reverse=design.tilt > 0):
        blend_sprite(sprite, units[index], 0, round(index * step))
    return sprite


def render_insulator(design: InsulatorDesign, rng: Generator) -> tuple[Floats, str, Floats]:
    """Return the sprite, the class name of its defect ("" for none) and the defect's mask."""
    units = [render_unit(design, rng)] * design.shed_count
    if design.kind == "composite" and rng.random() < 0.5:
        narrow = cv2.resize(units[0], None, fx=0.75, fy=1, interpolation=cv2.INTER_AREA)
        padding = len(narrow) - narrow.shape[1]
        narrow = np.pad(narrow, ((0, 0), (padding // 2, padding - padding // 2), (0, 0)))
        units = [narrow if index % 2 else unit for index, unit in enumerate(units)]
    sprite = intact = stack_units(design, units)
    defects = {
        "glass": ["", "missing_disc"],
        "porcelain": ["", "", "", "broken", "broken", "broken", "missing_disc", "flashover"],
        "composite": ["", "", "", "broken"],
        "post": ["", "broken"],
    }
    defect = str(rng.choice(defects[design.kind]))
    if defect == "missing_disc" and design.shed_count < 4:
        defect = ""
    mask = np.zeros(sprite.shape[:2], np.float32)
    if defect:
        index = (
            rng.integers(1, len(units) - 1)
            if defect == "missing_disc"
            else rng.integers(len(units))
        )
        units[index] = render_unit(design, rng, defect)
        damaged = stack_units(design, units)
        difference = cv2.blur(np.abs(damaged - sprite).max(axis=2), (3, 3))
        if np.count_nonzero(difference > 0.15) > 0.08 * design.render_radius**2:
            sprite, mask = damaged, (difference > 0.15).astype(np.float32)
        else:
            defect = ""
    if (
        design.kind != "post" and design.shed_count > 7 and rng.random() < 0.25
    ):  # Twin strings share one box.
        spacing = round(design.render_radius * rng.uniform(1.3, 2.8))
        twins = np.pad(intact, ((0, 0), (spacing, 0), (0, 0)))
        blend_sprite(twins, sprite, 0, 0)
        sprite, mask = twins, np.pad(mask, ((0, 0), (0, spacing)))
    texture = 1 + rng.uniform(0.02, 0.14) * generate_noise(
        mask.shape, design.render_radius * rng.uniform(0.2, 2), rng
    )
    sprite[..., :3] *= texture[..., None]
    return sprite, defect, mask
