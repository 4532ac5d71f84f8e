"""A tracked hazard, and what the appearance of a frame tells about it."""

from dataclasses import dataclass, field

import numpy as np

from linepatrol.inference.tracking import Track
from linepatrol.monitoring.appearance import (
    MAX_DIFFERENT_SIMILARITY,
    MIN_SAME_SIMILARITY,
    FrameView,
    normalize_box,
)
from linepatrol.monitoring.tracking_rules import TrackingRules
from linepatrol.monitoring.view_history import ViewHistory
from linepatrol.storage.camera_records import Appearance
from linepatrol.structures.box_ops import (
    Box,
    compute_box_iou,
    round_box,
)

_MIN_REPLACEMENT_IOU = 0.6
_MIN_SAME_OBJECT_IOU = 0.7
_MIN_RETURN_IOU = 0.3
_MAX_UNDETECTED_SECONDS = 3 * 86400  # How long appearance alone keeps a hazard present.
_BACKGROUND_SIMILARITY_MARGIN = 0.15


@dataclass(eq=False)
class TrackedHazard:
    track: Track
    first_seen: float  # Unix time in seconds, as is `missed_since`.
    # At confirmation, and then at the latest sighting.
    appearances: list[Appearance] = field(default_factory=list)
    score: float = 0
    confident_sighting_count: int = 0
    is_detected: bool = True  # In the latest frame.
    miss_count: int = 0  # Consecutive frames from which it was absent.
    missed_since: float = 0
    is_confirmed: bool = False

    @property
    def box(self) -> Box:
        return round_box(self.track.box.tolist())


class HazardComparator:
    """Compares a frame with the stored appearances of a hazard and with the camera's history."""

    def __init__(self, rules: TrackingRules, history: ViewHistory) -> None:
        self._rules = rules
        self._history = history

    def is_other_object(
        self, hazard: TrackedHazard, view: FrameView, box: Box, is_overlapping: bool
    ) -> bool:
        """Return whether appearance shows that `box`, although near `hazard`, is not it."""
        if not self._has_stable_appearance(hazard):
            return False
        appearance = hazard.appearances[-1]
        iou = _compute_iou(box, appearance.box)
        if is_overlapping and hazard.is_detected and iou < _MIN_REPLACEMENT_IOU:
            return False  # A crane that slews looks different, but its box changes too.
        similarity_in_place = view.compute_similarity(appearance)
        if similarity_in_place >= MIN_SAME_SIMILARITY:
            return not is_overlapping
        is_tracked_in_video = hazard.is_detected and self._rules.policy.max_displacement_fraction
        return (
            not is_tracked_in_video
            and view.has_similar_brightness(appearance.frame_brightness)
            and max(similarity_in_place, view.compute_similarity(appearance, box))
            < MAX_DIFFERENT_SIMILARITY
        )

    def may_be_present(self, hazard: TrackedHazard, view: FrameView) -> bool:
        """Return whether `view` fails to show that the undetected `hazard` has left."""
        undetected_seconds = view.timestamp - hazard.track.last_seen_seconds
        if not self._has_stable_appearance(hazard) or undetected_seconds > _MAX_UNDETECTED_SECONDS:
            return False
        appearance = hazard.appearances[-1]
        similarity = view.compute_similarity(appearance)
        if background := self._history.find_view_before(view, hazard.first_seen):
            background_similarity = view.compute_similarity(background.describe_box(appearance.box))
            if background_similarity >= MIN_SAME_SIMILARITY and (
                background_similarity > similarity + _BACKGROUND_SIMILARITY_MARGIN
                and background.has_similar_brightness(appearance.frame_brightness)
            ):
                return False
        return similarity >= MAX_DIFFERENT_SIMILARITY or not view.has_similar_brightness(
            appearance.frame_brightness
        )

    def is_background(self, hazard: TrackedHazard, view: FrameView, box: Box) -> bool:
        if hazard.track.label not in self._rules.transient_labels:
            return False
        if hazard.track.label in self._rules.moving_labels:
            return self._history.is_static(view, box, hazard.first_seen)
        return self._history.matches_background(view, box)

    def is_reclassified_as(
        self, hazard: TrackedHazard, label: str, view: FrameView, box: Box
    ) -> bool:
        """Return whether `box`, of another class `label`, is the unchanged object of `hazard`."""
        if label in self._rules.transient_labels or not self._has_stable_appearance(hazard):
            return False
        appearance = hazard.appearances[-1]
        return (
            label != hazard.track.label
            and _compute_iou(box, appearance.box) >= _MIN_SAME_OBJECT_IOU
            and view.compute_similarity(appearance) >= MIN_SAME_SIMILARITY
        )

    def has_returned_to(self, hazard: TrackedHazard, view: FrameView, box: Box) -> bool:
        """Return whether `box` shows the undetected `hazard` as and where it was confirmed.

        The box of a crane drifts along its boom, and may end on only a part of it.
        """
        return (
            self._has_stable_appearance(hazard)
            and not hazard.is_detected
            and _compute_iou(box, hazard.appearances[0].box) >= _MIN_RETURN_IOU
            and view.compute_similarity(hazard.appearances[0]) >= MIN_SAME_SIMILARITY
        )

    def has_moved_to(
        self,
        hazard: TrackedHazard,
        candidate: TrackedHazard,
        view: FrameView,
        size_wh: tuple[int, int],
    ) -> bool:
        """Return whether `hazard` has just left its position, and `candidate` looks like it."""
        policy, track = self._rules.policy, hazard.track
        if not hazard.appearances or not (
            policy.min_sighting_count <= hazard.miss_count <= policy.max_reidentification_miss_count
        ):
            return False
        speed_px = np.linalg.norm(track.velocity_xy)  # Per second.
        # A fast bird jumps between two frames when the camera jerks, and it changes its shape.
        if track.label in self._rules.moving_labels and (
            hazard.missed_since == candidate.first_seen
            and speed_px > (track.box[2:] - track.box[:2]).max()
        ):
            return True
        # A hazard that was moving may have gone on in any direction, and faster.
        travel_px = 2 * speed_px * (view.timestamp - track.last_seen_seconds)
        distance_px = np.linalg.norm((candidate.track.box - track.box).reshape(2, 2).mean(axis=0))
        box = normalize_box(candidate.track.box, size_wh)
        return bool(
            distance_px <= policy.max_reidentification_fraction * size_wh[0] + travel_px
            and view.compute_similarity(hazard.appearances[-1], box) >= MIN_SAME_SIMILARITY
        )

    def _has_stable_appearance(self, hazard: TrackedHazard) -> bool:
        return bool(hazard.appearances) and hazard.track.label not in self._rules.transient_labels


def _compute_iou(first_box: Box, second_box: Box) -> float:
    return float(compute_box_iou(np.array([first_box]), np.array([second_box]))[0, 0])
