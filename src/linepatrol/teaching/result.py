"""The result of teaching, which is also stored as JSON. This module imports no torch."""

import json
from pathlib import Path

from linepatrol.model_io.model_card import ClassMetrics
from linepatrol.structures.class_metadata import ClassRole
from linepatrol.structures.detections import Detection
from linepatrol.utils.config import StrictModel
from linepatrol.utils.filesystem import write_text

RESULT_FILE_NAME = "teaching.json"


class TaughtClass(StrictModel):
    name: str
    is_new: bool  # The starting model does not have it.
    role: ClassRole | None
    training_photos: int
    training_boxes: int
    rejected_boxes: int
    threshold: float
    cross_validation: ClassMetrics | None  # None if the photos are too few.
    before: ClassMetrics | None  # The starting model on the same photos, if it has the class.


class Proposal(StrictModel):
    """An unlabelled photo that is worth labelling, with the new model's candidate boxes."""

    path: Path
    photo_number: int | None  # Its number in a run.
    uncertainty: float
    detections: list[Detection]


class TeachingResult(StrictModel):
    format: int = 1
    path: Path  # The model file.
    classes: list[TaughtClass]
    proposals: list[Proposal]  # The most useful first.
    seconds: float

    def write_result(self, directory: Path) -> None:
        # Unlike pydantic, `json` can write a file name that is not valid Unicode.
        text = json.dumps(self.model_dump(), indent=2, default=str)
        write_text(directory / RESULT_FILE_NAME, text)
