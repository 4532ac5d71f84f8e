"""The CVAT XML format, for images and video: one file per task or project."""

import json
import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from linepatrol.data.annotations import ImageAnnotation, LabeledPhoto, ObjectAnnotation
from linepatrol.data.file_index import parse_split_name
from linepatrol.data.formats.geometry import bound_ellipse, bound_rotated_box
from linepatrol.structures.box_ops import Box, compute_bounding_box
from linepatrol.utils.bounded_parsers import parse_number
from linepatrol.utils.errors import FileError
from linepatrol.utils.filesystem import write_text

IMAGE_DIRECTORY = "images"

_AREA_SHAPE_TAGS = ("box", "polygon", "ellipse", "mask")
_BOX_ATTRIBUTES = ("xtl", "ytl", "xbr", "ybr")
_UNSUPPORTED_SHAPE_TAGS = ("polyline", "points", "cuboid", "skeleton")


def read_annotations(root: Element, path: Path) -> list[ImageAnnotation]:
    if root.tag != "annotations":
        return []
    classes = tuple(name.text or "" for name in root.findall("meta/*/labels/label/name"))
    return [
        ImageAnnotation(
            path,
            (image.get("name", ""),),
            [
                _parse_object(shape, path)
                for shape in image
                if shape.tag in _AREA_SHAPE_TAGS and shape.get("outside") != "1"
            ],
            (
                _parse_number_attribute(image, "width", path, "0"),
                _parse_number_attribute(image, "height", path, "0"),
            ),
            unsupported_shape_labels=tuple(
                shape.get("label", "") for shape in image if shape.tag in _UNSUPPORTED_SHAPE_TAGS
            ),
            declared_classes=classes,
            covers_declared_classes=True,
            split=parse_split_name(image.get("subset", "")),
        )
        for image in (*root.findall("image"), *_convert_tracks_to_images(root, path))
    ]


def write_annotations(
    photos: Sequence[LabeledPhoto], classes: Sequence[str], output_directory: Path
) -> None:
    """Write "CVAT for images 1.1", and the label definitions for a task's Raw editor."""
    root = Element("annotations")
    SubElement(root, "version").text = "1.1"
    labels = SubElement(SubElement(SubElement(root, "meta"), "task"), "labels")
    for name in classes:
        label = SubElement(labels, "label")
        SubElement(label, "name").text = name
        SubElement(label, "type").text = "any"
        SubElement(label, "attributes")
    # CVAT matches by name, and else by ID, which is the position in a task's sorted photos.
    for frame, photo in enumerate(sorted(photos, key=lambda photo: photo.path.name)):
        width, height = map(str, photo.size_wh)
        image = SubElement(root, "image", id=str(frame), name=photo.path.name)
        image.attrib |= {"subset": photo.split, "width": width, "height": height}
        for obj in photo.get_objects():
            box = SubElement(image, "box", label=obj.label, occluded=str(int(obj.is_occluded)))
            box.attrib |= zip(_BOX_ATTRIBUTES, (f"{side:.2f}" for side in obj.box), strict=True)
    indent(root)
    write_text(
        output_directory / "annotations.xml", tostring(root, "utf-8", xml_declaration=True).decode()
    )
    definitions = [{"name": name, "type": "any", "attributes": []} for name in classes]
    write_text(output_directory / "cvat-labels.json", json.dumps(definitions, ensure_ascii=False))


def _convert_tracks_to_images(root: Element, path: Path) -> Iterator[Element]:
    """Yield an `<image>` element for each video frame that any track is visible in."""
    shapes_by_frame: dict[tuple[str, int], list[Element]] = defaultdict(list)
    for track in root.findall("track"):
        for shape in track.findall("*[@frame]"):
            shape.set("label", track.get("label", ""))
            frame = round(_parse_number_attribute(shape, "frame", path))
            # An "outside" shape only ends its track, and says nothing about its frame.
            if shape.get("outside") != "1":
                shapes_by_frame[track.get("subset", ""), frame].append(shape)
    size = {side: root.findtext(f".//original_size/{side}") or "0" for side in ("width", "height")}
    for (subset, frame), shapes in sorted(shapes_by_frame.items()):
        image = Element("image", size, name=f"frame_{frame:06}.png", subset=subset)
        image.extend(shapes)
        yield image


def _parse_object(shape: Element, path: Path) -> ObjectAnnotation:
    return ObjectAnnotation(
        shape.get("label", ""), _parse_box(shape, path), is_occluded=shape.get("occluded") == "1"
    )


def _parse_box(shape: Element, path: Path) -> Box:
    """Return the axis-aligned xyxy bounding box of `shape`, which may be rotated."""

    def parse_attributes(*names: str) -> list[float]:
        return [_parse_number_attribute(shape, name, path) for name in names]

    if shape.tag == "polygon":
        values = [
            parse_number(text, "<polygon> attribute points", path)
            for text in re.split("[,;]", shape.get("points", ""))
        ]
        if len(values) % 2:
            raise FileError(
                path,
                f"A polygon has an odd number of coordinates ({len(values)}). Export the labels "
                "again.",
            )
        return compute_bounding_box(zip(values[::2], values[1::2], strict=True))
    if shape.tag == "mask":
        left, top, width, height = parse_attributes("left", "top", "width", "height")
        return left, top, left + width, top + height

    angle = math.radians(_parse_number_attribute(shape, "rotation", path, "0"))
    if shape.tag == "ellipse":
        x, y, radius_x, radius_y = parse_attributes("cx", "cy", "rx", "ry")
        return bound_ellipse(x, y, radius_x, radius_y, angle)
    x0, y0, x1, y1 = parse_attributes(*_BOX_ATTRIBUTES)
    return bound_rotated_box((x0, y0, x1, y1), angle)


def _parse_number_attribute(element: Element, name: str, path: Path, default: str = "") -> float:
    return parse_number(element.get(name) or default, f"<{element.tag}> attribute {name}", path)
