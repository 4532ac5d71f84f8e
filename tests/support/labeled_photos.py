"""In-memory labeled photos for the tests of evaluation metrics."""

from pathlib import Path

from linepatrol.data.annotations import LabeledPhoto
from linepatrol.structures.detections import Detections


def make_labeled_photo(xyxy, annotated_classes=("nest",)):
    ground_truth = Detections.from_lists(["nest"] * len(xyxy), xyxy)
    return LabeledPhoto(Path("a.jpg"), (500, 500), ground_truth, frozenset(annotated_classes))
