"""Keyframe selection: track each defect through a video, and keep its best frame."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from linepatrol.inference.defect_groups import build_defect_groups
from linepatrol.inference.tracking import Track, Tracker
from linepatrol.media.video_io import DecodedFrame
from linepatrol.structures.class_metadata import ClassMetadata
from linepatrol.structures.detections import Detection, Detections

_TRACK_TIMEOUT_SECONDS = 3
_MIN_SIGHTING_COUNT = 2


class Keyframe(NamedTuple):
    priority: tuple[bool, float]  # Whether the frame is preferred, and the score.
    frame: DecodedFrame
    detections: Detections
    sighting: Detection


class KeyframeSelector:
    def __init__(
        self, preferred_timestamps_ms: Collection[int], class_metadata: Mapping[str, ClassMetadata]
    ) -> None:
        self._preferred_timestamps_ms = preferred_timestamps_ms
        self._tracker = Tracker(_TRACK_TIMEOUT_SECONDS, build_defect_groups(class_metadata))
        self._keyframes_by_track: dict[Track, Keyframe] = {}
        self._frame_count = 0

    def add_frame(
        self, frame: DecodedFrame, detections: Detections, sightings: list[Detection]
    ) -> list[Keyframe]:
        """Return the keyframe of each defect whose track has just ended."""
        self._frame_count += 1
        boxes = Detections.from_lists([s.label for s in sightings], [s.box for s in sightings])
        tracks = self._tracker.update_tracks(boxes, frame.timestamp_ms / 1000, frame.pixels)
        for track, sighting in zip(tracks, sightings, strict=True):
            priority = frame.timestamp_ms in self._preferred_timestamps_ms, sighting.score
            best = self._keyframes_by_track.get(track)
            if best is None or priority > best.priority:
                self._keyframes_by_track[track] = Keyframe(priority, frame, detections, sighting)
        return self._pop_keyframes(
            [track for track in self._keyframes_by_track if track not in self._tracker.tracks]
        )

    def flush_keyframes(self) -> list[Keyframe]:
        return self._pop_keyframes([*self._keyframes_by_track])

    def _pop_keyframes(self, tracks: list[Track]) -> list[Keyframe]:
        keyframes = {track: self._keyframes_by_track.pop(track) for track in tracks}
        min_count = min(_MIN_SIGHTING_COUNT, self._frame_count)
        return [keyframe for track, keyframe in keyframes.items() if track.hit_count >= min_count]
