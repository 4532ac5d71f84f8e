"""Listing and filtering the photos of a run. A client addresses a photo by number, not by path."""

from typing import Annotated

from fastapi import APIRouter, Query

from linepatrol.server.context import RunDependency, SnapshotDependency
from linepatrol.server.runs.snapshot import RunSnapshot
from linepatrol.server.runs.tower_views import convert_position
from linepatrol.server.schemas.review import ComponentView, PhotoDetails, PhotoFilter, PhotoList
from linepatrol.storage.records import ImageRecord
from linepatrol.storage.run_store import open_run

router = APIRouter(prefix="/runs/{run_id}/photos", tags=["review"])


@router.get("")
def list_photos(snapshot: SnapshotDependency, query: Annotated[PhotoFilter, Query()]) -> PhotoList:
    photos = [
        photo
        for tower_id, tower_photos in snapshot.layout.photos_by_tower.items()
        if query.tower_id in (None, tower_id)
        for photo in tower_photos
        if _matches_filter(snapshot, photo, query)
    ]
    indices = (index for index, photo in enumerate(photos) if photo.number == query.around)
    offset = next((index - index % query.limit for index in indices), query.offset)
    items = [snapshot.build_photo_view(photo) for photo in photos[offset : offset + query.limit]]
    return PhotoList(total=len(photos), offset=offset, items=items)


@router.get("/{number}")
def get_photo(run: RunDependency, snapshot: SnapshotDependency, number: int) -> PhotoDetails:
    photo = snapshot.layout.get_photo(number)
    with open_run(run.directory) as store:
        classes = store.config.get_run_config().classes
        detections = store.images.get_detections(number)
    return PhotoDetails(
        **dict(snapshot.build_photo_view(photo)),
        path=photo.name,
        capture_time=photo.capture_metadata.time,
        position=convert_position(photo.capture_metadata.position),
        components=[
            ComponentView(label=label, box=box)
            for label, _, box in detections
            if not classes[label].is_finding
        ],
        findings=snapshot.findings_by_photo.get(number, []),
    )


def _matches_filter(snapshot: RunSnapshot, photo: ImageRecord, query: PhotoFilter) -> bool:
    return (
        query.is_checked in (None, photo.number in snapshot.checked_photos)
        and query.has_quality_issues in (None, bool(photo.quality_issues))
        and (
            query.has_findings is None
            or query.has_findings == bool(snapshot.list_sightings(photo.number))
        )
    )
