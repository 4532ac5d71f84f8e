"""A minimal 3D renderer of colored quads, with sun and sky lighting and the painter's algorithm.

In world space, x points right, y up and z towards the camera. One unit is the radius of an
insulator disc.
"""

from dataclasses import dataclass

import cv2
import numpy as np

_SUPERSAMPLING_FACTOR = 2
_SUBPIXEL_BITS = 4


def normalize_vectors(vectors):
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9)


@dataclass
class Surface:
    quads: np.ndarray  # (N, 4, 3)
    colors: np.ndarray  # (N, 3), RGB from 0 to 1
    gloss: float = 0.15


def revolve_profile(start, axis, profile, side_count):
    """Return the vertex grid of a surface of revolution, shape (rings, `side_count` + 1, 3).

    `profile` has a (distance from `start` along `axis`, radius) pair for each ring. The seam, which
    is the first and last column, faces away from the camera.
    """
    perpendicular = normalize_vectors(np.cross(axis, [0.01, 0.02, 1]))
    angles = np.linspace(-np.pi, np.pi, side_count + 1)[:, None]
    circle = np.cos(angles) * np.cross(perpendicular, axis) + np.sin(angles) * perpendicular
    distance, radius = np.asarray(profile, dtype=float).T[:, :, None, None]
    return start + distance * axis + radius * circle


def convert_grid_to_quads(grid):
    """Return the quads of a vertex grid, shape (rings - 1, sides, 4, 3)."""
    return np.stack([grid[:-1, :-1], grid[:-1, 1:], grid[1:, 1:], grid[1:, :-1]], axis=2)


def build_surface(grid, color, rng, gloss=0.15, color_noise=0.03):
    quads = convert_grid_to_quads(grid).reshape(-1, 4, 3)
    return Surface(quads, np.multiply(color, rng.normal(1, color_noise, (len(quads), 1))), gloss)


def build_cylinder(start, end, radius, color, rng, side_count=8, color_noise=0.02):
    """Return a cylinder in short segments, because quads are depth-sorted by their centers."""
    axis = np.subtract(end, start)
    length = np.linalg.norm(axis)
    profile = [(distance, radius) for distance in np.linspace(0, length, 2 + int(length * 2))]
    grid = revolve_profile(start, normalize_vectors(axis), profile, side_count)
    return build_surface(grid, color, rng, color_noise=color_noise)


@dataclass
class PerspectiveCamera:
    size_wh: tuple[int, int]
    target: np.ndarray
    view_height: float  # In world units, at the distance of `target`.
    yaw: float
    pitch: float
    distance: float = 70

    def to_view_space(self, points):
        pitch_rotation = cv2.Rodrigues(np.array([self.pitch, 0, 0]))[0]
        yaw_rotation = cv2.Rodrigues(np.array([0, self.yaw, 0]))[0]
        return (points - self.target) @ (pitch_rotation @ yaw_rotation).T

    def project_points(self, points):
        """Return the xy pixel coordinates of world-space `points` (..., 3)."""
        view_points = self.to_view_space(points)
        perspective = self.distance / (self.distance - view_points[..., 2:])
        scale = self.size_wh[1] / self.view_height
        return view_points[..., :2] * perspective * [scale, -scale] + np.divide(self.size_wh, 2)

    def project_bounding_box(self, points):
        """Return the xyxy pixel box of world-space `points`, clipped to the image."""
        pixels = self.project_points(points.reshape(-1, 3)).clip(0, self.size_wh)
        return (*pixels.min(axis=0).tolist(), *pixels.max(axis=0).tolist())


def render_surfaces(surfaces, camera, sun_direction, background, blur_sigma_px=0.0):
    """Return `surfaces`, blurred by `blur_sigma_px`, composited over the float RGB `background`."""
    quads = np.concatenate([surface.quads for surface in surfaces])
    colors = np.concatenate(
        [_shade_surface(surface, camera, sun_direction) for surface in surfaces]
    )
    corners = np.int32(camera.project_points(quads) * (_SUPERSAMPLING_FACTOR << _SUBPIXEL_BITS))
    width, height = camera.size_wh
    layer = np.zeros((height * _SUPERSAMPLING_FACTOR, width * _SUPERSAMPLING_FACTOR, 4), np.uint8)
    rgba_colors = np.column_stack([colors.clip(0, 1) * 255, np.full(len(quads), 255)]).tolist()
    for index in np.argsort(camera.to_view_space(quads).mean(axis=1)[:, 2]).tolist():
        cv2.fillConvexPoly(layer, corners[index], rgba_colors[index], shift=_SUBPIXEL_BITS)
    layer = cv2.resize(layer, camera.size_wh, interpolation=cv2.INTER_AREA).astype(np.float32) / 255
    layer = cv2.GaussianBlur(layer, (0, 0), max(blur_sigma_px, width / 2200))
    return layer[..., :3] + (1 - layer[..., 3:]) * background


def _shade_surface(surface, camera, sun_direction):
    quads = camera.to_view_space(surface.quads)
    normals = normalize_vectors(np.cross(quads[:, 2] - quads[:, 0], quads[:, 3] - quads[:, 1]))
    normals *= np.where(normals[:, 2:] < 0, -1, 1)
    sunlight = (normals @ sun_direction).clip(0)[:, None] * [0.72, 0.68, 0.6]
    skylight = (0.42 + 0.16 * normals[:, 1:2]) * [0.92, 1.0, 1.1]
    half_vector = normalize_vectors(np.add(sun_direction, [0, 0, 1]))
    specular = (normals @ half_vector).clip(0)[:, None] ** 60
    fresnel = 0.3 * (1 - normals[:, 2:]) ** 3
    return surface.colors * (sunlight + skylight) + surface.gloss * (specular + fresnel)
