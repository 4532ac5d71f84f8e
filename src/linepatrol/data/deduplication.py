"""Near-duplicate photo detection by perceptual hash, without comparing every pair in full.

Hashing decodes every photo, so `scan_photos` also finds corrupt files before a long run starts.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from linepatrol.data.annotations import LabeledPhoto, Split
from linepatrol.data.overlapping_crops import (
    KEYPOINT_IMAGE_SIDE_PX,
    CropFinder,
    Keypoints,
    extract_keypoints,
)
from linepatrol.data.validation import DatasetIssue, IssueKind
from linepatrol.media.image_io import read_photo
from linepatrol.media.perceptual_hash import (
    PerceptualHash,
    Similarity,
    compare_perceptual_hashes,
    compute_perceptual_hash,
    compute_search_descriptors,
    read_perceptual_hash,
)
from linepatrol.structures.box_ops import FloatArray, compute_box_iou
from linepatrol.utils.concurrency import map_in_order
from linepatrol.utils.errors import PhotoError, capture_photo_error
from linepatrol.utils.progress import ProgressCallback
from linepatrol.utils.union_find import UnionFind

_MIN_CANDIDATE_SIMILARITY = 0.6  # The dot product of two search descriptors.
_MIN_IDENTICAL_CORRELATION = 0.999
_COMPARISON_BATCH_SIZE = 8
_DESCRIPTOR_BLOCK_SIZE = 256
_MAX_UNROTATED_DEGREES = 2
_PHOTOS_PER_PROGRESS_UPDATE = 20


class Duplicate(NamedTuple):
    photo: LabeledPhoto
    original: LabeledPhoto
    similarity: Similarity
    overlap_fraction: float | None = None  # Of the smaller photo, if they are different crops.

    def format_description(self) -> str:
        if self.overlap_fraction is not None:
            return (
                f"a crop that has a {self.overlap_fraction:.0%} overlap with {self.original.path}"
            )
        if self.similarity.is_mirrored:
            return f"a mirrored copy of {self.original.path}"
        if self.similarity.rotation_degrees > _MAX_UNROTATED_DEGREES:
            return f"a rotated copy of {self.original.path}"
        is_exact = self.similarity.correlation >= _MIN_IDENTICAL_CORRELATION
        return f"a {'' if is_exact else 'near-'}copy of {self.original.path}"


def find_duplicates(
    photos: Sequence[LabeledPhoto],
    originals: Sequence[LabeledPhoto],
    fingerprints: Mapping[Path, PerceptualHash],
) -> Iterator[Duplicate]:
    """Yield the best match for each of `photos` that duplicates any of `originals`."""
    queries, references = (
        [fingerprints[photo.path] for photo in group] for group in (photos, originals)
    )
    for index, candidates in _find_candidates(queries, references):
        batch = candidates[:_COMPARISON_BATCH_SIZE]
        similarities = compare_perceptual_hashes(
            queries[index], [references[candidate] for candidate in batch]
        )
        duplicates = [
            Duplicate(photos[index], originals[candidate], similarity)
            for candidate, similarity in zip(batch, similarities, strict=True)
            if similarity.is_duplicate
            and not _is_same_view_at_different_time(photos[index], originals[candidate], similarity)
        ]
        if duplicates:
            yield max(duplicates, key=lambda duplicate: duplicate.similarity.correlation)


def find_overlapping_crops(
    photos: Sequence[LabeledPhoto],
    originals: Sequence[LabeledPhoto],
    keypoints: Mapping[Path, Keypoints],
) -> Iterator[Duplicate]:
    """Yield one match for each of `photos` that overlaps any of `originals`.

    Photos without `keypoints` are ignored.
    """
    photos, originals = ([p for p in group if p.path in keypoints] for group in (photos, originals))
    if not (photos and originals):
        return
    all_photos, matched_indices = [*photos, *originals], set()
    finder = CropFinder([keypoints[photo.path] for photo in all_photos])
    for index, other in finder.list_candidates(np.arange(len(all_photos)) >= len(photos)):
        if index not in matched_indices and (overlap := finder.measure_overlap(index, other)):
            matched_indices.add(index)
            similarity = Similarity(overlap.correlation, True, False, 0)
            yield Duplicate(photos[index], all_photos[other], similarity, overlap.fraction)


def union_duplicates(union_find: UnionFind, fingerprints: Sequence[PerceptualHash]) -> None:
    """Merge the groups of near-duplicates, including a fixed camera's views at different times."""
    for index, candidates in _find_candidates(fingerprints, fingerprints):
        while len(
            candidates := candidates[
                union_find.group_ids[candidates] != union_find.group_ids[index]
            ]
        ):
            batch, candidates = np.split(candidates, [_COMPARISON_BATCH_SIZE])
            similarities = compare_perceptual_hashes(
                fingerprints[index], [fingerprints[candidate] for candidate in batch]
            )
            duplicate_indices = batch[[similarity.is_duplicate for similarity in similarities]]
            if not len(duplicate_indices):
                break
            union_find.union_items([index, *duplicate_indices])


