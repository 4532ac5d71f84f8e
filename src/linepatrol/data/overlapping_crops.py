"""Detection of photos that are overlapping crops of one image, in near-linear time.

ORB descriptors are bucketed by their 32-bit words, so that only photos that share keypoints are
compared. A candidate pair is aligned by RANSAC, and then verified on its pixels.
"""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from linepatrol.media.image_io import ImageArray, convert_to_gray, read_photo, resize_to_long_side

KEYPOINT_IMAGE_SIDE_PX = 400

_KEYPOINT_COUNT = 300
_DESCRIPTOR_BYTE_COUNT = 32
_BUCKET_NEIGHBOR_COUNT = 8  # Bounds the pairs of a word that many photos have.
_MAX_HAMMING_DISTANCE = 32
_MIN_MATCH_COUNT = 5
_MAX_CANDIDATES_PER_PHOTO = 6
_MIN_OVERLAP_FRACTION = 0.15
_MAX_FRAME_IOU = 0.93  # Above this, the photos show one view, which perceptual hashes decide.
_MAX_SCALE_RATIO = 3
_MIN_CORRELATION = 0.8
_MIN_TEXTURE_VARIANCE = 4  # In squared gray levels.


class Keypoints(NamedTuple):
    path: Path
    points_xy: NDArray[np.float32]  # (N, 2), in the image at `KEYPOINT_IMAGE_SIDE_PX`.
    descriptors: NDArray[np.uint8]  # (N, 32)


class Overlap(NamedTuple):
    fraction: float  # Of the photo that shows less.
    correlation: float


def extract_keypoints(path: Path, pixels: ImageArray) -> Keypoints:
    gray = _to_keypoint_image(pixels)
    orb = cv2.ORB.create(_KEYPOINT_COUNT, nlevels=4, scaleFactor=1.26, edgeThreshold=16)
    points, descriptors = orb.detectAndCompute(gray, None) if min(gray.shape) > 32 else ((), None)
    if descriptors is None:
        descriptors = np.zeros((0, _DESCRIPTOR_BYTE_COUNT))
    points_xy = np.array([point.pt for point in points], np.float32).reshape(-1, 2)
    return Keypoints(path, points_xy, descriptors.astype(np.uint8))


def read_keypoints(path: Path) -> Keypoints:
    return extract_keypoints(path, read_photo(path, KEYPOINT_IMAGE_SIDE_PX).pixels)


class CropFinder:
    """Finds the overlapping pairs among photos, which are given by their indices in `keypoints`."""

    def __init__(self, keypoints: Sequence[Keypoints]) -> None:
        self._keypoints = keypoints
        self._read_keypoint_image = lru_cache(64)(_read_keypoint_image)

    def list_candidates(self, is_reference: NDArray[np.bool_] | None = None) -> list[list[int]]:
        """Return the index pairs that share keypoints, with the lower index and most matches first.

        With `is_reference`, a pair consists of one reference photo and one other photo.
        """
        counts = [len(keypoints.descriptors) for keypoints in self._keypoints]
        owners = np.repeat(np.arange(len(counts)), counts)
        words = np.concatenate([k.descriptors for k in self._keypoints]).view(np.uint32)
        sides = owners if is_reference is None else is_reference[owners]
        matches = []
        for column in words.T:
            order = np.argsort(column, kind="stable")
            sorted_words = column[order]
            for distance in range(1, _BUCKET_NEIGHBOR_COUNT + 1):
                positions = np.flatnonzero(sorted_words[:-distance] == sorted_words[distance:])
                first, second = order[positions], order[positions + distance]
                differences = np.bitwise_count(words[first] ^ words[second]).sum(axis=1)
                is_match = (sides[first] != sides[second]) & (differences <= _MAX_HAMMING_DISTANCE)
                matches.append(first[is_match] * len(counts) + owners[second[is_match]])
        rows, others = np.divmod(np.unique(np.concatenate(matches)), len(counts))
        keys, match_counts = np.unique(owners[rows] * len(counts) + others, return_counts=True)
        keys = keys[np.argsort(-match_counts)[: (match_counts >= _MIN_MATCH_COUNT).sum()]]
        candidate_counts, pairs = Counter[int](), []
        for pair in np.transpose(np.divmod(keys, len(counts))).tolist():
            candidate_counts[pair[0]] += 1
            if candidate_counts[pair[0]] <= _MAX_CANDIDATES_PER_PHOTO:
                pairs.append(pair)
        return pairs

    def measure_overlap(self, first_index: int, second_index: int) -> Overlap | None:
        """Return the overlap of two photos, or None unless they are different crops of one."""
        first, second = self._keypoints[first_index], self._keypoints[second_index]
        if (transform := _estimate_transform(first, second)) is None:
            return None
        area_scale = float(np.linalg.det(transform[:, :2]))
        if not _MAX_SCALE_RATIO**-2 <= area_scale <= _MAX_SCALE_RATIO**2:
            return None
        source, target = (
            self._read_keypoint_image(first.path),
            self._read_keypoint_image(second.path),
        )
        size_wh = target.shape[::-1]
        coverage = cv2.warpAffine(np.ones_like(source), transform, size_wh)
        area, areas = float(coverage.sum()), (source.size * area_scale, target.size)
        fraction = min(1, area / min(areas))
        if fraction < _MIN_OVERLAP_FRACTION or area / (sum(areas) - area) > _MAX_FRAME_IOU:
            return None
        correlation = _correlate_detail(source, target, transform, coverage)
        return Overlap(fraction, correlation) if correlation >= _MIN_CORRELATION else None


