"""Decisions on the boxes that a taught model proposes. They are stored as findings of the run."""

from collections.abc import Iterable

import numpy as np

from linepatrol.reviewing.added_classes import add_class
from linepatrol.reviewing.decisions import Review, ReviewResult
from linepatrol.reviewing.defects import load_sightings
from linepatrol.reviewing.finding_changes import FindingEditor
from linepatrol.storage.records import Finding, ReviewState
from linepatrol.storage.run_store import RunStore
from linepatrol.structures.box_ops import compute_box_iou
from linepatrol.structures.class_metadata import ClassMetadata
from linepatrol.structures.detections import Detection
from linepatrol.utils.coded_errors import CodedError

_MIN_SAME_OBJECT_IOU = 0.5


def find_same_object[BoxT: Finding | Detection](
    detection: Detection, candidates: Iterable[BoxT]
) -> BoxT | None:
    """Return the candidate of the same class that overlaps `detection` most, if any does enough."""
    same_class = [candidate for candidate in candidates if candidate.label == detection.label]
    if not same_class:
        return None
    [ious] = compute_box_iou(np.array([detection.box]), np.array([c.box for c in same_class]))
    return same_class[int(ious.argmax())] if ious.max() >= _MIN_SAME_OBJECT_IOU else None


def drop_duplicates(boxes: Iterable[Detection]) -> list[Detection]:
    """Keep the best box of each object, because all its boxes would decide the same finding."""
    kept: list[Detection] = []
    for box in sorted(boxes, key=lambda box: -box.score):
        if not find_same_object(box, kept):
            kept.append(box)
    return kept


def find_proposed_finding(store: RunStore, photo_number: int, box: Detection) -> Finding | None:
    """Return the finding that was made from the proposed `box`, or that shows the same object."""
    findings = [f for f in store.findings.list_image_findings(photo_number) if not f.is_withdrawn]
    return next((f for f in findings if f.by_model == box), None) or find_same_object(box, findings)


class ProposalReview(Review):
    def decide_proposal(
        self,
        photo_number: int,
        box: Detection,
        metadata: ClassMetadata,
        *,
        expected_state: ReviewState,
        state: ReviewState,
    ) -> ReviewResult:
        """Give the proposed `box` the `state`, as one undo step.

        Without a finding, it counts as open, and gets one. `metadata` is that of its class, which
        is added if the run lacks it.
        """
        with self._open_transaction() as store:
            finding = find_proposed_finding(store, photo_number, box)
            if (current_state := finding.state if finding else "open") != expected_state:
                number = finding.number if finding else f"P{photo_number}"
                raise CodedError(
                    "version_conflict",
                    f"Proposal {number} is {current_state}, not {expected_state}. Reload it.",
                    number=number,
                )
            if finding:
                editor = FindingEditor(store, {"state": state})
                sightings = load_sightings(store, finding.number)[1]
            else:
                if box.label not in store.config.get_run_config().classes:
                    add_class(store, box.label, metadata)
                editor = FindingEditor(store, {"label": box.label, "box": box.box, "state": state})
                # With `by_model`, a rejected finding is a negative example, not a deleted box.
                placeholder = editor.create_placeholder(photo_number)
                finding = placeholder.model_copy(update={"by_model": box})
                store.findings.save_findings(sightings := [finding])
            decided = editor.edit_defect(sightings, [finding.number])
            return self._commit_step(store, self._sign_all(decided))
