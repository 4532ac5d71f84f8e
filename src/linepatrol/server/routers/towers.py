"""The towers of a run with their review progress, and the map."""

from typing import Annotated

from fastapi import APIRouter, Path
from fastapi.responses import Response

from linepatrol.server.context import ContextDependency, SnapshotDependency
from linepatrol.server.runs.finding_views import is_reported
from linepatrol.server.runs.tower_views import build_tower_views, convert_position
from linepatrol.server.schemas.review import (
    UNASSIGNED_TOWER_ID,
    BaseMapView,
    MapView,
    TowerView,
    UnassignedFinding,
)

router = APIRouter(tags=["review"])

_TileIndex = Annotated[int, Path(ge=0, lt=2**30)]


@router.get("/runs/{run_id}/towers")
def list_towers(snapshot: SnapshotDependency) -> list[TowerView]:
    return build_tower_views(snapshot)


@router.get("/runs/{run_id}/map")
def get_map(context: ContextDependency, snapshot: SnapshotDependency) -> MapView:
    unassigned_findings = [
        UnassignedFinding(
            number=finding.number,
            label=finding.label,
            grade=finding.grade,
            state=finding.state,
            position=convert_position(photo.capture_metadata.position),
        )
        for photo in snapshot.layout.photos_by_tower.get(UNASSIGNED_TOWER_ID, [])
        for finding in filter(is_reported, snapshot.list_sightings(photo.number))
    ]
    return MapView(
        towers=build_tower_views(snapshot),
        unassigned_findings=unassigned_findings,
        base_map=get_base_map(context),
    )


@router.get("/base-map")
def get_base_map(context: ContextDependency) -> BaseMapView | None:
    if (base_map := context.options.base_map) is None:
        return None
    return BaseMapView(
        tile_url="/api/base-map/{z}/{x}/{y}",
        min_zoom=base_map.min_zoom,
        max_zoom=base_map.max_zoom,
        attribution=base_map.attribution,
    )


@router.get("/base-map/{z}/{x}/{y}", response_class=Response)
def get_tile(
    context: ContextDependency, z: Annotated[int, Path(ge=0, le=30)], x: _TileIndex, y: _TileIndex
) -> Response:
    """Return a tile of the base map, or status 204 where it has none."""
    base_map = context.options.base_map
    if base_map and (tile := base_map.read_tile(z, x, y)):
        return Response(tile, media_type=base_map.media_type)
    return Response(status_code=204)