def _to_keypoint_image(pixels: ImageArray) -> ImageArray:
    return resize_to_long_side(convert_to_gray(pixels), KEYPOINT_IMAGE_SIDE_PX)


def _read_keypoint_image(path: Path) -> NDArray[np.float32]:
    return _to_keypoint_image(read_photo(path, KEYPOINT_IMAGE_SIDE_PX).pixels).astype(np.float32)


def _estimate_transform(first: Keypoints, second: Keypoints) -> NDArray[np.float64] | None:
    """Return the similarity transform from `first` to `second`, shape (2, 3), if there is one."""
    matcher = cv2.BFMatcher(cv2.NORM_HAMMING, crossCheck=True)
    matches = [
        match
        for match in matcher.match(first.descriptors, second.descriptors)
        if match.distance <= 2 * _MAX_HAMMING_DISTANCE
    ]
    if len(matches) < _MIN_MATCH_COUNT:
        return None
    transform, is_inlier = cv2.estimateAffinePartial2D(
        first.points_xy[[match.queryIdx for match in matches]],
        second.points_xy[[match.trainIdx for match in matches]],
        ransacReprojThreshold=2,
    )
    if transform is None or is_inlier.sum() < 2 * _MIN_MATCH_COUNT:
        return None
    return np.asarray(transform, np.float64)


def _correlate_detail(
    source: NDArray[np.float32],
    target: NDArray[np.float32],
    transform: NDArray[np.float64],
    coverage: cv2.typing.MatLike,
) -> float:
    """Return the local correlation that nine tenths of the textured overlap reach.

    Crops agree everywhere, unlike photos that share a watermark or show a scene at two times.
    """
    warped = cv2.warpAffine(source, transform, target.shape[::-1], borderMode=cv2.BORDER_REPLICATE)
    first, second = (
        cv2.GaussianBlur(image, (0, 0), 1.5) - cv2.GaussianBlur(image, (0, 0), 4)
        for image in (warped, target)
    )
    covariance, first_variance, second_variance, window_coverage = (
        cv2.blur(image, (21, 21)) for image in (first * second, first**2, second**2, coverage)
    )
    is_textured = np.maximum(first_variance, second_variance) > _MIN_TEXTURE_VARIANCE
    mask = is_textured & (window_coverage > 0.99)
    deviations = np.sqrt(np.abs(first_variance * second_variance)[mask]) + 1e-6
    return float(np.quantile(covariance[mask] / deviations, 0.1)) if mask.any() else 0
