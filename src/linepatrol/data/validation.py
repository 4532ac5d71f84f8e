"""Dataset issue types, and validation of image sizes and boxes."""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from enum import StrEnum, auto
from pathlib import Path
from typing import NamedTuple

import numpy as np

from linepatrol.data.annotations import ImageAnnotation, LabeledPhoto, ObjectAnnotation
from linepatrol.media.image_io import ImageHeader
from linepatrol.structures.box_ops import Box, compute_box_iou
from linepatrol.utils.errors import RefusedError

MAX_BOXES_PER_PHOTO = 2000

_DUPLICATE_BOX_IOU = 0.95
_BOUNDS_TOLERANCE_PX = 2  # Allows for tools that use 1-based coordinates or round outwards.
_MIN_BOX_SIDE_PX = 0.05
_MAX_COORDINATE_TO_SIDE_RATIO = 10
_CLASS_NAME_PATTERN = re.compile(r"[^\x00-\x1f\x7f-\x9f\ud800-\udfff]+")

log = logging.getLogger(__name__)


class IssueKind(StrEnum):
    """The kinds of dataset issue, in descending order of severity."""

    UNREADABLE_LABELS = auto()
    UNREADABLE_PHOTO = auto()
    MISSING_PHOTO = auto()
    LABELLED_TWICE = auto()
    WRONG_SIZE = auto()
    WRONG_ORIENTATION = auto()
    EMPTY_BOX = auto()
    INVERTED_BOX = auto()
    OUTSIDE_BOX = auto()
    COPY_ACROSS_PARTS = auto()
    SOURCE_ACROSS_PARTS = auto()
    CONFLICTING_LABELS = auto()
    UNKNOWN_NAME_ON_LIST = auto()
    CLASS_SPELLING = auto()
    OVERHANGING_BOX = auto()
    REPEATED_BOX = auto()
    NOT_A_BOX = auto()
    EXTRA_COLUMNS = auto()
    ASSUMED_BACKGROUND = auto()
    UNLABELLED_PHOTO = auto()

    @property
    def severity_rank(self) -> int:
        return [*IssueKind].index(self)

    @property
    def is_blocking(self) -> bool:
        """Whether the issue makes the photo unusable for training and evaluation."""
        return self.severity_rank < IssueKind.COPY_ACROSS_PARTS.severity_rank

    @property
    def is_error(self) -> bool:
        """Whether the issue is an error rather than a warning."""
        return self.severity_rank <= IssueKind.COPY_ACROSS_PARTS.severity_rank

    @property
    def display_name(self) -> str:
        return self.replace("_", " ")


class DatasetIssue(NamedTuple):
    file: Path  # The file to correct.
    kind: IssueKind
    message: str  # The cause and the fix.
    photo: Path | None = None  # The affected photo.

    def __str__(self) -> str:
        """Return a single line, even if a quoted name contains line breaks."""
        return " ".join(f"{self.file}: {self.message}".splitlines())

    @property
    def severity(self) -> str:
        return "error" if self.kind.is_error else "warning"


def filter_blocking_issues(issues: Iterable[DatasetIssue]) -> list[DatasetIssue]:
    return [issue for issue in issues if issue.kind.is_blocking]


def raise_on_blocking_issues(issues: Iterable[DatasetIssue]) -> None:
    if blocking_issues := filter_blocking_issues(issues):
        suffix = (
            f" `linepatrol data check` lists {len(blocking_issues) - 1} more."
            if blocking_issues[1:]
            else ""
        )
        raise RefusedError(f"{blocking_issues[0]}{suffix}")


def log_warnings(issues: Sequence[DatasetIssue]) -> None:
    """Log the first issue of each warning kind, with a count of the rest."""
    for kind, count in Counter(issue.kind for issue in issues if not issue.kind.is_error).items():
        first_issue = next(issue for issue in issues if issue.kind == kind)
        suffix = (
            f" `linepatrol data check` lists {count - 1} more of this kind." if count > 1 else ""
        )
        log.warning("%s%s", first_issue, suffix)


