"""The search for boxes of some photos in other photos, at a bounded cost per photo."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from linepatrol.geo.geodesy import convert_to_ecef, parse_position
from linepatrol.register.registration import Registration, SiftFeatures, extract_features
from linepatrol.register.retrieval import VisualWords, WordIndex, compute_visual_words
from linepatrol.structures.box_ops import FloatArray, compute_box_ioa, compute_box_iou
from linepatrol.utils.concurrency import map_in_order

_MAX_CANDIDATE_COUNT = 8  # The photos of one pool with which a photo is registered.
_MAX_CAMERA_DISTANCE_M = 150
_MAX_VIEW_ANGLE_DEGREES = 75
_MIN_OTHER_TOWER_INLIER_COUNT = 40  # All towers of a line have the same hardware.
_CACHED_FEATURES_COUNT = 192  # About 1 MB each.
_MIN_OVERLAP_FRACTION = 0.4
_MIN_MATCH_IOU = 0.2
_MAX_CENTER_OFFSET = 0.35  # In box sizes. The next disc of a string is at 0.5 or more.
# A box has changed if it is less similar than this although its surroundings are nearly equal.
_MAX_CHANGED_BOX_SIMILARITY = 0.5
_MIN_EQUAL_CONTEXT_SIMILARITY = 0.8


@dataclass(frozen=True, eq=False)
class MatchPhoto:
    tower: object  # Equal for the photos of one tower, and None for an unassigned photo.
    size_wh: tuple[int, int]
    pose: Sequence[float | None]  # Latitude, longitude, yaw and pitch.
    load_reference: Callable[[], bytes | None]  # None if the photo is unreadable.


@dataclass(eq=False)
class PhotoPool:
    """Photos among which a search selects. The index is built if there are too many to try."""

    photos: Sequence[MatchPhoto]
    index: WordIndex | None = None
    poses: FloatArray = field(init=False)

    def __post_init__(self) -> None:
        self.poses = np.array([*map(_encode_pose, self.photos)]).reshape(-1, 6)


class BoxQuery[KeyT](NamedTuple):
    source: MatchPhoto
    boxes: Mapping[KeyT, Sequence[float]]
    pools: Sequence[PhotoPool]


class Projection[KeyT](NamedTuple):
    """The position of a searched box in a target photo."""

    key: KeyT
    target: MatchPhoto
    xyxy: FloatArray  # Clipped to the target.
    visible_fraction: float
    similarity: float  # See `MappedBox`.
    box_similarity: float | None

    @property
    def has_box_changed(self) -> bool:
        return (
            self.box_similarity is not None
            and self.box_similarity < _MAX_CHANGED_BOX_SIMILARITY
            and self.similarity >= _MIN_EQUAL_CONTEXT_SIMILARITY
        )

    def score_box(self, xyxy: Sequence[float]) -> float:
        """Return the confidence, from 0 to 1, that `xyxy` is at this position, or 0."""
        boxes = np.array([self.xyxy, xyxy], float)
        iou = float(compute_box_iou(boxes[:1], boxes[1:])[0, 0])
        centers, sizes = (boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]
        is_centered = (abs(centers[0] - centers[1]) <= _MAX_CENTER_OFFSET * sizes.max(0)).all()
        return math.sqrt(iou * self.similarity) if iou >= _MIN_MATCH_IOU and is_centered else 0


class PhotoMatcher:
    """Runs searches. Those of one tower should be adjacent, because features are cached."""

    def __init__(self) -> None:
        self._load_features = lru_cache(_CACHED_FEATURES_COUNT)(_load_features)
        self._words: dict[MatchPhoto, VisualWords] = {}

    def run_searches[KeyT](
        self, searches: Sequence[BoxQuery[KeyT]]
    ) -> Iterator[list[Projection[KeyT]]]:
        """Yield the projections of each search."""
        # The generator runs in this thread, so no two threads build the same index.
        planned = ((search, [*self._select_targets(search)]) for search in searches)
        with closing(map_in_order(lambda pair: self._project_boxes(*pair), planned)) as results:
            yield from results

    def _select_targets[KeyT](self, search: BoxQuery[KeyT]) -> Iterator[MatchPhoto]:
        pose = _encode_pose(search.source)
        for pool in search.pools:
            indices = np.flatnonzero(_are_poses_compatible(pose, pool.poses))
            if len(indices) > _MAX_CANDIDATE_COUNT:
                if pool.index is None:
                    pool.index = WordIndex([*map_in_order(self._load_words, pool.photos)])
                scores = pool.index.score_photos(self._load_words(search.source))
                indices = indices[(-scores[indices]).argsort()[:_MAX_CANDIDATE_COUNT]]
            photos = (pool.photos[int(index)] for index in indices)
            yield from (photo for photo in photos if photo is not search.source)

    def _load_words(self, photo: MatchPhoto) -> VisualWords:
        if photo not in self._words:
            features = self._load_features(photo)
            descriptors = features.descriptors if features else np.empty((0, 128))
            self._words[photo] = compute_visual_words(descriptors)
        return self._words[photo]

    def _project_boxes[KeyT](
        self, search: BoxQuery[KeyT], targets: Sequence[MatchPhoto]
    ) -> list[Projection[KeyT]]:
        if not targets or not (source_features := self._load_features(search.source)):
            return []
        projections = []
        for target in targets:
            if not (target_features := self._load_features(target)):
                continue
            registration = Registration(source_features, target_features)
            is_same_tower = target.tower is not None and target.tower == search.source.tower
            if not is_same_tower and registration.inlier_count < _MIN_OTHER_TOWER_INLIER_COUNT:
                continue
            bounds = np.array([0, 0, *target.size_wh], float)
            for key, box in search.boxes.items():
                if mapped := registration.map_box(np.array(box, float)):
                    fraction = float(compute_box_ioa(mapped.xyxy[None], bounds[None])[0, 0])
                    if fraction >= _MIN_OVERLAP_FRACTION:
                        xyxy = mapped.xyxy.clip(0, target.size_wh * 2)
                        projections.append(Projection(key, target, xyxy, fraction, *mapped[1:]))
        return projections


def _load_features(photo: MatchPhoto) -> SiftFeatures | None:
    jpeg = photo.load_reference()
    return extract_features(jpeg, max(photo.size_wh)) if jpeg else None


def _encode_pose(photo: MatchPhoto) -> FloatArray:
    """Return the camera's ECEF position and its unit view direction, with NaN where unknown."""
    position = parse_position(*photo.pose[:2])
    yaw, pitch = np.radians(np.array(photo.pose[2:], float))
    direction = np.cos(pitch) * np.sin(yaw), np.cos(pitch) * np.cos(yaw), np.sin(pitch)
    return np.array([*(convert_to_ecef([position])[0] if position else [np.nan] * 3), *direction])


def _are_poses_compatible(pose: FloatArray, other_poses: FloatArray) -> np.ndarray:
    """A comparison with NaN is false, so an unknown position or direction excludes nothing."""
    is_far = np.linalg.norm(other_poses[:, :3] - pose[:3], axis=1) > _MAX_CAMERA_DISTANCE_M
    is_turned = other_poses[:, 3:] @ pose[3:] < math.cos(math.radians(_MAX_VIEW_ANGLE_DEGREES))
    return np.asarray(~(is_far | is_turned))
