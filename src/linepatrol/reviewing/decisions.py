"""Review decisions. Each is committed to the run before it returns, and can be undone."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from linepatrol.reviewing.added_classes import add_class
from linepatrol.reviewing.defects import (
    group_sightings,
    link_sightings,
    load_linked_findings,
    load_sightings,
    require_finding,
)
from linepatrol.reviewing.finding_changes import FindingEditor, choose_grade, validate_changes
from linepatrol.reviewing.flight_cache import FlightCache
from linepatrol.reviewing.grading import load_suggested_grades, update_accepted_grades
from linepatrol.reviewing.merge_validation import validate_merge
from linepatrol.reviewing.run_summary import FlightSummary
from linepatrol.reviewing.undo import find_undo_conflict, revert_step
from linepatrol.reviewing.versions import ExpectedVersions
from linepatrol.storage.records import Finding, PhotoReview, TowerChoice, UndoStep
from linepatrol.storage.run_store import RunStore, open_run
from linepatrol.structures.box_ops import Box
from linepatrol.structures.class_metadata import ClassMetadata, ClassRole
from linepatrol.utils.coded_errors import CodedError
from linepatrol.utils.filesystem import PathLike

_MAX_NAME_LENGTH = 80
_TEXT_FIELDS = {"phase", "side", "note"}


class ReviewResult(NamedTuple):
    findings: list[Finding]  # As now stored. The subject of the decision comes first.
    checked: dict[int, bool]  # By number, for each photo whose own review changed.


class Review:
    """Records the decisions of `reviewer` on the run in `folder`.

    A decision is refused unless the run has the `expected` versions. `flight` is the run's summary,
    if the caller has already loaded it.
    """

    def __init__(
        self,
        folder: PathLike,
        reviewer: str,
        *,
        expected: ExpectedVersions | None = None,
        flight: FlightSummary | None = None,
    ) -> None:
        self.folder = Path(folder)
        self.reviewer = reviewer.strip()
        self._expected = expected or ExpectedVersions()
        self._flight = flight
        self._flight_cache = FlightCache()
        is_printable = "".join(self.reviewer.split()).isprintable()
        if not (0 < len(self.reviewer) <= _MAX_NAME_LENGTH and is_printable):
            raise CodedError(
                "reviewer_invalid",
                f"Reviewer name {reviewer[:_MAX_NAME_LENGTH]!r} is invalid. "
                f"Pass 1 to {_MAX_NAME_LENGTH} printable characters.",
                limit=_MAX_NAME_LENGTH,
            )

    def change(self, number: str, **changes: Any) -> ReviewResult:
        """Update the finding `number` with the fields of `FindingChange`.

        On any sighting of a merged defect, `state`, `label`, `phase` and `side` decide the whole
        defect. `note` replaces only that sighting's note. `grade` changes the other sightings only
        if it is lower than the defect's grade.
        """
        return self.change_all([number], **changes)

    def change_all(self, numbers: Iterable[str], **changes: Any) -> ReviewResult:
        """Apply `change` to each of the findings `numbers`, as one undo step."""
        fields, selected = validate_changes(changes), dict.fromkeys(numbers)
        with self._open_transaction() as store:
            editor = FindingEditor(store, fields)
            defects = [editor.edit_defect(d, selected) for d in _load_defects(store, selected)]
            if "grade" in fields:
                suggested = load_suggested_grades(store, chain.from_iterable(defects))
                defects = [choose_grade(d, selected, fields["grade"], suggested) for d in defects]
            updated: list[Finding] = []
            for sightings in defects:
                # Annotating a decided finding leaves it signed by the reviewer who decided it.
                is_annotation = sightings[0].state != "open" and fields.keys() <= _TEXT_FIELDS
                updated += sightings if is_annotation else self._sign_all(sightings)
            return self._commit_step(store, sorted(updated, key=lambda f: f.number not in selected))

    def draw(self, photo_number: int, label: str, box: Box) -> ReviewResult:
        """Add a confirmed finding that the model missed, or a component for training."""
        fields = validate_changes({"label": label, "box": box, "state": "confirmed"})
        with self._open_transaction() as store:
            editor = FindingEditor(store, fields)
            placeholder = editor.create_placeholder(photo_number)
            drawn = editor.edit_defect([placeholder], [placeholder.number])
            store.findings.save_findings([placeholder])  # The state that `undo` restores.
            return self._commit_step(store, self._sign_all(drawn))

    def add_class(self, name: str, role: ClassRole = "defect", parent: str | None = None) -> str:
        """Add a class that `draw` and `change` accept, and return its name. It cannot be undone."""
        with self._open_transaction() as store:
            return add_class(store, name, ClassMetadata(role=role, parent=parent))

    def merge(self, number: str, others: Iterable[str]) -> ReviewResult:
        """Declare `others` further sightings of the defect `number`, and confirm them all.

        A lead among `others` brings its merged sightings. Any other sighting moves alone.
        """
        with self._open_transaction() as store:
            lead, sightings = load_sightings(store, number)
            other_numbers = [other for other in others if other != number]
            if not other_numbers:
                raise CodedError(
                    "merge_needs_others",
                    f"Parameter 'others' names no finding except {number}. Pass at least one.",
                    number=number,
                )
            for other_number in other_numbers:
                other, other_sightings = load_sightings(store, other_number)
                sightings += [other] if other.merged_into else other_sightings
            sightings = list({sighting.number: sighting for sighting in sightings}.values())
            photo_numbers = {sighting.photo_number for sighting in sightings}
            flight = self._flight or self._flight_cache.get_flight(store, photo_numbers)
            validate_merge(lead, sightings, flight.tower_assignments)
            confirmed = [
                sighting.model_copy(update={"state": "confirmed"})
                for sighting in link_sightings(sightings)
            ]
            return self._commit_step(store, self._sign_all(confirmed))

    def separate(self, number: str) -> ReviewResult:
        """Remove the sighting `number`, with its own grade and note, from its merged defect."""
        with self._open_transaction() as store:
            subject, sightings = load_sightings(store, number)
            remaining = [sighting for sighting in sightings if sighting.number != number]
            if not remaining:
                raise CodedError(
                    "not_merged",
                    f"Finding {number} is not merged. Pass a sighting of a merged defect.",
                    number=number,
                )
            subject = _mark_distinct(subject, [sighting.number for sighting in remaining])
            updated = [*link_sightings([subject]), *link_sightings(remaining)]
            return self._commit_step(store, self._sign_all(updated))

    def dismiss_merge(self, numbers: Sequence[str]) -> ReviewResult:
        """Declare the findings `numbers` different defects, so that no merge is suggested."""
        with self._open_transaction() as store:
            findings = [load_sightings(store, number)[0] for number in numbers]
            return self._commit_step(store, [_mark_distinct(f, numbers) for f in findings])

    def check_photo(self, photo_number: int, is_checked: bool = True) -> ReviewResult:
        """Record that the whole photo was checked for missed defects of the model's classes."""
        return self.check_photos([photo_number], is_checked)

    def check_photos(self, photo_numbers: Iterable[int], is_checked: bool = True) -> ReviewResult:
        """Apply `check_photo` to each of `photo_numbers`, as one undo step."""
        with self._open_transaction() as store:
            numbers = self._commit_photo_step(store, photo_numbers).checked
            for number in numbers:
                store.images.set_image_checked(number, is_checked)
                if is_checked:
                    store.images.record_reviewed_classes(number)
        return ReviewResult([], dict.fromkeys(numbers, is_checked))

    def assign_tower(self, photo_numbers: Iterable[int], tower: TowerChoice | None) -> ReviewResult:
        """Assign photos to `tower`. With None, their automatic assignment applies again."""
        with self._open_transaction() as store:
            return self._commit_photo_step(store, photo_numbers, tower=tower)

    def undo(self) -> ReviewResult:
        """Revert this reviewer's last step, or discard it if that would revert a later decision."""
        with self._open_transaction() as store:
            if (step := store.undo_steps.pop_step(self.reviewer)) is None:
                raise CodedError(
                    "nothing_to_undo",
                    f"Reviewer '{self.reviewer}' has nothing to undo.",
                    reviewer=self.reviewer,
                )
            if not (conflict := find_undo_conflict(store, step)):
                revert_step(store, step)
        if conflict:  # Raised after the commit, so that earlier steps can still be undone.
            raise CodedError(
                "undo_conflict",
                "The last step cannot be undone, because another reviewer has since changed "
                f"{conflict}. Change it directly, or undo again for the step before.",
                number=conflict,
            )
        return ReviewResult(step.before, step.checked_before)

    @contextmanager
    def _open_transaction(self) -> Iterator[RunStore]:
        with open_run(self.folder) as store, store.begin_write():
            self._expected.check_versions(store)
            yield store

    def _sign_all[RecordT: (Finding, PhotoReview)](
        self, records: Iterable[RecordT]
    ) -> list[RecordT]:
        """Use one timestamp: in `group_sightings`, a lead with a later one caps the grade."""
        signature = {"reviewer": self.reviewer, "reviewed": datetime.now().astimezone()}
        return [record.model_copy(update=signature) for record in records]

    def _commit_step(self, store: RunStore, updated: Sequence[Finding]) -> ReviewResult:
        """Store `updated` and its undo step, which covers every sighting that was linked to it."""
        linked = load_linked_findings(store, (require_finding(store, f.number) for f in updated))
        after = {finding.number: finding for finding in updated}
        for sightings in group_sightings(linked):
            after |= {f.number: f for f in sightings if f.number not in after}
        before = {finding.number: finding for finding in linked}
        store.findings.save_findings(after.values())

        transitions = [(before[number], finding) for number, finding in after.items()]
        for stale, regraded in update_accepted_grades(store, transitions):
            before.setdefault(stale.number, stale)
            after[regraded.number] = regraded
        step = UndoStep(before=[before[number] for number in after], after=list(after.values()))
        store.undo_steps.push_step(self.reviewer, step)
        return ReviewResult(step.after, {})

    def _commit_photo_step(
        self, store: RunStore, photo_numbers: Iterable[int], **fields: object
    ) -> ReviewResult:
        """Sign and store the photos' reviews with `fields`, and their undo step."""
        checked = {number: store.images.get_image(number).is_checked for number in photo_numbers}
        before = [store.photo_reviews.get_review(number) for number in checked]
        after = self._sign_all([review.model_copy(update=fields) for review in before])
        store.photo_reviews.save_reviews(after)
        step = UndoStep(checked_before=checked, photos_before=before, photos_after=after)
        store.undo_steps.push_step(self.reviewer, step)
        return ReviewResult([], checked)


def _load_defects(store: RunStore, numbers: Iterable[str]) -> list[list[Finding]]:
    """Return the sightings of each defect that one of the findings `numbers` belongs to."""
    groups = (load_sightings(store, number)[1] for number in numbers)
    return list({sightings[0].number: sightings for sightings in groups}.values())


def _mark_distinct(finding: Finding, numbers: Iterable[str]) -> Finding:
    distinct_from = {*finding.distinct_from, *numbers} - {finding.number}
    return finding.model_copy(update={"distinct_from": tuple(sorted(distinct_from))})
