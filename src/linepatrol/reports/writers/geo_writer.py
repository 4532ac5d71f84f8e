"""findings.geojson and findings.kml: findings and towers as points in WGS 84."""

import json
from collections.abc import Mapping
from html import escape
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from linepatrol.geo.geodesy import GeoPosition
from linepatrol.reports.tables import ReportTables
from linepatrol.utils.filesystem import write_text
from linepatrol.utils.text import sanitize_text

_KML_COLORS = {"general": "ff00d4ff", "serious": "ff0080ff", "critical": "ff2020e0"}  # aabbggrr


def write_geojson(tables: ReportTables, output_directory: Path) -> None:
    """Write one feature per finding. A finding without a position has a null geometry."""
    features = [
        {
            "type": "Feature",
            "id": entry.finding.number,
            "geometry": _build_geojson_point(entry.position) if entry.position else None,
            "properties": tables.build_finding_row(entry) | tables.build_attribute_row(entry.tower),
        }
        for entry in tables.inspection.findings
    ]
    text = json.dumps({"type": "FeatureCollection", "features": features}, ensure_ascii=False)
    write_text(output_directory / "findings.geojson", sanitize_text(text))


def write_kml(tables: ReportTables, output_directory: Path) -> None:
    root = Element("kml", xmlns="http://www.opengis.net/kml/2.2")
    document = _add_named_element(root, "Document", tables.translate("Inspection report"))
    for grade, color in _KML_COLORS.items():
        icon_style = SubElement(SubElement(document, "Style", id=grade), "IconStyle")
        SubElement(icon_style, "color").text = color

    layer = _add_named_element(document, "Folder", tables.translate("Findings"))
    for entry in tables.inspection.findings:
        name = f"{entry.finding.number} {tables.format_finding_class(entry)}"
        placemark = _add_named_element(layer, "Placemark", name)
        fields = {
            tables.translate("Tower"): tables.format_tower_name(entry.tower),
            tables.translate("Grade"): tables.highlight_grade(entry).value,
            **tables.format_finding_fields(entry),
        }
        attributes = tables.build_attribute_row(entry.tower)
        # Viewers render a description as HTML, so it is escaped once more than XML requires.
        lines = (escape(f"{k}: {v}") for k, v in (*fields.items(), *attributes.items()) if v)
        SubElement(placemark, "description").text = sanitize_text("<br>".join(lines))
        SubElement(placemark, "styleUrl").text = f"#{entry.grade}"
        _add_kml_data(placemark, attributes)
        _add_kml_point(placemark, entry.position)
    if unvisited_towers := tables.inspection.unvisited_towers:
        layer = _add_named_element(document, "Folder", tables.translate("Towers without photos"))
        for tower in unvisited_towers:
            placemark = _add_named_element(layer, "Placemark", str(tower))
            _add_kml_data(placemark, tables.build_attribute_row(tower))
            _add_kml_point(placemark, tower.position)
    indent(root)
    text = tostring(root, "UTF-8", xml_declaration=True).decode()
    write_text(output_directory / "findings.kml", text)


def _build_geojson_point(position: GeoPosition) -> dict[str, object]:
    return {
        "type": "Point",
        "coordinates": [round(position.longitude, 7), round(position.latitude, 7)],
    }


def _add_named_element(parent: Element, tag: str, name: str) -> Element:
    element = SubElement(parent, tag)
    SubElement(element, "name").text = sanitize_text(name)
    return element


def _add_kml_data(placemark: Element, values: Mapping[str, object]) -> None:
    if any(values.values()):
        extended_data = SubElement(placemark, "ExtendedData")
        for name, value in values.items():
            data = SubElement(extended_data, "Data", name=sanitize_text(name))
            SubElement(data, "value").text = sanitize_text(value)


def _add_kml_point(placemark: Element, position: GeoPosition | None) -> None:
    if position:
        coordinates = SubElement(SubElement(placemark, "Point"), "coordinates")
        coordinates.text = f"{position.longitude:.7f},{position.latitude:.7f}"
