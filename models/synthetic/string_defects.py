"""Removal or breakage of one disc of a real insulator string, located by the string's period."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from synthetic.compositing import convert_hsv, generate_noise
from synthetic.scene import Floats, Scene

MIN_CORRELATION = 0.45
MIN_DIAMETER = 26
MIN_CHANGED_FRACTION = 0.55
STRIP_WIDTH = 32


class StringGeometry(NamedTuple):
    center: Floats
    axis: Floats
    diameter: float
    period: float
    disc_offsets: Floats  # Distances of the disc centres from `center`, along `axis`.


def sample_strip(
    image: Floats, center: Floats, axis: Floats, length: float, width: float, scale: float
) -> Floats:
    """Resample a rotated rectangle so that its rows are perpendicular to `axis`."""
    size_wh = np.array([width, length]) * scale
    linear = np.column_stack([(axis[1], -axis[0]), axis]) / scale
    matrix = np.column_stack([linear, center - linear @ size_wh / 2])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(
        image,
        matrix,
        size_wh.round().astype(int).tolist(),
        flags=flags,
        borderMode=cv2.BORDER_REFLECT,
    )


def estimate_geometry(pixels: Floats, box: Floats) -> StringGeometry | None:
    """Fit a periodic string to a nearly horizontal or vertical `box`, or return None."""
    size_wh, center = box[2:] - box[:2], (box[:2] + box[2:]) / 2
    length, breadth = size_wh.max(), size_wh.min()
    if length < 2.2 * breadth:
        return None
    best_correlation, best_geometry = MIN_CORRELATION, None
    for slant in np.linspace(-0.6, 0.6, 13):
        diameter = breadth * (1 - abs(slant)) * 0.95
        if diameter < MIN_DIAMETER:
            continue
        axis = np.array([slant * breadth, length])[:: 1 if size_wh[1] > size_wh[0] else -1]
        axis /= np.linalg.norm(axis)
        scale = STRIP_WIDTH / diameter
        strip = sample_strip(pixels, center, axis, 0.9 * length, diameter, scale)
        detail = strip - cv2.blur(strip, (1, STRIP_WIDTH))
        spectrum = np.abs(np.fft.rfft(detail, 2 * len(detail), axis=0)) ** 2
        autocorrelation = np.fft.irfft(spectrum.sum(axis=(1, 2)))
        lag = 11 + int(
            autocorrelation[11:24].argmax()
        )  # Cap-and-pin discs are 0.35 to 0.7 diameters apart.
        correlation = (
            (autocorrelation[lag] - autocorrelation[lag // 2]) / (autocorrelation[0] + 1e-6) / 1.3
        )
        if lag in (11, 23) or correlation <= best_correlation:
            continue
        # The edges of the strip show the background between discs, and differ from it on a disc.
        surroundings = sample_strip(pixels, center, axis, 0.9 * length, 1.5 * diameter, scale)
        left = np.abs(strip[:, 3:8].mean(axis=1) - surroundings[:, :4].mean(axis=1)).sum(axis=1)
        right = np.abs(strip[:, -8:-3].mean(axis=1) - surroundings[:, -4:].mean(axis=1)).sum(axis=1)
        contrast = np.convolve(left + right, np.ones(5), "same")
        rows = [
            start + int(contrast[start : start + lag].argmax())
            for start in range(lag // 2, len(strip) - 3 * lag // 2, lag)
        ]
        if rows:
            best_correlation = correlation
            best_geometry = StringGeometry(
                center, axis, diameter, lag / scale, (np.array(rows) - len(strip) / 2) / scale
            )
    return best_geometry


def edit_disc(
    scene: Scene, geometry: StringGeometry, offset: float, defect: str, rng: Generator
) -> None:
    """Replace part of a disc with the background, or with the next disc if `defect` is empty."""
    center, axis, radius = (
        geometry.center + offset * geometry.axis,
        geometry.axis,
        geometry.diameter / 2,
    )
    normal = np.array([axis[1], -axis[0]]) * rng.choice([-1, 1])
    left, top = np.maximum(center - 2 * radius, 0).astype(int)
    region = scene.pixels[top : int(center[1] + 2 * radius), left : int(center[0] + 2 * radius)]
    grid = np.dstack([*np.indices(region.shape[:2])[::-1]]) + np.array([left, top])
    along, across = (
        (grid - center) @ axis / (geometry.period / 2),
        (grid - center) @ normal / radius,
    )
    noise = generate_noise(region.shape, radius / 2, rng)
    is_on_disc = (np.abs(along) < 1 + 0.06 * noise) & (np.abs(across) < 1.2)
    if defect == "broken":
        margin = across - rng.uniform(0.3, 0.55) + rng.uniform(-0.2, 0.2) * along + 0.06 * noise
    else:
        margin = np.abs(across) - rng.uniform(0.25, 0.35) + 0.02 * noise
    mask = is_on_disc & (margin > 0)
    background_shift = np.sign(across)[..., None] * normal * radius * rng.uniform(0.95, 1.2)
    source = (grid + (background_shift if defect else axis * geometry.period)).astype(np.float32)
    replacement = cv2.remap(
        scene.pixels, source, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT
    )
    # An unchanged rim means that the mask lies beside the string or between twin strings.
    is_rim = mask & (np.abs(along) < 0.5) & (np.abs(np.abs(across) - 0.72) < 0.18)
    is_changed = np.abs(cv2.blur(replacement - region, (5, 5))).max(axis=2) > 0.14
    if not is_rim.any() or (defect and is_changed[is_rim].mean() < MIN_CHANGED_FRACTION):
        return
    if defect == "broken":
        is_fracture = mask & (margin < rng.uniform(0.04, 0.18)) & (np.abs(along) < 0.7)
        color = convert_hsv(0.1, rng.uniform(0, 0.2), rng.uniform(0.55, 0.9))
        replacement[is_fracture] = color * (1 + 0.1 * noise[is_fracture, None])
    region += cv2.GaussianBlur(mask.astype(np.float32), (0, 0), 0.5 + radius / 60)[..., None] * (
        replacement - region
    )
    if defect and mask.any():
        scene.add_box(
            defect,
            np.concatenate([grid[mask].min(axis=0), grid[mask].max(axis=0) + 1]).astype(float),
        )


def add_string_defects(scene: Scene, rng: Generator) -> bool:
    """Return whether any string of `scene` was given a defect."""
    box_count = len(scene.boxes)
    for box in [
        box for label, box in zip(scene.labels, scene.boxes, strict=True) if label == "insulator"
    ]:
        if (geometry := estimate_geometry(scene.pixels, box)) is None:
            continue
        defects = [str(rng.choice(["broken", "missing_disc"])), ""]
        for offset, defect in zip(rng.permutation(geometry.disc_offsets), defects, strict=False):
            center = geometry.center + offset * geometry.axis
            defect_boxes = [
                other
                for label, other in zip(scene.labels, scene.boxes, strict=True)
                if label != "insulator"
            ]
            neighborhood = np.concatenate(
                [center - 1.5 * geometry.period, center + 1.5 * geometry.period]
            )
            if not Scene(scene.pixels, boxes=defect_boxes).overlaps_box(neighborhood):
                edit_disc(scene, geometry, offset, defect, rng)
    return len(scene.boxes) > box_count
