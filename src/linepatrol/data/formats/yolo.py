"""The YOLO format: one text file per photo, with one line per box or polygon.

Class lists and split definitions are read as Ultralytics, LabelImg and Darknet write them.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import get_args

import yaml

from linepatrol.data.annotations import ImageAnnotation, LabeledPhoto, ObjectAnnotation, Split
from linepatrol.data.file_index import DatasetFileIndex
from linepatrol.data.formats.geometry import build_centered_box
from linepatrol.structures.box_ops import Box, compute_bounding_box
from linepatrol.utils.bounded_parsers import (
    MAX_PHOTO_LABEL_FILE_MB,
    ExternalSchema,
    parse_number,
    validate_schema,
)
from linepatrol.utils.config import MAX_CONFIG_SIZE_MB
from linepatrol.utils.errors import FileError
from linepatrol.utils.filesystem import write_text
from linepatrol.utils.text import read_text

IMAGE_DIRECTORY = "images/{split}"
YAML_SUFFIXES = (".yaml", ".yml")

_REQUIRED_SPLITS = ("train", "val")
_MAX_BRACKET_COUNT = 300
_CLASS_LIST_FILE_NAME = "classes.txt"
_CLASS_LIST_SUFFIXES = (".names", ".labels")
# A box may exceed the image bounds, but a coordinate above this value must be in pixels.
_MAX_NORMALIZED_COORDINATE = 2


class YoloDatasetConfig(ExternalSchema):
    names: list[str] | dict[int, str] = []
    train: str | list[str] = []
    val: str | list[str] = []
    test: str | list[str] = []
    kpt_shape: list[int] = []  # If set, the values after a box are keypoints, not a polygon.
    # The splits that repeat another split's path only because Ultralytics requires their keys.
    placeholder_splits: list[str] = []

    def get_names_by_index(self) -> dict[int, str]:
        names = self.names
        return dict(enumerate(names) if isinstance(names, list) else sorted(names.items()))

    def iter_split_paths(self) -> Iterator[tuple[Split, str]]:
        """Yield each split with each of its directories and list files."""
        for split in get_args(Split):
            paths = getattr(self, split)
            if split in self.placeholder_splits and self._is_repeated(paths):
                continue
            yield from (
                (split, path) for path in ([paths] if isinstance(paths, str) else paths) if path
            )

    def _is_repeated(self, paths: str | list[str]) -> bool:
        return [self.train, self.val, self.test].count(paths) > 1


def read_yolo_config(path: Path) -> YoloDatasetConfig | None:
    """Return the configuration in `path`, or None if the file defines no class names."""
    if path.name.lower() == _CLASS_LIST_FILE_NAME or path.suffix.lower() in _CLASS_LIST_SUFFIXES:
        lines = read_text(path, MAX_CONFIG_SIZE_MB).splitlines()
        return YoloDatasetConfig(names=[line for line in lines if line.strip()])
    if path.suffix.lower() not in YAML_SUFFIXES:
        return None
    text = read_text(path, MAX_CONFIG_SIZE_MB)
    try:
        # PyYAML takes seconds to parse deeply nested brackets.
        if text.count("[") + text.count("{") > _MAX_BRACKET_COUNT:
            raise RecursionError
        # The base loader keeps class names such as `no` and `1.10` as strings.
        content = yaml.load(text, yaml.BaseLoader)
    except RecursionError as error:
        raise FileError(
            path, "The YAML is nested too deeply for a dataset configuration. Correct the file."
        ) from error
    except yaml.YAMLError as error:
        cause = " ".join(str(error).split())
        raise FileError(
            path, f"The file is not valid YAML ({cause}). Correct its syntax."
        ) from error
    is_config = isinstance(content, dict) and "names" in content
    return validate_schema(YoloDatasetConfig, content, path) if is_config else None


def read_darknet_data(path: Path) -> YoloDatasetConfig:
    """Return the train and validation list files that an `obj.data` file refers to."""
    text = read_text(path, MAX_CONFIG_SIZE_MB)
    paths = dict(re.findall(r"^[ \t]*(train|valid)[ \t]*=[ \t]*(.*\S)", text, re.MULTILINE))
    return YoloDatasetConfig(train=paths.get("train", ""), val=paths.get("valid", ""))


class YoloLabelReader:
    """Reads the label files of one dataset, resolving class indices through its class lists."""

    def __init__(self, file_index: DatasetFileIndex) -> None:
        self._file_index = file_index
        self._get_config = cache(self._resolve_config)

    def __call__(self, path: Path) -> list[ImageAnnotation]:
        if not self._file_index.has_matching_photo(path) and not _has_boxes(path):
            return []
        config = self._get_config(path.parent)
        names = config.get_names_by_index()
        rows = _read_rows(path)
        box_rows = _remove_extra_columns(rows, has_keypoints=bool(config.kpt_shape))
        objects = [*_parse_objects(box_rows, path, names)]
        return [
            ImageAnnotation(
                path,
                (path.name,),
                objects,
                is_normalized=True,
                declared_classes=tuple(names.values()),
                has_extra_columns=box_rows != rows and not config.kpt_shape,
            )
        ]

    def _resolve_config(self, directory: Path) -> YoloDatasetConfig:
        """Return the class list for the labels in `directory`, preferring those in or above it.

        LabelImg numbers the classes separately in each directory.
        """
        if not self._configs:
            raise FileError(
                self._file_index.root,
                "The YOLO labels have no class names. Add data.yaml or classes.txt.",
            )
        ancestor_files = [file for file in self._configs if directory.is_relative_to(file.parent)]
        first, *others = sorted(
            ancestor_files or self._configs, key=lambda file: file.suffix == ".txt"
        )
        for other in others:
            if not _has_same_class_names(self._configs[first], self._configs[other]):
                raise FileError(
                    first,
                    f"The class names differ from those in '{other}'. Remove one of the files.",
                )
        return self._configs[first]

    @cached_property
    def _configs(self) -> dict[Path, YoloDatasetConfig]:
        """The class lists in the dataset or, if the root is one split, in its parent directory."""
        parent = self._file_index.root.resolve().parent
        parent_files = [*parent.glob("data.yaml"), *parent.glob("classes.txt")]
        for files in (self._file_index.files, parent_files):
            if configs := {path: config for path in files if (config := read_yolo_config(path))}:
                return configs
        return {}


def write_annotations(
    photos: Sequence[LabeledPhoto], classes: Sequence[str], output_directory: Path
) -> None:
    index_by_class = {name: index for index, name in enumerate(classes)}
    for photo in photos:
        width, height = photo.size_wh
        lines = "".join(
            f"{index_by_class[label]} {(x0 + x1) / 2 / width:.6f} {(y0 + y1) / 2 / height:.6f} "
            f"{(x1 - x0) / width:.6f} {(y1 - y0) / height:.6f}\n"
            for label, _, (x0, y0, x1, y1) in photo.ground_truth
        )
        write_text(output_directory / "labels" / photo.split / f"{photo.path.stem}.txt", lines)
    directory_by_split = {
        photo.split: IMAGE_DIRECTORY.format(split=photo.split) for photo in photos
    }
    config: dict[str, object] = {"names": dict(enumerate(classes))}
    config |= directory_by_split.items()
    if missing_splits := [s for s in _REQUIRED_SPLITS if s not in directory_by_split]:
        config["placeholder_splits"] = missing_splits
        config |= dict.fromkeys(missing_splits, max(directory_by_split.values()))
    # Without `path`, Ultralytics resolves the splits against this file's directory.
    write_text(output_directory / "data.yaml", yaml.safe_dump(config, allow_unicode=True))


def _has_same_class_names(first: YoloDatasetConfig, second: YoloDatasetConfig) -> bool:
    first_names, second_names = (
        {index: name.strip() for index, name in config.get_names_by_index().items()}
        for config in (first, second)
    )
    return first_names == second_names


def _has_boxes(path: Path) -> bool:
    """Return whether `path` looks like a label file rather than a list file or a note."""
    try:
        text = read_text(path, MAX_PHOTO_LABEL_FILE_MB)
    except FileError:
        return False
    return bool(re.match(r"\s*\d+(\s+[\d.e-]+){4}\s", text + "\n"))


def _read_rows(path: Path) -> dict[int, list[str]]:
    """Return the fields of each non-empty line, by line number."""
    lines = read_text(path, MAX_PHOTO_LABEL_FILE_MB).splitlines()
    return {number: row for number, row in enumerate(map(_split_fields, lines), start=1) if row}


def _remove_extra_columns(rows: dict[int, list[str]], has_keypoints: bool) -> dict[int, list[str]]:
    """Remove the keypoints, scores and track IDs that follow a box or an oriented box."""
    kept_count_by_count = {6: 5, 10: 9}
    # A box with a score and a track ID is as long as a triangle, which does not end in an ID.
    if all(len(row) == 7 and re.fullmatch(r"[1-9]\d*", row[-1]) for row in rows.values()):
        kept_count_by_count[7] = 5
    return {
        number: row[: 5 if has_keypoints else kept_count_by_count.get(len(row))]
        for number, row in rows.items()
    }


def _parse_objects(
    rows: dict[int, list[str]], path: Path, class_name_by_index: dict[int, str]
) -> Iterator[ObjectAnnotation]:
    for line_number, fields in rows.items():
        index, *values = (parse_number(field, f"line {line_number}", path) for field in fields)
        box = _parse_box(values)
        if box is None:
            raise FileError(
                path,
                f"Line {line_number} has {len(fields)} values, expected `class x y width height` "
                "or a polygon. Correct the line.",
            )
        if not index.is_integer() or int(index) not in class_name_by_index:
            raise FileError(
                path,
                f"Class {index:g} on line {line_number} has no name. Add it to the class list.",
            )
        if max(values[:4]) > _MAX_NORMALIZED_COORDINATE:
            raise FileError(
                path, f"Line {line_number} is in pixels. Use fractions of the image size."
            )
        yield ObjectAnnotation(class_name_by_index[int(index)], box)


def _split_fields(line: str) -> list[str]:
    """Split `line` into values. A comma is a decimal point unless it is the only separator."""
    fields = re.split(r"[,;]?\s+|;", line.strip())
    if len(fields) == 1:
        return [*filter(None, fields[0].split(","))]
    return [field.replace(",", ".") for field in fields if field]


def _parse_box(values: list[float]) -> Box | None:
    if len(values) == 4:
        x, y, width, height = values
        return build_centered_box(x, y, width, height)
    if len(values) >= 6 and len(values) % 2 == 0:
        return compute_bounding_box(zip(values[::2], values[1::2], strict=True))
    return None
