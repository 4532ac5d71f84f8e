"""Hazard tracking: confirms one camera's detections as hazards, and expires them."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from linepatrol.inference.defect_groups import find_outranked_boxes, select_distinct_boxes
from linepatrol.inference.tracking import Track, match_greedily
from linepatrol.monitoring.appearance import (
    FrameView,
    normalize_box,
)
from linepatrol.monitoring.tracked_hazard import HazardComparator, TrackedHazard
from linepatrol.monitoring.tracking_rules import TrackingRules
from linepatrol.monitoring.view_history import ViewHistory
from linepatrol.storage.camera_records import Appearance
from linepatrol.structures.box_ops import (
    Box,
    FloatArray,
    compute_box_ioa,
)
from linepatrol.structures.detections import Detections

# A confirmed hazard continues at this fraction of its class threshold.
KEEP_ALIVE_THRESHOLD_FRACTION = 0.5

_MIN_MISSES_TO_EXPIRE = 3
_SAME_HAZARD_IOS = 0.3  # Intersection over the smaller box, as is the next.
_DUPLICATE_IOS = 0.6
_MIN_MATCH_SCORE = 0.01


class HazardTracker:
    """Tracks the hazards of one camera by position and appearance.

    A hazard expires once it has been absent for the cooldown and from three frames.
    """

    def __init__(self, rules: TrackingRules, history: ViewHistory) -> None:
        self.rules = rules
        self.hazards: list[TrackedHazard] = []
        self._history = history

    @property
    def _comparator(self) -> HazardComparator:
        return HazardComparator(self.rules, self._history)

    def restore_hazard(
        self,
        label: str,
        box: Box,
        first_seen: float,
        last_seen: float,
        appearances: list[Appearance],
    ) -> TrackedHazard:
        """Resume tracking a hazard that was confirmed before a restart."""
        track = Track(label, np.array(box), last_seen)
        self.hazards.append(TrackedHazard(track, first_seen, appearances, is_confirmed=True))
        return self.hazards[-1]

    def shift_timestamps(self, offset_seconds: float) -> None:
        """Compensate for a camera clock that has jumped by `offset_seconds`."""
        for hazard in self.hazards:
            hazard.first_seen += offset_seconds
            hazard.missed_since += offset_seconds
            hazard.track.last_seen_seconds += offset_seconds

    def update_hazards(
        self,
        detections: Detections,
        is_new: np.ndarray,
        view: FrameView,
        size_wh: tuple[int, int],
        is_dark: bool = False,
    ) -> tuple[list[TrackedHazard], list[TrackedHazard]]:
        """Process one frame, and return the hazards that start and those that end in it.

        `is_new` (N,) is False for detections that were carried over from the previous frame, which
        do not count toward confirmation. A frame that `is_dark` ends no confirmed hazard.
        """
        thresholds = [self.rules.thresholds[label] for label in detections.labels]
        is_confident = detections.scores >= thresholds
        indices = self._select_distinct_indices(detections, is_confident)
        detections, is_confident, is_new = (
            detections[indices],
            is_confident[indices],
            is_new[indices],
        )
        hazard_by_index = self._match_hazards(detections, is_confident, view, size_wh)
        for hazard in self.hazards:
            hazard.is_detected = False
        for index, (label, score, _) in enumerate(detections):
            xyxy = detections.xyxy[index]
            if matched := hazard_by_index.get(index):
                self._move_hazard(hazard := matched, xyxy, view.timestamp)
            elif is_confident[index]:
                hazard = TrackedHazard(Track(label, xyxy, view.timestamp), view.timestamp)
                self.hazards.append(hazard)
            else:
                continue
            if is_confident[index] or hazard.is_confirmed:
                hazard.is_detected, hazard.miss_count, hazard.score = True, 0, score
                hazard.confident_sighting_count += bool(is_confident[index] and is_new[index])
            if hazard.is_confirmed and is_new[index]:
                hazard.appearances[1:] = [view.describe_box(normalize_box(xyxy, size_wh))]
        for hazard in (hazard for hazard in self.hazards if not hazard.is_detected):
            is_hidden = hazard.is_confirmed and (
                is_dark or self._comparator.may_be_present(hazard, view)
            )
            if is_hidden or not hazard.miss_count:
                hazard.missed_since = view.timestamp
            hazard.miss_count += not is_hidden
        return [*self._confirm_hazards(view, size_wh)], [*self._expire_hazards(view.timestamp)]

    def _select_distinct_indices(
        self, detections: Detections, is_confident: np.ndarray
    ) -> np.ndarray:
        """Return the indices of the detections that do not duplicate a higher-scoring one."""
        # A box below its class threshold must not suppress one that can start an event.
        candidates = replace(detections, scores=detections.scores * is_confident)
        indices = np.flatnonzero(select_distinct_boxes(candidates, self.rules.defect_groups))
        distinct = detections[indices]
        ranks = (-distinct.scores).argsort().argsort()
        is_duplicate = (_compute_ios(distinct.xyxy, distinct.xyxy) > _DUPLICATE_IOS) & (
            distinct.labels[:, None] == distinct.labels
        )
        is_suppressed = (is_duplicate & (ranks[:, None] > ranks)).any(axis=1)
        is_suppressed |= find_outranked_boxes(distinct, is_rival=is_confident[indices])
        return np.delete(indices, is_suppressed)

    def _match_hazards(
        self,
        detections: Detections,
        is_confident: np.ndarray,
        view: FrameView,
        size_wh: tuple[int, int],
    ) -> dict[int, TrackedHazard]:
        """Return the hazard that each detection continues, by the index of the detection."""
        policy, defect_groups = self.rules.policy, self.rules.defect_groups
        scores = np.zeros((len(self.hazards), len(detections)))
        for hazard, hazard_scores in zip(self.hazards, scores, strict=True):
            track = hazard.track
            if track.label in defect_groups:
                track.update_label(detections, view.timestamp, defect_groups)
            undetected_seconds = view.timestamp - track.last_seen_seconds
            is_recent = hazard.is_detected or undetected_seconds <= policy.tentative_timeout_seconds
            max_distances_px = (
                is_confident * is_recent * policy.max_displacement_fraction * size_wh[0]
            )
            is_overlapping = _compute_ios(track.box[None], detections.xyxy)[0] > _SAME_HAZARD_IOS
            hazard_scores[:] = np.maximum(
                track.compute_similarities(detections, view.timestamp, max_distances_px),
                is_overlapping & (detections.labels == track.label),  # A plume grows quickly.
            )
            for index in np.flatnonzero(hazard_scores):
                box = normalize_box(detections.xyxy[index], size_wh)
                if self._comparator.is_other_object(hazard, view, box, is_overlapping[index]):
                    hazard_scores[index] = 0
        return {index: self.hazards[row] for row, index in match_greedily(scores, _MIN_MATCH_SCORE)}

    def _move_hazard(self, hazard: TrackedHazard, xyxy: FloatArray, timestamp: float) -> None:
        hazard.track.update_box(xyxy, timestamp)
        if not self.rules.policy.max_displacement_fraction:  # Stills are too far apart for it.
            hazard.track.velocity_xy = np.zeros(2)

    def _confirm_hazards(
        self, view: FrameView, size_wh: tuple[int, int]
    ) -> Iterator[TrackedHazard]:
        candidates = [
            hazard
            for hazard in self.hazards
            if hazard.is_detected
            and not hazard.is_confirmed
            and hazard.confident_sighting_count >= self.rules.policy.min_sighting_count
            and view.timestamp - hazard.first_seen >= self.rules.dwell_seconds
        ]
        comparator = self._comparator
        for hazard in candidates:
            label, box = hazard.track.label, normalize_box(hazard.track.box, size_wh)
            others = [h for h in self.hazards if h.is_confirmed and h.track.label == label]
            visible_xyxy = np.reshape([h.box for h in others if h.is_detected], (-1, 4))
            if (_compute_ios(hazard.track.box[None], visible_xyxy) > _SAME_HAZARD_IOS).any():
                continue  # One smoke plume often has two boxes.
            predecessors = (
                other
                for other in others
                if comparator.has_returned_to(other, view, box)
                or comparator.has_moved_to(other, hazard, view, size_wh)
            )
            if comparator.is_background(hazard, view, box) or any(
                comparator.is_reclassified_as(other, label, view, box) for other in self.hazards
            ):
                self.hazards.remove(hazard)
            elif moved := next(predecessors, None):
                self._move_hazard(moved, hazard.track.box, view.timestamp)
                moved.is_detected, moved.miss_count = True, 0
                moved.appearances[1:] = [view.describe_box(box)]
                self.hazards.remove(hazard)
            else:
                hazard.is_confirmed, hazard.appearances = True, [view.describe_box(box)]
                yield hazard

    def _expire_hazards(self, timestamp: float) -> Iterator[TrackedHazard]:
        """Remove the hazards that have timed out, and yield the confirmed ones among them."""
        for hazard in [*self.hazards]:
            timeout_seconds = (
                self.rules.cooldown_seconds
                if hazard.is_confirmed
                else self.rules.policy.tentative_timeout_seconds
            )
            if (
                hazard.miss_count >= _MIN_MISSES_TO_EXPIRE
                and timestamp - hazard.missed_since >= timeout_seconds
            ):
                self.hazards.remove(hazard)
                if hazard.is_confirmed:
                    yield hazard


def _compute_ios(first_xyxy: FloatArray, second_xyxy: FloatArray) -> FloatArray:
    """Return the intersection over the smaller area of boxes (N, 4) and (M, 4), shape (N, M)."""
    return np.maximum(
        compute_box_ioa(first_xyxy, second_xyxy), compute_box_ioa(second_xyxy, first_xyxy).T
    )
