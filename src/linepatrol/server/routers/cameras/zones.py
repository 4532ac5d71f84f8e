"""A camera's zones and ignore masks. Each change concerns one zone, at the version last read."""

from collections.abc import Iterator
from contextlib import contextmanager

from fastapi import APIRouter

from linepatrol.monitoring.zone_store import Zone
from linepatrol.monitoring.zones import Polygon, require_area
from linepatrol.server.routers.cameras.common import ConsoleDependency
from linepatrol.server.schemas.cameras import (
    NewZoneRequest,
    ZoneEditRequest,
    ZoneRequest,
    ZoneView,
)
from linepatrol.utils.coded_errors import CodedError

router = APIRouter(prefix="/runs/{run_id}/cameras/{camera_id}/zones")


@router.get("")
def list_zones(console: ConsoleDependency, camera_id: int) -> list[ZoneView]:
    return [*map(_build_zone_view, console.list_zones(camera_id))]


@router.post("")
def add_zone(console: ConsoleDependency, camera_id: int, body: NewZoneRequest) -> ZoneView:
    return _build_zone_view(console.add_zone(camera_id, body.kind, _validate_area(body.points)))


@router.post("/{zone_id}/edit")
def edit_zone(
    console: ConsoleDependency, camera_id: int, zone_id: str, body: ZoneEditRequest
) -> ZoneView:
    points = _validate_area(body.points)
    with _report_zone_conflict():
        return _build_zone_view(console.edit_zone(camera_id, zone_id, body.version, points))


@router.post("/{zone_id}/delete")
def delete_zone(
    console: ConsoleDependency, camera_id: int, zone_id: str, body: ZoneRequest
) -> ZoneView:
    with _report_zone_conflict():
        return _build_zone_view(console.delete_zone(camera_id, zone_id, body.version))


@router.post("/{zone_id}/undo")
def undo_zone(
    console: ConsoleDependency, camera_id: int, zone_id: str, body: ZoneRequest
) -> ZoneView:
    with _report_zone_conflict():
        return _build_zone_view(console.undo_zone(camera_id, zone_id, body.version))


def _build_zone_view(zone: Zone) -> ZoneView:
    return ZoneView(**zone.model_dump(exclude={"undo_stack"}), can_undo=bool(zone.undo_stack))


def _validate_area(points: Polygon) -> Polygon:
    try:
        return require_area(points)
    except ValueError as error:
        raise CodedError("zone_degenerate", str(error)) from None


@contextmanager
def _report_zone_conflict() -> Iterator[None]:
    try:
        yield
    except CodedError as error:
        if error.code != "version_conflict":
            raise
        raise CodedError("zone_conflict", str(error)) from error
