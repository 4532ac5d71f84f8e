"""The records of `watch`. The field names of the pydantic models are stored JSON keys."""

import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

from pydantic import ConfigDict

from linepatrol.storage.records import ReviewState
from linepatrol.structures.box_ops import Box
from linepatrol.utils.config import StrictModel

type MessageDestination = Literal["log", "webhook", "mqtt"]
# A requeued message has failed, and becomes pending once `watch` has loaded it again.
type MessageStatus = Literal["pending", "failed", "requeued"]


class _BinaryModel(StrictModel):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")


class CameraEvent(StrictModel):
    """A hazard in a camera's view, or a fault of the camera itself, which has no box."""

    id: str = ""
    camera: str  # The camera's name. The stored row refers to its ID.
    label: str
    started: float  # Unix time in seconds, as are `last_seen` and `video_start`.
    last_seen: float
    is_over: bool = False
    is_backlog: bool = False  # It has raised no alarm.
    is_late: bool = False  # Its alarm was raised long after the capture time.
    video_start: float | None = None  # The start of the video file in which it was seen.
    box: Box | None = None
    score: float | None = None
    snapshot: str | None = None  # A path relative to the run directory.
    finding: str | None = None  # The number of the finding on its image.


class ReviewedEvent(NamedTuple):
    """An event with the operator's decisions. Its label is the one that review has given it."""

    event: CameraEvent
    review_state: ReviewState
    acknowledged_by: str | None
    acknowledged_timestamp: float | None


class Appearance(_BinaryModel):
    """What the box of a hazard looked like in one frame."""

    box: Box  # In fractions of the frame's width and height.
    frame_brightness: float
    patch: bytes  # A square of gray pixels.


class HistoricalView(_BinaryModel):
    """A past frame of a camera."""

    timestamp: float
    brightness: float
    hazard_boxes: list[Box]  # Those of the open events, in fractions of the frame.
    jpeg: bytes  # The gray thumbnail.


class ReferenceView(_BinaryModel):
    """A view against which a camera is checked for having turned."""

    perceptual_hash: bytes
    brightness: float


class CameraCheckpoint(StrictModel):
    """What `watch` needs to resume a camera, apart from its events."""

    size_wh: tuple[int, int] | None = None
    reference_views: list[ReferenceView] = []
    # By fault: the count of consecutive frames with its symptom, and the timestamp of the first.
    symptom_streaks: dict[str, tuple[int, float]] = {}
    # The polygons that were in effect when the camera turned.
    suspended_polygons: list[list[tuple[float, float]]] | None = None
    # Stills that arrived by this time have been processed, and their cursors deleted.
    compacted_until: float = 0


class WatchState(StrictModel):
    """The state of the latest `watch` that belongs to no camera."""

    config_path: str | None = None  # The absolute path of its cameras.toml.
    config_error: str | None = None  # Why the latest edit of that file is not in effect.
    storage_faults: list[CameraEvent] = []  # The open ones. Their `camera` is empty.


@dataclass(frozen=True)
class Message:
    """A line of events.jsonl, or an alarm for a receiver."""

    destination: MessageDestination
    payload: str  # JSON.
    id: int = 0  # Assigned by the repository.
    status: MessageStatus = "pending"
    error: str | None = None  # The cause of the latest failure.

    @cached_property
    def content(self) -> dict[str, Any]:
        return dict(json.loads(self.payload))

    @property
    def idempotency_key(self) -> str:
        return "{id}-{state}".format_map(self.content)
