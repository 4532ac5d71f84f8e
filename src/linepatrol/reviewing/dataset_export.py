"""Exporting the completely reviewed photos of a run as a training dataset."""

import logging
import os
from collections import Counter
from pathlib import Path

import numpy as np

from linepatrol.data.annotations import LabeledPhoto
from linepatrol.data.loader import DetectionDataset
from linepatrol.data.manifest import DatasetManifest
from linepatrol.data.validation import DatasetIssue, IssueKind
from linepatrol.inspection.source_files import locate_original
from linepatrol.storage.records import Finding, ImageRecord, PhotoRecord
from linepatrol.storage.run_store import RunStore
from linepatrol.structures.box_ops import compute_box_iou
from linepatrol.structures.detections import Detections
from linepatrol.utils.errors import PhotoError, RefusedError
from linepatrol.utils.grouping import group_by

_MIN_REPLACEMENT_IOU = 0.5

log = logging.getLogger(__name__)


def build_reviewed_dataset(store: RunStore) -> DetectionDataset:
    """Return a dataset whose defect boxes are the confirmed findings.

    It is annotated for every reviewed class, so a rejected finding is background. Components are
    the model's boxes and the drawn ones.
    """
    with store.begin_read():
        run_config = store.config.get_run_config()
        findings_by_photo = group_by(store.findings.list_findings(), lambda f: f.photo_number)
        drawn_components = group_by(
            store.findings.list_drawn_components(), lambda f: f.photo_number
        )
        records = _select_complete_photos(store, findings_by_photo)
        detections_by_photo = {r.number: store.images.get_detections(r.number) for r in records}
        class_sets = [store.images.get_image_classes(record.number) for record in records]

    # The model may have changed since a photo was reviewed, or between two photos.
    finding_classes = {name for name, metadata in run_config.classes.items() if metadata.is_finding}
    annotated_classes = frozenset.intersection(
        *(
            frozenset((reviewed & finding_classes) | (searched - finding_classes))
            for searched, reviewed in class_sets
        )
    )
    photos, issues = [], []
    for record in records:
        try:
            path = locate_original(record, store.directory)
        except PhotoError as error:
            issues.append(DatasetIssue(error.file, IssueKind.MISSING_PHOTO, error.cause))
            continue
        detections = detections_by_photo[record.number]
        components = _add_drawn_components(
            detections[~np.isin(detections.labels, list(finding_classes))],
            _to_confirmed_boxes(drawn_components[record.number]),
        )
        defects = _to_confirmed_boxes(findings_by_photo[record.number])
        ground_truth = Detections.concatenate([defects, components])
        photos.append(LabeledPhoto(path, record.size_wh, ground_truth, annotated_classes))
    source = f"Findings as reviewed in linepatrol; components model-labelled by {run_config.model}"
    root = Path(os.path.commonpath([photo.path.parent for photo in photos] or [store.directory]))
    return DetectionDataset(
        store.directory.name,
        DatasetManifest(source=source),
        photos,
        root,
        ["voc"],
        list(run_config.classes),
        issues,
    )


def _to_confirmed_boxes(findings: list[Finding]) -> Detections:
    confirmed = [finding for finding in findings if finding.state == "confirmed"]
    return Detections.from_lists([f.label for f in confirmed], [f.box for f in confirmed])


def _add_drawn_components(detected: Detections, drawn: Detections) -> Detections:
    """A drawn box corrects the class or the extent of a detected one that it overlaps."""
    is_replaced = (compute_box_iou(detected.xyxy, drawn.xyxy) >= _MIN_REPLACEMENT_IOU).any(axis=1)
    return Detections.concatenate([drawn, detected[~is_replaced]])


def _select_complete_photos(
    store: RunStore, findings_by_photo: dict[int, list[Finding]]
) -> list[ImageRecord]:
    """Return the photos whose labels are complete, and log how many others there are and why."""
    photos_by_reason = group_by(
        store.images.list_images(),
        lambda photo: _get_exclusion_reason(photo, findings_by_photo[photo.number]),
    )
    complete = photos_by_reason.pop(None, [])
    excluded_counts = Counter({reason: len(photos) for reason, photos in photos_by_reason.items()})
    reasons = ", ".join(f"{count} {reason}" for reason, count in excluded_counts.most_common())
    fix = "Decide all findings of a photo, and mark it as checked under Photos in the review page."
    if not complete:
        raise RefusedError(
            f"Run '{store.directory}' has no fully reviewed photo to export "
            f"({reasons or 'it has no photos'}). {fix}"
        )
    if excluded_count := excluded_counts.total():
        photo_count = excluded_count + len(complete)
        log.warning(
            "Labels omit %d of %d photos: %s. %s", excluded_count, photo_count, reasons, fix
        )
    return complete


def _get_exclusion_reason(photo: ImageRecord, findings: list[Finding]) -> str | None:
    if not isinstance(photo, PhotoRecord) or photo.video_ms is not None:
        # A frame may show a defect whose finding is stored on another frame.
        return "from a video or camera (never exported)"
    if any(finding.state == "open" for finding in findings):
        return "with undecided findings"
    return None if photo.is_checked else "not checked for missed defects"
