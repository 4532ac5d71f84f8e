"""Comparison of a media file with a photo that format 1 or 2 stored without an image digest.

The stored file digest no longer matches once the metadata is edited, so the remaining evidence is
the run's renderings of the photo, its capture metadata and its detections.
"""

import hashlib
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from linepatrol.inference.detector import FileDetector
from linepatrol.media.exif import CaptureMetadata, read_capture_metadata
from linepatrol.media.image_io import ImageArray, read_header, read_photo, resize_image
from linepatrol.media.video_io import read_frames
from linepatrol.storage.records import PhotoRecord
from linepatrol.structures.box_ops import FloatArray, compute_box_iou
from linepatrol.structures.detections import Detections

_EDGE_QUANTILE = 0.95
_MIN_EDGE_AGREEMENT = 0.85  # Unrelated images agree at about 0.5.
_MIN_FRAME_PSNR = 30  # Decibels between a decoded frame and its stored JPEG.
_JPEG_APP1_MARKER = 0xE1  # EXIF and XMP.


class _Tolerance(NamedTuple):
    min_iou: float
    max_score_difference: float
    min_matched_fraction: float


# One model gives the same detections on the same pixels, up to the rounding of another runtime.
_SAME_MODEL = _Tolerance(0.95, 0.03, 2 / 3)
_ANY_MODEL = _Tolerance(0.5, 1, 1 / 2)


class LegacyPhoto(NamedTuple):
    """The stored data of a photo or video that has no `image_digest`."""

    records: list[PhotoRecord]  # One for a still, or one for each stored frame.
    detections: Detections  # Of the first record.
    has_findings: bool
    rendering_path: Path | None  # An annotated copy of the whole photo, from a report.


@dataclass
class StillComparison:
    """Compares the photo at `path` with legacy photos, and computes each feature at most once."""

    path: Path
    detector: FileDetector

    @cached_property
    def capture_metadata(self) -> CaptureMetadata:
        return read_capture_metadata(self.path)

    def is_same_photo(self, legacy: LegacyPhoto) -> bool:
        record, header = legacy.records[0], read_header(self.path)
        if record.video_ms is not None or header.size_wh != record.size_wh:
            return False
        stored, current = record.capture_metadata, self.capture_metadata
        if legacy.rendering_path:
            # The time differs for the next SD card's photo, and after a clock correction.
            is_other_time = stored.time and current.time and stored.time != current.time
            return self._matches_rendering(legacy.rendering_path) and (
                not is_other_time or self._matches_detections(legacy, _SAME_MODEL) is True
            )
        if self.path.name != record.file.location.name:
            return False
        if not _is_same_exposure(stored, current):
            return self._matches_detections(legacy, _SAME_MODEL) is True
        if not legacy.has_findings:
            return True
        # An editor may have flipped or rotated it, which would misplace the findings.
        is_match = self._matches_detections(legacy, _ANY_MODEL)
        return not header.has_orientation_transform if is_match is None else is_match

    @cached_property
    def _detections(self) -> Detections:
        return self.detector.detect_path(self.path)

    def _matches_detections(self, legacy: LegacyPhoto, tolerance: _Tolerance) -> bool | None:
        """Return None if `legacy` has no detection of a class that the detector knows."""
        labels = [*self.detector.card.class_metadata]
        expected = legacy.detections[np.isin(legacy.detections.labels, labels)]
        if not len(expected):
            return None
        actual = self._detections
        matches = (
            (compute_box_iou(expected.xyxy, actual.xyxy) >= tolerance.min_iou)
            & (expected.labels[:, None] == actual.labels)
            & (abs(expected.scores[:, None] - actual.scores) <= tolerance.max_score_difference)
        )
        return bool(matches.any(axis=1).mean() >= tolerance.min_matched_fraction)

    def _matches_rendering(self, rendering_path: Path) -> bool:
        rendering = read_photo(rendering_path)
        pixels = read_photo(self.path, max(rendering.size_wh)).pixels
        agreement = compute_edge_agreement(
            resize_image(pixels, rendering.size_wh), rendering.pixels
        )
        return agreement >= _MIN_EDGE_AGREEMENT


def compute_edge_agreement(image: ImageArray, rendering: ImageArray) -> float:
    """Return the fraction of the strongest edges of `image` that have that sign in `rendering`.

    Unlike a mean pixel difference, this ignores both the drawn boxes and a shared empty sky.
    """
    edges, rendered_edges = _filter_high_pass(image), _filter_high_pass(rendering)
    is_strong = abs(edges) >= np.quantile(abs(edges), _EDGE_QUANTILE)
    return float((edges * rendered_edges > 0)[is_strong].mean())


def is_same_video(records: Collection[PhotoRecord], path: Path, run_directory: Path) -> bool:
    """Compare every stored frame with the frame that `path` has at the same timestamp."""
    unmatched = {r.video_ms: run_directory / "video-frames" / f"{r.cache_key}.jpg" for r in records}
    for frame in read_frames(path, max_fps=0):
        if stored_path := unmatched.pop(frame.timestamp_ms, None):
            if not stored_path.is_file():
                return False
            stored = read_photo(stored_path)
            is_same_size = stored.size_wh == frame.size_wh
            if not is_same_size or cv2.PSNR(stored.pixels, frame.pixels) < _MIN_FRAME_PSNR:
                return False
        if not unmatched:
            return True
    return False


def compute_untagged_digest(path: Path) -> str:
    """Return the file digest that a JPEG file had before it gained EXIF and XMP segments."""
    content = path.read_bytes()
    digest, start = hashlib.sha256(content[:2]), 2
    while b"\xff\xe0" <= content[start : start + 2] <= b"\xff\xef":
        end = start + 2 + int.from_bytes(content[start + 2 : start + 4])
        if content[start + 1] != _JPEG_APP1_MARKER:
            digest.update(content[start:end])
        start = end
    digest.update(content[start:])
    return digest.hexdigest()


def _is_same_exposure(stored: CaptureMetadata, current: CaptureMetadata) -> bool:
    """Geotagging preserves the time and the gimbal angles, which distinguish two drones."""
    stored_values, current_values = (
        (metadata.time, metadata.yaw_degrees, metadata.pitch_degrees)
        for metadata in (stored, current)
    )
    return stored.time is not None and stored_values == current_values


def _filter_high_pass(image: ImageArray) -> FloatArray:
    gray = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY).astype(np.float32)
    return np.asarray(gray - cv2.GaussianBlur(gray, (0, 0), 2), np.float32)
