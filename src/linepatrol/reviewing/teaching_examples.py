"""The review decisions of a run, as examples for teaching."""

import logging
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from linepatrol.data.manifest import DatasetManifest
from linepatrol.inspection.source_files import get_frame_path, locate_original
from linepatrol.storage.records import Finding, ImageRecord
from linepatrol.storage.run_store import RunStore, open_run
from linepatrol.structures.detections import Detection, Detections
from linepatrol.teaching.examples import Example, ExampleSource, UnlabeledPhoto
from linepatrol.utils.errors import PhotoError
from linepatrol.utils.grouping import group_by

log = logging.getLogger(__name__)


def read_run_examples(run_directory: Path) -> ExampleSource:
    """Return the images with a decision as examples, and the others as unlabelled photos."""
    examples, unlabeled_photos, errors = [], [], []
    with open_run(run_directory) as store, store.begin_read():
        class_metadata = store.config.get_run_config().classes
        finding_classes = {name for name, entry in class_metadata.items() if entry.is_finding}
        findings = [*store.findings.list_findings(), *store.findings.list_drawn_components()]
        findings_by_image = group_by(findings, lambda finding: finding.photo_number)
        for image in store.images.list_images():
            image_findings = findings_by_image[image.number]
            if image.is_checked or any(f.state != "open" for f in image_findings):
                try:
                    examples.append(_build_example(store, image, image_findings, finding_classes))
                except PhotoError as error:
                    errors.append(error)
            elif path := find_image_file(image, run_directory):
                unlabeled_photos.append(UnlabeledPhoto(path, image.number, bool(image_findings)))
    if errors:
        log.warning("Skipped %d reviewed photos. The first is %s", len(errors), errors[0])
    manifest = DatasetManifest(source="Findings as reviewed in linepatrol")
    name = run_directory.resolve().name
    return ExampleSource(name, manifest, examples, unlabeled_photos, class_metadata)


def is_negative_example(finding: Finding) -> bool:
    """Rejecting a drawn box only deletes it. Changing a class rejects the model's class."""
    return finding.by_model is not None and (
        finding.state == "rejected"
        or (finding.state == "confirmed" and finding.label != finding.by_model.label)
    )


def _build_example(
    store: RunStore, image: ImageRecord, findings: Sequence[Finding], finding_classes: set[str]
) -> Example:
    """Treat an image as annotated for its confirmed classes, or if checked for all findings.

    Undecided findings and the model's components are unconfirmed, so they are ignore regions.
    """
    by_state = group_by(findings, lambda finding: finding.state)
    confirmed = _to_detections(by_state["confirmed"])
    annotated_classes = {*confirmed.labels.tolist()}
    if image.is_checked:
        annotated_classes |= store.images.get_image_classes(image.number)[1] & finding_classes
    rejected = [f.by_model for f in findings if f.by_model and is_negative_example(f)]
    detections = store.images.get_detections(image.number)
    components = detections[~np.isin(detections.labels, [*finding_classes])]
    return Example(
        locate_original(image, store.directory),
        image.size_wh,
        confirmed,
        frozenset(annotated_classes),
        crowd_regions=Detections.concatenate([_to_detections(by_state["open"]), components]),
        rejected=_to_detections(rejected),
    )


def find_image_file(image: ImageRecord, run_directory: Path) -> Path | None:
    """Unlike `locate_original`, this reads no file: a run has thousands of unreviewed photos."""
    paths = (
        image.file.get_candidate_paths(run_directory.absolute())
        if image.video_ms is None
        else [get_frame_path(image, run_directory)]
    )
    return next((path for path in paths if path.is_file()), None)


def _to_detections(objects: Iterable[Finding | Detection]) -> Detections:
    objects = [*objects]
    return Detections.from_lists([obj.label for obj in objects], [obj.box for obj in objects])
