"""Label Studio's JSON and JSON-MIN formats: one list of tasks, with coordinates in percent."""

import json
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, quote, unquote
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from pydantic import AliasChoices, Field, JsonValue, TypeAdapter, ValidationError

from linepatrol.data.annotations import ImageAnnotation, LabeledPhoto, ObjectAnnotation
from linepatrol.data.file_index import parse_split_name
from linepatrol.data.formats.geometry import bound_ellipse, bound_rotated_box
from linepatrol.media.discovery import is_photo_file
from linepatrol.structures.box_ops import Box, compute_bounding_box
from linepatrol.utils.bounded_parsers import BoundedFloat, ExternalSchema, validate_schema
from linepatrol.utils.errors import FileError
from linepatrol.utils.filesystem import write_text
from linepatrol.utils.text import read_text

IMAGE_DIRECTORY = "images"
TASKS_FILE_NAME = "tasks.json"
CONFIG_FILE_NAME = "labeling-config.xml"

_MAX_FILE_SIZE_MB = 500
_LOCAL_FILES_URL = "/data/local-files/?d="
_SHAPE_TYPES = ("rectangle", "polygon", "ellipse", "keypoint", "brush", "")
_SHAPE_KEYS = frozenset({"x", "points"})
_LABEL_KEYS = tuple(f"{shape_type}labels" for shape_type in _SHAPE_TYPES)


class _Region(ExternalSchema):
    labels: list[str] = Field([], validation_alias=AliasChoices(*_LABEL_KEYS, "choices"))
    original_width: BoundedFloat | None = None
    original_height: BoundedFloat | None = None
    x: BoundedFloat = 0
    y: BoundedFloat = 0
    width: BoundedFloat = 0
    height: BoundedFloat | None = None  # A key point has only a width.
    radius_x: BoundedFloat = Field(0, alias="radiusX")
    radius_y: BoundedFloat = Field(0, alias="radiusY")
    rotation: BoundedFloat | None = None  # Clockwise degrees, about (x, y).
    points: list[tuple[BoundedFloat, BoundedFloat]] = []

    def compute_box(self) -> Box | None:
        """Return the bounding box in fractions of the image, or None for a point or a mask."""
        if self.points:
            return compute_bounding_box((x / 100, y / 100) for x, y in self.points)
        # A rotation needs the same unit on both axes.
        scale_x, scale_y = self.original_width or 1, self.original_height or 1
        x, y, angle = self.x * scale_x, self.y * scale_y, math.radians(self.rotation or 0)
        if self.radius_x:
            box = bound_ellipse(x, y, self.radius_x * scale_x, self.radius_y * scale_y, angle)
        elif self.height is not None:
            half_size = complex(self.width * scale_x, self.height * scale_y) / 2
            center = complex(x, y) + half_size * complex(math.cos(angle), math.sin(angle))
            start, end = center - half_size, center + half_size
            box = bound_rotated_box((start.real, start.imag, end.real, end.imag), angle)
        else:
            return None
        width, height = 100 * scale_x, 100 * scale_y
        return box[0] / width, box[1] / height, box[2] / width, box[3] / height


class _Annotation(ExternalSchema):
    result: list[dict[str, Any]] | None = None
    was_cancelled: bool = False
    ground_truth: bool = False
    updated_at: str | None = None


class _Task(ExternalSchema):
    data: dict[str, Any]
    annotations: list[_Annotation] | None = Field(
        None, validation_alias=AliasChoices("annotations", "completions")
    )
    predictions: list[_Annotation | int] = []  # An export lists only their IDs.

    def select_annotation(self) -> _Annotation | None:
        """Return the annotation that is marked as ground truth, or else the latest one.

        Predictions count only in a file for import, which has no `annotations`.
        """
        candidates = self.predictions if self.annotations is None else self.annotations
        return max(
            (a for a in reversed(candidates) if isinstance(a, _Annotation) and not a.was_cancelled),
            key=lambda annotation: (annotation.ground_truth, annotation.updated_at or ""),
            default=None,
        )


def read_annotations(path: Path) -> list[ImageAnnotation]:
    """Return the annotations of the submitted tasks, or none if `path` is another kind of JSON."""
    try:
        adapter = TypeAdapter(list[dict[str, JsonValue]])
        records = adapter.validate_json(read_text(path, _MAX_FILE_SIZE_MB))
    except ValidationError:
        return []
    contents = [record for record in records if isinstance(record.get("data"), dict)]
    tasks = (validate_schema(_Task, content, path) for content in contents or _expand_min(records))
    return [
        _parse_task(task, annotation, path)
        for task in tasks
        if (annotation := task.select_annotation())
    ]


