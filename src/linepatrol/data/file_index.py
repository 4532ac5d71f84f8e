"""An index of a dataset's files, for finding photos by name in any directory layout."""

import os
import re
import unicodedata
from collections import defaultdict
from functools import cache, cached_property
from pathlib import Path
from urllib.parse import unquote

from linepatrol.data.annotations import Split
from linepatrol.media.discovery import READABLE_SUFFIXES, is_photo_file, walk_files
from linepatrol.utils.errors import FileError
from linepatrol.utils.grouping import group_by

type PhotoLookupResult = Path | FileError | None

_SPLIT_NAME_PATTERNS: dict[Split, str] = {
    "train": "(train|training|trainval)(set|data)?|训练集?",
    "val": "(val|valid|validation)(set|data)?|验证集?",
    "test": "(test|testing)(set|data)?|测试集?",
}
_MAX_EXHAUSTIVE_CANDIDATE_COUNT = 4
# Label Studio prefixes an upload with 8 hexadecimal digits and "-", and a download with "__".
# A prefix that is a date belongs to the name.
_HASH_PREFIX_PATTERN = re.compile(r"(?!20\d\d[01]\d[0-3]\d)[0-9a-f]{8}(-|__)")


def parse_split_name(name: str) -> Split | None:
    """Return the split that the whole of `name` denotes, as in `val2017` or `train_set`."""
    word = re.sub(r"[\W\d_]", "", name.lower())
    return next(
        (split for split, pattern in _SPLIT_NAME_PATTERNS.items() if re.fullmatch(pattern, word)),
        None,
    )


@cache
def infer_split_from_path(*path_components: str) -> Split | None:
    """Return the split named by the innermost component, or else by a word within a component."""
    words = [word for component in path_components for word in re.split(r"[\W\d_]", component)]
    return next(filter(None, map(parse_split_name, reversed([*words, *path_components]))), None)


def split_path_components(path_text: str) -> list[str]:
    """Split a POSIX or Windows path at its separators."""
    return re.split(r"[/\\]", path_text)


def normalize_stem(file_name: str) -> str:
    """Return a stem that is independent of case and Unicode form, which Windows and macOS alter."""
    stem = os.path.splitext(split_path_components(file_name)[-1])[0]  # noqa: PTH122 (faster)
    return unicodedata.normalize("NFC", stem).casefold()


def _list_upload_stems(stem: str) -> list[str]:
    """Return `stem` as Label Studio stores it, and then without each of its hash prefixes."""
    decoded = unicodedata.normalize("NFC", unquote(stem)).casefold()
    stems = [re.sub(r"[^-\w.]", "", decoded.strip().replace(" ", "_"))]
    while prefix := _HASH_PREFIX_PATTERN.match(stems[-1]):
        stems.append(stems[-1][prefix.end() :])
    return stems


