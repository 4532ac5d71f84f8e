"""`CameraMonitor`: turns one camera's frames and detections into hazard and fault events."""

import hashlib
import secrets
import time
from pathlib import Path

import numpy as np

from linepatrol.media.image_io import ImageArray
from linepatrol.monitoring import health
from linepatrol.monitoring.appearance import FrameView, normalize_box
from linepatrol.monitoring.config import CameraConfig, SourceKind
from linepatrol.monitoring.context import MonitoringContext
from linepatrol.monitoring.event_tracker import KEEP_ALIVE_THRESHOLD_FRACTION, HazardTracker
from linepatrol.monitoring.event_writer import WriteBatch
from linepatrol.monitoring.frames import CameraFrame, FrameBuffer
from linepatrol.monitoring.snapshots import create_placeholder_image
from linepatrol.monitoring.tracked_hazard import TrackedHazard
from linepatrol.monitoring.tracking_rules import build_tracking_rules
from linepatrol.monitoring.view_history import ViewHistory
from linepatrol.monitoring.write_queue import Write
from linepatrol.monitoring.zones import CameraZones
from linepatrol.storage.camera_records import CameraCheckpoint, CameraEvent
from linepatrol.storage.run_store import RunStore
from linepatrol.structures.detections import Detections

_HEALTH_CHECK_INTERVAL_SECONDS = 1
_CHECKPOINT_INTERVAL_SECONDS = 10


