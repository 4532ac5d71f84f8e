"""Convert a directory of outputs to lines of text that are identical between runs."""

import csv
import hashlib
import html
import json
import re
import tomllib
import zipfile
from datetime import date
from importlib.metadata import version
from pathlib import Path

import openpyxl

MESSAGE_PATTERN = re.compile(r".*\.(?:error|message) = (.+)")
EVENT_ID_PATTERN = re.compile(r"\.\d+\.id = (.+)")


def create_snapshot(directory):
    """Return the normalised lines of each file, by relative path. Internal files are skipped."""
    files = {
        get_snapshot_name(path).relative_to(directory).as_posix(): list(read_lines(path))
        for path in sorted(directory.rglob("*"))
        if path.is_file() and not re.search(r"^\.|\.sqlite|\.lock$", path.name)
    }
    placeholders = find_placeholders(files)
    wall_clock_pattern = re.compile(rf"{date.today()}([ T][\d:.+-]+)?")

    def normalize_text(text):
        for value, placeholder in placeholders.items():
            text = text.replace(value, placeholder)
        return wall_clock_pattern.sub("<now>", text)

    return {normalize_text(name): [*map(normalize_text, lines)] for name, lines in files.items()}


def get_snapshot_name(path):
    """Name cached images by their content, because their cache keys are internal."""
    is_cached = path.parent.name in ("report-pictures", "camera-views")
    return path.with_stem(compute_digest(path)) if is_cached else path


def compute_digest(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()[:16]


def find_placeholders(files):
    """Map error messages, event IDs, the working directory and the version to fixed strings."""
    placeholders = {}
    for name, lines in files.items():
        for line in lines:
            if match := MESSAGE_PATTERN.fullmatch(line):
                placeholders[match[1]] = "<message>"
            elif name.endswith("events.jsonl") and (match := EVENT_ID_PATTERN.fullmatch(line)):
                placeholders.setdefault(match[1], f"<id {len(placeholders)}>")
    return placeholders | {
        str(Path.cwd()): "<cwd>",
        f"linepatrol {version('linepatrol')}": "<version>",
    }


def read_lines(path):
    match path.suffix:
        case ".json" | ".geojson":
            return flatten_value(json.loads(path.read_bytes()))
        case ".jsonl":
            return flatten_value([json.loads(line) for line in path.read_bytes().splitlines()])
        case ".toml":
            return flatten_value(tomllib.loads(path.read_text("utf-8")))
        case ".csv":
            return map(" | ".join, csv.reader(path.read_text("utf-8").splitlines()))
        case ".xlsx":
            workbook = openpyxl.load_workbook(path)
            return (
                " | ".join(map(str, [sheet.title, *row]))
                for sheet in workbook
                for row in sheet.values
            )
        case ".docx":
            with zipfile.ZipFile(path) as archive:
                return extract_text(archive.read("word/document.xml").decode())
        case ".html":
            return extract_text(path.read_text("utf-8"))
        case ".kml" | ".txt" | ".xml" | ".yaml":
            return path.read_text("utf-8").splitlines()
        case _:
            return [compute_digest(path)]


def flatten_value(value, key_path=""):
    """Yield `key_path = value` for each scalar, so that a diff line identifies its field."""
    if not value or not isinstance(value, dict | list):
        yield f"{key_path} = {round(value, 6) if isinstance(value, float) else value}"
        return
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        yield from flatten_value(item, f"{key_path}.{key}")


def extract_text(markup):
    fragments = re.split(r"(?s)<style.*?</style>|<[^>]*>", markup)
    return [" ".join(html.unescape(text).split()) for text in fragments if text.strip()]
