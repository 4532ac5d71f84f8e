"""Annotation types: raw label file contents, and labelled photos after matching."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, NamedTuple, Self

import numpy as np

from linepatrol.structures.box_ops import Box, FloatArray, compute_box_area
from linepatrol.structures.class_metadata import canonicalize_class_names
from linepatrol.structures.detections import Detections

Split = Literal["train", "val", "test"]


class ObjectAnnotation(NamedTuple):
    """One labelled object, with its box in xyxy order."""

    label: str
    box: Box
    is_crowd: bool = False
    is_difficult: bool = False
    is_occluded: bool = False
    area: float | None = None  # The mask area, in square pixels.


@dataclass(frozen=True)
class ImageAnnotation:
    """The unvalidated labels of one photo, as read from a label file."""

    label_file: Path
    photo_names: tuple[str, ...]  # Candidate file names, the most likely first.
    objects: list[ObjectAnnotation]
    size_wh: tuple[float, float] = (0, 0)  # 0 means unknown.
    is_normalized: bool = False  # Coordinates are fractions of the image size, not pixels.
    unsupported_shape_labels: tuple[str, ...] = ()  # The labels of line and point shapes.
    declared_classes: tuple[str, ...] = ()
    # The class list is a labelling task's, so a class without boxes was looked for too.
    covers_declared_classes: bool = False
    is_prediction: bool = False  # A pre-label that nobody has submitted.
    has_extra_columns: bool = False  # Scores or track IDs were dropped.
    split: Split | None = None
    coco_id: str = ""

    @property
    def has_size(self) -> bool:
        return min(self.size_wh) >= 1


@dataclass(frozen=True, eq=False)
class LabeledPhoto:
    path: Path
    size_wh: tuple[int, int]
    ground_truth: Detections  # In pixels of the upright photo.
    # The exhaustively annotated classes: if one has no box, the photo does not contain it.
    annotated_classes: frozenset[str] = frozenset()
    split: Split = "train"
    is_background: bool = False  # A negative example from a background dataset.
    label_file: Path | None = None
    coco_id: str = ""
    # Boxes that each enclose many objects.
    crowd_regions: Detections = field(default_factory=Detections.from_lists)
    difficult_indices: frozenset[int] = frozenset()  # Indices into `ground_truth`.
    occluded_indices: frozenset[int] = frozenset()  # Indices of occluded or truncated boxes.
    mask_areas: tuple[float, ...] = ()  # COCO assigns size ranges by mask area.
    # The photo has an EXIF orientation that its labels may have ignored.
    has_ambiguous_orientation: bool = False

    @property
    def areas(self) -> FloatArray:
        return (
            np.array(self.mask_areas)
            if self.mask_areas
            else compute_box_area(self.ground_truth.xyxy)
        )

    def get_objects(self) -> list[ObjectAnnotation]:
        objects = [
            ObjectAnnotation(
                label,
                box,
                is_difficult=index in self.difficult_indices,
                is_occluded=index in self.occluded_indices,
                area=area,
            )
            for index, ((label, _, box), area) in enumerate(
                zip(self.ground_truth, self.areas.tolist(), strict=True)
            )
        ]
        return objects + [
            ObjectAnnotation(label, box, is_crowd=True) for label, _, box in self.crowd_regions
        ]

    def replace_objects(self, new_objects: Sequence[ObjectAnnotation]) -> Self:
        """Return a copy of this photo whose objects are `new_objects`."""
        objects = [obj for obj in new_objects if not obj.is_crowd]
        areas = [obj.area for obj in objects if obj.area]
        return replace(
            self,
            ground_truth=_to_detections(objects),
            crowd_regions=_to_detections([obj for obj in new_objects if obj.is_crowd]),
            difficult_indices=frozenset(i for i, obj in enumerate(objects) if obj.is_difficult),
            occluded_indices=frozenset(i for i, obj in enumerate(objects) if obj.is_occluded),
            mask_areas=tuple(areas) if len(areas) == len(objects) else (),
        )

    def normalize_class_names(self, canonical_names: Collection[str]) -> Self:
        """Return a copy with classes respelt as in `canonical_names`, ignoring case and spacing."""
        return replace(
            self,
            ground_truth=self.ground_truth.canonicalize_labels(canonical_names),
            crowd_regions=self.crowd_regions.canonicalize_labels(canonical_names),
            annotated_classes=frozenset(
                canonicalize_class_names(self.annotated_classes, canonical_names)
            ),
        )


def collect_class_names(photos: Iterable[LabeledPhoto]) -> list[str]:
    """Return the classes that have a box, in order of first appearance."""
    return [
        *dict.fromkeys(label for photo in photos for label in photo.ground_truth.labels.tolist())
    ]


def _to_detections(objects: Sequence[ObjectAnnotation]) -> Detections:
    return Detections.from_lists([obj.label for obj in objects], [obj.box for obj in objects])
