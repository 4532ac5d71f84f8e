"""What the routers of the camera console share."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Literal

from fastapi import Depends

from linepatrol.jobs.watch_service import WatchService
from linepatrol.media.image_io import encode_jpeg, read_photo, resize_to_long_side
from linepatrol.monitoring.console import CameraConsole
from linepatrol.server.context import RunDependency, WorkspaceDependency
from linepatrol.server.routers.images import JpegResponse
from linepatrol.utils.coded_errors import CodedError

type ImageSize = Literal["thumbnail", "full"]

_THUMBNAIL_SIDE_PX = 480


def get_console(run: RunDependency) -> CameraConsole:
    return CameraConsole(run.directory)


def get_watch_service(workspace: WorkspaceDependency) -> WatchService:
    return WatchService(workspace.directory)


ConsoleDependency = Annotated[CameraConsole, Depends(get_console)]
WatchServiceDependency = Annotated[WatchService, Depends(get_watch_service)]


def convert_timestamp(timestamp: float | None) -> datetime | None:
    return None if timestamp is None else datetime.fromtimestamp(timestamp, UTC)


def build_image_response(path: Path | None, size: ImageSize) -> JpegResponse:
    if path is None or not path.is_file():
        raise CodedError("not_found", "The run has no such image. Reload the page.")
    if size == "full":
        return JpegResponse(path.read_bytes())
    pixels = read_photo(path, _THUMBNAIL_SIDE_PX).pixels
    side_px = min(_THUMBNAIL_SIDE_PX, max(pixels.shape))
    return JpegResponse(encode_jpeg(resize_to_long_side(pixels, side_px)))
