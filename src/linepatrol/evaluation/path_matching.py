"""Matching of the image names in a predictions file to photo files."""

from collections.abc import Collection, Sequence
from pathlib import Path, PureWindowsPath

from linepatrol.utils.errors import RefusedError
from linepatrol.utils.grouping import group_by


def match_paths(names: Sequence[str], photo_paths: Collection[Path], path: Path) -> dict[Path, int]:
    """Map photos to indices of `names` by the longest common path suffix.

    File names are not enough, because cameras reuse them. `path` only names the file in errors.
    """
    # `PureWindowsPath` splits at both kinds of separator.
    name_parts = [PureWindowsPath(name).parts for name in names]
    photo_parts = {photo_path: photo_path.absolute().parts for photo_path in sorted(photo_paths)}
    index_by_photo: dict[Path, int] = {}
    for length in range(max(map(len, name_parts), default=0), 0, -1):
        used_indices = {*index_by_photo.values()}
        indices_by_suffix = group_by(range(len(names)), key=lambda i: name_parts[i][-length:])
        for photo_path in [p for p in photo_parts if p not in index_by_photo]:
            indices = indices_by_suffix.get(photo_parts[photo_path][-length:], [])
            unused = [index for index in indices if index not in used_indices]
            # Directories tell this name's records apart, and none of them is this photo's.
            if len(unused) < len(indices) and all(len(name_parts[i]) > length for i in unused):
                continue
            if len(unused) > 1:
                raise _create_ambiguity_error(path, photo_path)
            if unused:
                index_by_photo[photo_path] = unused[0]
    for photos in group_by(index_by_photo, key=index_by_photo.__getitem__).values():
        if len(photos) > 1:
            raise _create_ambiguity_error(path, photos[1])
    return index_by_photo


def match_stems(stems: Sequence[str], photo_paths: Collection[Path], path: Path) -> dict[Path, int]:
    """Map photos to indices of `stems`. A numeric stem may have lost its leading zeros."""
    photos_by_stem = group_by(sorted({*photo_paths}), key=lambda p: normalize_stem(p.stem))
    index_by_photo: dict[Path, int] = {}
    for index, stem in enumerate(stems):
        photos = photos_by_stem.get(normalize_stem(stem), [])
        for photo_path in photos:
            if len(photos) > 1 or index_by_photo.setdefault(photo_path, index) != index:
                raise _create_ambiguity_error(path, photo_path)
    return index_by_photo


def normalize_stem(stem: str) -> str:
    return stem.lstrip("0") if stem.isdecimal() else stem


def _create_ambiguity_error(path: Path, photo_path: Path) -> RefusedError:
    return RefusedError(
        f"Predictions file '{path}' has no unique record for photo '{photo_path}', because names "
        "repeat. Give each photo one record, with enough of its path to identify it."
    )
