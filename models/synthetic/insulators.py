"""Placement of rendered insulators, with their beams and conductors, in a scene."""

import numpy as np
from numpy.random import Generator

from synthetic.compositing import (
    blend_sprite,
    create_sprite,
    draw_beam,
    draw_conductors,
    find_mask_box,
    match_atmosphere,
    sample_log_uniform,
    transform_sprite,
)
from synthetic.insulator_rendering import render_insulator, render_surface, sample_design
from synthetic.scene import Scene


def add_distractor(scene: Scene, rng: Generator) -> None:
    """Render an unlabelled smooth body, so that the shading alone identifies no insulator."""
    radius = sample_log_uniform(6, 40, rng)
    design = sample_design(scene, radius, rng)
    profile = np.column_stack([[0, *rng.uniform(0.3, 0.7, 3), 0], np.linspace(-1, 1, 5)])
    sprite = render_surface(
        design,
        profile,
        [design.color, design.metal_color][rng.integers(2)],
        design.gloss,
        rng,
    )[0]
    sprite = transform_sprite(sprite, radius / design.render_radius, rng.uniform(0, 360))
    blend_sprite(
        scene.pixels,
        match_atmosphere(sprite, scene, rng),
        *rng.uniform(0, scene.size_wh).astype(int),
    )


def add_insulators(scene: Scene, rng: Generator) -> None:
    """Add up to five insulators with their beams and conductors."""
    base_radius = sample_log_uniform(8, 130, rng)
    placements = []
    for _ in range(rng.integers(1, 3 if base_radius > 35 else 6)):
        radius = base_radius * rng.uniform(0.7, 1.2)
        design = sample_design(scene, radius, rng)
        sprite, defect, mask = render_insulator(design, rng)
        radius = min(radius, 800 * design.render_radius / len(sprite))
        scale = radius / design.render_radius
        angle = (
            rng.normal(0, 10)
            if rng.random() < (0.8 if design.kind == "post" else 0.4)
            else rng.uniform(-110, 110)
        )
        axis = np.array([np.sin(np.radians(angle)), np.cos(np.radians(angle))])
        half_length = len(sprite) * scale / 2 - 0.8 * radius
        sprite, mask = (transform_sprite(layer, scale, angle) for layer in (sprite, mask))
        center = rng.uniform(0.2, 0.8, 2) * scene.size_wh
        left, top = (center - np.array(sprite.shape[1::-1]) / 2).astype(int)
        box = find_mask_box(sprite[..., 3], left, top, scene)
        if box is None or scene.overlaps_box(box):
            continue
        scene.add_box("insulator", box)
        if (defect_box := find_mask_box(mask, left, top, scene, 0.5)) is not None:
            scene.add_box(defect, defect_box + 0.1 * radius * np.array([-1, -1, 1, 1]))
        placements.append((match_atmosphere(sprite, scene, rng), left, top))

        support = axis if design.kind == "post" else -axis
        link_length = radius * rng.uniform(0.3, 2)
        link_shape = (
            round(2 * (half_length + link_length)) + 2,
            max(2, round(radius * rng.uniform(0.15, 0.3))),
        )
        link = transform_sprite(
            create_sprite(design.metal_color, np.ones(link_shape, np.float32)), 1, angle
        )
        blend_sprite(scene.pixels, link, *(center - np.array(link.shape[1::-1]) / 2).astype(int))
        draw_beam(
            scene,
            center + support * (half_length + link_length),
            angle + rng.normal(0, 20),
            radius * rng.uniform(0.6, 1.5),
            rng,
        )
        draw_conductors(
            scene, center - support * (half_length + link_length * (design.kind != "post")), rng
        )
    for placement in placements:
        blend_sprite(scene.pixels, *placement)
