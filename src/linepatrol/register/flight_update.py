"""`FlightUpdate`: everything that adding one run writes, prepared before its transaction.

Only `add` creates towers, flights, photos, sightings and images, and it holds the workspace's lock,
so their IDs are allocated in advance. People can go on editing while photos are matched.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import count

from linepatrol.register.defect_writer import DefectWriter
from linepatrol.storage.register.records import (
    CheckRow,
    ClassRecord,
    FlightRecord,
    LinkRow,
    PhotoRow,
    SightingRow,
    TowerRecord,
)
from linepatrol.storage.register.store import RegisterStore


@dataclass
class FlightUpdate:
    flight: FlightRecord
    classes: list[ClassRecord]
    towers: dict[int, TowerRecord]  # All of the register, by ID.
    photo_ids: Iterator[int]
    sighting_ids: Iterator[int]
    image_ids: Iterator[int]
    photos: dict[int, PhotoRow] = field(default_factory=dict)  # All of the flight, by ID.
    sightings: dict[int, SightingRow] = field(default_factory=dict)  # All of the flight, by ID.
    # The sightings that are new, or whose box, class, tower or reference image is.
    unmatched_ids: set[int] = field(default_factory=set)
    merges: set[tuple[int, int]] = field(default_factory=set)  # Pairs of lead and member.
    # By sighting: those that a reviewer declared to be other defects.
    distinct_ids: dict[int, set[int]] = field(default_factory=dict)
    links: list[LinkRow] = field(default_factory=list)
    checks: list[CheckRow] = field(default_factory=list)
    images: dict[int, bytes] = field(default_factory=dict)

    def add_image(self, jpeg: bytes) -> int:
        image_id = next(self.image_ids)
        self.images[image_id] = jpeg
        return image_id


def create_flight_update(
    store: RegisterStore,
    flight: FlightRecord,
    classes: list[ClassRecord],
    towers: dict[int, TowerRecord],
) -> FlightUpdate:
    """Return an update that holds the flight's stored photos and sightings."""
    tables = (store.photos, store.sightings, store.images)
    photo_ids, sighting_ids, image_ids = (count(table.get_last_id() + 1) for table in tables)
    update = FlightUpdate(flight, classes, towers, photo_ids, sighting_ids, image_ids)
    update.photos = {photo.id: photo for photo in store.photos.list_rows(flight_id=flight.id)}
    update.sightings = {
        sighting.id: sighting
        for photo_id in update.photos
        for sighting in store.sightings.list_rows(photo_id=photo_id)
    }
    return update


def commit_flight_update(store: RegisterStore, update: FlightUpdate, actor: str) -> None:
    """Write `update` in one transaction, which changes nothing if the run has not changed."""
    with store.begin_write():
        for image_id, jpeg in update.images.items():
            store.images.insert_image(image_id, jpeg)
        store.classes.save_changed_rows(update.classes)
        store.towers.save_changed_rows(update.towers.values())
        previous = store.flights.find_row(update.flight.id)
        store.flights.save_changed_rows([update.flight])
        moved_ids = {photo.id for photo in store.photos.save_changed_rows(update.photos.values())}
        sightings = [_keep_concurrent_edits(store, s) for s in update.sightings.values()]
        changed_ids = {sighting.id for sighting in store.sightings.save_changed_rows(sightings)}
        changed_ids |= {sighting.id for sighting in sightings if sighting.photo_id in moved_ids}
        changed_ids |= _save_links(store, update)
        store.checks.save_changed_rows(update.checks)
        changed_ids |= {check.sighting_id for check in update.checks}

        writer = DefectWriter(store, actor, f"flight {update.flight.id}")
        writer.regroup_sightings(map(store.sightings.get_row, changed_ids))
        if previous is None or _get_scope(previous) != _get_scope(update.flight):
            lines = {*update.flight.lines, *(previous.lines if previous else ())}
            for tower in update.towers.values():
                if tower.line in lines or tower.id in update.flight.tower_ids:
                    for defect in store.defects.list_rows(tower_id=tower.id, merged_into=None):
                        writer.save_defect(defect)


def _keep_concurrent_edits(store: RegisterStore, sighting: SightingRow) -> SightingRow:
    """A link may have been accepted or undone since the sighting was read."""
    if (stored := store.sightings.find_row(sighting.id)) is None:
        return sighting
    return replace(sighting, defect_id=stored.defect_id) if sighting.finding else stored


def _save_links(store: RegisterStore, update: FlightUpdate) -> set[int]:
    """Return the IDs of the sightings at both ends of each link that was added or removed."""
    stored_merges = {
        (link.reference_id, link.sighting_id): link
        for sighting_id in update.sightings
        for link in store.links.list_rows(sighting_id=sighting_id, state="merged")
    }
    removed = [link for pair, link in stored_merges.items() if pair not in update.merges]
    added = update.links + [
        LinkRow(sighting_id=member_id, reference_id=lead_id, state="merged")
        for lead_id, member_id in sorted(update.merges - stored_merges.keys())
    ]
    removed += [
        link
        for sighting_id in update.sightings
        for link in store.links.list_rows(sighting_id=sighting_id, state="suggested")
        if link.reference_id in update.distinct_ids.get(sighting_id, ())
        or sighting_id in update.distinct_ids.get(link.reference_id, ())
    ]
    for link in removed:
        store.links.delete_row(link.id)
    for link in added:
        store.links.save_row(link)
    return {i for link in removed + added for i in (link.sighting_id, link.reference_id)}


def _get_scope(flight: FlightRecord) -> tuple[object, ...]:
    """Return the fields on which the status of a defect that the flight did not see depends."""
    return flight.started, flight.lines, flight.labels, flight.config_digest
