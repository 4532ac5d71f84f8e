"""The role, parent and display names of a class. Models carry them; the code names no class."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, NonNegativeInt, model_validator

from linepatrol.utils.config import StrictModel

ClassRole = Annotated[
    Literal["component", "defect", "hazard"],
    BeforeValidator(lambda role: normalize_class_name(str(role))),
]


def normalize_class_name(name: str) -> str:
    """Return the key by which class names are compared. It ignores case and whitespace."""
    # NFKC unifies the accents that macOS decomposes, and full-width letters.
    return " ".join(unicodedata.normalize("NFKC", name).split()).casefold()


def canonicalize_class_names(names: Iterable[str], canonical_names: Iterable[str]) -> list[str]:
    """Replace each name with the first of `canonical_names` that has the same key, if any."""
    name_by_key = {normalize_class_name(name): name for name in reversed([*canonical_names])}
    return [name_by_key.get(normalize_class_name(name), name) for name in names]


class ClassMetadata(StrictModel):
    role: ClassRole | None = None
    parent: str | None = None  # The component on which this defect occurs.
    display: dict[str, str] = {}  # By language code.

    @property
    def is_finding(self) -> bool:
        """Whether the class is reported. One without a role is, so that no detection is lost."""
        return self.role != "component"


class ClassEntry(ClassMetadata):
    """A class in the `--classes` file. Training ignores `id` and `threshold`."""

    id: NonNegativeInt | None = None  # Its ID in a model or predictions file without names.
    threshold: float | None = Field(default=None, ge=0, le=1)

    def to_metadata(self) -> ClassMetadata:
        return ClassMetadata(**self.model_dump(exclude_unset=True, exclude={"id", "threshold"}))


class ClassesFile(StrictModel):
    """The TOML file that is passed to `--classes`."""

    classes: dict[str, ClassEntry]

    @model_validator(mode="after")
    def _check_parents(self) -> Self:
        for name, metadata in self.classes.items():
            if metadata.parent is not None and metadata.role != "defect":
                raise ValueError(
                    f"Class '{name}' has a parent, but its role is {metadata.role!r}. "
                    'Set its role to "defect".'
                )
        return self

    @model_validator(mode="after")
    def _check_ids(self) -> Self:
        ids = [entry.id for entry in self.classes.values()]
        if any(class_id is not None for class_id in ids) and len({*ids, None}) <= len(ids):
            raise ValueError(f"The class ids are {ids}. Give every class an id of its own")
        return self


def read_class_entries(path: str | PathLike[str] | None) -> dict[str, ClassEntry]:
    return ClassesFile.from_toml(Path(path)).classes if path else {}


def read_class_metadata(path: str | PathLike[str] | None) -> dict[str, ClassMetadata]:
    return {name: entry.to_metadata() for name, entry in read_class_entries(path).items()}


def build_class_name_lookup(class_metadata: Mapping[str, ClassMetadata]) -> dict[str, str]:
    """Map the normalized name and display names of each class to its name."""
    return {
        normalize_class_name(text): name
        for name, metadata in class_metadata.items()
        for text in (*metadata.display.values(), name)
    }


def resolve_class_metadata(
    class_names: Sequence[str], *sources: Mapping[str, ClassMetadata]
) -> dict[str, ClassMetadata]:
    """Merge the metadata of `class_names`. Later `sources` override only the fields they set."""
    fields_by_class: dict[str, dict[str, Any]] = defaultdict(dict)
    for source in sources:
        for name, metadata in zip(
            canonicalize_class_names(source, class_names), source.values(), strict=True
        ):
            fields_by_class[name] |= metadata.model_dump(exclude_unset=True)
    for fields in fields_by_class.values():
        # The parent need not be in `class_names`: in a cascade, the other model detects it.
        if fields.get("parent"):
            [fields["parent"]] = canonicalize_class_names([fields["parent"]], class_names)
    return {name: ClassMetadata(**fields_by_class[name]) for name in class_names}
