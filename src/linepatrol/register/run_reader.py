"""The conversion of a run, with its review decisions, to the rows of a flight."""

import hashlib
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from datetime import date, datetime, time
from pathlib import Path, PurePath
from typing import Literal, Self

from linepatrol.register.flight_update import FlightUpdate, create_flight_update
from linepatrol.register.registration import encode_reference_image
from linepatrol.register.run_photos import (
    RunPhotoReader,
    encode_close_up,
    get_photo_key,
    get_pose,
)
from linepatrol.register.tower_matching import match_towers
from linepatrol.reviewing.defects import Defect, build_defects
from linepatrol.reviewing.grading import load_grading_rules
from linepatrol.reviewing.run_summary import FlightSummary
from linepatrol.storage.records import Finding, ImageRecord, RunConfig
from linepatrol.storage.register.records import (
    ClassRecord,
    FlightRecord,
    PhotoRow,
    SightingRow,
    TowerRecord,
)
from linepatrol.storage.register.store import RegisterStore
from linepatrol.storage.run_store import open_run
from linepatrol.structures.grades import Grade
from linepatrol.utils.concurrency import map_in_order
from linepatrol.utils.errors import RefusedError
from linepatrol.utils.grouping import group_by
from linepatrol.utils.progress import ProgressCallback, track_progress
from linepatrol.utils.text import sanitize_text


@dataclass(frozen=True)
class RunContents:
    """One consistent read of a run."""

    directory: Path
    summary: FlightSummary
    defects: list[Defect]
    suggested_grades: dict[str, Grade]  # By finding number.

    @classmethod
    def from_directory(cls, directory: Path) -> Self:
        with open_run(directory) as run, run.open_copy() as store:
            summary, findings = FlightSummary.from_store(store), store.findings.list_findings()
            suggested_grades = load_grading_rules(store).suggest_grades(findings)
        if not summary.photos:
            raise RefusedError(f"Run '{directory}' has no photos. Inspect a flight into it first.")
        current = (finding for finding in findings if finding.photo_number in summary.photos)
        return cls(directory, summary, build_defects(current, suggested_grades), suggested_grades)

    @property
    def capture_times(self) -> list[datetime]:
        """The known capture times, in ascending order."""
        times = (photo.capture_metadata.time for photo in self.summary.photos.values())
        return sorted(value.replace(tzinfo=None) for value in times if value)


