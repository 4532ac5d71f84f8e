"""`EventWriter`: turns the changes of events into images, database writes and messages."""

import hashlib
import logging
from collections.abc import Hashable, Sequence
from datetime import datetime
from pathlib import PurePath

from linepatrol.media.annotators import assign_class_colors, draw_labels
from linepatrol.media.exif import CaptureMetadata
from linepatrol.media.image_io import ImageArray, encode_jpeg
from linepatrol.monitoring.messages import EventState, build_content, build_messages
from linepatrol.monitoring.snapshots import (
    SNAPSHOT_DIRECTORY_NAME,
    ImageKind,
    encode_preview,
    format_file_stem,
    get_image_path,
)
from linepatrol.monitoring.storage_worker import StorageWorker, store_messages
from linepatrol.monitoring.write_queue import Write
from linepatrol.storage.camera_records import Appearance, CameraEvent, Message, MessageDestination
from linepatrol.storage.records import EventImage, FileLocation, Finding, RunConfig
from linepatrol.storage.run_store import RunStore
from linepatrol.structures.detections import Detection, Detections

# The writes that one frame causes. They are submitted together, so a restart repeats none.
type WriteBatch = dict[Hashable, Write]

log = logging.getLogger(__name__)


class EventWriter:
    """Writes the events of all cameras. It is thread-safe."""

    def __init__(self, run_config: RunConfig, storage: StorageWorker) -> None:
        self.run_config = run_config
        self.started_event_ids: list[str] = []
        self._storage = storage
        self._display_names = {
            label: metadata.display.get(run_config.language, label)
            for label, metadata in run_config.classes.items()
        }
        self._color_by_display_name = {
            self._display_names[label]: color
            for label, color in assign_class_colors([*run_config.classes]).items()
        }

    def start_event(
        self,
        batch: WriteBatch,
        event: CameraEvent,
        pixels: ImageArray,
        frame_timestamp: float,
        before_pixels: ImageArray | None = None,
    ) -> CameraEvent:
        """Add the start of `event` to `batch`, and return the event with its snapshot path.

        The frame `pixels` is stored with a finding, so the event is reviewed like any other defect.
        """
        stem = f"{format_file_stem(event.camera, frame_timestamp)} {event.id}"
        snapshot = event.snapshot or f"{SNAPSHOT_DIRECTORY_NAME}/{stem}.jpg"
        event = event.model_copy(update={"snapshot": snapshot})
        size_wh = pixels.shape[1], len(pixels)
        sighting = Detection(event.label, event.score or 1, event.box or (0, 0, *size_wh))
        detections = Detections.from_lists([sighting.label], [sighting.box], [sighting.score])
        self._storage.open_event_ids.add(event.id)
        self.started_event_ids.append(event.id)
        self._save_image(event, "plain", jpeg := encode_jpeg(pixels))
        self._save_image(event, "annotated", encode_jpeg(self.annotate_frame(pixels, detections)))
        if before_pixels is not None:
            self._save_image(event, "before", encode_preview(before_pixels))
        digest = hashlib.sha256(jpeg).hexdigest()

        def store_event(store: RunStore) -> None:
            if store.events.find_event(event.id):  # Its still was deleted and uploaded again.
                return
            path = get_image_path(store.directory, event, "plain")
            image = EventImage(
                event_id=event.id,
                camera=store.cameras.ensure_camera(event.camera),
                digest=digest,
                video_ms=None,
                file=FileLocation(
                    display_path=path,
                    location=path.absolute(),
                    run_relative_path=path.relative_to(store.directory),
                    relative_directory=PurePath(),
                ),
                config_digest=self.run_config.search,
                size_wh=size_wh,
                capture_metadata=CaptureMetadata(
                    time=datetime.fromtimestamp(round(frame_timestamp))
                ),
                quality_issues=(),
                has_detections=True,
            )
            number = store.images.save_image(image, detections, self.run_config.card.class_metadata)
            finding = Finding.from_sighting(number, mark=1, sighting=sighting)
            store.findings.save_findings([finding])
            store.events.save_event(event.model_copy(update={"finding": finding.number}))

        batch[event.id, "image"] = Write(store_event)
        self._add_transition(batch, event, "start")
        return event

    def end_event(
        self, batch: WriteBatch, event: CameraEvent, after_pixels: ImageArray | None
    ) -> None:
        if after_pixels is not None:
            self._save_image(event, "after", encode_preview(after_pixels))
        self._storage.open_event_ids.discard(event.id)
        self._add_transition(batch, event.model_copy(update={"is_over": True}), "end")

    def promote_backlog_event(
        self, batch: WriteBatch, event: CameraEvent, is_late: bool
    ) -> CameraEvent:
        """Raise the alarm for an event that started in a backlog and persists in a live frame."""
        event = event.model_copy(update={"is_backlog": False, "is_late": is_late})
        self._add_transition(batch, event, "start", is_logged=False)
        return event

    def update_event(
        self, batch: WriteBatch, event: CameraEvent, appearances: Sequence[Appearance]
    ) -> None:
        """Store the latest state of a hazard, without a message."""
        appearances = [*appearances]

        def store_event(store: RunStore) -> None:
            _save_event(store, event)
            store.events.save_appearances(event.id, appearances)

        batch[event.id, "update"] = Write(store_event)

    def annotate_frame(self, pixels: ImageArray, detections: Detections) -> ImageArray:
        """Return a copy of `pixels` with the boxes and display names of `detections`."""
        annotated = pixels.copy()
        draw_labels(
            annotated,
            (pixels.shape[1], len(pixels)),
            Detections.from_lists(
                [self._display_names[label] for label in detections.labels], detections.xyxy
            ),
            self._color_by_display_name,
        )
        return annotated

    def _save_image(self, event: CameraEvent, kind: ImageKind, jpeg: bytes) -> None:
        path = get_image_path(self._storage.run_directory, event, kind)
        self._storage.snapshots.save_snapshot(path, jpeg)

    def _add_transition(
        self, batch: WriteBatch, event: CameraEvent, state: EventState, is_logged: bool = True
    ) -> None:
        destinations: list[MessageDestination] = ["log"] if is_logged else []
        if not event.is_backlog:
            destinations += self._storage.outbox.transports

        def store_transition(store: RunStore) -> list[Message]:
            store.config.increment_revision()
            return store_messages(
                store, build_messages(_save_event(store, event), state, destinations)
            )

        batch[event.id, state, is_logged] = Write(
            store_transition, build_messages(event, state, destinations), event
        )
        suffix = " (backlog)" if event.is_backlog else " (late)" if event.is_late else ""
        log.info(
            "%(time)s %(camera)s: %(label)s %(state)ss%(suffix)s",
            build_content(event, state) | {"suffix": suffix},
        )


def _save_event(store: RunStore, event: CameraEvent) -> CameraEvent:
    """Save `event` with its finding number, which only the database knows, and return it so."""
    if stored := store.events.find_event(event.id):
        event = event.model_copy(update={"finding": stored.event.finding})
    store.events.save_event(event)
    return event
