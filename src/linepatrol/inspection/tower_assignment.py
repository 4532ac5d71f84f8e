"""Assignment of photos to towers, by directory name, laser target, or camera position and heading.

A run may hold several flights, each with its own tower list. A photo uses the run's default list
unless it is pinned to another one.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import batched
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from linepatrol.geo.config import DEFAULT_TOWER_GAP_M
from linepatrol.geo.geodesy import (
    GeoPosition,
    cluster_positions,
    compute_distance_m,
    compute_east_north_axes,
    convert_to_ecef,
)
from linepatrol.geo.tower import Site, Tower
from linepatrol.geo.tower_names import TowerNameMatcher
from linepatrol.storage.records import EventImage, Location, PhotoRecord, TowerList
from linepatrol.storage.run_store import RunStore
from linepatrol.structures.box_ops import FloatArray
from linepatrol.utils.grouping import group_by
from linepatrol.utils.text import sanitize_text

_NADIR_PITCH_DEGREES = -75  # Below this pitch, the heading does not indicate the subject.
_BEHIND_CAMERA_COST_FACTOR = 4  # A tower behind the camera counts as this many times as far.
_MISMATCH_DISTANCE_M = 500
_MAX_BLOCK_PAIR_COUNT = 2**20  # Of photos and towers. It bounds the memory for a long list.

type TowerChanges = Mapping[str, object]  # New values for fields of `TowerList`.


class TowerAssignment(NamedTuple):
    tower: Location | None = None
    method: Literal["directory", "position", "reviewer"] | None = None
    distance_m: float | None = None  # From the camera to its tower, or else to the nearest.

    @property
    def has_position_mismatch(self) -> bool:
        """Whether the photo's position is far from the tower that its directory names."""
        return self.method == "directory" and (self.distance_m or 0) > _MISMATCH_DISTANCE_M


def assign_towers(
    store: RunStore, photos: Sequence[PhotoRecord]
) -> tuple[list[Tower], dict[int, TowerAssignment]]:
    """Return the towers of the lists in use, and the assignment of each photo by its number."""
    groups = _group_by_list(store, photos)
    default = store.towers.get_default_list()
    all_towers = [*dict.fromkeys(t for listed in (*groups, default) for t in listed.towers)]
    assignments: dict[int, TowerAssignment] = {}
    for tower_list, members in groups.items():
        assignments |= assign_photos_to_towers(members, tower_list.towers, tower_list.tower_reach)
        if len(all_towers) > len(tower_list.towers):
            unlisted = [
                p for p in members if not (tower_list.towers and assignments[p.number].tower)
            ]
            nearby = _assign_by_position(unlisted, all_towers, tower_list.tower_reach)
            assignments |= {number: match for number, match in nearby.items() if match.tower}
    assigned_towers = {assignment.tower for assignment in assignments.values()}
    used_lists = [
        tower_list
        for tower_list in (*groups, default)
        if tower_list == default or not assigned_towers.isdisjoint(tower_list.towers)
    ]
    return [*dict.fromkeys(t for used in used_lists for t in used.towers)], assignments


def assign_photos_to_towers(
    photos: Sequence[PhotoRecord], towers: Sequence[Tower], max_distance_m: float
) -> dict[int, TowerAssignment]:
    """Return each photo's tower by photo number, or an inferred site if `towers` is empty."""
    if not towers:
        return _assign_to_inferred_sites(photos)
    by_position = _assign_by_position(photos, towers, max_distance_m)
    match_directory = cache(TowerNameMatcher(towers).match_directory)

    def assign_photo(photo: PhotoRecord) -> TowerAssignment:
        if tower := match_directory(photo.file.relative_directory):
            position = photo.capture_metadata.position
            distance_m = (
                compute_distance_m(position, tower.position)
                if position and tower.position
                else None
            )
            return TowerAssignment(tower, "directory", distance_m)
        return by_position.get(photo.number, TowerAssignment())

    return {photo.number: assign_photo(photo) for photo in photos}


def assign_to_cameras(
    images: Iterable[EventImage], locations: Iterable[Location | None]
) -> dict[int, TowerAssignment]:
    """Return each image's camera by image number.

    A location that has the camera's name, but no line or position, replaces the camera, which is
    assumed to be mounted there.
    """
    by_name = {x.name: x for x in locations if x and not x.line and not x.position}
    return {
        image.number: TowerAssignment(by_name.get(image.camera.name, image.camera))
        for image in images
    }


