"""A perceptual hash for near-duplicate detection that tolerates rotation, flips and resizing.

Local contrast is sampled on concentric rings, so a rotation shifts each ring cyclically and a flip
reverses it. The hash has two views: the whole photo resized to a square, which is invariant to
aspect ratio, and its inscribed circle, which is invariant to rotation by any angle.

Hashes are stored in files, so their values must not change.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from linepatrol.media.image_io import ImageArray, convert_to_gray, read_photo
from linepatrol.structures.box_ops import FloatArray

type PerceptualHash = NDArray[np.int8]  # (views, rings, angles)

_DECODE_SIDE_PX = 112
_HASH_IMAGE_SIDE_PX = 40
_RING_COUNT = 12
_ANGLE_COUNT = 64
_DESCRIPTOR_HARMONIC_COUNT = 13
_LOCAL_CONTRAST_SIGMA = 2.0  # In pixels of the resized image.
_CONTRAST_NOISE_FLOOR = 2.0  # In gray levels. A region with less contrast is textureless.
_MAX_BLACK_LEVEL = 12
# Interpolation points: (texture coverages, minimum correlations). Sparse texture needs a higher
# threshold, because two different birds in a plain sky look like rotations of each other.
_MIN_CORRELATION_BY_TEXTURE = (0.15, 0.3), (0.98, 0.8)
_ROTATION_STEP_COUNT = 4 * _ANGLE_COUNT

# Rings are further apart near the center, so that each ring covers a similar area.
_RING_RADII = (_HASH_IMAGE_SIDE_PX / 2 - 1) * np.linspace(0.08, 1, _RING_COUNT)[:, None] ** 0.7
_SAMPLE_POINTS = (_HASH_IMAGE_SIDE_PX - 1) / 2 * (1 + 1j) + _RING_RADII * np.exp(
    2j * np.pi * np.arange(_ANGLE_COUNT) / _ANGLE_COUNT
)
_RING_MAP = (
    _SAMPLE_POINTS.astype(np.complex64).view(np.float32).reshape(_RING_COUNT, _ANGLE_COUNT, 2)
)


class Similarity(NamedTuple):
    correlation: float  # At the best-matching rotation.
    is_duplicate: bool
    is_mirrored: bool
    rotation_degrees: float  # The best-matching rotation, from 0 to 180.


def read_perceptual_hash(path: Path) -> PerceptualHash:
    return compute_perceptual_hash(read_photo(path, _DECODE_SIDE_PX).pixels)


def compute_perceptual_hash(pixels: ImageArray) -> PerceptualHash:
    gray = convert_to_gray(pixels)
    height, width = gray.shape
    radius = _compute_content_radius(gray)
    top, left = round(height / 2 - radius), round(width / 2 - radius)
    views = gray, gray[top : height - top, left : width - left]
    return np.stack([_sample_rings(view if view.size else gray) for view in views])


def compute_search_descriptors(perceptual_hashes: Sequence[PerceptualHash]) -> FloatArray:
    """Return rotation-invariant unit vectors for dot-product search, shape (views, N, length).

    Each vector holds the harmonic magnitudes of every ring, minus the trend common to all photos.
    """
    harmonics = np.fft.rfft(np.array(perceptual_hashes, np.float32))
    magnitudes = np.abs(harmonics[..., 1:_DESCRIPTOR_HARMONIC_COUNT]) ** 0.5
    magnitudes -= magnitudes.mean(axis=-1, keepdims=True)
    magnitudes -= magnitudes.mean(axis=-2, keepdims=True)
    descriptors = magnitudes.reshape(*magnitudes.shape[:2], -1).swapaxes(0, 1)
    return np.asarray(descriptors / (np.linalg.norm(descriptors, axis=-1, keepdims=True) + 1e-6))


def compare_perceptual_hashes(
    query_hash: PerceptualHash, candidate_hashes: Sequence[PerceptualHash]
) -> list[Similarity]:
    """Return the similarity of each candidate to `query_hash` at its best rotation and flip."""
    hashes = np.array([query_hash, *candidate_hashes], np.float32)
    norms = np.linalg.norm(hashes, axis=(-2, -1), keepdims=True)
    query, *candidates = np.fft.rfft(hashes / (norms + 1e-6))
    cross_spectra = np.einsum("mvrh,nvrh->nmvh", [query.conj(), query], candidates)
    upsampling_factor = _ROTATION_STEP_COUNT / _ANGLE_COUNT
    # The shape is (candidates, flips, views, rotation steps).
    all_correlations = np.fft.irfft(cross_spectra, _ROTATION_STEP_COUNT) * upsampling_factor
    threshold = np.interp(_compute_texture_coverage(hashes[0]), *_MIN_CORRELATION_BY_TEXTURE)
    similarities = []
    for correlations in all_correlations:
        flip, _, step = peak = np.unravel_index(correlations.argmax(), correlations.shape)
        degrees = 360 * min(int(step), _ROTATION_STEP_COUNT - int(step)) / _ROTATION_STEP_COUNT
        correlation = float(correlations[peak])
        similarities.append(
            Similarity(correlation, bool(correlation >= threshold), bool(flip), degrees)
        )
    return similarities


def _compute_texture_coverage(rings: FloatArray) -> float:
    """Return a value from near 0, for a single textured spot, to about 0.4, for uniform texture."""
    energy = rings**2
    return float(energy.mean() ** 2 / ((energy**2).mean() + 1e-6))


def _compute_content_radius(gray: NDArray[np.uint8]) -> float:
    """Return the radius of the largest centered circle without the black corners of a rotation."""
    height, width = gray.shape
    radius: float = min(height, width) / 2
    corners = np.ix_([0, -1], [0, -1])
    if gray[corners].max() > _MAX_BLACK_LEVEL:
        return radius
    _, regions = cv2.connectedComponents((gray <= _MAX_BLACK_LEVEL).view(np.uint8), connectivity=4)
    ys, xs = np.nonzero(np.isin(regions, regions[corners]))
    padding_distance = float(np.hypot(xs - (width - 1) / 2, ys - (height - 1) / 2).min()) - 1
    # Black that reaches almost to the center is a night scene, not padding.
    return min(radius, padding_distance) if padding_distance > radius / 3 else radius


def _sample_rings(gray: NDArray[np.uint8]) -> PerceptualHash:
    """Sample normalized local contrast, which is nearly invariant to exposure and color."""
    resized = cv2.resize(
        gray.astype(np.float32), (_HASH_IMAGE_SIDE_PX,) * 2, interpolation=cv2.INTER_AREA
    )
    resized = cv2.GaussianBlur(resized, (0, 0), 0.6)
    high_pass = resized - cv2.GaussianBlur(resized, (0, 0), _LOCAL_CONTRAST_SIGMA)
    contrast = np.sqrt(cv2.GaussianBlur(high_pass * high_pass, (0, 0), _LOCAL_CONTRAST_SIGMA))
    rings = cv2.remap(
        high_pass / (contrast + _CONTRAST_NOISE_FLOOR), _RING_MAP, None, cv2.INTER_LINEAR
    )
    return np.asarray((40 * rings).round().clip(-127, 127), np.int8)
