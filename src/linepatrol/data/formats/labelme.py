"""The LabelMe format, which other tools also write: one JSON file per photo."""

import math
from collections import defaultdict
from pathlib import Path
from typing import Any

from pydantic import Field

from linepatrol.data.annotations import ImageAnnotation, ObjectAnnotation
from linepatrol.structures.box_ops import compute_bounding_box
from linepatrol.utils.bounded_parsers import BoundedFloat, ExternalSchema, validate_schema

_UNSUPPORTED_SHAPE_TYPES = ("line", "linestrip", "point", "points")


class _LabelMeShape(ExternalSchema):
    label: str
    points: list[tuple[BoundedFloat, BoundedFloat]] = Field(min_length=1)
    shape_type: str | None = None  # Early versions omit it and support only polygons.
    group_id: str | None = None
    difficult: bool = False

    def get_outline_points(self) -> list[tuple[float, float]]:
        if self.shape_type != "circle":
            return self.points
        (x, y), radius = self.points[0], math.dist(self.points[0], self.points[-1])
        return [(x - radius, y - radius), (x + radius, y + radius)]


class _LabelMeFile(ExternalSchema):
    shapes: list[_LabelMeShape]
    photo: str | None = Field(None, alias="imagePath")
    width: BoundedFloat | None = Field(None, alias="imageWidth")
    height: BoundedFloat | None = Field(None, alias="imageHeight")


def read_annotations(content: dict[str, Any], path: Path) -> list[ImageAnnotation]:
    if "shapes" not in content:
        return []
    labelme_file = validate_schema(_LabelMeFile, content, path)
    shapes_by_object: dict[object, list[_LabelMeShape]] = defaultdict(list)
    for index, shape in enumerate(labelme_file.shapes):
        # A partly occluded object is drawn as several polygons with one group ID.
        is_grouped = shape.group_id is not None and shape.shape_type in ("polygon", None)
        if shape.shape_type not in _UNSUPPORTED_SHAPE_TYPES:
            shapes_by_object[(shape.label, shape.group_id) if is_grouped else index].append(shape)
    return [
        ImageAnnotation(
            path,
            (path.name, labelme_file.photo or ""),
            [_parse_object(shapes) for shapes in shapes_by_object.values()],
            (labelme_file.width or 0, labelme_file.height or 0),
            unsupported_shape_labels=tuple(
                shape.label
                for shape in labelme_file.shapes
                if shape.shape_type in _UNSUPPORTED_SHAPE_TYPES
            ),
        )
    ]


def _parse_object(shapes: list[_LabelMeShape]) -> ObjectAnnotation:
    """Merge `shapes` into one box. Rectangle corners are in drag order, so none is inverted."""
    box = compute_bounding_box(point for shape in shapes for point in shape.get_outline_points())
    return ObjectAnnotation(shapes[0].label, box, is_difficult=shapes[0].difficult)