def select_default_list(store: RunStore, paths: Collection[Path], changes: TowerChanges) -> None:
    """Set the tower list for new photos, and pin older photos to theirs.

    That list is the one that the absolute `paths` were last inspected with, updated by `changes`.
    """
    photos = store.images.list_photos(current_only=False)
    list_id = next((p.tower_list_id for p in reversed(photos) if p.file.location in paths), None)
    _replace_default(store, _load_list(store, list_id), changes)


def update_flight_lists(
    store: RunStore, digests: Collection[str], sources: Collection[Path], changes: TowerChanges
) -> None:
    """Apply `changes` to the photos with these `digests`.

    Where that corrects their list, it also applies to the list's other photos from the same
    directory tree, such as those of an earlier SD card, unless they are out of its reach. New
    towers that fit only other flights' photos are not applied.
    """
    groups = _group_by_list(store, store.images.list_photos(current_only=False))
    inspected = {key: [p for p in group if p.digest in digests] for key, group in groups.items()}
    for tower_list, updated in _plan_list_updates(inspected, changes).items():
        members, selected = groups[tower_list], inspected[tower_list]
        if updated == tower_list or not selected:
            continue
        related = [p for p in members if p.digest not in digests and p.file.is_related_to(sources)]
        selected += [photo for photo in related if not photo.capture_metadata.position]
        _assign_list(store, selected + _filter_in_reach(related, updated), updated)


def update_run_lists(store: RunStore, changes: TowerChanges) -> None:
    """Apply `changes` to all flights, but not new towers that fit only other flights' photos."""
    _replace_default(store, store.towers.get_default_list(), changes)
    groups = _group_by_list(store, store.images.list_photos(current_only=False))
    for tower_list, updated in _plan_list_updates(groups, changes).items():
        _assign_list(store, groups[tower_list], updated)


def _assign_by_position(
    photos: Sequence[PhotoRecord], towers: Sequence[Tower], max_distance_m: float
) -> dict[int, TowerAssignment]:
    """Assign each photo to the tower nearest to its laser target, or else to its camera.

    A tower must be within `max_distance_m`, and those ahead of the camera are preferred. The keys
    are the numbers of the photos that have a position.
    """
    if not (positions := {tower: tower.position for tower in towers if tower.position}):
        return {}
    candidates, tower_points = [*positions], convert_to_ecef([*positions.values()])
    cameras = {
        p.number: (position, _get_heading(p)) for p, position in _pair_with_positions(photos)
    }
    assignments = {
        number: TowerAssignment(distance_m=distance_m)
        if index is None
        else TowerAssignment(candidates[index], "position", distance_m)
        for number, index, distance_m in _find_nearest(cameras, tower_points, max_distance_m)
    }
    targets = {p.number: (t, np.nan) for p in photos if (t := p.capture_metadata.laser_target)}
    for number, index, _ in _find_nearest(targets, tower_points, max_distance_m):
        if index is not None:  # A beam that misses the tower can hit the ground far behind it.
            tower, (origin, _) = candidates[index], cameras.get(number, targets[number])
            distance_m = compute_distance_m(origin, positions[tower])
            assignments[number] = TowerAssignment(tower, "position", distance_m)
    return assignments


