"""The choice between the labels of a photo that is labelled in several formats."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from linepatrol.data.annotations import ImageAnnotation
from linepatrol.data.file_index import DatasetFileIndex
from linepatrol.data.validation import MAX_BOXES_PER_PHOTO, DatasetIssue, IssueKind
from linepatrol.media.image_io import read_header
from linepatrol.structures.box_ops import FloatArray
from linepatrol.structures.class_metadata import normalize_class_name
from linepatrol.utils.errors import PhotoError

type AnnotationsByFormat = dict[str, list[ImageAnnotation]]

_TIMESTAMP_RESOLUTION_SECONDS = 2  # Of FAT file systems and ZIP archives.
_MAX_ROUNDING_ERROR_PX = 2


def resolve_format_conflicts(
    annotations_by_format: Mapping[str, Sequence[ImageAnnotation]], file_index: DatasetFileIndex
) -> tuple[AnnotationsByFormat, list[DatasetIssue]]:
    """Keep one format's labels for each photo, and report the labels that differ from them.

    The newest file wins if the boxes differ. Otherwise the earlier format wins, since it has more
    flags. Only the first format keeps the annotations that match no photo.
    """
    if len(annotations_by_format) < 2:
        return {name: [*items] for name, items in annotations_by_format.items()}, []
    photos_by_format = {
        name: [file_index.try_find_photo(a.photo_names[0], a.label_file, a.split) for a in items]
        for name, items in annotations_by_format.items()
    }
    chosen: dict[Path, tuple[str, ImageAnnotation]] = {}
    issues = []
    for name, annotations in annotations_by_format.items():
        for photo, annotation in zip(photos_by_format[name], annotations, strict=True):
            if not isinstance(photo, Path):
                continue
            chosen_name, used = chosen.setdefault(photo, (name, annotation))
            if chosen_name == name or _has_same_boxes(used, annotation, photo):
                continue
            ignored = annotation
            if _is_newer(annotation.label_file, used.label_file):
                chosen[photo], used, ignored = (name, annotation), annotation, used
            message = (
                f"The labels of '{photo.name}' differ from those in '{used.label_file}', which "
                "are used because they are not older. Remove the outdated file."
            )
            issues.append(
                DatasetIssue(ignored.label_file, IssueKind.CONFLICTING_LABELS, message, photo)
            )
    first_name = next(iter(annotations_by_format))
    kept = {
        name: [
            annotation
            for photo, annotation in zip(photos_by_format[name], annotations, strict=True)
            if (chosen[photo][0] if isinstance(photo, Path) else first_name) == name
        ]
        for name, annotations in annotations_by_format.items()
    }
    return {name: annotations for name, annotations in kept.items() if annotations}, issues


def _is_newer(path: Path, other_path: Path) -> bool:
    return path.stat().st_mtime > other_path.stat().st_mtime + _TIMESTAMP_RESOLUTION_SECONDS


def _has_same_boxes(first: ImageAnnotation, second: ImageAnnotation, photo: Path) -> bool:
    """Return whether the annotations differ at most in order, rounding, clipping and crowds."""
    try:
        size_wh = next((a.size_wh for a in (first, second) if a.has_size), None)
        size_wh = size_wh or read_header(photo).size_wh
    except PhotoError:  # It is reported when the photo is matched.
        return True
    (labels, boxes), (other_labels, other_boxes) = (
        _get_pixel_boxes(annotation, size_wh) for annotation in (first, second)
    )
    if Counter(labels) != Counter(other_labels):
        return False
    is_equal = np.abs(boxes[:, None] - other_boxes).max(axis=2) <= _MAX_ROUNDING_ERROR_PX
    is_equal &= np.array(labels, np.str_)[:, None] == np.array(other_labels, np.str_)
    return bool(is_equal.any(axis=0).all() and is_equal.any(axis=1).all())


def _get_pixel_boxes(
    annotation: ImageAnnotation, size_wh: tuple[float, float]
) -> tuple[list[str], FloatArray]:
    objects = [obj for obj in annotation.objects[: MAX_BOXES_PER_PHOTO + 1] if not obj.is_crowd]
    limits = np.tile(size_wh, 2)
    boxes = np.reshape([obj.box for obj in objects], (-1, 4))
    boxes = boxes * limits if annotation.is_normalized else boxes
    return [normalize_class_name(obj.label) for obj in objects], boxes.clip(0, limits)
