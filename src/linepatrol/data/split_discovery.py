"""Discovery of each photo's train, val or test split, for any label format.

A validation photo mistaken for a training photo invalidates every metric, so all common conventions
are read: `data.yaml`, then list files such as `val.txt`, then file and directory names.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path, PureWindowsPath

from linepatrol.data.annotations import LabeledPhoto, Split
from linepatrol.data.file_index import DatasetFileIndex, infer_split_from_path, parse_split_name
from linepatrol.data.formats.yolo import YAML_SUFFIXES, read_darknet_data, read_yolo_config
from linepatrol.data.validation import DatasetIssue, IssueKind
from linepatrol.utils.errors import RefusedError
from linepatrol.utils.text import read_text

_NON_DETECTION_VOC_TASKS = ("Segmentation", "Layout", "Action")
_MAX_LIST_FILE_MB = 100
# A photo that is listed in several splits is assigned to the last of them.
_SPLIT_PRECEDENCE: tuple[Split, ...] = ("train", "test", "val")

type _SplitSource = tuple[Path, Split]  # A directory or list file, and the split that it defines.


def assign_splits(
    photos: Sequence[LabeledPhoto],
    file_index: DatasetFileIndex,
    split_by_photo: Mapping[Path, Split],
) -> tuple[list[LabeledPhoto], list[DatasetIssue]]:
    """Return `photos` with their splits set, and the issues found in the split definitions.

    `split_by_photo` contains the splits that the label files themselves state.
    """
    configured_sources, unresolved_entries = _read_configured_sources(file_index)
    sources, issues = _remove_shared_sources(configured_sources)
    declared_splits = _read_declared_splits(
        sources or _find_list_file_sources(file_index), file_index, issues
    )
    splits = [
        declared_splits.get(photo.path)
        or split_by_photo.get(photo.path)
        or file_index.infer_split(photo.label_file or photo.path)
        or file_index.infer_split(photo.path)
        for photo in photos
    ]
    if unresolved_entries and "val" not in splits:
        raise RefusedError(
            f"{unresolved_entries[0]} matches no photo under '{file_index.root}'. Correct or "
            "remove the entry."
        )
    root = file_index.root.resolve()
    root_split = parse_split_name((root.parent if root.name.lower() == "images" else root).name)
    default_split = root_split if root_split and not any(splits) else "train"
    assigned = [
        replace(p, split=split or default_split) for p, split in zip(photos, splits, strict=True)
    ]
    return assigned, issues


def _read_configured_sources(file_index: DatasetFileIndex) -> tuple[list[_SplitSource], list[str]]:
    """Return the split sources of YAML and Darknet files, and the unresolved YAML `val` entries."""
    configs = {
        config_file: read_yolo_config(config_file)
        for config_file in file_index.find_files_by_suffix(*YAML_SUFFIXES)
    }
    if file_index.find_files_by_suffix(".names") and not (
        file_index.selected_file and any(configs.values())
    ):
        configs |= {
            config_file: read_darknet_data(config_file)
            for config_file in file_index.find_files_by_suffix(".data")
        }
    sources, unresolved_entries = [], []
    for config_file, config in configs.items():
        for split, path_text in config.iter_split_paths() if config else ():
            if path := _resolve_foreign_path(path_text, config_file.parent, file_index.root):
                sources.append((path, split))
            # CVAT's .data file names a validation list that it never writes.
            elif split == "val" and config_file.suffix != ".data":
                unresolved_entries.append(
                    f"{config_file}: The val entry '{' '.join(path_text.split())}'"
                )
    # Later entries win: list files over directories, and subdirectories over their parents.
    sources.sort(
        key=lambda source: (
            source[0].is_file(),
            source[0].is_dir() and len(source[0].parts),
            _SPLIT_PRECEDENCE.index(source[1]),
        )
    )
    return sources if any(split != "train" for _, split in sources) else [], unresolved_entries


def _remove_shared_sources(
    sources: list[_SplitSource],
) -> tuple[list[_SplitSource], list[DatasetIssue]]:
    """Remove the val and test sources that are also train sources, as many YAML files have."""
    train_paths = {path for path, split in sources if split == "train"}
    shared = [(path, split) for path, split in sources if split != "train" and path in train_paths]
    issues = [
        DatasetIssue(
            path,
            IssueKind.COPY_ACROSS_PARTS,
            f"This path is configured as both train and {split}, so the dataset has no {split} "
            "split. Create one with `linepatrol data split`.",
        )
        for path, split in shared
    ]
    return [source for source in sources if source not in shared], issues


def _resolve_foreign_path(path_text: str, *base_directories: Path) -> Path | None:
    """Return the longest suffix of `path_text` that exists under one of `base_directories`.

    The leading components often belong to another computer. The suffix must imply the same split.
    """
    path = PureWindowsPath(path_text.strip())
    components = [component for component in path.parts if component not in ("..", path.anchor)]
    suffixes = (components[start:] for start in range(len(components)))
    same_split_suffixes = (
        suffix
        for suffix in suffixes
        if infer_split_from_path(*suffix) == infer_split_from_path(*components[-2:])
    )
    paths = (base.joinpath(*suffix) for suffix in same_split_suffixes for base in base_directories)
    return next(filter(Path.exists, paths), None)


def _find_list_file_sources(file_index: DatasetFileIndex) -> list[_SplitSource]:
    """Return the split sources defined by Pascal VOC and Darknet list files."""
    list_files = [
        path
        for path in file_index.find_files_by_suffix(".txt")
        if not file_index.has_matching_photo(path)
        and path.parent.name not in _NON_DETECTION_VOC_TASKS
        and "trainval" not in path.stem.lower().replace("_", "")
    ]
    sources = [
        (path, split)
        for split in _SPLIT_PRECEDENCE
        for path in list_files
        if parse_split_name(path.stem) == split
    ]
    return sources if any(split != "train" for _, split in sources) else []


def _read_declared_splits(
    sources: list[_SplitSource], file_index: DatasetFileIndex, issues: list[DatasetIssue]
) -> dict[Path, Split]:
    split_by_photo: dict[Path, Split] = {}
    train_list_by_photo: dict[Path, Path] = {}
    for path, split in sources:
        for photo in _list_source_photos(path, file_index, issues):
            if split == "train" and path.suffix:
                train_list_by_photo[photo] = path
            elif split != "train" and photo in train_list_by_photo:
                message = (
                    f"The photo is listed in both '{train_list_by_photo[photo]}' and '{path}'. "
                    "Remove it from one list."
                )
                issues.append(DatasetIssue(photo, IssueKind.COPY_ACROSS_PARTS, message, photo))
            split_by_photo[photo] = split
    return split_by_photo


def _list_source_photos(
    source_path: Path, file_index: DatasetFileIndex, issues: list[DatasetIssue]
) -> list[Path]:
    """Return the photos in the directory or list file `source_path`.

    A listed name may lack its extension or be followed by a flag.
    """
    if source_path.is_dir():
        return [
            path
            for path in file_index.photos
            if path.parts[: len(source_path.parts)] == source_path.parts
        ]
    photo_by_line = {}
    lines = read_text(source_path, _MAX_LIST_FILE_MB).splitlines()
    for line in filter(None, map(str.strip, lines)):
        names = (name for text in (line, line.split()[0]) for name in (f"{text}.jpg", text))
        photo_by_line[line] = next(
            filter(None, (file_index.find_photo(name, source_path) for name in names)), None
        )
    unmatched_lines = [line for line, photo in photo_by_line.items() if photo is None]
    if unmatched_lines and file_index.photos:
        kind = (
            IssueKind.MISSING_PHOTO
            if len(unmatched_lines) == len(photo_by_line)
            else IssueKind.UNKNOWN_NAME_ON_LIST
        )
        message = (
            f"{len(unmatched_lines)} of {len(photo_by_line)} listed names match no photo, such as "
            f"{unmatched_lines[0][:80]!r}. Correct or remove them."
        )
        issues.append(DatasetIssue(source_path, kind, message))
    return [*filter(None, photo_by_line.values())]