def validate_image_size(
    annotation: ImageAnnotation,
    photo_name: str,
    header: ImageHeader,
    annotated_size_wh: tuple[int, int],
) -> Iterator[tuple[IssueKind, str]]:
    """Yield an issue if the labels' coordinate frame does not match the photo.

    The frame is taken from the size that the labels state, or else from the extent of their boxes.
    """
    if annotation.has_size:
        matches_annotated, matches_stored = (
            annotation.size_wh == size_wh for size_wh in (annotated_size_wh, header.stored_wh)
        )
    else:
        boxes = [] if annotation.is_normalized else [obj.box for obj in annotation.objects]
        matches_annotated, matches_stored = (
            not any(_exceeds_image_bounds(box, size_wh) for box in boxes)
            for size_wh in (annotated_size_wh, header.stored_wh)
        )
    if not matches_annotated and matches_stored:
        yield (
            IssueKind.WRONG_ORIENTATION,
            f"The labels of '{photo_name}' use the stored pixels and ignore the EXIF orientation. "
            "If all labels in the dataset do, set `labels_ignore_exif = true` in its "
            "dataset.toml.",
        )
    elif not matches_annotated and annotation.has_size:
        stated_size, actual_size = (
            "{:g}x{:g}".format(*size_wh) for size_wh in (annotation.size_wh, annotated_size_wh)
        )
        yield (
            IssueKind.WRONG_ORIENTATION
            if annotation.size_wh == annotated_size_wh[::-1]
            else IssueKind.WRONG_SIZE,
            f"The labels are for an image of {stated_size} pixels, but '{photo_name}' is "
            f"{actual_size}. Use the photo at the size at which it was labelled.",
        )


def validate_box(
    obj: ObjectAnnotation, photo_name: str, size_wh: tuple[int, int]
) -> tuple[IssueKind, str] | None:
    """Return the kind and message of the box's most severe issue, or None if it is valid."""
    x0, y0, x1, y1 = obj.box
    if not _CLASS_NAME_PATTERN.fullmatch(obj.label):
        kind, detail = IssueKind.UNREADABLE_LABELS, "has no printable class name. Add one."
    elif x1 < x0 or y1 < y0:
        kind, detail = IssueKind.INVERTED_BOX, "is inverted. Swap its corners."
    elif min(x1 - x0, y1 - y0) < _MIN_BOX_SIDE_PX:
        kind, detail = IssueKind.EMPTY_BOX, "is empty. Redraw or remove it."
    elif min(x1, y1, size_wh[0] - x0, size_wh[1] - y0) < _MIN_BOX_SIDE_PX or (
        max(-x0, -y0, x1, y1) > _MAX_COORDINATE_TO_SIDE_RATIO * max(size_wh)
    ):
        kind, detail = IssueKind.OUTSIDE_BOX, "is outside the photo. Redraw or remove it."
    elif _exceeds_image_bounds(obj.box, size_wh):
        kind, detail = IssueKind.OVERHANGING_BOX, "exceeds the image bounds. Training clips it."
    else:
        return None
    return kind, f"{_format_box(obj.label, obj.box, photo_name)} {detail}"


def _exceeds_image_bounds(box: Box, size_wh: tuple[int, int]) -> bool:
    return max(-box[0], -box[1], box[2] - size_wh[0], box[3] - size_wh[1]) > _BOUNDS_TOLERANCE_PX


def find_duplicate_boxes(photo: LabeledPhoto) -> Iterator[tuple[IssueKind, str]]:
    labels, xyxy = photo.ground_truth.labels, photo.ground_truth.xyxy
    if len({*labels.tolist()}) == len(labels):
        return
    is_duplicate = (compute_box_iou(xyxy, xyxy) >= _DUPLICATE_BOX_IOU) & (labels[:, None] == labels)
    for label, _, box in photo.ground_truth[is_duplicate.argmax(axis=1) < np.arange(len(labels))]:
        yield (
            IssueKind.REPEATED_BOX,
            f"{_format_box(label, box, photo.path.name)} is duplicated. Remove one copy.",
        )


def find_dropped_content(
    annotation: ImageAnnotation, photo_name: str
) -> Iterator[tuple[IssueKind, str]]:
    for label in dict.fromkeys(annotation.unsupported_shape_labels):
        yield (
            IssueKind.NOT_A_BOX,
            f"A {label!r} shape in '{photo_name}' is a line, points or a brush mask, and is "
            "skipped.",
        )
    if annotation.has_extra_columns:
        yield (
            IssueKind.EXTRA_COLUMNS,
            f"The labels of '{photo_name}' have a sixth value or further values after a box (a "
            "score or a track number), which are dropped.",
        )


def _format_box(label: str, box: Box, photo_name: str) -> str:
    return f"The {label!r} box at ({', '.join(f'{value:.0f}' for value in box)}) in '{photo_name}'"
