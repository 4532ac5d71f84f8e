"""The records of whether a flight photographed a known defect, and whether it is still there."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace

from linepatrol.register.linking import (
    Node,
)
from linepatrol.register.matching import MatchPhoto, PhotoPool, Projection
from linepatrol.register.recheck import RecheckedBox, Rechecker
from linepatrol.register.registration import encode_reference_image
from linepatrol.register.run_photos import encode_close_up
from linepatrol.register.run_reader import FlightConverter
from linepatrol.storage.records import ImageRecord
from linepatrol.storage.register.records import (
    CheckRow,
    DefectRow,
    LinkRow,
    Sighting,
    SightingRow,
)
from linepatrol.structures.grades import GRADES
from linepatrol.utils.concurrency import map_in_order
from linepatrol.utils.grouping import group_by
from linepatrol.utils.progress import ProgressCallback, track_progress

_MAX_RECHECKED_PHOTO_COUNT = 2
_MIN_VISIBLE_FRACTION = 0.8


@dataclass(frozen=True, eq=False)
class KnownDefect:
    """A defect that another flight has seen."""

    row: DefectRow
    references: dict[Node, Sighting]  # Those to search for, the nearest in time first.
    pools: list[PhotoPool]
    stored_check: CheckRow | None
    needs_check: bool  # It is older than the flight, whose current photos were not searched for it.
    has_undone_link: bool  # A person undid its link to this flight, which a recheck must respect.


@dataclass(frozen=True)
class _CheckResult:
    projection: Projection[Node]
    close_up: bytes
    detection: RecheckedBox | None = None
    reference_image: bytes = b""


class DefectChecker:
    """Adds checks and rechecked sightings to `converter.update`."""

    def __init__(
        self, converter: FlightConverter, records: Mapping[MatchPhoto, ImageRecord]
    ) -> None:
        self._converter = converter
        self._update = converter.update
        self._records = records
        self._rechecker = Rechecker(converter.run.summary.run_config, converter.run.directory)

    def check_unseen_defects(
        self, projections: dict[KnownDefect, list[Projection[Node]]], progress: ProgressCallback
    ) -> None:
        if any(projections.values()):
            _ = self._rechecker.detector  # Load it once, before the threads use it.
        with closing(
            map_in_order(lambda pair: self._check_defect(*pair), projections.items())
        ) as results:
            tracked = track_progress(results, len(projections), "Rechecking", progress)
            for defect, result in zip(projections, tracked, strict=True):
                close_up_id = self._update.add_image(result.close_up) if result else None
                # After an unreadable photo, the next `add` must search again.
                if result or not self._has_unreadable_photo(defect):
                    self.add_check(defect, close_up_id)
                if result and result.detection:
                    self._add_rechecked_sighting(defect, result, result.detection, close_up_id)

    def add_check(self, defect: KnownDefect, close_up_id: int | None) -> None:
        flight, stored = self._update.flight, defect.stored_check
        if stored is None or defect.needs_check:
            check = CheckRow(
                id=stored.id if stored else 0,
                sighting_id=next(iter(defect.references.values())).id,
                flight_id=flight.id,
                photos_digest=flight.photos_digest,
                # The photo that showed the position may have been deleted since.
                close_up_id=close_up_id or (stored.close_up_id if stored else None),
            )
            self._update.checks.append(check)

    def _check_defect(
        self, defect: KnownDefect, projections: Sequence[Projection[Node]]
    ) -> _CheckResult | None:
        """Return None if no photo shows the defect's position."""
        ranked = sorted(projections, key=lambda p: -p.similarity * p.visible_fraction)
        best_by_photo = [group[0] for group in group_by(ranked, lambda p: p.target).values()]
        is_repaired, result = defect.row.status == "repaired", None
        for projection in best_by_photo[:_MAX_RECHECKED_PHOTO_COUNT]:
            if not (photo := self._converter.reader.read_photo(self._records[projection.target])):
                continue
            if not defect.has_undone_link and (
                detection := self._rechecker.find_defect(photo, projection, is_repaired)
            ):
                close_up = encode_close_up(photo, detection.box)
                return _CheckResult(projection, close_up, detection, encode_reference_image(photo))
            if result is None and projection.visible_fraction >= _MIN_VISIBLE_FRACTION:
                result = _CheckResult(projection, encode_close_up(photo, projection.xyxy.tolist()))
        return result

    def _has_unreadable_photo(self, defect: KnownDefect) -> bool:
        errors = self._converter.reader.errors
        photos = (photo for pool in defect.pools for photo in pool.photos)
        return bool(errors) and any(self._records[photo].number in errors for photo in photos)

    def _add_rechecked_sighting(
        self,
        defect: KnownDefect,
        result: _CheckResult,
        detection: RecheckedBox,
        close_up_id: int | None,
    ) -> None:
        update, projection = self._update, result.projection
        photo = self._converter.ensure_photo_row(self._records[projection.target])
        if photo.reference_id is None:
            update.photos[photo.id] = replace(
                photo, reference_id=update.add_image(result.reference_image)
            )
        reference = defect.references[projection.key]
        sighting = SightingRow(
            id=next(update.sighting_ids),
            photo_id=photo.id,
            finding=None,
            label=reference.label,
            model_label=reference.model_label,
            box=[*detection.box],
            score=detection.score,
            grade=defect.row.grade,
            suggested_grade=GRADES[0],  # One box below the threshold never raises a grade.
            close_up_id=close_up_id,
        )
        update.sightings[sighting.id] = sighting
        confidence = round(projection.score_box(detection.box), 3)
        update.links.append(
            LinkRow(
                sighting_id=sighting.id,
                reference_id=reference.id,
                state="suggested",
                confidence=confidence,
            )
        )
