"""Loading of a tower list, and its validation against the camera positions."""

import logging
import math
import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import compress
from pathlib import Path

import numpy as np

from linepatrol.geo.datums import DATUMS, is_in_china, to_wgs84
from linepatrol.geo.geodesy import (
    GeoPosition,
    cluster_positions,
    compute_distance_m,
    compute_nearest_distances,
    convert_to_ecef,
    parse_angle,
    parse_position,
)
from linepatrol.geo.tower import Tower
from linepatrol.geo.tower_import.columns import TowerRow
from linepatrol.geo.tower_import.reader import read_tower_rows
from linepatrol.structures.box_ops import FloatArray
from linepatrol.utils.errors import FileError, RefusedError
from linepatrol.utils.filesystem import PathLike
from linepatrol.utils.text import format_name_list, sanitize_text

_NEARBY_DISTANCE_M = 2000
_AT_TOWER_DISTANCE_M = 80
_DUPLICATE_TOLERANCE_M = 5
_OUTLIER_DISTANCE_M = 50_000
_SITE_GAP_M = 30
_MAX_SITES = 100
_OFFSET_TOLERANCE_M = 45
_CHINESE_DATUM_NAMES = ("gcj02", "GCJ-02"), ("bd09", "BD-09")

log = logging.getLogger(__name__)


def parse_tower_options(
    path: PathLike | None,
    datum: str | None,
    max_distance_m: float | None,
    get_camera_positions: Callable[[], Sequence[GeoPosition]],
) -> dict[str, object]:
    """Return the fields of a `TowerList` that a command's options replace."""
    if datum and path is None:
        raise RefusedError("Option --datum applies only to a tower list. Pass --towers too.")
    if max_distance_m is not None and not 0 < max_distance_m < np.inf:
        raise RefusedError(
            f"Option --tower-reach is {max_distance_m}. Pass a positive distance in meters."
        )
    overrides: dict[str, object] = {} if max_distance_m is None else {"tower_reach": max_distance_m}
    if path is not None:
        overrides["towers"] = tuple(read_towers(Path(path), datum, get_camera_positions()))
    return overrides


def read_towers(
    path: Path, datum: str | None, camera_positions: Sequence[GeoPosition]
) -> list[Tower]:
    """Read the tower list at `path`, and convert it to WGS 84 from `datum` or its headings' datum.

    Without either, a list that is offset from `camera_positions` is rejected: a datum offset is
    about one span long, so each photo would be assigned to a neighboring tower.
    """
    datum_key = datum and re.sub(r"[\W_]", "", datum.lower())
    if datum_key and datum_key not in DATUMS:
        raise RefusedError(f"Datum '{datum}' is unknown. Pass one of {', '.join(DATUMS)}.")
    rows = [row for row in read_tower_rows(path) if row.tower or row.latitude or row.longitude]
    if not rows:
        raise FileError(path, "File lists no tower. Add one row or point for each tower.")
    datums = [_resolve_datum(row.datum, datum_key, path) for row in rows]
    source_towers = [_parse_tower_row(row, path) for row in rows]
    towers = _deduplicate_towers([*map(_convert_tower, source_towers, datums, strict=True)], path)
    positions_by_tower = {tower: tower.position for tower in towers if tower.position}
    if not positions_by_tower:
        log.warning(
            "Tower list '%s' has no coordinates, so directories must name the towers.", path
        )
        return towers
    if unlocated_names := [str(tower) for tower in towers if not tower.position]:
        log.warning(
            "Tower list '%s' has no position for %s.", path, format_name_list(unlocated_names)
        )
    points = convert_to_ecef([*positions_by_tower.values()])
    _warn_about_outliers([*positions_by_tower], points, path)
    if camera_positions:
        site_centers = _compute_site_centers(camera_positions)
        converted_datums = {*datums} - {"wgs84"}
        _validate_against_sites(
            site_centers, [*positions_by_tower.values()], path, bool(datum or converted_datums)
        )
        source_points = convert_to_ecef(
            [tower.position for tower in source_towers if tower.position]
        )
        if converted_datums and _is_better_fit(
            compute_nearest_distances(site_centers, source_points),
            compute_nearest_distances(site_centers, points),
        ):
            fix = "Remove --datum." if datum else "Correct the datum in the headings."
            raise FileError(
                path,
                f"Towers match the photos as WGS 84, but not as {min(converted_datums)}. {fix}",
            )
    return towers


