"""Tower lists whose towers are map points: KML and GeoJSON."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

from linepatrol.geo.tower_import.columns import TowerRow, find_columns, stringify_value
from linepatrol.geo.tower_import.table import fill_line_names
from linepatrol.utils.bounded_parsers import parse_json_text, parse_xml_text
from linepatrol.utils.errors import FileError

type _FolderPath = tuple[str, ...]

_PROLOG_PATTERN = re.compile(r"\A\s*(<\?xml[^>]*>)?\s*(<!DOCTYPE[^>\[]*>)?")
_PREFIX_PATTERN = re.compile(r"[<\s](?!xml)([A-Za-z_][\w.-]{0,30}):[A-Za-z_]", re.ASCII)
# Folders that divide a line, or that a program creates, are not named after a line.
_GENERIC_FOLDER_PATTERN = re.compile(
    r"(?i)((tension|suspension|angle) ?)?(towers?|poles?|pylons?|structures?)?|(way)?points?"
    r"|placemarks?|(point )?features|markers|(untitled )?(folder|layer)"
    r"|(section|part|segment) ?\w{1,3}"
    r"|(直线|耐张|转角)?(杆塔|铁塔|塔位?)|点位?|标签|第?\w{1,2}标?段"
)


def parse_kml(documents: Sequence[str], path: Path) -> list[TowerRow]:
    # Some programs use prefixes such as gx without declaring them, so a new root declares all.
    text = "".join(_PROLOG_PATTERN.sub("", document) for document in documents)
    declarations = " ".join(f'xmlns:{name}="{name}"' for name in set(_PREFIX_PATTERN.findall(text)))
    root = parse_xml_text(f"<root {declarations}>{text}</root>", path)
    rows_by_folder: dict[_FolderPath, list[TowerRow]] = defaultdict(list)
    for folder_path, placemark in _walk_placemarks(root, ()):
        if (point := placemark.findtext(".//{*}Point/{*}coordinates")) is None:
            continue
        if point.count(",") > 2:
            raise FileError(
                path,
                f"Coordinates {point.strip()[:60]!r} are not longitude,latitude,altitude. "
                "Use a point as the decimal separator.",
            )
        row = _parse_point(_extract_kml_fields(placemark), point.split(","))
        rows_by_folder[folder_path].append(row)
    rows_by_line: dict[str, list[TowerRow]] = defaultdict(list)
    for line, rows in zip(_name_lines([*rows_by_folder]), rows_by_folder.values(), strict=True):
        rows_by_line[line] += rows
    return fill_line_names(rows_by_line)


def parse_geojson(text: str, path: Path) -> list[TowerRow]:
    content = parse_json_text(text, path)
    try:
        return [
            _parse_point(_extract_geojson_fields(feature), point)
            for feature in content.get("features", [content])
            for point in _extract_geojson_points(feature.get("geometry"))
        ]
    except (AttributeError, KeyError, TypeError) as error:
        raise FileError(
            path, "File is not a GeoJSON collection of points. Export it again."
        ) from error


def _walk_placemarks(
    element: Element, folders: _FolderPath
) -> Iterator[tuple[_FolderPath, Element]]:
    """Yield each placemark under `element`, with the names of the folders that contain it."""
    if not _GENERIC_FOLDER_PATTERN.fullmatch(name := element.findtext("{*}name", "").strip()):
        folders = (*folders, name)
    for child in element:
        if child.tag.rpartition("}")[2] == "Placemark":
            yield folders, child
        else:
            yield from _walk_placemarks(child, folders)


def _name_lines(folder_paths: Sequence[_FolderPath]) -> list[str]:
    """Name each line after its innermost folder, and also after the parent if that is ambiguous."""
    counts = Counter(folders[-1:] for folders in folder_paths)
    return [" ".join(f[-1:] if counts[f[-1:]] == 1 else f[-2:]) for f in folder_paths]


def _extract_kml_fields(placemark: Element) -> dict[str, str]:
    return {
        element.get("name", ""): element.findtext("{*}value") or element.text or ""
        for element in placemark.iterfind("{*}ExtendedData//*[@name]")
    } | {"name": placemark.findtext("{*}name", "")}


def _extract_geojson_fields(feature: dict[str, Any]) -> dict[str, Any]:
    return {"id": feature.get("id"), **(feature.get("properties") or {})}


def _extract_geojson_points(geometry: dict[str, Any] | None) -> list[list[Any]]:
    """Return the points of `geometry`. A missing geometry gives one point without coordinates."""
    match geometry:
        case None:
            return [[]]
        case {"type": "Point", "coordinates": [*point]}:
            return [point]
        case {"type": "MultiPoint", "coordinates": [[*point]]}:  # Some GIS exports use it.
            return [point]
        case {"type": str(geometry_type)} if geometry_type != "Point":
            return []
    raise TypeError


def _parse_point(fields: Mapping[str, Any], point: Sequence[Any]) -> TowerRow:
    attributes = {key: text for key, value in fields.items() if (text := stringify_value(value))}
    keys = [*attributes]
    values = {name: attributes.pop(keys[i]) for name, (i, *_) in find_columns(keys).items()}
    longitude, latitude = [*map(stringify_value, point), "", ""][:2]
    line, tower = values.get("line", ""), values.get("tower", "")
    return TowerRow(f"point {tower or longitude}", line, tower, latitude, longitude, attributes)
