"""The summary of a run that reports are built from: images by location, and graded findings."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Literal, NamedTuple, Self

from linepatrol.geo.geodesy import GeoPosition
from linepatrol.geo.tower import Tower
from linepatrol.inference.results import UnreadPhoto
from linepatrol.inspection.tower_assignment import TowerAssignment, assign_to_cameras, assign_towers
from linepatrol.reviewing.defects import Defect, build_defects
from linepatrol.reviewing.grading import load_grading_rules
from linepatrol.reviewing.tower_choices import resolve_tower_choices
from linepatrol.storage.camera_records import CameraEvent
from linepatrol.storage.records import (
    GRADES,
    EventImage,
    FileRecord,
    Finding,
    Grade,
    ImageRecord,
    Location,
    PhotoRecord,
    RunConfig,
    TowerChoice,
)
from linepatrol.storage.run_store import RunStore
from linepatrol.utils.grouping import group_by

# A flight has many photos without components if they reach both limits, or are all its photos.
_MIN_UNRECOGNIZED_COUNT = 3
_MIN_UNRECOGNIZED_FRACTION = 0.2


@dataclass(frozen=True)
class FlightSummary:
    """The images of a run and their locations, without the findings."""

    run_config: RunConfig
    photos: dict[int, ImageRecord]  # By number, including the images of events.
    tower_assignments: dict[int, TowerAssignment]  # By image number.
    files: list[FileRecord]
    towers: list[Tower]  # From every tower list in use.
    # The numbers of the images that show a component. None if the model has no component class.
    recognized_numbers: set[int] | None

    @classmethod
    def from_store(cls, store: RunStore) -> Self:
        return cls.from_ingest(store).apply_tower_choices(store.photo_reviews.get_tower_choices())

    @classmethod
    def from_ingest(cls, store: RunStore) -> Self:
        """Return the summary with only the automatic tower assignments."""
        run_config, images = store.config.get_run_config(), store.images.list_images()
        photos = [image for image in images if isinstance(image, PhotoRecord)]
        event_images = [image for image in images if isinstance(image, EventImage)]
        towers, assignments = assign_towers(store, photos)
        assignments |= assign_to_cameras(
            event_images, [*towers, *(a.tower for a in assignments.values())]
        )
        images_by_number = {image.number: image for image in images}
        components = [
            entry.name for entry in run_config.card.classes if not entry.meaning.is_finding
        ]
        recognized = store.images.find_numbers_with_labels(components) if components else None
        files = store.files.list_files()
        return cls(run_config, images_by_number, assignments, files, towers, recognized)

    def apply_tower_choices(self, choices: Mapping[int, TowerChoice]) -> Self:
        """Return a copy in which reviewers' `choices`, by photo number, replace assignments."""
        if not (choices := {n: choice for n, choice in choices.items() if n in self.photos}):
            return self
        locations = resolve_tower_choices(choices.values(), filter(None, self.photos_by_tower))
        chosen = {
            n: TowerAssignment(locations[choice], "reviewer") for n, choice in choices.items()
        }
        return replace(self, tower_assignments=self.tower_assignments | chosen)

    @cached_property
    def photos_by_tower(self) -> dict[Location | None, list[ImageRecord]]:
        """Listed towers in list order, other locations in photo order, and unassigned last."""
        photos: dict[Location | None, list[ImageRecord]] = {tower: [] for tower in self.towers}
        photos |= group_by(self.photos.values(), lambda p: self.tower_assignments[p.number].tower)
        if None in photos:
            photos[None] = photos.pop(None)
        return photos

    @cached_property
    def photos_without_components(self) -> list[ImageRecord]:
        """The photos in which the model recognised no component, and so could miss any defect.

        The frames of a video are listed only if none at their tower shows a component.
        """
        if self.recognized_numbers is None:
            return []
        photos = (image for image in self.photos.values() if isinstance(image, PhotoRecord))
        groups = group_by(photos, lambda p: (p.owner_id, self.tower_assignments[p.number].tower))
        return [
            photo
            for group in groups.values()
            if self.recognized_numbers.isdisjoint(photo.number for photo in group)
            for photo in group
        ]

    @cached_property
    def unrecognized_numbers(self) -> set[int]:
        return {photo.number for photo in self.photos_without_components}

    @cached_property
    def unassessed_towers(self) -> list[Location | None]:
        """The locations with only `photos_without_components`, of which no reviewer checked any."""
        numbers = {photo.number for photo in self.photos_without_components if not photo.is_checked}
        return [
            tower
            for tower, photos in self.photos_by_tower.items()
            if photos and all(photo.number in numbers for photo in photos)
        ]

    @property
    def has_many_photos_without_components(self) -> bool:
        """Whether the model probably does not know the flight's hardware or camera."""
        count, photo_count = len(self.photos_without_components), len(self.photos)
        is_enough = count >= _MIN_UNRECOGNIZED_COUNT or 0 < count == photo_count
        return is_enough and count >= _MIN_UNRECOGNIZED_FRACTION * photo_count


class ReportEntry(NamedTuple):
    """A finding, with the sightings that were merged into it."""

    finding: Finding
    photo: ImageRecord
    tower: Location | None
    grade: Grade  # A suggestion if `finding.grade` is None.
    merged: list[Finding]
    position: GeoPosition | None
    position_source: Literal["tower", "camera", ""]