class CameraMonitor:
    """Starts, updates and ends the events of one camera. It is not thread-safe."""

    def __init__(
        self, name: str, source_kind: SourceKind, settings: CameraConfig, context: MonitoringContext
    ) -> None:
        self.name = name
        self.context = context
        self.frame_buffer = FrameBuffer(name, context.storage.snapshots)
        self.video_start: float | None = None
        stored = context.restore_camera(name, is_stream=source_kind == "stream")
        self.compacted_until = stored.checkpoint.compacted_until
        self._size_wh = stored.checkpoint.size_wh
        self._suspended_polygons = stored.checkpoint.suspended_polygons
        self._history = ViewHistory(stored.views)
        rules = build_tracking_rules(name, source_kind, settings, context.detector)
        self._tracker = HazardTracker(rules, self._history)
        self._event_by_fault = {e.label: e for e, _ in stored.open_events if not e.box}
        self._event_by_hazard = {
            self._tracker.restore_hazard(e.label, e.box, e.started, e.last_seen, appearances): e
            for e, appearances in stored.open_events
            if e.box
        }
        self._health_monitor = health.CameraHealthMonitor(
            health.DEBOUNCE_BY_SOURCE_KIND[source_kind], stored.checkpoint, self._event_by_fault
        )
        self._zones = CameraZones()
        self._batch: WriteBatch = {}
        self._cursor: tuple[Path, str] | None = None
        self._last_frame_monotonic = time.monotonic()
        self._last_timestamp = max((e.last_seen for e, _ in stored.open_events), default=-np.inf)
        self._last_check_time = self._last_checkpoint_time = -np.inf
        self.apply_settings(source_kind, settings)

    @property
    def min_score(self) -> float:
        return KEEP_ALIVE_THRESHOLD_FRACTION * min(self._tracker.rules.thresholds.values())

    @property
    def visible_detections(self) -> Detections:
        """The hazards with an open event that were detected in the latest frame."""
        visible = [hazard for hazard in self._event_by_hazard if hazard.is_detected]
        return Detections.from_lists([h.track.label for h in visible], [h.box for h in visible])

    def apply_settings(self, source_kind: SourceKind, settings: CameraConfig) -> None:
        """Use `settings` from now on. Open events continue."""
        self.settings = settings
        self._is_image_source = source_kind == "stills"
        detector = self.context.detector
        self._tracker.rules = build_tracking_rules(self.name, source_kind, settings, detector)
        self._health_monitor.debounce_by_fault = health.DEBOUNCE_BY_SOURCE_KIND[source_kind]
        zones_json = settings.model_dump_json(include={*CameraZones.model_fields})

        def register_camera(store: RunStore) -> None:
            store.cameras.set_zones_json(
                camera := store.cameras.ensure_camera(self.name), zones_json
            )
            store.cameras.set_watched(camera, True)

        self.context.storage.write_queue.submit_write(object(), register_camera)

    def process_frame(
        self, frame: CameraFrame, detections: Detections, is_new: np.ndarray | None = None
    ) -> None:
        """Update the events. `is_new` (N,) is False for detections from an earlier frame."""
        self.apply_operator_changes()
        now = time.monotonic()
        # The image arrived out of order, or the camera's clock has stopped or was set back.
        if frame.timestamp <= self._last_timestamp:
            elapsed_seconds = now - self._last_frame_monotonic
            self._tracker.shift_timestamps(frame.timestamp - self._last_timestamp - elapsed_seconds)
            self._last_check_time = self._last_checkpoint_time = -np.inf
        self._last_timestamp, self._last_frame_monotonic = frame.timestamp, now
        self._cursor, self._size_wh = frame.cursor, frame.size_wh
        view = FrameView(frame.timestamp, frame.gray_thumbnail)
        if self._is_due(self._last_check_time, _HEALTH_CHECK_INTERVAL_SECONDS):
            self._check_health(frame)
        self._track_hazards(
            frame, view, detections, np.ones(len(detections), bool) if is_new is None else is_new
        )
        has_tentative_hazard = len(self._tracker.hazards) > len(self._event_by_hazard)
        self.frame_buffer.add_frame(frame, has_tentative_hazard)
        hazard_boxes = [normalize_box(h.box, frame.size_wh) for h in self._tracker.hazards]
        if self._history.add_view(view, hazard_boxes):
            self._save_history()
        if self._batch or self._is_due(self._last_checkpoint_time, _CHECKPOINT_INTERVAL_SECONDS):
            self.save_checkpoint()

    def apply_operator_changes(self) -> None:
        """End the events that were rejected, masked or deselected, and accept a turned view."""
        decisions = self.context.storage.decisions
        zones = self.context.zone_store.get_zones(self.name, self.settings)
        if (zones.zones, zones.ignore) != (self._zones.zones, self._zones.ignore):
            self._zones = zones  # Otherwise the instance with the cached masks is kept.
        if (turned := self._event_by_fault.get(health.CAMERA_TURNED)) and (
            turned.id in decisions.accepted_view_ids
            or turned.id in decisions.rejected_ids
            or self._are_zones_redrawn()
        ):
            self._health_monitor.accept_view()
            self._history.views = []
            self._save_history()
            self._end_fault(health.CAMERA_TURNED, None)
        for hazard, event in [*self._event_by_hazard.items()]:
            detections = Detections.from_lists([event.label], [hazard.box])
            if (
                event.id in decisions.rejected_ids
                or hazard.track.label not in self._tracker.rules.thresholds
                or not self._compute_zone_mask(detections).all()
            ):
                self._tracker.hazards.remove(hazard)
                self._end_hazard(hazard, None)
        if self._batch:
            self.save_checkpoint()

    def start_fault(self, label: str, timestamp: float, is_backlog: bool = False) -> None:
        """Start an event for a fault that no frame shows, unless one is open."""
        self._start_fault(label, timestamp, is_backlog, None)
        if self._batch:
            self.save_checkpoint()

    def save_checkpoint(self, cursor: tuple[Path, str] | None = None) -> None:
        """Submit the state from which a restart resumes, and all changes since the last call."""
        self._last_checkpoint_time = self._last_timestamp
        for hazard, event in self._event_by_hazard.items():
            self.context.event_writer.update_event(
                self._batch, _update_event(event, hazard), hazard.appearances
            )
        if cursor := cursor or self._cursor:
            self._batch[cursor[0]] = self.context.set_file_cursor(*cursor)
        checkpoint = CameraCheckpoint(
            size_wh=self._size_wh,
            reference_views=[*self._health_monitor.reference_views],
            symptom_streaks=self._health_monitor.symptom_streaks,
            suspended_polygons=self._suspended_polygons,
            compacted_until=self.compacted_until,
        )
        self._batch[self.name, "checkpoint"] = Write(
            lambda store: store.cameras.save_checkpoint(self.name, checkpoint)
        )
        self.context.storage.write_queue.submit_writes(self._batch)
        self._batch, self._cursor = {}, None

    def end_all_events(self, cursor: tuple[Path, str] | None = None) -> None:
        for hazard in [*self._event_by_hazard]:
            self._end_hazard(hazard, None)
        self._tracker.hazards.clear()
        for label in [*self._event_by_fault]:
            self._end_fault(label, None)
        self.save_checkpoint(cursor)

    def _is_due(self, last_time: float, interval_seconds: float) -> bool:
        return self._is_image_source or self._last_timestamp - last_time >= interval_seconds

    def _save_history(self) -> None:
        views = self._history.views
        self._batch[self.name, "history"] = Write(
            lambda store: store.cameras.replace_views(self.name, views)
        )

    def _are_zones_redrawn(self) -> bool:
        """Return whether the zones have changed since the turn, and no older polygon remains."""
        polygons = self._zones.polygons
        if self._suspended_polygons is None:
            self._suspended_polygons = polygons
        return polygons != self._suspended_polygons and not any(
            polygon in self._suspended_polygons for polygon in polygons
        )

    def _compute_zone_mask(self, detections: Detections) -> np.ndarray:
        if self._health_monitor.may_be_turned or self._size_wh is None:  # Zones are misaligned.
            return np.ones(len(detections), bool)
        return self._zones.compute_inclusion_mask(detections, self._size_wh)

    def _check_health(self, frame: CameraFrame) -> None:
        self._last_check_time = frame.timestamp
        faults = self._health_monitor.detect_faults(frame.gray_thumbnail, frame.timestamp)
        for label in health.CAMERA_FAULT_CLASSES:
            if label in faults:
                self._start_fault(label, frame.timestamp, frame.is_backlog, frame)
            elif label in self._event_by_fault:
                self._end_fault(label, frame)

    def _start_fault(
        self, label: str, timestamp: float, is_backlog: bool, frame: CameraFrame | None
    ) -> None:
        writer = self.context.event_writer
        if event := self._event_by_fault.get(label):
            if event.is_backlog and not is_backlog:
                is_late = bool(frame and frame.is_late)
                self._event_by_fault[label] = writer.promote_backlog_event(
                    self._batch, event, is_late
                )
            return
        if label == health.CAMERA_TURNED:
            self._suspended_polygons = self._zones.polygons
        pixels = self._load_preview_pixels(frame)
        self._event_by_fault[label] = writer.start_event(
            self._batch,
            self._create_event(label, timestamp, is_backlog, frame),
            create_placeholder_image() if pixels is None else pixels,
            timestamp,
            self.frame_buffer.load_before_pixels() if frame else None,
        )

    def _end_fault(self, label: str, frame: CameraFrame | None) -> None:
        event = self._event_by_fault.pop(label)
        event = event.model_copy(update={"last_seen": max(self._last_timestamp, event.started)})
        self.context.event_writer.end_event(self._batch, event, self._load_preview_pixels(frame))

    def _end_hazard(self, hazard: TrackedHazard, frame: CameraFrame | None) -> None:
        event = _update_event(self._event_by_hazard.pop(hazard), hazard)
        self.context.event_writer.update_event(self._batch, event, hazard.appearances)
        self.context.event_writer.end_event(self._batch, event, self._load_preview_pixels(frame))

    def _load_preview_pixels(self, frame: CameraFrame | None) -> ImageArray | None:
        return frame.load_preview_pixels() if frame else self.frame_buffer.load_newest_pixels()

    def _track_hazards(
        self, frame: CameraFrame, view: FrameView, detections: Detections, is_new: np.ndarray
    ) -> None:
        writer, decisions = self.context.event_writer, self.context.storage.decisions
        thresholds = [self._tracker.rules.thresholds.get(x, np.inf) for x in detections.labels]
        is_relevant = detections.scores >= KEEP_ALIVE_THRESHOLD_FRACTION * np.array(thresholds)
        is_relevant &= self._compute_zone_mask(detections)
        for index, (label, _, box) in enumerate(detections):
            is_relevant[index] = is_relevant[index] and not decisions.is_suppressed(
                self.name, label, normalize_box(box, frame.size_wh), view
            )
        started, ended = self._tracker.update_hazards(
            detections[is_relevant],
            is_new[is_relevant],
            view,
            frame.size_wh,
            is_dark=health.CAMERA_BLACK in self._event_by_fault,
        )
        for hazard in ended:
            self._end_hazard(hazard, frame)
        for hazard, event in self._event_by_hazard.items():
            if event.is_backlog and not frame.is_backlog and hazard.is_detected:
                self._event_by_hazard[hazard] = writer.promote_backlog_event(
                    self._batch, event, frame.is_late
                )
        for hazard in started:
            self._event_by_hazard[hazard] = writer.start_event(
                self._batch,
                self._create_event(
                    hazard.track.label, hazard.first_seen, frame.is_backlog, frame, hazard
                ),
                frame.load_pixels(),
                frame.timestamp,
                self.frame_buffer.load_before_pixels(),
            )

    def _create_event(
        self,
        label: str,
        timestamp: float,
        is_backlog: bool,
        frame: CameraFrame | None,
        hazard: TrackedHazard | None = None,
    ) -> CameraEvent:
        box = hazard.box if hazard else None
        # An alarm that was delivered but never stored gets the same ID when its file is reread.
        origin = (frame and frame.cursor) or secrets.token_hex()
        identity = self.context.event_writer.run_config.id, self.name, label, box, origin
        return CameraEvent(
            id=hashlib.sha256(ascii(identity).encode()).hexdigest()[:16],
            camera=self.name,
            label=label,
            started=timestamp,
            last_seen=timestamp,
            is_backlog=is_backlog,
            is_late=bool(frame and frame.is_late),
            video_start=self.video_start,
            box=box,
            score=round(hazard.score, 4) if hazard else None,
        )


def _update_event(event: CameraEvent, hazard: TrackedHazard) -> CameraEvent:
    """Return `event` with the latest box and timestamp of `hazard`."""
    last_seen = max(hazard.track.last_seen_seconds, event.started)
    return event.model_copy(update={"last_seen": last_seen, "box": hazard.box})