def _resolve_datum(listed_datum: str | None, option_datum: str | None, path: Path) -> str:
    if listed_datum and listed_datum not in DATUMS:
        raise FileError(
            path,
            f"Datum {listed_datum} in the header is not supported. Convert the list to WGS 84.",
        )
    if listed_datum and option_datum and listed_datum != option_datum:
        raise FileError(
            path,
            f"Header names the datum {listed_datum}, but --datum is {option_datum}. "
            "Remove --datum, or correct the header.",
        )
    return listed_datum or option_datum or "wgs84"


def _convert_tower(tower: Tower, datum: str) -> Tower:
    if datum == "wgs84" or tower.position is None:
        return tower
    return replace(tower, position=to_wgs84(tower.position, datum))


def _parse_tower_row(row: TowerRow, path: Path) -> Tower:
    if not row.tower:
        raise FileError(path, f"Found no tower number in {row.source_location}. Add one.")
    line, name = (sanitize_text(" ".join(text.split())) for text in (row.line, row.tower))
    attributes = {sanitize_text(key): sanitize_text(text) for key, text in row.attributes.items()}
    if not row.latitude and not row.longitude:
        return Tower(line, name, None, attributes)
    latitude, longitude = parse_angle(row.latitude), parse_angle(row.longitude)
    if latitude is None or longitude is None:
        text = row.latitude if latitude is None else row.longitude
        raise FileError(
            path,
            f"Value {text[:40]!r} in {row.source_location} is not an angle. "
            "Write it as 39.1734 or 39°10'24\".",
        )
    position = parse_position(latitude.degrees, longitude.degrees)
    has_swapped_axes = latitude.axis == "longitude" or longitude.axis == "latitude"
    description = f"Latitude {row.latitude} and longitude {row.longitude} in {row.source_location}"
    if has_swapped_axes or (
        position is None and parse_position(longitude.degrees, latitude.degrees)
    ):
        raise FileError(path, f"{description} are swapped. Exchange them.")
    if position is None:
        raise FileError(path, f"{description} are invalid. Use degrees, not zeros or meters.")
    return Tower(line, name, position, attributes)


def _deduplicate_towers(towers: Sequence[Tower], path: Path) -> list[Tower]:
    """Drop repeated towers, and give each line the spelling that it has first."""
    towers_by_key: dict[tuple[str, str], Tower] = {}
    lines_by_key: dict[str, str] = {}
    for listed_tower in towers:
        key = _build_name_key(listed_tower.line), _build_name_key(listed_tower.name)
        tower = replace(listed_tower, line=lines_by_key.setdefault(key[0], listed_tower.line))
        existing = towers_by_key.setdefault(key, tower)
        if existing.position is None:
            towers_by_key[key] = tower
        elif tower.position and tower.position != existing.position:
            distance_m = compute_distance_m(existing.position, tower.position)
            if distance_m > _DUPLICATE_TOLERANCE_M:
                raise FileError(
                    path,
                    f"Tower {tower} is listed at two positions {distance_m:.0f} m apart. "
                    "Correct one position, or add the line name of each tower.",
                )
    return [*towers_by_key.values()]


