"""The dataset manifest, `dataset.toml`: provenance, class coverage and loading options."""

from functools import cached_property
from pathlib import Path

import tomli_w
from pydantic import PositiveFloat

from linepatrol.utils.config import StrictModel
from linepatrol.utils.errors import RefusedError
from linepatrol.utils.filesystem import write_text

MANIFEST_FILE_NAME = "dataset.toml"


class DatasetManifest(StrictModel):
    """`dataset.toml` in a dataset's directory, or a TOML file elsewhere that points to it."""

    path: str = "."
    inherit: bool = False  # Omitted keys come from the `dataset.toml` in `path`.
    source: str = ""
    terms: str = ""
    synthetic: bool = False
    covers: list[str] = []
    covers_photos: str | list[str] = "*"  # A glob pattern or a list of file names.
    covers_in_training: list[str] = []  # As `covers`, for every photo of the train split.
    does_not_cover: dict[str, list[str]] = {}  # Exceptions, by glob pattern of photos.
    unlabelled: bool = False  # No label file is read, so only the declared classes are covered.
    weight: PositiveFloat | None = None  # The relative probability of sampling this dataset.
    rename: dict[str, str] = {}
    labels_ignore_exif: bool = False
    skip_unlabelled: bool = False  # YOLO photos without a label file are not backgrounds.

    def has_declared_classes(self, photo_path: Path) -> bool:
        """Return whether `covers` applies to the photo at `photo_path`."""
        if isinstance(self.covers_photos, str):
            return bool(Path(self.covers_photos).parts) and photo_path.match(self.covers_photos)
        return photo_path.name in self._declared_photo_names

    def get_uncovered_classes(self, photo_path: Path) -> list[str]:
        """Return the classes that `does_not_cover` lists for the photo at `photo_path`."""
        return [
            name
            for pattern, names in self.does_not_cover.items()
            if Path(pattern).parts and photo_path.match(pattern)
            for name in names
        ]

    def write_manifest(self, directory: Path) -> None:
        """Write the non-default fields to `directory`. Write no file if there are none."""
        if fields := self.model_dump(exclude_defaults=True):
            write_text(directory / MANIFEST_FILE_NAME, tomli_w.dumps(fields))

    @cached_property
    def _declared_photo_names(self) -> frozenset[str]:
        return frozenset(self.covers_photos)


def load_manifest(path: Path) -> tuple[str, DatasetManifest, Path]:
    """Return the dataset's name, manifest and root directory.

    `path` is the dataset's directory, its manifest, or another file in that directory.
    """
    if not path.exists():
        raise RefusedError(f"Dataset path '{path}' does not exist. Check the path.")
    directory = path if path.is_dir() else path.parent
    is_manifest = path.is_file() and path.suffix.lower() == ".toml"
    manifest_path = path if is_manifest else directory / MANIFEST_FILE_NAME
    manifest = (
        DatasetManifest.from_toml(manifest_path) if manifest_path.exists() else DatasetManifest()
    )
    root = directory / manifest.path
    if not root.is_dir():
        raise RefusedError(
            f"The `path` in manifest '{manifest_path}' resolves to '{root}', which is not a "
            "directory. Correct `path` or move the dataset there."
        )
    if manifest.inherit:
        inherited = DatasetManifest.from_toml(root / MANIFEST_FILE_NAME)
        manifest = inherited.model_copy(update=manifest.model_dump(exclude_unset=True))
    name = (
        directory.resolve().name if manifest_path.name == MANIFEST_FILE_NAME else manifest_path.stem
    )
    return name, manifest, root
