"""What two models detect on a sample of a run's photos, at the run's effort."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import cast

import numpy as np

from linepatrol.inference.config import Effort
from linepatrol.inference.detector import load
from linepatrol.inference.results import InspectedPhoto
from linepatrol.inspection.source_files import locate_original
from linepatrol.reviewing.proposals import find_same_object
from linepatrol.storage.records import ImageRecord
from linepatrol.storage.run_store import open_run
from linepatrol.structures.box_ops import Box, round_box
from linepatrol.structures.detections import Detection, Detections
from linepatrol.utils.concurrency import map_in_order
from linepatrol.utils.config import StrictModel
from linepatrol.utils.errors import PhotoError, capture_photo_error
from linepatrol.utils.progress import ProgressCallback, track_progress

_SAMPLE_SIZE = 20

log = logging.getLogger(__name__)


class ComparedBox(StrictModel):
    label: str
    score: float
    box: Box
    is_shared: bool  # The other model reports the same object.


class ComparedPhoto(StrictModel):
    number: int
    size_wh: tuple[int, int]
    is_reviewed: bool  # It has a decision, so a taught model may have learned from it.
    old: list[ComparedBox]
    new: list[ComparedBox]

    @property
    def difference_count(self) -> int:
        return sum(not box.is_shared for box in (*self.old, *self.new))


def compare_models(
    run_directory: Path, old_model: str, new_model: str, progress: ProgressCallback
) -> list[ComparedPhoto]:
    """Return the sampled photos, those with the most differences first. The run is not changed."""
    with open_run(run_directory) as run, run.open_copy() as store:
        images, effort = store.images.list_images(), store.config.get_run_config().effort
        findings = [*store.findings.list_findings(), *store.findings.list_drawn_components()]
    reviewed = {f.photo_number for f in findings if f.state != "open"}
    reviewed |= {image.number for image in images if image.is_checked}
    sample = _sample_evenly([i for i in images if i.number not in reviewed], _SAMPLE_SIZE)
    sample += _sample_evenly(
        [i for i in images if i.number in reviewed], _SAMPLE_SIZE - len(sample)
    )
    detectors = [load(model, effort=cast(Effort, effort)) for model in (old_model, new_model)]

    def compare_photo(image: ImageRecord) -> ComparedPhoto:
        path = locate_original(image, run_directory)
        old, new = (detector.detect_file(path) for detector in detectors)
        if not (isinstance(old, InspectedPhoto) and isinstance(new, InspectedPhoto)):
            raise PhotoError(path, "The photo cannot be read. Restore it.")
        return ComparedPhoto(
            number=image.number,
            size_wh=image.size_wh,
            is_reviewed=image.number in reviewed,
            old=_mark_shared(old.detections, new.detections),
            new=_mark_shared(new.detections, old.detections),
        )

    results = map_in_order(capture_photo_error(compare_photo), sample)
    outcomes = [*track_progress(results, len(sample), "Comparing", progress)]
    if errors := [outcome for outcome in outcomes if isinstance(outcome, PhotoError)]:
        if len(errors) == len(outcomes):
            raise errors[0]
        log.warning("Skipped %d photos. The first is %s", len(errors), errors[0])
    photos = (outcome for outcome in outcomes if isinstance(outcome, ComparedPhoto))
    return sorted(photos, key=lambda photo: (photo.is_reviewed, -photo.difference_count))


def _sample_evenly(images: Sequence[ImageRecord], count: int) -> list[ImageRecord]:
    indices = np.linspace(0, len(images), min(count, len(images)), endpoint=False, dtype=int)
    return [images[index] for index in indices]


def _mark_shared(detections: Detections, others: Detections) -> list[ComparedBox]:
    other_boxes: list[Detection] = [*others]
    return [
        ComparedBox(
            label=detection.label,
            score=round(detection.score, 3),
            box=round_box(detection.box),
            is_shared=find_same_object(detection, other_boxes) is not None,
        )
        for detection in detections
    ]
