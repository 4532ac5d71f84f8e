"""Parsing of untrusted XML, JSON and numbers, with limits on size, depth and magnitude."""

import io
import json
import re
from pathlib import Path
from typing import Annotated, Any
from xml.etree.ElementTree import Element

from defusedxml import DefusedXmlException, ElementTree
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from linepatrol.utils.config import format_validation_error
from linepatrol.utils.errors import FileError
from linepatrol.utils.text import read_text

MAX_PHOTO_LABEL_FILE_MB = 2  # For one photo's label file, in formats that cannot embed the photo.
_MAX_XML_MB = 100
_MAX_JSON_MB = 500
_MAX_XML_DEPTH = 32
_MAX_ABSOLUTE_VALUE = 10**12  # Keeps the area of a box within the range of float32.

BoundedFloat = Annotated[
    float, Field(ge=-_MAX_ABSOLUTE_VALUE, le=_MAX_ABSOLUTE_VALUE, allow_inf_nan=False)
]


class ExternalSchema(BaseModel):
    """Base class for the JSON schemas of other programs. Unknown keys are ignored."""

    model_config = ConfigDict(coerce_numbers_to_str=True, allow_inf_nan=False, defer_build=True)


def parse_xml(path: Path, is_single_photo_file: bool) -> Element:
    """Return the root element. `is_single_photo_file` selects the lower size limit."""
    text = read_text(path, MAX_PHOTO_LABEL_FILE_MB if is_single_photo_file else _MAX_XML_MB)
    return parse_xml_text(text.strip(), path)


def parse_xml_text(text: str, path: Path) -> Element:
    """Return the root element. `path` only names the file in errors."""
    depth = 0
    try:
        for event, element in ElementTree.iterparse(io.StringIO(text), ("start", "end")):
            depth += 1 if event == "start" else -1
            if depth > _MAX_XML_DEPTH:
                raise FileError(
                    path, f"XML depth exceeds the limit of {_MAX_XML_DEPTH}. Export the file again."
                )
            root: Element = element  # The root element ends last.
    except DefusedXmlException as error:
        raise FileError(path, "XML entity declarations are not supported. Remove them.") from error
    except ElementTree.ParseError as error:
        raise FileError(path, f"File is not valid XML ({error}). Export it again.") from error
    return root


def parse_json(path: Path) -> dict[str, Any]:
    """Return the top-level object, or an empty dict if the top-level value is not an object."""
    return parse_json_text(read_text(path, _MAX_JSON_MB), path)


def parse_json_text(text: str, path: Path) -> dict[str, Any]:
    try:
        content = json.loads(text)
    except RecursionError as error:
        raise FileError(path, "JSON is nested too deeply. Export the file again.") from error
    except ValueError as error:
        raise FileError(path, f"File is not valid JSON ({error}). Export it again.") from error
    return content if isinstance(content, dict) else {}


def validate_schema[SchemaT: ExternalSchema](
    schema: type[SchemaT], content: dict[str, Any], path: Path
) -> SchemaT:
    """Validate `content` against `schema`. `path` only names the file in the error."""
    try:
        return schema.model_validate(content)
    except ValidationError as error:
        raise FileError(
            path, f"Labels are invalid ({format_validation_error(error)}). Export them again."
        ) from error


def parse_number(text: str | None, field_name: str, path: Path) -> float:
    """Parse a finite decimal number. `field_name` and `path` only appear in the error."""
    text = text or ""
    if not re.fullmatch(r"\s*[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d{1,2})?\s*", text):
        raise FileError(path, f"Value {text[:40]!r} of {field_name} is not a number. Correct it.")
    if abs(value := float(text)) > _MAX_ABSOLUTE_VALUE:
        raise FileError(
            path,
            f"Value {value:g} of {field_name} exceeds the magnitude limit of "
            f"{_MAX_ABSOLUTE_VALUE:g}. Correct it.",
        )
    return value
