"""Geographic positions and angles, earth-centered coordinates, distances and clustering."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from linepatrol.utils.union_find import UnionFind

_EARTH_RADIUS_M = 6_371_009
_HEMISPHERES = {
    **dict.fromkeys(("N", "北纬"), ("latitude", 1)),
    **dict.fromkeys(("S", "南纬"), ("latitude", -1)),
    **dict.fromkeys(("E", "东经"), ("longitude", 1)),
    **dict.fromkeys(("W", "西经"), ("longitude", -1)),
}
_HEMISPHERE_PATTERN = "|".join(_HEMISPHERES)
_NUMBER_PATTERN = r"\d{1,9}(?:[.,]\d+)?"
_UNIT_SYMBOL_PATTERN = "[°度O˚'′’‘分\"”“秒:\\s]"  # noqa: RUF001 (º normalizes to O)
_SCIENTIFIC_NOTATION_REGEX = re.compile(r"[-+]?\d+(?:[.,]\d+E[-+]?|E[-+])\d{1,3}")
_ANGLE_REGEX = re.compile(
    rf"(?P<before>{_HEMISPHERE_PATTERN})?\s*(?P<sign>[-+−]?)\s*"  # noqa: RUF001 (a true minus sign)
    rf"(?P<parts>{_NUMBER_PATTERN}(?:(?:{_UNIT_SYMBOL_PATTERN}|-)+{_NUMBER_PATTERN}){{0,2}})"
    rf"{_UNIT_SYMBOL_PATTERN}*(?P<after>{_HEMISPHERE_PATTERN})?"
)


class GeoPosition(NamedTuple):
    """A WGS 84 position in degrees."""

    latitude: float
    longitude: float


def parse_position(latitude: float | None, longitude: float | None) -> GeoPosition | None:
    """Return None for missing or out-of-range values, and for the (0, 0) of a GPS without a fix."""
    if latitude is None or longitude is None or (latitude, longitude) == (0, 0):
        return None
    is_in_range = abs(latitude) <= 90 and abs(longitude) <= 180
    return GeoPosition(latitude, longitude) if is_in_range else None


def convert_to_ecef(positions: Sequence[GeoPosition]) -> NDArray[np.float64]:
    """Return earth-centered, earth-fixed (ECEF) coordinates in meters, shape (N, 3).

    The earth is modeled as a sphere. At the scale of a power line, chord length approximates
    surface distance.
    """
    latitude, longitude = np.radians(np.reshape(positions, (-1, 2))).T
    cos_latitude = np.cos(latitude)
    xyz = cos_latitude * np.cos(longitude), cos_latitude * np.sin(longitude), np.sin(latitude)
    return np.asarray(_EARTH_RADIUS_M * np.column_stack(xyz))


def compute_east_north_axes(
    positions: Sequence[GeoPosition],
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return the east and north unit vectors at `positions` in ECEF, each of shape (N, 3)."""
    up = convert_to_ecef(positions) / _EARTH_RADIUS_M
    longitude = np.radians([position.longitude for position in positions])
    east = np.column_stack([-np.sin(longitude), np.cos(longitude), 0 * longitude])
    return east, np.cross(up, east)


def compute_distance_m(first: GeoPosition, second: GeoPosition) -> float:
    return float(np.linalg.norm(np.subtract(*convert_to_ecef([first, second]))))


def compute_nearest_distances(
    points: NDArray[Any], reference_points: NDArray[Any]
) -> NDArray[np.float64]:
    """Return the distance from each of `points` (N, 3) to the nearest `reference_points` (M, 3)."""
    return np.array([np.linalg.norm(reference_points - point, axis=1).min() for point in points])


def cluster_positions(positions: Sequence[GeoPosition], gap_m: float) -> list[list[int]]:
    """Return the indices of each single-linkage cluster. Clusters are more than `gap_m` apart."""
    if not positions:
        return []
    points, clusters = convert_to_ecef(positions), UnionFind(len(positions))
    # Sweep along the axis of greatest extent, to avoid comparing all pairs.
    sweep_values = points[:, np.ptp(points, axis=0).argmax()]
    order = sweep_values.argsort()
    ends = np.searchsorted(sweep_values[order], sweep_values[order] + gap_m, side="right")
    for start, end in enumerate(ends):
        candidates = order[start:end]
        clusters.union_items(
            candidates[np.linalg.norm(points[candidates] - points[candidates[0]], axis=1) <= gap_m]
        )
    return clusters.list_groups()


class ParsedAngle(NamedTuple):
    degrees: float
    axis: str | None  # `latitude` or `longitude`, if the text names a hemisphere.


def parse_angle(text: str) -> ParsedAngle | None:
    """Parse text such as `-39.17`, `39°10'24"N` or `北纬39度10分`. Return None if it is invalid."""
    text = unicodedata.normalize("NFKC", text[:80].replace("\xb4", "'")).upper().strip(" \t'")
    if _SCIENTIFIC_NOTATION_REGEX.fullmatch(text):
        return ParsedAngle(float(text.replace(",", ".")), None)
    match = _ANGLE_REGEX.fullmatch(text)
    if not match or (match["before"] and match["after"]):
        return None
    parts = [float(part.replace(",", ".")) for part in re.findall(_NUMBER_PATTERN, match["parts"])]
    if any(part % 1 for part in parts[:-1]) or any(part > 60 for part in parts[1:]):
        return None
    axis, sign = _HEMISPHERES.get(match["before"] or match["after"], (None, 1))
    degrees = sum(part / 60**index for index, part in enumerate(parts))
    return ParsedAngle(degrees * (sign if match["sign"] in ("", "+") else -1), axis)
