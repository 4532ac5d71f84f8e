"""The bodies of the camera console: states, events, deliveries and zones."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field, StringConstraints

from linepatrol.monitoring.console import CameraState
from linepatrol.monitoring.snapshots import ImageKind
from linepatrol.monitoring.zone_store import ZoneKind
from linepatrol.monitoring.zones import Polygon
from linepatrol.server.schemas.base import DisplayText, RequestModel, ResponseModel
from linepatrol.server.schemas.messages import LocalizedMessage
from linepatrol.storage.camera_records import MessageDestination
from linepatrol.storage.records import ReviewState


class CameraView(ResponseModel):
    id: int
    name: DisplayText
    state: CameraState
    is_watched: bool = Field(description="False if it has been removed from the sources.")
    image_time: datetime | None = Field(description="The capture time of its newest image.")
    labels: list[str] = Field(description="Of its open events, hazards before faults.")
    unacknowledged_count: int
    are_zones_suspended: bool


class CameraEventView(ResponseModel):
    id: str
    camera: DisplayText
    label: str = Field(description="The class that review has given it.")
    is_fault: bool
    score: float | None
    finding: str | None
    start_time: datetime
    end_time: datetime | None = Field(description="Null while it is open.")
    is_late: bool
    is_backlog: bool
    review_state: ReviewState
    needs_acknowledgement: bool
    acknowledged_by: DisplayText | None
    acknowledged_time: datetime | None


class CameraEventDetails(CameraEventView):
    images: list[ImageKind] = Field(description="Those that exist.")


class CameraEventPage(ResponseModel):
    items: list[CameraEventView] = Field(description="The latest start comes first.")
    has_more: bool


class ConsoleView(ResponseModel):
    is_running: bool
    stop_time: datetime | None = Field(description="The last heartbeat of a stopped `watch`.")
    is_supervised: bool = Field(description="This server starts and stops the run's `watch`.")
    storage_faults: list[str]
    config_error: LocalizedMessage | None = Field(description="Why cameras.toml is not in effect.")
    cameras: list[CameraView]
    alarms: list[CameraEventView] = Field(description="The latest unacknowledged ones.")
    failed_delivery_count: int
    retrying_delivery_count: int


class HourlyCounts(ResponseModel):
    camera: DisplayText
    label: str
    counts: list[int] = Field(description="Events that are not rejected, by local start hour.")


class AcknowledgeRequest(RequestModel):
    ids: list[str]
    operator: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]


class DeliveryView(ResponseModel):
    id: int
    destination: MessageDestination
    is_failed: bool = Field(description="Otherwise it is queued, and retried automatically.")
    error: LocalizedMessage | None
    event_id: str
    camera: DisplayText = Field(description="Empty for a storage fault.")
    label: str
    state: Literal["start", "end"]
    time: datetime


class DeliveryRequest(RequestModel):
    ids: list[int]


class ZoneView(ResponseModel):
    id: str
    kind: ZoneKind
    points: list[tuple[float, float]] | None = Field(
        description="In fractions of the frame's width and height. Null if it is deleted."
    )
    version: int
    can_undo: bool


class NewZoneRequest(RequestModel):
    kind: ZoneKind
    points: Polygon


class ZoneRequest(RequestModel):
    version: int


class ZoneEditRequest(ZoneRequest):
    points: Polygon
