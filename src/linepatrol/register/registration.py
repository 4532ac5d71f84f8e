"""Image registration: where a box of one photo lies in another photo of the same scene.

The discs of an insulator string look alike, so appearance alone could place a box one disc off.
A transform therefore comes only from features that have one unambiguous match, and appearance only
verifies it.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
import simplejpeg
from numpy.typing import NDArray

from linepatrol.media.image_io import (
    Photo,
    convert_to_gray,
    resize_image,
    scale_size_to_long_side,
)
from linepatrol.structures.box_ops import FloatArray, compute_centered_window

REFERENCE_SIDE_PX = 800  # All other lengths here are in pixels of a reference image.

_REFERENCE_JPEG_QUALITY = 75
_MAX_FEATURE_COUNT = 1500
_MIN_FEATURE_CONTRAST = 0.015  # Below OpenCV's default, for dark photos and pale discs.
_MAX_DISTANCE_RATIO = 0.8  # Of the best match to the second best.
_MAX_REPROJECTION_ERROR_PX = 3.0
_MIN_GLOBAL_INLIER_COUNT = 12
_MIN_LOCAL_INLIER_COUNT = 7
_LOCAL_MATCH_COUNTS = (15, 50)
_MAX_SCALE_CHANGE = 4
_MAX_ANISOTROPY = 2
_CONTEXT_RATIO = 3
_MIN_CONTEXT_SIDE_PX = 64
_PATCH_SIDE_PX = 64
_MIN_PATCH_OVERLAP = 0.3
_MIN_COMPARED_BOX_SIDE_PX = 10
_MIN_SIMILARITY = 0.5
_SIMILARITY_TOLERANCE = 0.1


@dataclass(frozen=True, eq=False)
class SiftFeatures:
    image: NDArray[np.uint8]  # (H, W)
    scale: float  # Reference pixels per photo pixel.
    points: FloatArray  # (N, 2)
    descriptors: FloatArray  # (N, 128), RootSIFT with unit length.


class MappedBox(NamedTuple):
    xyxy: FloatArray  # In pixels of the target photo. It may extend beyond the photo.
    similarity: float  # The normalized cross-correlation of the box's surroundings.
    box_similarity: float | None  # That of the box itself. None if it is tiny or cut off.


class _Transform(NamedTuple):
    matrix: FloatArray  # (3, 3), from source to target reference pixels.
    inlier_count: int


def encode_reference_image(photo: Photo) -> bytes:
    """Return the reduced grayscale JPEG from which features are computed."""
    size_wh = scale_size_to_long_side(photo.size_wh, min(REFERENCE_SIDE_PX, max(photo.size_wh)))
    gray = convert_to_gray(resize_image(photo.pixels, size_wh))[..., None]
    return bytes(simplejpeg.encode_jpeg(gray, _REFERENCE_JPEG_QUALITY, "GRAY", "Gray"))


def extract_features(reference_jpeg: bytes, photo_long_side: int) -> SiftFeatures:
    image = simplejpeg.decode_jpeg(reference_jpeg, "GRAY")[..., 0]
    sift = cv2.SIFT.create(_MAX_FEATURE_COUNT, contrastThreshold=_MIN_FEATURE_CONTRAST)
    keypoints, raw_descriptors = sift.detectAndCompute(image, None)
    points = np.array([keypoint.pt for keypoint in keypoints], np.float32).reshape(-1, 2)
    descriptors = np.asarray(raw_descriptors if keypoints else np.empty((0, 128)), np.float32)
    descriptors = np.sqrt(descriptors / descriptors.sum(axis=1, keepdims=True).clip(1))
    return SiftFeatures(image, max(image.shape) / photo_long_side, points, descriptors)


class Registration:
    """The feature matches from a `source` photo to a `target` photo."""

    def __init__(self, source: SiftFeatures, target: SiftFeatures) -> None:
        self._source = source
        self._target = target
        self._source_points, self._target_points = _match_features(source, target)
        self._homography = self._fit_homography()

    @property
    def inlier_count(self) -> int:
        """The number of matches that one homography explains, or 0 if none was found."""
        return self._homography.inlier_count if self._homography else 0

    def map_box(self, xyxy: FloatArray) -> MappedBox | None:
        """Map `xyxy`, in source photo pixels, or return None if the target does not show it."""
        box = xyxy * self._source.scale
        verified = []
        for transform in self._propose_transforms(box):
            mapped = _transform_box(box, transform.matrix)
            if mapped is not None and (similarity := self._compare_context(box, transform.matrix)):
                box_similarity = self._compare_box(box, transform.matrix)
                mapped_box = MappedBox(mapped / self._target.scale, similarity, box_similarity)
                verified.append((transform, mapped_box))
        best_similarity = max((mapped.similarity for _, mapped in verified), default=0)
        if best_similarity < _MIN_SIMILARITY:
            return None
        # A shift by one disc looks almost as similar, but fewer distinctive features support it.
        similar = (
            v for v in verified if v[1].similarity >= best_similarity - _SIMILARITY_TOLERANCE
        )
        return max(similar, key=lambda pair: pair[0].inlier_count)[1]

    def _fit_homography(self) -> _Transform | None:
        if len(self._source_points) < _MIN_GLOBAL_INLIER_COUNT:
            return None
        matrix, is_inlier = cv2.findHomography(
            self._source_points, self._target_points, cv2.USAC_MAGSAC, _MAX_REPROJECTION_ERROR_PX
        )
        if matrix is None or is_inlier.sum() < _MIN_GLOBAL_INLIER_COUNT:
            return None
        return _Transform(np.asarray(matrix, float), int(is_inlier.sum()))

    def _propose_transforms(self, box: FloatArray) -> Iterator[_Transform]:
        """Parallax moves a string against its background, so nearby matches get their own fit."""
        if self._homography:
            yield self._homography
        if len(self._source_points) < _MIN_LOCAL_INLIER_COUNT:
            return
        order = np.linalg.norm(self._source_points - (box[:2] + box[2:]) / 2, axis=1).argsort()
        for match_count in _LOCAL_MATCH_COUNTS:
            nearest = order[:match_count]
            matrix, is_inlier = cv2.estimateAffine2D(
                self._source_points[nearest],
                self._target_points[nearest],
                ransacReprojThreshold=_MAX_REPROJECTION_ERROR_PX,
                maxIters=500,
            )
            if matrix is not None and is_inlier.sum() >= _MIN_LOCAL_INLIER_COUNT:
                yield _Transform(np.vstack([matrix, [0, 0, 1]]), int(is_inlier.sum()))

    def _compare_context(self, box: FloatArray, matrix: FloatArray) -> float:
        """Correlate the surroundings with and without `box`, whose content a repair changes."""
        height, width = self._source.image.shape
        side = max(_CONTEXT_RATIO * (box[2:] - box[:2]).max(), _MIN_CONTEXT_SIDE_PX)
        window = compute_centered_window(box, side, (width, height))
        step = (window[2:] - window[:2]) / _PATCH_SIDE_PX
        source_patch, target_patch, is_valid = self._sample_patches(window, matrix, 1)
        x0, y0, x1, y1 = ((box - np.tile(window[:2], 2)) / np.tile(step, 2)).clip(0).astype(int)
        is_context = is_valid.copy()
        is_context[y0:y1, x0:x1] = False
        return max(
            (
                _correlate(source_patch[mask], target_patch[mask])
                for mask in (is_valid, is_context)
                if mask.mean() >= _MIN_PATCH_OVERLAP
            ),
            default=0,
        )

    def _compare_box(self, box: FloatArray, matrix: FloatArray) -> float | None:
        short_side = (box[2:] - box[:2]).min()
        if short_side < _MIN_COMPARED_BOX_SIDE_PX:
            return None
        # The blur hides a misalignment of a fraction of a pixel.
        blur = min(max(_PATCH_SIDE_PX / short_side, 1), 4)
        source_patch, target_patch, is_valid = self._sample_patches(box, matrix, blur)
        return _correlate(source_patch.ravel(), target_patch.ravel()) if is_valid.all() else None

    def _sample_patches(
        self, window: FloatArray, matrix: FloatArray, blur: float
    ) -> tuple[FloatArray, FloatArray, NDArray[np.bool_]]:
        """Return `window` in both images, and which of its pixels lie inside the target."""
        step = (window[2:] - window[:2]) / _PATCH_SIDE_PX
        patch_to_source = np.array([[step[0], 0, window[0]], [0, step[1], window[1]], [0, 0, 1]])
        source_patch, _ = _sample_patch(self._source.image, patch_to_source, blur)
        return source_patch, *_sample_patch(self._target.image, matrix @ patch_to_source, blur)


def _match_features(source: SiftFeatures, target: SiftFeatures) -> tuple[FloatArray, FloatArray]:
    """Return the points of the mutual nearest neighbors that pass the ratio test."""
    if min(len(source.points), len(target.points)) < 2:
        return source.points[:0], target.points[:0]
    cosines = source.descriptors @ target.descriptors.T
    rows, nearest = np.arange(len(cosines)), cosines.argmax(axis=1)
    best = cosines[rows, nearest]
    is_mutual = best >= cosines.max(axis=0)[nearest]
    cosines[rows, nearest] = 0
    # For unit vectors, the squared distance is proportional to 1 - cosine.
    is_distinct = 1 - best < _MAX_DISTANCE_RATIO**2 * (1 - cosines.max(axis=1))
    is_match = is_mutual & is_distinct
    # SIFT repeats a point for each of its orientations, which must not count as more evidence.
    pairs = np.unique(np.hstack([source.points, target.points[nearest]])[is_match], axis=0)
    return pairs[:, :2].copy(), pairs[:, 2:].copy()


def _transform_box(box: FloatArray, matrix: FloatArray) -> FloatArray | None:
    """Return None if `matrix` mirrors or distorts `box` more than a change of viewpoint can.

    The edge midpoints are mapped, because the corners would inflate the box of a rotated disc.
    """
    center, half_wh = (box[:2] + box[2:]) / 2, np.maximum(box[2:] - box[:2], 1) / 2
    midpoints = center + np.vstack([np.diag(half_wh), -np.diag(half_wh)])
    mapped = np.asarray(cv2.perspectiveTransform(midpoints[None], matrix)[0], float)
    half_axes = (mapped[:2] - mapped[2:]) / 2
    jacobian = half_axes / half_wh[:, None]
    if not np.isfinite(jacobian).all() or np.linalg.det(jacobian) <= 0:
        return None
    largest, smallest = np.linalg.svd(jacobian, compute_uv=False)
    if max(largest, 1 / smallest) > _MAX_SCALE_CHANGE or largest > _MAX_ANISOTROPY * smallest:
        return None
    extent = np.linalg.norm(half_axes, axis=0)
    return np.concatenate([mapped.mean(axis=0) - extent, mapped.mean(axis=0) + extent])


def _sample_patch(
    image: NDArray[np.uint8], patch_to_image: FloatArray, blur: float
) -> tuple[FloatArray, NDArray[np.bool_]]:
    """Return a band-pass filtered patch, and which of its pixels lie inside `image`.

    The filter removes the gradient of the sky, which would correlate between any two photos.
    """
    size, flags = (_PATCH_SIDE_PX, _PATCH_SIDE_PX), cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    patch = cv2.warpPerspective(image, patch_to_image, size, None, flags, cv2.BORDER_REPLICATE)
    coverage = cv2.warpPerspective(np.ones_like(image), patch_to_image, size, None, flags)
    fine, coarse = (cv2.GaussianBlur(patch.astype(np.float32), (0, 0), s) for s in (blur, blur + 5))
    return np.subtract(fine, coarse, dtype=np.float32), np.asarray(coverage > 0)


def _correlate(first: FloatArray, second: FloatArray) -> float:
    first, second = first - first.mean(), second - second.mean()
    return float(first @ second / max(np.linalg.norm(first) * np.linalg.norm(second), 1e-6))