class PhotoScanResult(NamedTuple):
    fingerprints: dict[Path, PerceptualHash]  # Readable photos only.
    issues: list[DatasetIssue]
    keypoints: dict[Path, Keypoints]  # Empty unless requested.

    def find_cross_split_duplicates(self, photos: Sequence[LabeledPhoto]) -> Iterator[Duplicate]:
        """Yield validation duplicates of training photos, and test duplicates of either."""
        readable_photos = [photo for photo in photos if photo.path in self.fingerprints]
        reference_photos: list[LabeledPhoto] = []
        for split in get_args(Split):
            split_photos = [photo for photo in readable_photos if photo.split == split]
            duplicates = [*find_duplicates(split_photos, reference_photos, self.fingerprints)]
            yield from duplicates
            copies = {duplicate.photo for duplicate in duplicates}
            other_photos = [photo for photo in split_photos if photo not in copies]
            yield from find_overlapping_crops(other_photos, reference_photos, self.keypoints)
            reference_photos += split_photos


def scan_photos(
    photos: Iterable[LabeledPhoto], progress: ProgressCallback, with_keypoints: bool = False
) -> PhotoScanResult:
    """Compute each photo's perceptual hash, and report the photos that cannot be decoded.

    `with_keypoints` also extracts what is needed to find overlapping crops, from the same decoding.
    """

    @capture_photo_error
    def scan_photo(path: Path) -> tuple[PerceptualHash, Keypoints | None]:
        if not with_keypoints:
            return read_perceptual_hash(path), None
        pixels = read_photo(path, KEYPOINT_IMAGE_SIDE_PX).pixels
        return compute_perceptual_hash(pixels), extract_keypoints(path, pixels)

    paths = [photo.path for photo in photos]
    fingerprints, issues, keypoints = {}, [], {}
    results = map_in_order(scan_photo, paths)
    for scanned_count, (path, result) in enumerate(zip(paths, results, strict=True), start=1):
        if isinstance(result, PhotoError):
            issues.append(DatasetIssue(path, IssueKind.UNREADABLE_PHOTO, result.cause, path))
        else:
            fingerprints[path], photo_keypoints = result
            if photo_keypoints:
                keypoints[path] = photo_keypoints
        if scanned_count % _PHOTOS_PER_PROGRESS_UPDATE == 0 or scanned_count == len(paths):
            progress("Checking", scanned_count, len(paths), f"{scanned_count}/{len(paths)} photos")
    return PhotoScanResult(fingerprints, issues, keypoints)


def _find_candidates(
    queries: Sequence[PerceptualHash], references: Sequence[PerceptualHash]
) -> Iterator[tuple[int, NDArray[np.intp]]]:
    """Yield each query index that has candidates, with their `references` indices, best first."""
    if not queries or not references:
        return
    reference_descriptors = np.concatenate(
        [descriptors for _, descriptors in _iter_descriptor_blocks(references)], axis=1
    )
    for start, descriptors in _iter_descriptor_blocks(queries):
        similarities = np.maximum(*(descriptors @ reference_descriptors.swapaxes(1, 2)))
        for index in np.flatnonzero(similarities.max(axis=1) >= _MIN_CANDIDATE_SIMILARITY):
            candidates = np.flatnonzero(similarities[index] >= _MIN_CANDIDATE_SIMILARITY)
            yield start + int(index), candidates[np.argsort(-similarities[index, candidates])]


def _iter_descriptor_blocks(
    fingerprints: Sequence[PerceptualHash],
) -> Iterator[tuple[int, FloatArray]]:
    for start in range(0, len(fingerprints), _DESCRIPTOR_BLOCK_SIZE):
        yield (
            start,
            compute_search_descriptors(fingerprints[start : start + _DESCRIPTOR_BLOCK_SIZE]),
        )


def _is_same_view_at_different_time(
    photo: LabeledPhoto, original: LabeledPhoto, similarity: Similarity
) -> bool:
    """Return whether the photos are fixed-camera frames: similar overall, with moved objects."""
    is_transformed = (
        similarity.is_mirrored
        or similarity.rotation_degrees > _MAX_UNROTATED_DEGREES
        or photo.size_wh != original.size_wh
    )
    photo_labels, original_labels = (
        {*item.ground_truth.labels.tolist()} for item in (photo, original)
    )
    has_unrelated_labels = bool(photo_labels) == bool(original_labels) and photo_labels.isdisjoint(
        original_labels
    )
    if (
        is_transformed
        or similarity.correlation >= _MIN_IDENTICAL_CORRELATION
        or has_unrelated_labels
    ):
        return False
    return not (compute_box_iou(photo.ground_truth.xyxy, original.ground_truth.xyxy) >= 0.5).any()