def _find_nearest(
    poses: Mapping[int, tuple[GeoPosition, float]], tower_points: FloatArray, max_distance_m: float
) -> Iterator[tuple[int, int | None, float]]:
    """Yield the key of each (position, yaw), and the index of its tower and the distance to it.

    If no tower is in reach, the index is None and the distance is that of the nearest.
    """
    block_size = max(_MAX_BLOCK_PAIR_COUNT // len(tower_points), 1)
    for keys in batched(poses, block_size, strict=False):
        positions, yaw_degrees = zip(*(poses[key] for key in keys), strict=True)
        cameras, (easts, norths) = convert_to_ecef(positions), compute_east_north_axes(positions)
        yaws = np.radians(yaw_degrees)[:, None]
        headings = np.nan_to_num(np.sin(yaws) * easts + np.cos(yaws) * norths)
        # A local origin keeps the expanded squares precise to well below a metre.
        cameras, points = cameras - cameras[0], tower_points - cameras[0]
        squares = (
            (cameras**2).sum(axis=1)[:, None] + (points**2).sum(axis=1) - 2 * cameras @ points.T
        )
        distances = np.sqrt(squares.clip(0))  # (photos, towers)
        forward_m = headings @ points.T - (headings * cameras).sum(axis=1, keepdims=True)
        costs = distances + (_BEHIND_CAMERA_COST_FACTOR - 1) / 2 * (distances - forward_m)
        best_indices = np.where(distances <= max_distance_m, costs, np.inf).argmin(axis=1)
        for key, distances_m, index in zip(keys, distances, best_indices.tolist(), strict=True):
            if distances_m[index] <= max_distance_m:
                yield key, index, float(distances_m[index])
            else:
                yield key, None, float(distances_m.min())


def _pair_with_positions(photos: Iterable[PhotoRecord]) -> list[tuple[PhotoRecord, GeoPosition]]:
    """Return each photo that has a position, with that position."""
    return [(p, p.capture_metadata.position) for p in photos if p.capture_metadata.position]


def _get_heading(photo: PhotoRecord) -> float:
    """Return the camera's yaw in degrees, or NaN if it is unknown or the camera looks down."""
    yaw, pitch = photo.capture_metadata.yaw_degrees, photo.capture_metadata.pitch_degrees
    return yaw if yaw is not None and (pitch or 0) > _NADIR_PITCH_DEGREES else np.nan


def _assign_to_inferred_sites(photos: Sequence[PhotoRecord]) -> dict[int, TowerAssignment]:
    """Cluster the photos into sites by position, or by directory where they have no position.

    A site that coincides with a directory takes its name. Any other site is named after its first
    photo, so that adding photos does not rename it.
    """
    directories = {photo.file.relative_directory for photo in photos}
    are_names_unique = len({directory.name for directory in directories}) == len(directories)
    names = {d: sanitize_text(d.name if are_names_unique else d.as_posix()) for d in directories}

    located = _pair_with_positions(photos)
    directory_counts = Counter(photo.file.relative_directory for photo, _ in located)
    assignments: dict[int, TowerAssignment] = {}
    sites_by_name = {}
    for indices in cluster_positions([position for _, position in located], DEFAULT_TOWER_GAP_M):
        members, positions = zip(*(located[index] for index in indices), strict=True)
        directory = members[0].file.relative_directory
        member_counts = Counter(photo.file.relative_directory for photo in members)
        is_whole_directory = member_counts == {directory: directory_counts[directory]}
        name = names[directory] if is_whole_directory else f"S{members[0].number}"
        sites_by_name[name] = site = Site(name, GeoPosition(*np.median(positions, axis=0).tolist()))
        assignments |= {photo.number: TowerAssignment(site, "position") for photo in members}
    for photo in photos:
        name = names[photo.file.relative_directory]
        site = sites_by_name.get(name, Site(name, None))
        assignments.setdefault(photo.number, TowerAssignment(site, "directory"))
    return assignments


def _plan_list_updates(
    groups: Mapping[TowerList, Sequence[PhotoRecord]], changes: TowerChanges
) -> dict[TowerList, TowerList]:
    """Map each list to its updated version, unless new towers reach only other lists' photos."""
    updates = {tower_list: tower_list.model_copy(update=changes) for tower_list in groups}
    fitting = {old for old, new in updates.items() if _filter_in_reach(groups[old], new)}
    if "towers" not in changes or not fitting:
        return updates
    return {
        old: new
        for old, new in updates.items()
        if old in fitting or not any(photo.capture_metadata.position for photo in groups[old])
    }


def _load_list(store: RunStore, list_id: int | None) -> TowerList:
    return store.towers.get_default_list() if list_id is None else store.towers.get_list(list_id)


def _replace_default(store: RunStore, base: TowerList, changes: TowerChanges) -> None:
    default, previous = base.model_copy(update=changes), store.towers.get_default_list()
    if default != previous or "towers" in changes:  # Equal towers may have new attributes.
        store.towers.set_default_list(default)
    if default != previous:
        photos = store.images.list_photos(current_only=False)
        _assign_list(store, (photo for photo in photos if photo.tower_list_id is None), previous)


def _assign_list(store: RunStore, photos: Iterable[PhotoRecord], tower_list: TowerList) -> None:
    is_default = tower_list == store.towers.get_default_list()
    list_id = None if is_default else store.towers.save_list(tower_list)
    store.images.set_tower_list((photo.number for photo in photos), list_id)
    store.config.increment_revision()


def _group_by_list(
    store: RunStore, photos: Iterable[PhotoRecord]
) -> dict[TowerList, list[PhotoRecord]]:
    groups: dict[TowerList, list[PhotoRecord]] = defaultdict(list)
    # Group by ID first, because hashing a tower list for each photo would be slow.
    for list_id, members in group_by(photos, lambda photo: photo.tower_list_id).items():
        groups[_load_list(store, list_id)] += members
    return groups


def _filter_in_reach(photos: Sequence[PhotoRecord], tower_list: TowerList) -> list[PhotoRecord]:
    assignments = _assign_by_position(photos, tower_list.towers, tower_list.tower_reach)
    return [photo for photo in photos if assignments.get(photo.number, TowerAssignment()).tower]
