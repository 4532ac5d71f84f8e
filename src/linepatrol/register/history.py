"""The derivation of a defect's status, grade and dates from its sightings, flight by flight."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Any

from linepatrol.storage.register.records import (
    CheckRow,
    DefectRow,
    FlightRecord,
    Repair,
    Sighting,
    Status,
    TowerRecord,
)
from linepatrol.storage.register.store import RegisterStore
from linepatrol.structures.grades import GRADES, Grade
from linepatrol.utils.grouping import group_by

ACTIVE_STATES = ("open", "confirmed")


@dataclass(frozen=True, slots=True, kw_only=True)
class Observation:
    """What one flight showed of a defect."""

    flight_id: int
    observed_on: date
    status: Status
    grade: Grade
    # Of the best sighting, or of the defect's position if the flight showed no defect there.
    close_up_id: int | None
    sightings: list[Sighting]  # The best first. Empty unless the defect was seen.
    reopened: bool = False
    model_changed: bool = False  # Compared with the last flight that saw the defect.


class HistoryBuilder:
    """Builds histories from the flights and towers that `store` has when it is constructed."""

    def __init__(self, store: RegisterStore) -> None:
        self._store = store
        ordered = sorted(store.flights.list_rows(), key=lambda flight: flight.sort_key)
        self.flights = {flight.id: flight for flight in ordered}
        self.towers = {tower.id: tower for tower in store.towers.list_rows()}

    def build_history(self, defect: DefectRow) -> tuple[DefectRow, list[Observation]]:
        """Return `defect` with its derived fields updated, and its observations, oldest first."""
        return derive_history(
            defect,
            self._store.sightings.list_sightings(defect_id=defect.id),
            self._store.checks.list_defect_checks(defect.id),
            self.flights,
            self.towers,
        )


def derive_history(
    defect: DefectRow,
    sightings: Sequence[Sighting],
    checks: Collection[CheckRow],
    flights: Mapping[int, FlightRecord],
    towers: Mapping[int, TowerRecord],
) -> tuple[DefectRow, list[Observation]]:
    """See `HistoryBuilder.build_history`. `flights` must be in chronological order."""
    sightings = sorted(
        (_apply_chosen_state(defect, sighting) for sighting in sightings),
        key=lambda sighting: flights[sighting.flight_id].sort_key,
    )
    active = [sighting for sighting in sightings if sighting.state in ACTIVE_STATES]
    rejected = [sighting for sighting in sightings if sighting.state == "rejected"]
    confirmed = [sighting for sighting in active if sighting.state == "confirmed"]
    # A recheck only corroborates, so it cannot outlive the findings that it started from.
    is_active = bool(confirmed) or any(sighting.finding for sighting in active)
    shown = active if is_active else rejected or sightings
    tower_ids = [s.tower_id for s in reversed(shown) if towers[s.tower_id].kind == "tower"]
    defect = replace(
        defect,
        tower_id=next(iter(tower_ids), shown[0].tower_id),
        label=(confirmed or shown)[-1].label,
        first_seen=min(sighting.taken_on for sighting in shown),
        last_seen=max(sighting.taken_on for sighting in shown),
        phase=next((s.phase for s in reversed(shown) if s.phase), ""),
        side=next((s.side for s in reversed(shown) if s.side), ""),
        review_note="\n".join(dict.fromkeys(s.note for s in shown if s.note)),
        rejected_before=is_active
        and not confirmed
        and bool(rejected)
        and flights[rejected[0].flight_id].sort_key < flights[active[-1].flight_id].sort_key,
    )
    if is_active:
        defect = replace(defect, state="confirmed" if confirmed else "open")
    elif rejected:
        defect = replace(defect, state="rejected")
    else:  # A defect that has been worked on stays, even if another model no longer reports it.
        is_kept = defect.work_order or defect.note or defect.repairs or defect.chosen_grade
        defect = replace(defect, state="open" if is_kept else "withdrawn")

    # A rejected sighting in a later flight shows that the position was photographed.
    close_up_ids: dict[int, int | None] = {
        c.flight_id: c.close_up_id for c in checks if c.close_up_id
    }
    close_up_ids |= {s.flight_id: s.close_up_id for s in rejected}
    timeline = _Timeline(defect)
    seen_by_flight, tower = group_by(shown, lambda s: s.flight_id), towers[defect.tower_id]
    for flight in flights.values():
        if flight.id in seen_by_flight:
            timeline.add_sightings(flight, seen_by_flight[flight.id])
        elif timeline.observations and is_in_scope(flight, tower, defect.label):
            timeline.add_absence(flight, flight.id in close_up_ids, close_up_ids.get(flight.id))
    return replace(defect, **timeline.get_derived_fields()), timeline.observations


def is_in_scope(flight: FlightRecord, tower: TowerRecord, label: str) -> bool:
    """Whether `flight` says anything about a defect: another line's or model's flight does not."""
    return tower.line in flight.lines and tower.kind != "camera" and label in flight.labels


def _apply_chosen_state(defect: DefectRow, sighting: Sighting) -> Sighting:
    if not defect.chosen_state or sighting.flight_id > (defect.chosen_state_flight_id or 0):
        return sighting
    # Confirming a defect must not revive sightings that were dismissed one by one.
    if sighting.state in ACTIVE_STATES or sighting.id == defect.anchor_id:
        return replace(sighting, state=defect.chosen_state)
    return sighting


class _Timeline:
    """The state of one defect while its flights are replayed in order."""

    def __init__(self, defect: DefectRow) -> None:
        self.observations: list[Observation] = []
        self._defect = defect
        self._pending_repairs = list(defect.repairs)
        self._grade: Grade = GRADES[0]
        self._grade_dates: dict[Grade, date] = {}  # Since the defect was last opened.
        self._worst_suggestion = -1  # An index into `GRADES`.
        self._config_digest = ""  # Of the last flight that saw the defect.
        self._close_up_id: int | None = None
        self._is_reopened = False

    def add_sightings(self, flight: FlightRecord, sightings: list[Sighting]) -> None:
        latest_date, previous_grade = max(s.taken_on for s in sightings), self._grade
        passed = [r for r in self._pending_repairs if _is_after(r, latest_date, flight.id)]
        if passed:
            self._pending_repairs = [r for r in self._pending_repairs if r not in passed]
            self._grade_dates, self._worst_suggestion, self._is_reopened = {}, -1, True
        observed_on = latest_date if passed else min(s.taken_on for s in sightings)
        self._update_grade(sightings)
        is_worse = GRADES.index(self._grade) > GRADES.index(previous_grade)
        if self._defect.chosen_grade and self._defect.chosen_grade_flight_id == flight.id:
            self._grade = self._defect.chosen_grade
        self._grade_dates.setdefault(self._grade, observed_on)
        ranked = sorted(
            sightings, key=lambda s: (s.state != "confirmed", not s.finding, -(s.score or 1))
        )
        close_up_id = next((s.close_up_id for s in ranked if s.close_up_id), None)
        self.observations.append(
            Observation(
                flight_id=flight.id,
                observed_on=observed_on,
                status=("worse" if is_worse else "persisting") if self.observations else "new",
                grade=self._grade,
                close_up_id=close_up_id,
                sightings=ranked,
                reopened=bool(passed),
                model_changed=self._config_digest not in ("", flight.config_digest),
            )
        )
        self._config_digest = flight.config_digest
        self._close_up_id = close_up_id or self._close_up_id

    def add_absence(self, flight: FlightRecord, is_visible: bool, close_up_id: int | None) -> None:
        flown_on = flight.started.date()
        status: Status = "not_seen" if is_visible else "not_photographed"
        if any(_is_after(repair, flown_on, flight.id) for repair in self._pending_repairs):
            status = "repaired"
        self.observations.append(
            Observation(
                flight_id=flight.id,
                observed_on=flown_on,
                status=status,
                grade=self._grade,
                close_up_id=close_up_id,
                sightings=[],
                model_changed=is_visible and self._config_digest != flight.config_digest,
            )
        )

    def get_derived_fields(self) -> dict[str, Any]:
        repair, latest = next(reversed(self._pending_repairs), None), self.observations[-1]
        # After a downgrade, the time spent at a worse grade counts towards the current one.
        grade_dates = dict.fromkeys(f"{grade}_since" for grade in GRADES)
        for grade, since in reversed(self._grade_dates.items()):
            grade_dates[f"{min(grade, self._grade, key=GRADES.index)}_since"] = since
        return grade_dates | {
            "grade": self._grade,
            "status": "repaired" if repair else latest.status,
            "repaired_on": repair and date.fromisoformat(repair["repaired_on"]),
            "reopened": self._is_reopened and not repair,
            "model_changed": latest.model_changed,
            "close_up_id": self._close_up_id,
        }

    def _update_grade(self, sightings: list[Sighting]) -> None:
        """A reviewer's choice sets the grade. A suggestion only raises it, by exceeding all before.

        Otherwise a missed disc would lower a grade, and each flight would undo a downgrade.
        """
        suggestion = max(GRADES.index(sighting.suggested_grade) for sighting in sightings)
        decided = [sighting for sighting in sightings if sighting.state == "confirmed"]
        is_regraded = any(sighting.is_regraded for sighting in sightings)
        grades = [s.grade for s in (decided if is_regraded and decided else sightings)]
        if is_regraded or self._worst_suggestion < 0:
            self._grade = max(grades, key=GRADES.index)
        elif suggestion > self._worst_suggestion:
            self._grade = max([self._grade, *grades], key=GRADES.index)
        self._worst_suggestion = max(self._worst_suggestion, suggestion)


def _is_after(repair: Repair, day: date, flight_id: int) -> bool:
    return (day.isoformat(), flight_id) > (repair["cutoff"], repair["last_flight_id"])
