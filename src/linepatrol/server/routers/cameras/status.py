"""The live state of a run's cameras, and their newest images."""

from fastapi import APIRouter

from linepatrol.jobs.watch_service import WatchService
from linepatrol.monitoring.snapshots import get_preview_path
from linepatrol.server.context import ContextDependency
from linepatrol.server.routers.cameras.common import (
    ConsoleDependency,
    ImageSize,
    build_image_response,
    convert_timestamp,
)
from linepatrol.server.routers.cameras.events import build_event_view
from linepatrol.server.routers.images import JpegResponse
from linepatrol.server.schemas.cameras import CameraView, ConsoleView
from linepatrol.server.schemas.messages import LocalizedMessage
from linepatrol.storage.run_store import open_run

_MAX_ALARM_COUNT = 200

router = APIRouter(prefix="/runs/{run_id}/cameras")


@router.get("")
def get_console_view(context: ContextDependency, console: ConsoleDependency) -> ConsoleView:
    status, deliveries = console.get_watch_status(), console.list_deliveries()
    alarms = console.list_events(unacknowledged_only=True, limit=_MAX_ALARM_COUNT)
    service_directory = WatchService(context.directory).run_directory
    return ConsoleView(
        is_running=status.is_running,
        stop_time=None if status.is_running else convert_timestamp(status.heartbeat_timestamp),
        is_supervised=bool(context.workspace) and console.run_directory == service_directory,
        storage_faults=status.storage_faults,
        config_error=LocalizedMessage.from_english(error)
        if (error := status.config_error)
        else None,
        cameras=[
            CameraView(
                id=camera.id,
                name=camera.name,
                state=camera.state,
                is_watched=camera.is_watched,
                image_time=convert_timestamp(camera.image_timestamp),
                labels=[*dict.fromkeys(camera.hazards + camera.faults)],
                unacknowledged_count=camera.unacknowledged_count,
                are_zones_suspended=camera.are_zones_suspended,
            )
            for camera in console.list_cameras()
        ],
        alarms=[*map(build_event_view, alarms)],
        failed_delivery_count=sum(message.status == "failed" for message in deliveries),
        retrying_delivery_count=sum(m.status != "failed" and bool(m.error) for m in deliveries),
    )


@router.get("/{camera_id}/image", response_class=JpegResponse)
def get_camera_image(
    console: ConsoleDependency, camera_id: int, size: ImageSize = "full"
) -> JpegResponse:
    with open_run(console.run_directory) as store:
        name = next((c.name for c in store.cameras.list_cameras() if c.id == camera_id), None)
    path = get_preview_path(console.run_directory, name) if name else None
    return build_image_response(path, size)


@router.post("/{camera_id}/accept-view")
def accept_camera_view(console: ConsoleDependency, camera_id: int) -> None:
    """Make a turned camera's view its normal one, which puts its zones back into effect."""
    console.accept_view(camera_id)