class FlightConverter:
    """Builds the `update` for a run. `tower_ids` gives the tower of each photo by its number."""

    def __init__(self, store: RegisterStore, run: RunContents, flown_on: date | None) -> None:
        self.run = run
        self.reader = RunPhotoReader(run.directory)
        summary, flights = run.summary, store.flights.list_rows()
        stored = next((f for f in flights if f.run_id == summary.run_config.id), None)
        started, ended, date_source = _get_period(run, stored, flown_on)
        towers = {tower.id: tower for tower in store.towers.list_rows()}
        flight_id = stored.id if stored else len(flights) + 1
        is_latest = all(flight.sort_key <= (started, flight_id) for flight in flights)
        records = match_towers(summary.photos_by_tower, [*towers.values()], is_latest)
        towers |= {record.id: record for record in records.values()}
        self.tower_ids = {n: records[a.tower].id for n, a in summary.tower_assignments.items()}
        findings = [finding for defect in run.defects for finding in defect.sightings]
        flight = FlightRecord(
            id=flight_id,
            run_id=summary.run_config.id,
            directory=_get_stored_path(run.directory, store.directory),
            started=started,
            ended=ended,
            date_source=date_source,
            model=_describe_model(summary.run_config),
            config_digest=summary.run_config.search,
            photos_digest=self._compute_photos_digest(),
            lines=_list_lines([towers[i] for i in {*self.tower_ids.values()}], [*records.values()]),
            labels=[c.name for c in summary.run_config.card.classes if c.meaning.is_finding],
            tower_ids=sorted({*self.tower_ids.values()}),
            photo_count=len(summary.photos),
            finding_count=len(findings),
            reviewed_count=sum(finding.state != "open" for finding in findings),
        )
        classes = _list_classes(summary.run_config)
        if not is_latest:
            classes = [store.classes.find_row(entry.id) or entry for entry in classes]
        self.update: FlightUpdate = create_flight_update(store, flight, classes, towers)
        self._photo_ids = {photo.key: photo.id for photo in self.update.photos.values()}

    def ensure_photo_row(self, record: ImageRecord) -> PhotoRow:
        """Add or update the row of a photo in `update`."""
        key, flight = get_photo_key(record), self.update.flight
        if key not in self._photo_ids:
            self._photo_ids[key] = next(self.update.photo_ids)
        stored = self.update.photos.get(self._photo_ids[key])
        capture_time = record.capture_metadata.time if flight.date_source == "photos" else None
        row = PhotoRow(
            id=self._photo_ids[key],
            flight_id=flight.id,
            key=key,
            tower_id=self.tower_ids[record.number],
            number=record.number,
            name=sanitize_text(record.name),
            taken_on=(capture_time or flight.started).date(),
            size_wh=[*record.size_wh],
            pose=get_pose(record),
            # A corrected EXIF orientation makes the stored image useless.
            reference_id=stored.reference_id
            if stored and stored.size_wh == [*record.size_wh]
            else None,
        )
        self.update.photos[row.id] = row
        return row

    def convert_findings(self, progress: ProgressCallback) -> None:
        """Update the sightings. Those of photos that have left the run stay, as history."""
        update, records = self.update, self.run.summary.photos
        previous_photos = dict(update.photos)
        present_ids = {
            self.ensure_photo_row(record).id
            for record in records.values()
            if get_photo_key(record) in self._photo_ids
        }
        stored = {(s.photo_id, s.finding): s for s in update.sightings.values() if s.finding}
        for defect in self.run.defects:
            sighting_ids = []
            for finding in defect.sightings:
                photo = self.ensure_photo_row(records[finding.photo_number])
                previous = stored.pop((photo.id, finding.number), None)
                sighting = self._convert_finding(finding, photo, previous)
                update.sightings[sighting.id] = sighting
                sighting_ids.append(sighting.id)
                if previous and (
                    previous.label != sighting.label
                    or previous_photos[photo.id].tower_id != photo.tower_id
                ):
                    update.unmatched_ids.add(sighting.id)
            update.merges |= {(sighting_ids[0], member_id) for member_id in sighting_ids[1:]}
        for sighting in stored.values():
            if sighting.photo_id in present_ids:
                update.sightings[sighting.id] = replace(sighting, state="withdrawn")
        ids_by_number = {s.finding: s.id for s in update.sightings.values()}
        update.distinct_ids = {
            ids_by_number[f.number]: {
                ids_by_number[n] for n in f.distinct_from if n in ids_by_number
            }
            for defect in self.run.defects
            for f in defect.sightings
        }
        self._render_missing_images(progress)

    def _convert_finding(
        self, finding: Finding, photo: PhotoRow, previous: SightingRow | None
    ) -> SightingRow:
        suggested_grade = self.run.suggested_grades[finding.number]
        is_same_box = previous and previous.box == [*finding.box]
        return SightingRow(
            id=previous.id if previous else next(self.update.sighting_ids),
            photo_id=photo.id,
            finding=finding.number,
            label=finding.label,
            model_label=(finding.by_model or finding).label,
            box=[*finding.box],
            score=finding.score,
            state=finding.state,
            grade=finding.grade or suggested_grade,
            suggested_grade=suggested_grade,
            is_regraded=finding.is_regraded,
            phase=sanitize_text(finding.phase),
            side=sanitize_text(finding.side),
            note=sanitize_text(finding.note),
            reviewer=sanitize_text(finding.reviewer),
            close_up_id=previous.close_up_id if previous and is_same_box else None,
            defect_id=previous.defect_id if previous else None,
        )

    def _render_missing_images(self, progress: ProgressCallback) -> None:
        """Render the close-ups and reference images, and mark their sightings for matching."""
        update, records = self.update, self.run.summary.photos
        incomplete = (
            sighting
            for sighting in update.sightings.values()
            if sighting.finding
            and sighting.state != "withdrawn"
            and update.photos[sighting.photo_id].number in records
            and not (sighting.close_up_id and update.photos[sighting.photo_id].reference_id)
        )
        groups = [*group_by(incomplete, lambda sighting: sighting.photo_id).values()]

        def render_images(sightings: Sequence[SightingRow]) -> list[bytes]:
            record = records[update.photos[sightings[0].photo_id].number]
            boxes = [sighting.box for sighting in sightings]
            if (photo := self.reader.read_for_close_ups(record, boxes)) is None:
                return []
            return [encode_reference_image(photo), *(encode_close_up(photo, b) for b in boxes)]

        with closing(map_in_order(render_images, groups)) as results:
            tracked = track_progress(results, len(groups), "Cropping", progress)
            for sightings, jpegs in zip(groups, tracked, strict=True):
                if not jpegs:
                    continue
                photo = update.photos[sightings[0].photo_id]
                reference_id = photo.reference_id or update.add_image(jpegs[0])
                update.photos[photo.id] = replace(photo, reference_id=reference_id)
                for sighting, jpeg in zip(sightings, jpegs[1:], strict=True):
                    close_up_id = update.add_image(jpeg)
                    update.sightings[sighting.id] = replace(sighting, close_up_id=close_up_id)
                    update.unmatched_ids.add(sighting.id)

    def _compute_photos_digest(self) -> str:
        summary = self.run.summary
        content = [(get_photo_key(p), self.tower_ids[n]) for n, p in summary.photos.items()]
        return hashlib.sha256(repr((summary.run_config.search, content)).encode()).hexdigest()[:16]


def _get_period(
    run: RunContents, stored: FlightRecord | None, flown_on: date | None
) -> tuple[datetime, datetime, Literal["photos", "user", "added"]]:
    """Return the start, end and date source. A flight without dates is dated when first added."""
    if flown_on:
        return datetime.combine(flown_on, time()), datetime.combine(flown_on, time()), "user"
    times = run.capture_times
    if stored and (stored.date_source == "user" or not times):
        return stored.started, stored.ended, stored.date_source
    if times:
        return times[0], times[-1], "photos"
    now = datetime.now().replace(microsecond=0)
    return now, now, "added"


def _list_lines(photographed: Sequence[TowerRecord], listed: Sequence[TowerRecord]) -> list[str]:
    """Return the lines of the photos. If no photo has a tower, all listed lines count."""
    lines = {tower.line for tower in photographed if tower.kind in ("tower", "site")}
    if not lines and any(tower.kind == "unassigned" for tower in photographed):
        lines = {tower.line for tower in listed}
    return sorted(lines)


def _list_classes(config: RunConfig) -> list[ClassRecord]:
    return [
        ClassRecord(
            id=name,
            display_names=metadata.display,
            is_experimental=name in config.experimental_classes,
        )
        for name, metadata in config.classes.items()
        if metadata.is_finding
    ]


def _describe_model(config: RunConfig) -> str:
    names = (PurePath(name).name for name in (config.model, config.defect_model) if name)
    return f"{' + '.join(names)} ({config.effort})"


def _get_stored_path(run_directory: Path, workspace: Path) -> Path:
    directory, root = run_directory.resolve(), workspace.resolve()
    return directory.relative_to(root) if directory.is_relative_to(root) else directory