def write_annotations(
    photos: Sequence[LabeledPhoto],
    classes: Sequence[str],
    output_directory: Path,
    model_version: str | None = None,
) -> None:
    """Write the tasks and the labeling configuration. `model_version` makes them predictions."""
    tasks = []
    for photo in photos:
        url = _LOCAL_FILES_URL + quote(photo.path.as_posix())
        # Both JSON exports keep a task's data, but neither has a class list or splits.
        task: dict[str, object] = {"data": {"image": url, "split": photo.split, "classes": classes}}
        results = [*_serialize_regions(photo, with_scores=model_version is not None)]
        if model_version is None:
            task["annotations"] = [{"result": results}]
        else:
            task["predictions"] = [{"model_version": model_version, "result": results}]
        tasks.append(task)
    write_text(output_directory / TASKS_FILE_NAME, json.dumps(tasks))

    view = Element("View")
    SubElement(view, "Image", name="image", value="$image", zoom="true", zoomControl="true")
    control = SubElement(view, "RectangleLabels", name="label", toName="image")
    for index, name in enumerate(classes):  # Without `category`, exports sort the classes.
        SubElement(control, "Label", value=name, category=str(index))
    indent(view)
    write_text(output_directory / CONFIG_FILE_NAME, tostring(view, "unicode") + "\n")


def _expand_min(records: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    """Convert JSON-MIN, which has one flat record per annotation, to tasks."""
    task_by_id: dict[str, dict[str, Any]] = {}
    for index, record in enumerate(records):
        results = [
            {"value": region}
            for field in record.values()
            if isinstance(field, list)
            for region in field
            if _is_labeled_region(region)
        ]
        if results or record.get("annotation_id"):
            task_id = str(record.get("id", f"#{index}"))
            task = task_by_id.setdefault(task_id, {"data": record, "annotations": []})
            task["annotations"].append({"result": results, "updated_at": record.get("updated_at")})
    return [*task_by_id.values()]


def _is_labeled_region(value: object) -> bool:
    return isinstance(value, dict) and any(key in value for key in _LABEL_KEYS)


def _select_region_results(results: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    """Return the results that have labels, and one for each other region.

    A project can name its regions by choices instead, in further results with the region's ID.
    """
    labeled = [result for result in results if _is_labeled_region(result.get("value"))]
    named_ids = {str(result.get("id")) for result in labeled}
    other_by_id: dict[str, dict[str, Any]] = {}
    for result in results:
        region_id, value = str(result.get("id")), result.get("value")
        if region_id not in named_ids and isinstance(value, dict) and value.keys() & _SHAPE_KEYS:
            other_by_id[region_id] = result
            if "choices" in value:
                named_ids.add(region_id)
    return [*labeled, *other_by_id.values()]


def _parse_task(task: _Task, annotation: _Annotation, path: Path) -> ImageAnnotation:
    regions = [
        validate_schema(_Region, result | result["value"], path)
        for result in _select_region_results(annotation.result or ())
    ]
    shapes = [
        (label, region.compute_box()) for region in regions for label in region.labels or [""]
    ]
    sizes = ((region.original_width or 0, region.original_height or 0) for region in regions)
    classes = task.data.get("classes")
    return ImageAnnotation(
        path,
        (_find_photo_name(task.data, path),),
        [ObjectAnnotation(label, box) for label, box in shapes if box],
        next(sizes, (0, 0)),
        is_normalized=True,
        unsupported_shape_labels=tuple(label for label, box in shapes if not box),
        declared_classes=tuple(map(str, classes)) if isinstance(classes, list) else (),
        covers_declared_classes=True,
        is_prediction=task.annotations is None,
        split=parse_split_name(str(task.data.get("split"))),
    )


def _find_photo_name(task_data: dict[str, Any], path: Path) -> str:
    """Return the path in the first photo URL of a task. The project chooses the URL's key."""
    for url in (task_data.get("image"), *task_data.values()):
        if isinstance(url, str):
            url_path, _, query = url.partition("?")
            name = parse_qs(query.replace("+", "%2B")).get("d", [unquote(url_path)])[0]
            if is_photo_file(Path(name)):
                return name
    raise FileError(
        path,
        f"A task's data has no photo URL under its keys ({', '.join(task_data)}). Export a "
        "project that labels images.",
    )


def _serialize_regions(photo: LabeledPhoto, with_scores: bool) -> Iterator[dict[str, object]]:
    width, height = photo.size_wh
    for index, (label, score, (x0, y0, x1, y1)) in enumerate(photo.ground_truth):
        yield {
            "id": f"box{index}",
            "type": "rectanglelabels",
            "from_name": "label",
            "to_name": "image",
            "original_width": width,
            "original_height": height,
            "image_rotation": 0,
            "value": {
                "x": round(100 * x0 / width, 5),
                "y": round(100 * y0 / height, 5),
                "width": round(100 * (x1 - x0) / width, 5),
                "height": round(100 * (y1 - y0) / height, 5),
                "rotation": 0,
                "rectanglelabels": [label],
            },
            **({"score": round(score, 4)} if with_scores else {}),
        }
