"""`RunSnapshot`: an immutable view of a run, which a decision updates without reloading it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from linepatrol.reviewing.defects import load_linked_findings
from linepatrol.reviewing.grading import RULES_FILENAME, load_grading_rules, load_suggested_grades
from linepatrol.reviewing.run_summary import FlightSummary
from linepatrol.server.runs.finding_views import build_finding_views, format_photo_name
from linepatrol.server.runs.layout import TowerLayout
from linepatrol.server.schemas.review import FindingView, PhotoView, ReviewUpdate
from linepatrol.storage.records import ImageRecord, TowerChoice
from linepatrol.storage.run_store import RunStore
from linepatrol.utils.coded_errors import CodedError
from linepatrol.utils.filesystem import read_stat_signature
from linepatrol.utils.grouping import group_by


def read_ingest_revision(store: RunStore) -> str:
    """Return a value that changes when anything but a finding or a photo's review changes."""
    rules_signature = read_stat_signature(store.directory / RULES_FILENAME)
    return "-".join([str(store.config.get_revision()), *rules_signature.split()[:2]])


@dataclass(frozen=True)
class RunSnapshot:
    ingest_revision: str
    ingested_flight: FlightSummary  # Without `tower_choices`.
    tower_choices: dict[int, TowerChoice]
    layout: TowerLayout
    layout_revision: int  # The review revision at which `layout` was built.
    revision: int
    findings: dict[str, FindingView]  # Including the withdrawn findings.
    finding_revisions: dict[str, int]  # The revision at which each view was last built.
    photo_versions: dict[int, int]
    checked_photos: frozenset[int]

    @classmethod
    def from_store(cls, store: RunStore) -> Self:
        """Load the run outside a transaction, which would block its writers for a second.

        The revisions are read first, so `update_review` then applies any concurrent change.
        """
        ingest_revision = read_ingest_revision(store)
        revision = store.findings.get_review_revision()
        flight, choices = FlightSummary.from_ingest(store), store.photo_reviews.get_tower_choices()
        layout = TowerLayout(flight.apply_tower_choices(choices))
        findings = store.findings.list_changed_findings()
        grades = load_grading_rules(store).suggest_grades(findings)
        versions = store.findings.get_versions(finding.number for finding in findings)
        views = {v.number: v for v in build_finding_views(findings, grades, versions, layout)}
        return cls(
            ingest_revision=ingest_revision,
            ingested_flight=flight,
            tower_choices=choices,
            layout=layout,
            layout_revision=revision,
            revision=revision,
            findings=views,
            finding_revisions=dict.fromkeys(views, revision),
            photo_versions=store.photo_reviews.get_versions(),
            checked_photos=frozenset(store.images.list_checked_numbers()),
        )

    def update_review(self, store: RunStore) -> Self:
        """Return a snapshot with the changes since `revision`. Call it in a transaction."""
        if (revision := store.findings.get_review_revision()) == self.revision:
            return self
        photo_versions = store.photo_reviews.get_versions(self.revision)
        snapshot = self._update_photos(store, photo_versions, revision) if photo_versions else self
        # A decision can change the suggested grade of every finding on its photo.
        changed = store.findings.list_changed_findings(self.revision)
        photo_numbers = {*photo_versions, *(finding.photo_number for finding in changed)}
        findings = load_linked_findings(
            store, (f for n in photo_numbers for f in store.findings.list_image_findings(n))
        )
        grades = load_suggested_grades(store, findings)
        versions = store.findings.get_versions(finding.number for finding in findings)
        views = {
            view.number: view
            for view in build_finding_views(findings, grades, versions, snapshot.layout)
        }
        return replace(
            snapshot,
            revision=revision,
            findings=self.findings | views,
            finding_revisions=self.finding_revisions | dict.fromkeys(views, revision),
        )

    @property
    def flight_revision(self) -> str:
        return f"{self.ingest_revision}-{self.layout_revision}"

    @cached_property
    def findings_by_photo(self) -> dict[int, list[FindingView]]:
        """Without the withdrawn findings."""
        current = (finding for finding in self.findings.values() if not finding.is_withdrawn)
        return dict(group_by(current, lambda finding: finding.photo))

    def get_finding(self, number: str) -> FindingView:
        if number not in self.findings:
            raise CodedError(
                "finding_not_found",
                f"The run has no finding {number}. Check the number.",
                number=number,
            )
        return self.findings[number]

    def list_sightings(self, photo_number: int) -> list[FindingView]:
        """Return the photo's findings, without those that are rejected or components."""
        findings = self.findings_by_photo.get(photo_number, [])
        return [f for f in findings if f.state != "rejected" and not f.is_component]

    def build_photo_view(self, photo: ImageRecord) -> PhotoView:
        sightings = self.list_sightings(photo.number)
        return PhotoView(
            number=photo.number,
            version=self.photo_versions.get(photo.number, 0),
            name=format_photo_name(photo),
            size_wh=photo.size_wh,
            tower_id=self.layout.tower_ids[photo.number],
            is_tower_chosen=photo.number in self.tower_choices,
            quality_issues=list(photo.quality_issues),
            lacks_components=photo.number in self.layout.flight.unrecognized_numbers,
            is_checked=photo.number in self.checked_photos,
            finding_count=len(sightings),
            open_count=sum(sighting.state == "open" for sighting in sightings),
        )

    def build_update(
        self, finding_numbers: Iterable[str], photo_numbers: Iterable[int]
    ) -> ReviewUpdate:
        """Return the named findings and photos, with everything else on the same photos."""
        named = [self.findings[number] for number in finding_numbers if number in self.findings]
        photos = self.layout.flight.photos
        numbers = sorted({*photo_numbers, *(finding.photo for finding in named)} & photos.keys())
        neighbors = [f for number in numbers for f in self.findings_by_photo.get(number, [])]
        findings = {finding.number: finding for finding in named + neighbors}
        linked = [n for f in findings.values() for n in (f.merged_into, *f.merged)]
        findings |= {number: self.findings[number] for number in linked if number in self.findings}
        return ReviewUpdate(
            subject=named[0].number if named else None,
            findings=list(findings.values()),
            photos=[self.build_photo_view(photos[number]) for number in numbers],
        )

    def _update_photos(self, store: RunStore, versions: dict[int, int], revision: int) -> Self:
        snapshot = replace(
            self,
            photo_versions=self.photo_versions | versions,
            checked_photos=frozenset(store.images.list_checked_numbers()),
        )
        if (choices := store.photo_reviews.get_tower_choices()) == self.tower_choices:
            return snapshot
        layout = TowerLayout(self.ingested_flight.apply_tower_choices(choices))
        return replace(snapshot, tower_choices=choices, layout=layout, layout_revision=revision)
