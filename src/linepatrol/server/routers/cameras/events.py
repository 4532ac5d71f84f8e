"""The events of a run's cameras. They are confirmed and rejected through their findings."""

from datetime import UTC, datetime
from typing import Annotated

from fastapi import APIRouter, Query

from linepatrol.media.annotators import render_close_up
from linepatrol.media.image_io import encode_jpeg, read_photo
from linepatrol.monitoring.snapshots import ImageKind
from linepatrol.server.routers.cameras.common import (
    ConsoleDependency,
    ImageSize,
    build_image_response,
    convert_timestamp,
)
from linepatrol.server.routers.images import JpegResponse
from linepatrol.server.schemas.cameras import (
    AcknowledgeRequest,
    CameraEventDetails,
    CameraEventPage,
    CameraEventView,
    HourlyCounts,
)
from linepatrol.storage.camera_records import ReviewedEvent

_CLOSE_UP_SIDE_PX = 160

router = APIRouter(prefix="/runs/{run_id}/camera-events")


@router.get("")
def list_camera_events(
    console: ConsoleDependency,
    camera_id: int | None = None,
    unacknowledged_only: bool = False,
    offset: Annotated[int, Query(ge=0, le=10**9)] = 0,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
) -> CameraEventPage:
    entries = console.list_events(
        camera_id, unacknowledged_only=unacknowledged_only, limit=limit + 1, offset=offset
    )
    return CameraEventPage(
        items=[*map(build_event_view, entries[:limit])], has_more=len(entries) > limit
    )


@router.get("/counts")
def count_camera_events(console: ConsoleDependency) -> list[HourlyCounts]:
    return [
        HourlyCounts(camera=camera, label=label, counts=counts)
        for camera, counts_by_label in console.count_events_by_hour().items()
        for label, counts in sorted(counts_by_label.items())
    ]


@router.post("/acknowledge")
def acknowledge_camera_events(console: ConsoleDependency, body: AcknowledgeRequest) -> None:
    console.acknowledge_events(body.ids, body.operator)


@router.get("/{event_id}")
def get_camera_event(console: ConsoleDependency, event_id: str) -> CameraEventDetails:
    entry = console.get_event(event_id)
    images = console.find_event_images(entry.event)
    return CameraEventDetails(**dict(build_event_view(entry)), images=[*images])


@router.get("/{event_id}/images/{kind}", response_class=JpegResponse)
def get_camera_event_image(
    console: ConsoleDependency, event_id: str, kind: ImageKind, size: ImageSize = "full"
) -> JpegResponse:
    images = console.find_event_images(console.get_event(event_id).event)
    return build_image_response(images.get(kind), size)


@router.get("/{event_id}/close-up", response_class=JpegResponse)
def get_camera_event_close_up(console: ConsoleDependency, event_id: str) -> JpegResponse:
    """Return the surroundings of a hazard, or the whole image of a camera fault."""
    event = console.get_event(event_id).event
    path = console.find_event_images(event).get("plain")
    if not (path and event.box):
        return build_image_response(path, "thumbnail")
    return JpegResponse(
        encode_jpeg(render_close_up(read_photo(path), event.box, _CLOSE_UP_SIDE_PX))
    )


def build_event_view(entry: ReviewedEvent) -> CameraEventView:
    event = entry.event
    is_handled = entry.acknowledged_timestamp is not None or entry.review_state != "open"
    return CameraEventView(
        **event.model_dump(
            include={"id", "camera", "label", "score", "finding", "is_late", "is_backlog"}
        ),
        is_fault=event.box is None,
        start_time=datetime.fromtimestamp(event.started, UTC),
        end_time=convert_timestamp(event.last_seen) if event.is_over else None,
        review_state=entry.review_state,
        needs_acknowledgement=not (is_handled or event.is_backlog),
        acknowledged_by=entry.acknowledged_by,
        acknowledged_time=convert_timestamp(entry.acknowledged_timestamp),
    )
