"""The records of a register. A field's name is the name of its column."""

from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import date, datetime
from pathlib import Path
from typing import Literal, TypedDict, get_args

from linepatrol.structures.grades import Grade

Status = Literal["new", "persisting", "worse", "not_seen", "not_photographed", "repaired"]
# "withdrawn" means that the run no longer has the finding.
SightingState = Literal["open", "confirmed", "rejected", "withdrawn"]
# "merged" is a merge that a reviewer made in the run, and can only be separated there.
LinkState = Literal["suggested", "accepted", "undone", "merged"]
# "site" is a group of photos that was inferred without a tower list.
TowerKind = Literal["tower", "site", "camera", "unassigned"]
DefectOrder = Literal["urgency", "tower", "id"]

STATUSES: tuple[Status, ...] = get_args(Status)


@dataclass(frozen=True, slots=True, kw_only=True)
class ClassRecord:
    id: str  # The label.
    display_names: dict[str, str]  # By language code.
    is_experimental: bool


@dataclass(frozen=True, slots=True, kw_only=True)
class TowerRecord:
    id: int = 0
    kind: TowerKind
    line: str = ""
    name: str = ""
    latitude: float | None = None
    longitude: float | None = None
    attributes: dict[str, str] = field(default_factory=dict)  # The tower list's own columns.


@dataclass(frozen=True, slots=True, kw_only=True)
class FlightRecord:
    """A run in the register."""

    id: int = 0
    run_id: str
    directory: Path  # Where the run was when it was last added.
    started: datetime  # Local time.
    ended: datetime
    date_source: Literal["photos", "user", "added"]
    model: str  # The names of the models, and the effort.
    config_digest: str  # Of the models and inference options.
    photos_digest: str  # Of the photos, their towers and `config_digest`.
    lines: list[str]  # The lines of which it has photos. "" is the line without a name.
    labels: list[str]  # The classes of finding that its model detects.
    tower_ids: list[int]  # The towers of which it has photos.
    photo_count: int
    finding_count: int
    reviewed_count: int

    @property
    def sort_key(self) -> tuple[datetime, int]:
        return self.started, self.id


@dataclass(frozen=True, slots=True, kw_only=True)
class PhotoRow:
    """A photo that has a sighting."""

    id: int = 0
    flight_id: int
    key: str  # Identifies the image within its run.
    tower_id: int
    number: int  # In its run.
    name: str
    taken_on: date
    size_wh: list[int]
    pose: list[float | None]  # Latitude, longitude, yaw and pitch.
    reference_id: int | None  # The reduced grayscale image for registration.


@dataclass(frozen=True, slots=True, kw_only=True)
class SightingRow:
    """A defect in one photo."""

    id: int = 0
    photo_id: int
    finding: str | None  # Its number in the run. None if a recheck detected it.
    label: str
    model_label: str  # The label before review.
    box: list[float]
    score: float | None
    state: SightingState = "open"
    grade: Grade
    suggested_grade: Grade
    is_regraded: bool = False
    phase: str = ""
    side: str = ""
    note: str = ""
    reviewer: str = ""
    close_up_id: int | None = None
    defect_id: str | None = None  # None only within the transaction that inserts it.


@dataclass(frozen=True, slots=True, kw_only=True)
class Sighting(SightingRow):
    """A `SightingRow` with the fields of its photo."""

    flight_id: int
    tower_id: int
    photo_number: int
    photo_name: str
    taken_on: date


@dataclass(frozen=True, slots=True, kw_only=True)
class LinkRow:
    """The statement that two sightings show one defect."""

    id: int = 0
    sighting_id: int
    reference_id: int
    state: LinkState
    confidence: float | None = None  # From 0 to 1. None if a person made the link.


@dataclass(frozen=True, slots=True, kw_only=True)
class CheckRow:
    """The result of searching a flight's photos for the position of a sighting."""

    id: int = 0
    sighting_id: int
    flight_id: int
    photos_digest: str  # That of the flight, at the time of the search.
    close_up_id: int | None  # The position in that flight. None if no photo shows it.


