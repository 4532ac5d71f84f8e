"""Procedural terrain for the background of a scene: fields, woods and a dirt road."""

import cv2
import numpy as np

_FIELD_COLORS = np.array(
    [(84, 108, 58), (112, 128, 70), (150, 134, 92), (122, 100, 74), (98, 120, 76), (164, 150, 104)]
)
_RENDER_WIDTH_PX = 800


def render_terrain(size_wh, rng):
    """Return a float RGB image of `size_wh` pixels, with haze and defocus blur."""
    width, height = _RENDER_WIDTH_PX, _RENDER_WIDTH_PX * size_wh[1] // size_wh[0]
    y, x = np.mgrid[:height, :width].astype(np.float32) / width
    inverse_depth = 0.6 + y
    angle = rng.uniform(0, np.pi)
    ground_x, ground_y = (x - 0.5) / inverse_depth, -1.5 / inverse_depth
    u = ground_x * np.cos(angle) + ground_y * np.sin(angle)
    v = ground_y * np.cos(angle) - ground_x * np.sin(angle)

    def generate_noise(cell_count):
        grid = rng.normal(size=(max(2, cell_count * height // width), cell_count))
        return cv2.resize(np.float32(grid), (width, height), interpolation=cv2.INTER_CUBIC)

    color_grid = rng.integers(len(_FIELD_COLORS), size=(16, 16))
    color_indices = color_grid[np.floor(u * 3).astype(int) % 16, np.floor(v * 2.2).astype(int) % 16]
    furrows = 0.05 * np.sin(np.where(color_indices % 2, u, v) * 260)
    texture = 1 + furrows + sum(0.035 * generate_noise(count) for count in (5, 16, 60, 200))
    image = _FIELD_COLORS[color_indices] / 255 * texture[..., None]
    road_mask = np.abs((u * 3 + 0.02 * generate_noise(5) + 2) % 4 - 2) < 0.035
    image[road_mask] = np.array([0.7, 0.66, 0.56]) * texture[road_mask, None]

    canopy_height = generate_noise(46) + 0.6 * generate_noise(120)
    tree_density = generate_noise(4) + 0.35 * generate_noise(14) + 0.16 * canopy_height
    woods_mask = tree_density[..., None] > rng.uniform(-0.2, 0.7)
    canopy_slope = canopy_height - np.roll(canopy_height, 4, axis=0)
    foliage = np.exp(0.2 * canopy_slope + 0.12 * generate_noise(10))
    image = np.where(np.roll(woods_mask, 7, axis=0), image * 0.55, image)  # Shadows.
    image = np.where(woods_mask, foliage[..., None] * [0.2, 0.3, 0.15], image)

    haze = (rng.uniform(0.05, 0.3) * (1.1 - y))[..., None]
    image = (image + haze * (np.array([0.74, 0.8, 0.86]) - image)).astype(np.float32)
    return cv2.resize(cv2.GaussianBlur(image, (0, 0), rng.uniform(0.9, 2.4)), size_wh)
