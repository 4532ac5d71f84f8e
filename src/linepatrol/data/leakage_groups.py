"""Grouping of photos that show the same scene, to prevent leakage between splits."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path

from linepatrol.data.annotations import LabeledPhoto
from linepatrol.data.deduplication import union_duplicates
from linepatrol.data.file_index import parse_split_name
from linepatrol.data.overlapping_crops import CropFinder, Keypoints
from linepatrol.geo.config import DEFAULT_TOWER_GAP_M
from linepatrol.geo.geodesy import cluster_positions
from linepatrol.media.exif import read_capture_metadata
from linepatrol.media.perceptual_hash import PerceptualHash
from linepatrol.utils.grouping import group_by
from linepatrol.utils.union_find import UnionFind

_ROBOFLOW_SUFFIX_PATTERN = re.compile(r"(_(jpe?g|png))?\.rf\.[0-9a-f]+$", re.IGNORECASE)
_VIDEO_KEYWORD_PATTERN = re.compile(
    r"(?<![a-z])(frame|video|vid|clip|mp4|mov|avi|mkv)s?(?![a-z])|帧|视频"
)
# Matches a prefix such as `DJI_0042_`, which precedes a frame number.
_NUMBERED_SERIES_PATTERN = re.compile(r"\d[\W_]+[a-z]*[\W_]*$")


def group_related_photos(
    photos: Sequence[LabeledPhoto],
    fingerprints: Mapping[Path, PerceptualHash],
    tower_gap_m: float = DEFAULT_TOWER_GAP_M,
    keypoints: Mapping[Path, Keypoints] | None = None,
) -> list[list[LabeledPhoto]]:
    """Group near-duplicates, photos of one tower and frames of one video, in input order.

    With `keypoints`, overlapping crops of one photo are grouped too.
    """
    paths = [photo.path for photo in photos]
    groups = UnionFind(len(photos))
    for members in (
        *(_group_by_tower(paths, tower_gap_m) if tower_gap_m else ()),
        *_group_by_video(paths),
        *_group_by_roboflow_source(paths),
    ):
        groups.union_items(members)
    union_duplicates(groups, [fingerprints[path] for path in paths])
    if keypoints:
        finder = CropFinder([keypoints[path] for path in paths])
        for first, second in finder.list_candidates():
            is_grouped = groups.group_ids[first] == groups.group_ids[second]
            if not is_grouped and finder.measure_overlap(first, second):
                groups.union_items([first, second])
    return [[photos[index] for index in members] for members in groups.list_groups()]


def has_video_keyword(text: str) -> bool:
    return _VIDEO_KEYWORD_PATTERN.search(text.lower()) is not None


def parse_roboflow_source(path: Path) -> str | None:
    """Return the stem of the photo from which Roboflow generated `path`, or None.

    Roboflow's crops and shears defeat perceptual hashing, but it keeps the source file name.
    """
    source = _ROBOFLOW_SUFFIX_PATTERN.sub("", path.stem)
    return source if source != path.stem else None


def _group_by_tower(paths: Sequence[Path], tower_gap_m: float) -> list[list[int]]:
    position_by_index = {
        index: position
        for index, path in enumerate(paths)
        if (position := read_capture_metadata(path).position)
    }
    clusters = cluster_positions([*position_by_index.values()], tower_gap_m)
    photo_indices = [*position_by_index]
    return [[photo_indices[index] for index in cluster] for cluster in clusters]


def _group_by_video(paths: Sequence[Path]) -> Iterator[list[int]]:
    """Yield the indices of each video's frames.

    Frames share a directory, ignoring split names, and their stems differ only in a trailing
    number.
    """
    indices_by_series, strip_splits = defaultdict(list), cache(_strip_split_components)
    for index, path in enumerate(paths):
        stem = (parse_roboflow_source(path) or path.stem).lower()
        if (prefix := stem.rstrip("0123456789")) != stem:
            indices_by_series[strip_splits(path.parent), prefix].append(index)
    for (directory, prefix), indices in indices_by_series.items():
        is_likely_video = _NUMBERED_SERIES_PATTERN.search(prefix) or any(
            map(has_video_keyword, directory[-2:])
        )
        is_video = has_video_keyword(f"{paths[indices[0]].parent.name} {prefix}")
        # A series that contains most photos is probably a naming scheme, not a video.
        if is_video or (is_likely_video and len(indices) <= len(paths) / 2):
            yield indices


def _strip_split_components(directory: Path) -> tuple[str, ...]:
    return tuple(component for component in directory.parts if not parse_split_name(component))


def _group_by_roboflow_source(paths: Sequence[Path]) -> list[list[int]]:
    indices_by_source = group_by(range(len(paths)), lambda i: parse_roboflow_source(paths[i]))
    return [indices for source, indices in indices_by_source.items() if source]
