"""The histories, flight changes and links that reports and the application show."""

from collections import Counter
from dataclasses import dataclass

from linepatrol.register.history import HistoryBuilder, Observation
from linepatrol.storage.register.defect_list import DefectList
from linepatrol.storage.register.records import (
    DefectRecord,
    FlightRecord,
    LinkRow,
    LinkState,
    Sighting,
    Status,
    TowerRecord,
)
from linepatrol.storage.register.store import RegisterStore


@dataclass(frozen=True, slots=True)
class DefectHistory:
    defect: DefectRecord
    observations: list[Observation]  # Oldest first. Their grades are the grade history.


@dataclass(frozen=True, slots=True)
class TowerHistory:
    tower: TowerRecord
    flights: list[FlightRecord]  # Those of its line, oldest first, with or without photos of it.
    defects: list[DefectHistory]  # The most urgent first, and repaired ones last.


@dataclass(frozen=True, slots=True)
class FlightChange:
    """A defect in one flight, beside the last earlier flight that saw it."""

    defect: DefectRecord
    current: Observation
    previous: Observation | None


@dataclass(frozen=True, slots=True)
class FlightChanges:
    flight: FlightRecord
    changes: list[FlightChange]  # The most urgent first.
    # The earlier flights that the changes compare with, and that had another model or options.
    other_model_flights: list[FlightRecord]

    @property
    def status_counts(self) -> Counter[Status]:
        return Counter(change.current.status for change in self.changes)


@dataclass(frozen=True, slots=True)
class Link:
    id: int
    state: LinkState
    confidence: float | None  # From 0 to 1. None if a person made the link.
    reference: Sighting  # The sighting that the register had first.
    sighting: Sighting


def list_histories(
    store: RegisterStore, builder: HistoryBuilder, defects: list[DefectRecord]
) -> list[DefectHistory]:
    return [
        DefectHistory(defect, builder.build_history(store.defects.get_row(defect.id))[1])
        for defect in defects
    ]


def build_tower_history(
    store: RegisterStore, tower: TowerRecord, defects: DefectList
) -> TowerHistory:
    builder = HistoryBuilder(store)
    flights = [
        flight
        for flight in builder.flights.values()
        if tower.id in flight.tower_ids or (tower.line in flight.lines and tower.kind != "camera")
    ]
    return TowerHistory(
        tower, flights, list_histories(store, builder, defects.list_records("urgency"))
    )


def build_flight_changes(
    store: RegisterStore, flight: FlightRecord, defects: DefectList
) -> FlightChanges:
    """Include a repaired defect only in the first flight after its repair."""
    builder = HistoryBuilder(store)
    seen_ids = {s.defect_id for s in store.sightings.list_sightings(flight_id=flight.id)}
    candidates = [
        defect
        for defect in defects.list_records("urgency")
        if defect.line in flight.lines or defect.id in seen_ids
    ]
    changes = []
    for history in list_histories(store, builder, candidates):
        previous, previous_status = None, None
        for current in history.observations:
            if (
                current.flight_id == flight.id
                and not current.status == previous_status == "repaired"
            ):
                changes.append(FlightChange(history.defect, current, previous))
            previous, previous_status = current if current.sightings else previous, current.status
    other_ids = {c.previous.flight_id for c in changes if c.previous and c.current.model_changed}
    return FlightChanges(
        flight, changes, [f for f in builder.flights.values() if f.id in other_ids]
    )


def build_link(store: RegisterStore, link: LinkRow) -> Link:
    reference, sighting = map(store.sightings.get_sighting, (link.reference_id, link.sighting_id))
    return Link(link.id, link.state, link.confidence, reference, sighting)
