"""Reverting an undo step, unless a later decision has changed what it covers."""

from linepatrol.reviewing.defects import require_finding
from linepatrol.storage.records import Finding, PhotoReview, UndoStep
from linepatrol.storage.run_store import RunStore


def find_undo_conflict(store: RunStore, step: UndoStep) -> str | None:
    """Return the number of a finding or photo that is no longer as `step` left it."""
    for finding in step.after:
        if _has_changed(store, finding):
            return finding.number
    # Before format 5, checking a photo left no signature.
    unsigned = [PhotoReview(photo_number=number) for number in step.checked_before]
    for review in step.photos_after or unsigned:
        if store.photo_reviews.get_review(review.photo_number) != review:
            return f"P{review.photo_number}"
    return None


def revert_step(store: RunStore, step: UndoStep) -> None:
    store.findings.save_findings(step.before)
    unsigned = [PhotoReview(photo_number=number) for number in step.checked_before]
    store.photo_reviews.save_reviews(step.photos_before or unsigned)
    for number, was_checked in step.checked_before.items():
        store.images.set_image_checked(number, was_checked)


def _has_changed(store: RunStore, expected: Finding) -> bool:
    """Ignore `component`, which a new model may change without any decision."""
    actual = require_finding(store, expected.number)
    return actual.model_dump(exclude={"component"}) != expected.model_dump(exclude={"component"})