class DatasetFileIndex:
    """The files under `root`. If `selected_file` is set, others with its suffix are ignored.

    With `label_root`, the photos are under `root` and all other files are under `label_root`.
    """

    def __init__(
        self, root: Path, selected_file: Path | None = None, label_root: Path | None = None
    ) -> None:
        self.root = root
        self.selected_file = selected_file
        self.label_root = label_root
        self.files = [
            path
            for path in walk_files(root)
            if selected_file in (None, path)
            or (selected_file and path.suffix != selected_file.suffix)
        ]
        self.photos = [*filter(is_photo_file, self.files)]
        if label_root:
            self.files = [*walk_files(label_root)]
        self._photos_by_stem = group_by(self.photos, lambda photo: normalize_stem(photo.name))

    def find_files_by_suffix(self, *suffixes: str) -> list[Path]:
        return [path for path in self.files if path.suffix.lower() in suffixes]

    def infer_split(self, path: Path) -> Split | None:
        """Return the split named by the directories between the root and `path`."""
        is_label = self.label_root and path.is_relative_to(self.label_root)
        root = self.label_root if self.label_root and is_label else self.root
        return infer_split_from_path(*path.parts[len(root.parts) : -1])

    def has_matching_photo(self, path: Path) -> bool:
        return bool(self._find_by_stem(normalize_stem(path.name)))

    def find_photo(self, name: str, label_file: Path, split: Split | None = None) -> Path | None:
        """Return the photo with the stem of `name`, ignoring its extension and directory.

        If several photos have that stem, the one whose path has most in common with `name` and
        `label_file` wins. A tie raises `FileError`.
        """
        candidates = self._find_by_stem(normalize_stem(name))
        if len(candidates) < 2:
            return next(iter(candidates), None)
        *name_directories, file_name = split_path_components(name)
        label_directories = label_file.parts[:-1]
        hints = {*name_directories, *label_directories}
        split = split or self.infer_split(label_file) or infer_split_from_path(label_file.stem)
        hinted_path = [*label_directories, *name_directories][::-1]

        def score_candidate(photo: Path) -> tuple[int, ...]:
            directories = photo.parts[:-1]
            return (
                photo.suffix.lower() in READABLE_SUFFIXES,  # Prefer a JPEG to its RAW file.
                len(hints.intersection(directories)),
                self.infer_split(photo) == split,
                -len(directories),
                # Prefer a photo to its segmentation mask.
                photo.parent.name.lower() in ("images", "jpegimages"),
                sum(a == b for a, b in zip(directories[::-1], hinted_path, strict=False)),
                photo.name == file_name,
            )

        if len(candidates) > _MAX_EXHAUSTIVE_CANDIDATE_COUNT:
            candidates = self._find_by_rare_directory(normalize_stem(name), hints) or candidates
        best, *others = sorted(candidates, key=score_candidate, reverse=True)
        if others and score_candidate(best) == score_candidate(others[0]):
            raise FileError(
                label_file,
                f"The labels match both '{best}' and '{others[0]}'. Rename one of the photos.",
            )
        return best

    def try_find_photo(
        self, name: str, label_file: Path, split: Split | None = None
    ) -> PhotoLookupResult:
        """Return the result of `find_photo`, or the `FileError` that it raises for a tie."""
        try:
            return self.find_photo(name, label_file, split)
        except FileError as error:
            return error

    def _find_by_stem(self, stem: str) -> list[Path]:
        """Return the photos with `stem`, or else those that Label Studio renamed to or from it."""
        if photos := self._photos_by_stem.get(stem):
            return photos
        stems, index = _list_upload_stems(stem), self._photos_by_upload_stem
        # Prefixes are removed on one side only, because two different ones are two uploads.
        keys = [*((upload_stem, False) for upload_stem in stems), (stems[0], True)]
        return next((index[key] for key in keys if key in index), [])

    @cached_property
    def _photos_by_upload_stem(self) -> dict[tuple[str, bool], list[Path]]:
        """The key is an upload stem, and whether a hash prefix was removed from it."""
        index: dict[tuple[str, bool], list[Path]] = defaultdict(list)
        for stem, photos in self._photos_by_stem.items():
            for prefix_count, upload_stem in enumerate(_list_upload_stems(stem)):
                index[upload_stem, prefix_count > 0] += photos
        return index

    def _find_by_rare_directory(self, stem: str, directory_names: set[str]) -> list[Path]:
        """Return the photos with `stem` under the most selective of `directory_names`.

        DJI_0001 recurs in every tower's directory, so scoring all candidates takes quadratic time.
        """
        candidate_lists = [
            candidates
            for hint in directory_names
            if (candidates := self._photos_by_stem_and_directory.get((stem, hint)))
        ]
        max_count = _MAX_EXHAUSTIVE_CANDIDATE_COUNT * min(map(len, candidate_lists), default=0)
        short_lists = (candidates for candidates in candidate_lists if len(candidates) <= max_count)
        return sorted({photo for candidates in short_lists for photo in candidates})

    @cached_property
    def _photos_by_stem_and_directory(self) -> dict[tuple[str, str], list[Path]]:
        index = defaultdict(list)
        for stem, photos in self._photos_by_stem.items():
            for photo in photos:
                for component in {*photo.parts[:-1]}:
                    index[stem, component].append(photo)
        return index
