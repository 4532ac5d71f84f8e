"""The pixels of photos and findings, as upright JPEG files."""

from fastapi import APIRouter
from fastapi.responses import Response

from linepatrol.inspection.source_files import locate_original
from linepatrol.media.image_io import encode_jpeg, read_header, read_photo, resize_to_long_side
from linepatrol.reports.image_renderer import ReportImageCache
from linepatrol.server.context import RunDependency, SnapshotDependency

_THUMBNAIL_SIDE_PX = 320
_PREVIEW_SIDE_PX = 960
_FULL_SIZE_JPEG_QUALITY = 92


class JpegResponse(Response):
    media_type = "image/jpeg"


router = APIRouter(prefix="/runs/{run_id}", tags=["images"], default_response_class=JpegResponse)


@router.get("/photos/{number}/thumbnail")
def get_thumbnail(run: RunDependency, snapshot: SnapshotDependency, number: int) -> JpegResponse:
    path = locate_original(snapshot.layout.get_photo(number), run.directory)
    pixels = read_photo(path, _THUMBNAIL_SIDE_PX).pixels
    return JpegResponse(encode_jpeg(resize_to_long_side(pixels, _THUMBNAIL_SIDE_PX)))


@router.get("/photos/{number}/preview")
def get_preview(run: RunDependency, snapshot: SnapshotDependency, number: int) -> JpegResponse:
    path = locate_original(snapshot.layout.get_photo(number), run.directory)
    pixels = read_photo(path, _PREVIEW_SIDE_PX).pixels
    if max(pixels.shape) > 2 * _PREVIEW_SIDE_PX:
        pixels = resize_to_long_side(pixels, 2 * _PREVIEW_SIDE_PX)
    return JpegResponse(encode_jpeg(pixels))


@router.get("/photos/{number}/full")
def get_full_image(run: RunDependency, snapshot: SnapshotDependency, number: int) -> JpegResponse:
    path = locate_original(snapshot.layout.get_photo(number), run.directory)
    if path.suffix.lower() in (".jpg", ".jpeg") and not read_header(path).has_orientation_transform:
        return JpegResponse(path.read_bytes())
    return JpegResponse(encode_jpeg(read_photo(path).pixels, _FULL_SIZE_JPEG_QUALITY))


@router.get("/findings/{number}/close-up")
def get_close_up(run: RunDependency, snapshot: SnapshotDependency, number: str) -> JpegResponse:
    finding = snapshot.get_finding(number)
    photo = snapshot.layout.get_photo(finding.photo)
    path = ReportImageCache(run.directory).ensure_crop(photo, finding.box)
    return JpegResponse(path.read_bytes())
