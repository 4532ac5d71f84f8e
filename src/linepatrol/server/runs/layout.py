"""`TowerLayout`: the locations of a run by ID, and the location of each photo."""

import hashlib

from linepatrol.geo.tower import Tower
from linepatrol.reviewing.run_summary import FlightSummary
from linepatrol.server.schemas.review import UNASSIGNED_TOWER_ID
from linepatrol.storage.records import ImageRecord, Location
from linepatrol.utils.coded_errors import CodedError


class TowerLayout:
    """All mappings are in the order of the reports."""

    def __init__(self, flight: FlightSummary) -> None:
        self.flight = flight
        self.locations: dict[str, Location | None] = {}
        self.photos_by_tower: dict[str, list[ImageRecord]] = {}
        self.tower_ids: dict[int, str] = {}  # By photo number.
        for location, photos in flight.photos_by_tower.items():
            tower_id = _compute_tower_id(location)
            self.locations.setdefault(tower_id, location)
            self.photos_by_tower.setdefault(tower_id, []).extend(photos)
            self.tower_ids |= {photo.number: tower_id for photo in photos}

    def get_location(self, tower_id: str) -> Location | None:
        if tower_id not in self.locations and tower_id != UNASSIGNED_TOWER_ID:
            raise CodedError(
                "tower_not_found", f"The run has no tower with ID '{tower_id}'. Reload the page."
            )
        return self.locations.get(tower_id)

    def get_photo(self, number: int) -> ImageRecord:
        if number not in self.flight.photos:
            raise CodedError(
                "photo_not_found",
                f"The run has no photo P{number}. Check the number.",
                number=f"P{number}",
            )
        return self.flight.photos[number]


def _compute_tower_id(location: Location | None) -> str:
    """Return an ID for URLs. It omits a site's position, which changes as photos arrive."""
    if location is None:
        return UNASSIGNED_TOWER_ID
    position = location.position if isinstance(location, Tower) else None
    key = (type(location).__name__, location.line, location.name, position)
    return hashlib.sha256(ascii(key).encode()).hexdigest()[:12]
