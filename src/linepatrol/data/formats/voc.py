"""The Pascal VOC format: one XML file per photo."""

import math
from collections.abc import Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from linepatrol.data.annotations import ImageAnnotation, LabeledPhoto, ObjectAnnotation
from linepatrol.data.formats.geometry import bound_rotated_box, build_centered_box
from linepatrol.structures.box_ops import Box, round_coordinate
from linepatrol.utils.bounded_parsers import parse_number
from linepatrol.utils.config import MAX_CONFIG_SIZE_MB
from linepatrol.utils.filesystem import write_text
from linepatrol.utils.text import read_text

IMAGE_DIRECTORY = "JPEGImages"

_COORDINATE_TAGS = ("xmin", "ymin", "xmax", "ymax")
_CLASS_LIST_FILE_NAME = "labelmap.txt"  # CVAT's, with lines of `name:color:parts:actions`.


def read_class_list(files: Sequence[Path]) -> tuple[str, ...]:
    """Return the classes of the label maps in `files`, without the background that CVAT adds."""
    paths = (path for path in files if path.name == _CLASS_LIST_FILE_NAME)
    lines = (line for path in paths for line in read_text(path, MAX_CONFIG_SIZE_MB).splitlines())
    names = (line.rsplit(":", 3)[0] for line in lines if ":" in line and not line.startswith("#"))
    return tuple(name for name in names if name != "background")


def read_annotations(root: Element, path: Path, classes: tuple[str, ...]) -> list[ImageAnnotation]:
    if root.tag != "annotation":
        return []
    width, height = (
        parse_number(root.findtext(f"size/{side}", "").strip() or "0", f"<{side}>", path)
        for side in ("width", "height")
    )
    # The file's own name comes first: `filename` goes stale whenever photos are renamed.
    names = path.name, root.findtext("filename", "").strip()
    objects = [_parse_object(element, path) for element in root.findall("object")]
    return [ImageAnnotation(path, names, objects, (width, height), declared_classes=classes)]


def write_annotations(
    photos: Sequence[LabeledPhoto], classes: Sequence[str], output_directory: Path
) -> None:
    write_text(output_directory / _CLASS_LIST_FILE_NAME, "".join(f"{n}:::\n" for n in classes))
    for photo in photos:
        write_text(
            output_directory / "Annotations" / f"{photo.path.stem}.xml", _build_xml_document(photo)
        )
    for split in {photo.split for photo in photos}:
        stems = "".join(f"{photo.path.stem}\n" for photo in photos if photo.split == split)
        write_text(output_directory / "ImageSets" / "Main" / f"{split}.txt", stems)


def _parse_object(element: Element, path: Path) -> ObjectAnnotation:
    def parse_flag(tag: str) -> bool:
        return element.findtext(tag, "").strip().lower() in ("1", "true")

    return ObjectAnnotation(
        element.findtext("name", ""),
        _parse_box(element, path),
        is_difficult=parse_flag("difficult"),
        is_occluded=parse_flag("occluded") or parse_flag("truncated"),
    )


def _parse_box(element: Element, path: Path) -> Box:
    def parse_fields(parent: Element | None, *tags: str) -> list[float]:
        texts = (None if parent is None else parent.findtext(tag) for tag in tags)
        return [parse_number(text, f"<{tag}>", path) for tag, text in zip(tags, texts, strict=True)]

    # Only direct children are read, because <part> elements have boxes too.
    if (rotated_box := element.find("robndbox")) is not None:  # roLabelImg's, in radians.
        x, y, width, height, angle = parse_fields(rotated_box, "cx", "cy", "w", "h", "angle")
        return bound_rotated_box(build_centered_box(x, y, width, height), angle)
    x0, y0, x1, y1 = parse_fields(element.find("bndbox"), *_COORDINATE_TAGS)
    for attribute in element.iter("attribute"):
        if attribute.findtext("name") == "rotation":  # CVAT's, in degrees.
            [degrees] = parse_fields(attribute, "value")
            return bound_rotated_box((x0, y0, x1, y1), math.radians(degrees))
    return x0, y0, x1, y1


def _build_xml_document(photo: LabeledPhoto) -> str:
    root = _append_children(Element("annotation"), folder=IMAGE_DIRECTORY, filename=photo.path.name)
    _append_children(
        SubElement(root, "size"), width=photo.size_wh[0], height=photo.size_wh[1], depth=3
    )
    for obj in photo.get_objects():
        element = _append_children(
            SubElement(root, "object"),
            name=obj.label,
            pose="Unspecified",
            truncated=0,
            occluded=int(obj.is_occluded),
            difficult=int(obj.is_difficult),
        )
        _append_children(
            SubElement(element, "bndbox"),
            **dict(zip(_COORDINATE_TAGS, map(round_coordinate, obj.box), strict=True)),
        )
    indent(root)
    return tostring(root, "unicode") + "\n"


def _append_children(parent: Element, **children: object) -> Element:
    for tag, value in children.items():
        SubElement(parent, tag).text = str(value)
    return parent