def _build_name_key(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold()


def _warn_about_outliers(towers: Sequence[Tower], points: FloatArray, path: Path) -> None:
    """Warn about towers far from both neighbors in the list, which suggests a mistyped digit."""
    is_far = np.linalg.norm(np.diff(points, axis=0), axis=1) > _OUTLIER_DISTANCE_M
    is_outlier = np.append(is_far, True) & np.append(True, is_far)
    if is_outlier.any() and is_outlier.mean() < 0.5:
        outlier_names = [str(towers[index]) for index in np.flatnonzero(is_outlier).tolist()]
        log.warning(
            "Tower list '%s' has towers over %d km from their neighbors. Check the position of %s.",
            path,
            _OUTLIER_DISTANCE_M // 1000,
            format_name_list(outlier_names),
        )


def _compute_site_centers(camera_positions: Sequence[GeoPosition]) -> FloatArray:
    """Return the ECEF centers of at most `_MAX_SITES` camera position clusters, shape (N, 3)."""
    clusters = cluster_positions(camera_positions, _SITE_GAP_M)
    points = convert_to_ecef(camera_positions)
    max_extent_m = max(np.ptp(points[cluster], axis=0).max() for cluster in clusters)
    if max_extent_m > 5 * _AT_TOWER_DISTANCE_M:
        # A continuous flight along the line has no distinct sites.
        clusters = [[index] for index in range(len(points))]
    stride = math.ceil(len(clusters) / _MAX_SITES)
    return np.array([points[cluster].mean(axis=0) for cluster in clusters[::stride]])


def _validate_against_sites(
    site_centers: FloatArray, towers: list[GeoPosition], path: Path, has_explicit_datum: bool
) -> None:
    """Raise if `towers` fit `site_centers` only after an axis swap, a datum change or a shift."""

    def compute_distances(positions: Sequence[GeoPosition]) -> FloatArray:
        return compute_nearest_distances(site_centers, convert_to_ecef(positions))

    baseline_distances = compute_distances(towers)
    if baseline_distances.min() > _NEARBY_DISTANCE_M:
        swapped = [GeoPosition(tower.longitude, tower.latitude) for tower in towers]
        if compute_distances(swapped).min() < _NEARBY_DISTANCE_M:
            raise FileError(path, "Latitudes and longitudes are swapped. Exchange the columns.")
        log.warning(
            "Tower list '%s' has no tower within %.0f km of a photo. Check its coordinates.",
            path,
            baseline_distances.min() / 1000,
        )
        return
    if has_explicit_datum:
        return
    site_distances = compute_nearest_distances(convert_to_ecef(towers), site_centers)
    nearby_towers = [*compress(towers, site_distances < 2 * _NEARBY_DISTANCE_M)]
    for datum, name in _CHINESE_DATUM_NAMES if is_in_china(nearby_towers[0]) else ():
        if _is_better_fit(
            compute_distances([to_wgs84(tower, datum) for tower in nearby_towers]),
            baseline_distances,
        ):
            raise FileError(
                path,
                f"Towers are offset from the photos as in the Chinese {name} datum. Pass "
                f"--datum {datum} to convert them, or --datum wgs84 if they are correct.",
            )
    if offset_m := _estimate_common_offset(
        site_centers, convert_to_ecef(nearby_towers), baseline_distances
    ):
        raise FileError(
            path,
            f"All towers are offset by about {offset_m:.0f} m from the photos, which suggests a "
            "datum such as GCJ-02. Convert them, or pass --datum wgs84 if they are correct.",
        )


def _is_better_fit(distances: FloatArray, baseline_distances: FloatArray) -> bool:
    """Return whether the median distance is short, and well under half of the baseline's."""
    threshold_m = (float(np.median(baseline_distances)) - _SITE_GAP_M) / 2
    return bool(np.median(distances) < min(_AT_TOWER_DISTANCE_M, threshold_m))


def _estimate_common_offset(
    site_centers: FloatArray, towers: FloatArray, baseline_distances: FloatArray
) -> float | None:
    """Return the length in meters of the shortest shift that aligns `towers` with most sites.

    Return None if the towers are already aligned, or if no shift aligns them.
    """
    if len(site_centers) < 3 or np.median(baseline_distances) < _AT_TOWER_DISTANCE_M:
        return None
    shifts = (towers - site_centers[:3, None]).reshape(-1, 3)
    for shift in sorted(shifts, key=np.linalg.norm):
        if _AT_TOWER_DISTANCE_M < (length_m := float(np.linalg.norm(shift))) < _NEARBY_DISTANCE_M:
            distances = compute_nearest_distances(site_centers + shift, towers)
            if np.mean(distances < _OFFSET_TOLERANCE_M) >= 0.8:
                return length_m
    return None