class Repair(TypedDict):
    """A sighting reopens the defect if its (date, flight ID) exceeds (cutoff, last_flight_id)."""

    repaired_on: str
    cutoff: str
    last_flight_id: int


@dataclass(frozen=True, slots=True, kw_only=True)
class DefectRow:
    """What people set on a defect, and what `register.history` derives from its sightings."""

    id: str
    anchor_id: int  # The sighting that keeps this ID when links are undone.
    merged_into: str | None = None
    version: int = 0
    work_order: str = ""
    note: str = ""
    chosen_due_date: date | None = None
    chosen_grade: Grade | None = None
    chosen_grade_flight_id: int | None = None  # The grade applies from this flight on.
    chosen_state: Literal["confirmed", "rejected"] | None = None
    chosen_state_flight_id: int | None = None  # The state applies to flights up to this ID.
    repairs: list[Repair] = field(default_factory=list)

    tower_id: int = 0
    label: str = ""
    grade: Grade = "general"
    status: Status = "new"
    state: SightingState = "open"
    first_seen: date = date.min
    last_seen: date = date.min
    # The dates from which the period of each grade runs.
    general_since: date | None = None
    serious_since: date | None = None
    critical_since: date | None = None
    repaired_on: date | None = None
    rejected_before: bool = False
    reopened: bool = False
    model_changed: bool = False
    phase: str = ""
    side: str = ""
    review_note: str = ""
    close_up_id: int | None = None


@dataclass(slots=True)  # Not frozen, which would double the time to list 100,000 defects.
class DefectRecord:
    """A defect as it is listed."""

    id: str
    line: str
    tower: str
    label: str
    grade: Grade
    status: Status
    confirmed: bool
    first_seen: date
    last_seen: date
    due_date: date
    overdue: bool
    work_order: str
    repaired_on: date | None
    note: str
    review_note: str  # The reviewers' notes on its sightings.
    phase: str
    side: str
    rejected: bool
    rejected_before: bool  # It was rejected as false, and a later flight reported it again.
    reopened: bool  # It was seen after its last repair.
    model_changed: bool  # Its status compares flights with different models or options.
    tower_id: int
    tower_attributes: dict[str, str]
    close_up_id: int | None
    version: int  # Increases with every change.


class DefectFilter(TypedDict, total=False):
    """Conditions on defects. A collection matches any of its values, and None matches all."""

    line: str | None
    tower: str | None
    tower_id: int | None
    label: str | None
    grade: str | Collection[str] | None
    status: str | Collection[str] | None  # "open" stands for every status but "repaired".
    overdue: bool | None
    confirmed: bool | None
    rejected_before: bool | None
    rejected: bool | None  # Unlike the others, it is False if omitted.
    search: str | None  # Text in the ID, tower, tower attributes, work order or notes.


@dataclass(frozen=True, slots=True, kw_only=True)
class DefectCounts:
    """The counts of one tower or line. All but `repaired` count only unrepaired defects."""

    line: str
    tower_id: int | None  # None for a whole line.
    general: int
    serious: int
    critical: int
    overdue: int
    unconfirmed: int
    repaired: int


@dataclass(frozen=True, slots=True, kw_only=True)
class AuditEntry:
    id: int = 0
    time: datetime
    actor: str
    source: str  # "flight N", "edit", "link" or "import FILE".
    defect_id: str
    field: str
    old_value: str
    new_value: str


@dataclass(frozen=True, slots=True, kw_only=True)
class ExportedRow:
    """A defect as a work order showed it, which is the base of a three-way merge."""

    id: int = 0
    defect_id: str
    revision: str
    cells: dict[str, str]
    imported_edits: list[list[str]] = field(default_factory=list)  # Pairs of column and value.
