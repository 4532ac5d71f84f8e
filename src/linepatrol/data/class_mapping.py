"""Mapping of the label names in a dataset to class names: renames, merges and spellings."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from linepatrol.data.annotations import ImageAnnotation, ObjectAnnotation
from linepatrol.data.validation import DatasetIssue, IssueKind
from linepatrol.structures.box_ops import Box
from linepatrol.structures.class_metadata import normalize_class_name


class ClassMapper:
    """Maps each label to its entry in `rename`, or else to its most frequent spelling."""

    def __init__(self, annotations: Sequence[ImageAnnotation], rename: Mapping[str, str]) -> None:
        self._rename = {
            normalize_class_name(old_name): new_name.strip()
            for old_name, new_name in rename.items()
        }
        self._box_counts = Counter(
            obj.label for annotation in annotations for obj in annotation.objects
        )
        self._first_file_by_label: dict[str, Path] = {
            obj.label: annotation.label_file
            for annotation in reversed(annotations)
            for obj in annotation.objects
        }
        ranked_names = [
            *self._rename.values(),
            *(name for name, _ in self._box_counts.most_common()),
        ]
        self._canonical_names = {
            normalize_class_name(name): " ".join(name.split()) for name in reversed(ranked_names)
        }
        self._class_by_label = {name: self.map_class_name(name) for name in self._box_counts}

    def map_class_name(self, name: str) -> str | None:
        """Return the class for label `name`, or None if it is renamed to an empty string."""
        key = normalize_class_name(name)
        if self._rename.get(key) == "":
            return None
        name = self._rename.get(key, name)
        return self._canonical_names.get(normalize_class_name(name), name.strip())

    def map_class_names(self, names: Iterable[str]) -> list[str]:
        return [*dict.fromkeys(filter(None, map(self.map_class_name, names)))]

    def map_annotation(self, annotation: ImageAnnotation) -> ImageAnnotation:
        """Map all labels of `annotation`, keeping one of the identical boxes of merged classes."""
        objects: list[ObjectAnnotation] = []
        first_label_by_box: dict[tuple[str, Box], str] = {}
        for obj in annotation.objects:
            if (label := self._class_by_label[obj.label]) is None:
                continue
            first_label = first_label_by_box.setdefault((label, obj.box), obj.label)
            if first_label == obj.label or (
                normalize_class_name(first_label) == normalize_class_name(obj.label)
            ):
                objects.append(obj._replace(label=label))
        shape_labels = tuple(
            name
            for name in annotation.unsupported_shape_labels
            if self.map_class_name(name) is not None
        )
        return replace(annotation, objects=objects, unsupported_shape_labels=shape_labels)

    def find_unused_renames(self) -> set[str]:
        return self._rename.keys() - {normalize_class_name(name) for name in self._box_counts}

    def find_spelling_issues(self) -> Iterator[DatasetIssue]:
        """Yield an issue for each case or separator variant of a more frequent label."""
        preferred_by_key: dict[str, str] = {}
        for name, box_count in self._box_counts.most_common():
            if normalize_class_name(name) in self._rename:
                continue
            preferred = preferred_by_key.setdefault(re.sub(r"[\s_-]", "", name.casefold()), name)
            if preferred != name:
                advice = "They are treated as one class."
                if normalize_class_name(preferred) != normalize_class_name(name):
                    advice = f'To merge them, pass --rename "{name.strip()}={preferred.strip()}".'
                message = (
                    f"Class {name!r} (boxes: {box_count}) is also spelt {preferred!r}. {advice}"
                )
                yield DatasetIssue(
                    self._first_file_by_label[name], IssueKind.CLASS_SPELLING, message
                )
