"""Optimistic concurrency: a decision is refused if its subject changed after it was displayed."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from linepatrol.reviewing.defects import load_sightings
from linepatrol.storage.records import Finding
from linepatrol.storage.run_store import RunStore
from linepatrol.utils.coded_errors import CodedError


def get_defect_version(sightings: Iterable[Finding], versions: Mapping[str, int]) -> int:
    """Return the version that the `sightings` of a defect share, since a decision affects all."""
    return max(versions[sighting.number] for sighting in sightings)


@dataclass(frozen=True)
class ExpectedVersions:
    """The versions that a reviewer saw, by finding number and by photo number."""

    findings: Mapping[str, int] = field(default_factory=dict)
    photos: Mapping[int, int] = field(default_factory=dict)

    def check_versions(self, store: RunStore) -> None:
        for number, expected in self.findings.items():
            _, sightings = load_sightings(store, number)
            versions = store.findings.get_versions(sighting.number for sighting in sightings)
            if (actual := get_defect_version(sightings, versions)) != expected:
                latest = max(sightings, key=lambda sighting: versions[sighting.number])
                raise _build_conflict_error(number, actual, expected, latest.reviewer)
        photo_versions = store.photo_reviews.get_versions() if self.photos else {}
        for photo_number, expected in self.photos.items():
            if (actual := photo_versions.get(photo_number, 0)) != expected:
                reviewer = store.photo_reviews.get_review(photo_number).reviewer
                raise _build_conflict_error(f"P{photo_number}", actual, expected, reviewer)


def _build_conflict_error(number: str, actual: int, expected: int, reviewer: str) -> CodedError:
    return CodedError(
        "version_conflict",
        f"{number} has version {actual}, but the decision was made on version {expected}. "
        "Check its current state, and decide again.",
        number=number,
        reviewer=reviewer,
    )
