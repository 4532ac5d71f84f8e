"""Multi-object tracking by IoU, with constant-velocity and camera-motion prediction."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from linepatrol.inference.defect_groups import DefectGroups, match_duplicates
from linepatrol.media.image_io import ImageArray, resize_image
from linepatrol.structures.box_ops import FloatArray, compute_box_iou
from linepatrol.structures.detections import Detections

# Boxes grow by this on each side for matching: a small object moves by more than its own size.
_BOX_MARGIN_FRACTION = 0.5
_MIN_MATCH_IOU = 0.15
_MOTION_ESTIMATION_WH = 256, 144


@dataclass(eq=False)
class Track:
    label: str
    box: FloatArray
    last_seen_seconds: float
    hit_count: int = 1
    velocity_xy: FloatArray = field(default_factory=lambda: np.zeros(2))  # In pixels per second.
    # The camera motion since `last_seen_seconds`, in pixels.
    camera_shift_xy: FloatArray = field(default_factory=lambda: np.zeros(2))

    def predict_boxes(self, timestamp_seconds: float) -> FloatArray:
        """Return xyxy boxes (3, 4) for no motion, constant velocity and camera motion."""
        elapsed_seconds = timestamp_seconds - self.last_seen_seconds
        offsets_xy = np.array([(0, 0), self.velocity_xy * elapsed_seconds, self.camera_shift_xy])
        return np.asarray(self.box + np.tile(offsets_xy, 2))

    def update_box(self, box: FloatArray, timestamp_seconds: float) -> None:
        offset_xy = (box - self.box).reshape(2, 2).mean(axis=0)
        self.velocity_xy = offset_xy / max(timestamp_seconds - self.last_seen_seconds, 1e-3)
        self.box = box
        self.last_seen_seconds = timestamp_seconds
        self.camera_shift_xy = np.zeros(2)
        self.hit_count += 1

    def update_label(
        self, detections: Detections, timestamp_seconds: float, defect_groups: DefectGroups
    ) -> None:
        """Adopt the label of a detection of the same defect group on a predicted box.

        The tolerance of `compute_similarities` would let a missed defect capture one of another
        class on the neighboring disc.
        """
        xyxy = self.predict_boxes(timestamp_seconds)
        predicted = Detections.from_lists([self.label] * len(xyxy), xyxy)
        is_on_track = match_duplicates(predicted, detections, defect_groups).any(axis=0)
        labels = detections.labels[is_on_track].tolist()
        if labels and self.label not in labels:
            self.label = labels[0]

    def compute_similarities(
        self, detections: Detections, timestamp_seconds: float, max_distances_px: FloatArray | None
    ) -> FloatArray:
        """Return the matching score of each detection, shape (N,). It is 0 for other classes."""
        predicted_xyxy = _expand_boxes(self.predict_boxes(timestamp_seconds))
        similarities = compute_box_iou(predicted_xyxy, _expand_boxes(detections.xyxy)).max(axis=0)
        if max_distances_px is not None:
            # A match by distance ranks below every match by IoU, and the nearest ranks highest.
            offsets_xy = (detections.xyxy - self.box).reshape(-1, 2, 2).mean(axis=1)
            distances = np.linalg.norm(offsets_xy, axis=1)
            similarities = np.where(
                similarities >= _MIN_MATCH_IOU,
                1 + similarities,
                (distances < max_distances_px) * (_MIN_MATCH_IOU + 0.5 / (1 + distances)),
            )
        return np.asarray(similarities * (detections.labels == self.label))


class Tracker:
    """Tracks objects by class. A defect can change its class within its `defect_groups` entry."""

    def __init__(self, timeout_seconds: float, defect_groups: DefectGroups) -> None:
        self.tracks: list[Track] = []
        self._timeout_seconds = timeout_seconds
        self._defect_groups = defect_groups
        self._previous_thumbnail: FloatArray | None = None

    def update_tracks(
        self,
        detections: Detections,
        timestamp_seconds: float,
        pixels: ImageArray | None = None,
        max_distances_px: FloatArray | None = None,
    ) -> list[Track]:
        """Return the track of each detection, after dropping the tracks that have timed out.

        `pixels` is the frame, from which the camera motion is estimated. A detection that overlaps
        no track continues an unmatched track within its entry of `max_distances_px` (N,).
        """
        self.tracks = [
            track
            for track in self.tracks
            if timestamp_seconds - track.last_seen_seconds <= self._timeout_seconds
        ]
        shift_xy = np.zeros(2) if pixels is None else self._estimate_camera_shift(pixels)
        similarities = np.zeros((len(self.tracks), len(detections)))
        for index, track in enumerate(self.tracks):
            track.camera_shift_xy = track.camera_shift_xy + shift_xy
            if track.label in self._defect_groups:
                track.update_label(detections, timestamp_seconds, self._defect_groups)
            similarities[index] = track.compute_similarities(
                detections, timestamp_seconds, max_distances_px
            )

        track_by_detection = {
            detection_index: self.tracks[track_index]
            for track_index, detection_index in match_greedily(similarities, _MIN_MATCH_IOU)
        }
        for index, label in enumerate(detections.labels.tolist()):
            if index in track_by_detection:
                track_by_detection[index].update_box(detections.xyxy[index], timestamp_seconds)
            else:
                track_by_detection[index] = Track(label, detections.xyxy[index], timestamp_seconds)
                self.tracks.append(track_by_detection[index])
        return [track_by_detection[index] for index in range(len(detections))]

    def _estimate_camera_shift(self, pixels: ImageArray) -> FloatArray:
        """Return the translation since the previous frame in frame pixels, by phase correlation."""
        thumbnail = resize_image(pixels, _MOTION_ESTIMATION_WH)[..., 1].astype(np.float32)
        previous_thumbnail, self._previous_thumbnail = self._previous_thumbnail, thumbnail
        if previous_thumbnail is None:
            return np.zeros(2)
        shift_xy, _ = cv2.phaseCorrelate(previous_thumbnail, thumbnail)
        return np.asarray(np.multiply(shift_xy, pixels.shape[1::-1]) / _MOTION_ESTIMATION_WH)


def match_greedily(overlaps: FloatArray, min_overlap: float) -> list[tuple[int, int]]:
    """Return (row, column) pairs of `overlaps` by descending value, using each index once."""
    candidates = np.argwhere(overlaps >= min_overlap).tolist()
    column_by_row: dict[int, int] = {}
    for row, column in sorted(candidates, key=lambda pair: -overlaps[*pair]):
        if row not in column_by_row and column not in column_by_row.values():
            column_by_row[row] = column
    return [*column_by_row.items()]


def _expand_boxes(xyxy: FloatArray) -> FloatArray:
    margin = _BOX_MARGIN_FRACTION * (xyxy[:, 2:] - xyxy[:, :2])
    return xyxy + np.hstack([-margin, margin])