class FindingGroup(NamedTuple):
    """The findings of one class at one location. Unmerged sightings may all show one defect."""

    tower: Location | None
    label: str
    entries: list[ReportEntry]

    @property
    def sighting_count(self) -> int:
        return sum(1 + len(entry.merged) for entry in self.entries)

    @property
    def merged_defect_count(self) -> int:
        return sum(bool(entry.merged) for entry in self.entries)

    @property
    def worst_entry(self) -> ReportEntry:
        return max(self.entries, key=lambda e: (GRADES.index(e.grade), bool(e.finding.grade)))

    def count_unmerged(self, state: str) -> int:
        return sum(not entry.merged and entry.finding.state == state for entry in self.entries)


@dataclass(frozen=True)
class InspectionSummary:
    """A run with its review decisions applied."""

    flight: FlightSummary
    findings: list[ReportEntry]  # Ordered by location and photo, without the rejected findings.
    rejected: list[ReportEntry]
    detections_by_class: Counter[str]
    # Each deleted or replaced photo, with its count of unreviewed findings.
    removed_photos: list[tuple[ImageRecord, int]]
    events: list[CameraEvent]
    directory: Path  # The run directory.
    reports: list[Path] = field(default_factory=list)  # The files written from this summary.

    @classmethod
    def from_store(cls, store: RunStore) -> Self:
        flight, findings = FlightSummary.from_store(store), store.findings.list_findings()
        suggested_grades = load_grading_rules(store).suggest_grades(findings)
        photos = chain.from_iterable(flight.photos_by_tower.values())
        photo_order = {photo.number: index for index, photo in enumerate(photos)}
        entries = [
            _build_entry(defect, flight)
            for defect in build_defects(findings, suggested_grades)
            if defect.finding.photo_number in flight.photos
        ]
        entries.sort(key=lambda entry: (photo_order[entry.photo.number], entry.finding.mark))
        removed = Counter(f.photo_number for f in findings if f.photo_number not in flight.photos)
        return cls(
            flight,
            [entry for entry in entries if entry.finding.state != "rejected"],
            [entry for entry in entries if entry.finding.state == "rejected"],
            store.images.count_detections_by_class(),
            [(store.images.get_image(number), count) for number, count in removed.items()],
            store.events.list_events(),
            store.directory,
        )

    @property
    def inspected_count(self) -> int:
        """The number of inspected files. A video counts once."""
        owner_ids = {photo.owner_id for photo in self.flight.photos.values()}
        return len(owner_ids) + len(self.duplicate_files)

    @cached_property
    def unread(self) -> list[UnreadPhoto]:
        return [UnreadPhoto(f.display_path, f.error) for f in self.flight.files if f.error]

    @cached_property
    def groups(self) -> list[FindingGroup]:
        entries_by_key = group_by(self.findings, lambda entry: (entry.tower, entry.finding.label))
        return [FindingGroup(*key, entries) for key, entries in entries_by_key.items()]

    @property
    def unreviewed_count(self) -> int:
        return sum(entry.finding.state == "open" for entry in self.findings)

    @property
    def reviewers(self) -> list[str]:
        return sorted({entry.finding.reviewer for entry in self.findings + self.rejected} - {""})

    @cached_property
    def unvisited_towers(self) -> list[Tower]:
        return [tower for tower in self.flight.towers if not self.flight.photos_by_tower[tower]]

    @property
    def unassigned_photos(self) -> list[ImageRecord]:
        return self.flight.photos_by_tower.get(None, [])

    @cached_property
    def position_mismatches(self) -> list[ImageRecord]:
        return [
            self.flight.photos[number]
            for number, assignment in self.flight.tower_assignments.items()
            if assignment.has_position_mismatch
        ]

    @cached_property
    def low_quality_photos(self) -> list[ImageRecord]:
        groups = self.flight.photos_by_tower.values()
        return [photo for photos in groups for photo in photos if photo.quality_issues]

    @property
    def photos_without_components(self) -> list[ImageRecord]:
        return self.flight.photos_without_components

    @cached_property
    def duplicate_files(self) -> list[tuple[Path, Path]]:
        """Pairs of a file and the first file with the same image data."""
        first_by_digest: dict[str | None, FileRecord] = {}
        readable = (file for file in self.flight.files if not file.error)
        pairs = ((file, first_by_digest.setdefault(file.digest, file)) for file in readable)
        return [
            (file.display_path, first.display_path) for file, first in pairs if file is not first
        ]

    @property
    def stale_photo_count(self) -> int:
        """The number of photos that were last processed with another model or other options."""
        config_digest = self.flight.run_config.search
        photos = (image for image in self.flight.photos.values() if isinstance(image, PhotoRecord))
        return sum(not photo.config_digest.startswith(config_digest) for photo in photos)


def _build_entry(defect: Defect, flight: FlightSummary) -> ReportEntry:
    photo = flight.photos[defect.finding.photo_number]
    location = flight.tower_assignments[photo.number].tower
    tower_position = location.position if isinstance(location, Tower) else None
    camera_position = photo.capture_metadata.position
    return ReportEntry(
        defect.finding,
        photo,
        location,
        defect.grade,
        defect.merged,
        tower_position or camera_position,
        "tower" if tower_position else "camera" if camera_position else "",
    )
