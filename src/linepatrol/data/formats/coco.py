"""The COCO format: one JSON file per split, and detection results files."""

import json
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, TypeAdapter, model_validator

from linepatrol.data.annotations import ImageAnnotation, LabeledPhoto, ObjectAnnotation
from linepatrol.data.file_index import infer_split_from_path
from linepatrol.data.formats.geometry import bound_rotated_box
from linepatrol.structures.box_ops import Box, compute_bounding_box, round_coordinate
from linepatrol.utils.bounded_parsers import (
    BoundedFloat,
    ExternalSchema,
    validate_schema,
)
from linepatrol.utils.errors import FileError
from linepatrol.utils.filesystem import write_text

IMAGE_DIRECTORY = "images/{split}"


def normalize_id(raw_id: object) -> object:
    """Return 7 for 7.0, as IDs that passed through a float array are written."""
    return int(raw_id) if type(raw_id) is float and raw_id.is_integer() else raw_id


CocoId = Annotated[str, BeforeValidator(normalize_id)]


class _CocoImage(ExternalSchema):
    id: CocoId
    file_name: str
    width: BoundedFloat | None = None
    height: BoundedFloat | None = None


class _CocoCategory(ExternalSchema):
    id: CocoId
    name: str


class _CocoAnnotation(ExternalSchema):
    image_id: CocoId
    category_id: CocoId
    bbox: tuple[BoundedFloat, BoundedFloat, BoundedFloat, BoundedFloat]
    iscrowd: bool | None = None
    area: BoundedFloat | None = None
    attributes: Any = None  # CVAT's flags. The key is not standard, so its type varies by tool.

    @model_validator(mode="before")
    @classmethod
    def _derive_bbox_from_polygons(cls, raw_annotation: Any) -> Any:
        if (
            not isinstance(raw_annotation, dict)
            or raw_annotation.get("bbox")
            or not raw_annotation.get("segmentation")
        ):
            return raw_annotation
        polygons = _POLYGONS_ADAPTER.validate_python(raw_annotation["segmentation"])
        x0, y0, x1, y1 = compute_bounding_box(
            point for polygon in polygons for point in zip(polygon[::2], polygon[1::2], strict=True)
        )
        return raw_annotation | {"bbox": (x0, y0, x1 - x0, y1 - y0)}

    @property
    def box(self) -> Box:
        x, y, width, height = self.bbox
        return x, y, x + width, y + height


class _CocoFile(ExternalSchema):
    images: list[_CocoImage]
    categories: list[_CocoCategory]
    annotations: list[_CocoAnnotation]


_POLYGONS_ADAPTER = TypeAdapter(list[list[float]])


def read_annotations(content: dict[str, Any], path: Path) -> list[ImageAnnotation]:
    if not {"images", "annotations"} <= content.keys():
        return []
    coco_file = validate_schema(_CocoFile, content, path)
    class_name_by_id = {category.id: category.name for category in coco_file.categories}
    indices_by_image = _group_indices_by_image(coco_file, path)
    if (len(class_name_by_id), len(indices_by_image)) != (
        len(coco_file.categories),
        len(coco_file.images),
    ):
        raise FileError(path, "Two images or categories have the same ID. Export the labels again.")
    classes = tuple(class_name_by_id.values())
    return [
        ImageAnnotation(
            path,
            (image.file_name.strip(),),
            [
                _parse_object(coco_file.annotations[index], class_name_by_id)
                for index in indices_by_image[image.id]
            ],
            (image.width or 0, image.height or 0),
            declared_classes=classes,
            split=infer_split_from_path(path.stem),
            coco_id=image.id,
        )
        # Sort by ID, because COCO evaluation breaks score ties in that order.
        for image in sorted(coco_file.images, key=lambda image: (len(image.id), image.id))
    ]


def write_annotations(
    photos: Sequence[LabeledPhoto], classes: Sequence[str], output_directory: Path
) -> None:
    id_by_class = {name: category_id for category_id, name in enumerate(classes, start=1)}
    for split in {photo.split for photo in photos}:
        images = [
            (image_id, photo)
            for image_id, photo in enumerate(photos, start=1)
            if photo.split == split
        ]
        objects = [(image_id, obj) for image_id, photo in images for obj in photo.get_objects()]
        content = {
            "info": {},
            "images": [
                {
                    "id": image_id,
                    "file_name": photo.path.name,
                    "width": photo.size_wh[0],
                    "height": photo.size_wh[1],
                }
                for image_id, photo in images
            ],
            "categories": [
                {"id": category_id, "name": name} for name, category_id in id_by_class.items()
            ],
            "annotations": [
                {
                    "id": annotation_id,
                    "image_id": image_id,
                    "category_id": id_by_class[obj.label],
                    **_serialize_object(obj),
                }
                for annotation_id, (image_id, obj) in enumerate(objects, start=1)
            ],
        }
        write_text(
            output_directory / "annotations" / f"instances_{split}.json", json.dumps(content)
        )


def _group_indices_by_image(coco_file: _CocoFile, path: Path) -> dict[str, list[int]]:
    category_ids = {category.id for category in coco_file.categories}
    indices_by_image: dict[str, list[int]] = {image.id: [] for image in coco_file.images}
    for index, annotation in enumerate(coco_file.annotations):
        if (
            annotation.category_id not in category_ids
            or annotation.image_id not in indices_by_image
        ):
            raise FileError(
                path,
                f"A box refers to image {annotation.image_id!r} and category "
                f"{annotation.category_id!r}, which are not both listed in the labels. Export the "
                "file again.",
            )
        indices_by_image[annotation.image_id].append(index)
    return indices_by_image


def _parse_object(
    coco_annotation: _CocoAnnotation, class_name_by_id: dict[str, str]
) -> ObjectAnnotation:
    attributes = coco_annotation.attributes if isinstance(coco_annotation.attributes, dict) else {}
    degrees = attributes.get("rotation")  # CVAT writes a rotated box as it was before rotation.
    is_rotated = isinstance(degrees, int | float) and abs(degrees) <= 360
    return ObjectAnnotation(
        class_name_by_id[coco_annotation.category_id],
        bound_rotated_box(coco_annotation.box, math.radians(degrees or 0) if is_rotated else 0),
        is_crowd=bool(coco_annotation.iscrowd),
        is_difficult=attributes.get("difficult") in (True, "1", "true"),
        is_occluded=attributes.get("occluded") in (True, "1", "true"),
        area=max(coco_annotation.area or 0, 0) or coco_annotation.bbox[2] * coco_annotation.bbox[3],
    )


def _serialize_object(object_annotation: ObjectAnnotation) -> dict[str, object]:
    x0, y0, x1, y1 = map(round_coordinate, object_annotation.box)
    return {
        "bbox": [x0, y0, round_coordinate(x1 - x0), round_coordinate(y1 - y0)],
        "area": round_coordinate(object_annotation.area or (x1 - x0) * (y1 - y0)),
        "iscrowd": int(object_annotation.is_crowd),
        "attributes": {
            "difficult": object_annotation.is_difficult,
            "occluded": object_annotation.is_occluded,
        },
    }
