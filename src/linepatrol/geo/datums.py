"""Conversion between WGS 84 and the Chinese map datums GCJ-02 and BD-09."""

import math

from linepatrol.geo.geodesy import GeoPosition

DATUMS = ("wgs84", "gcj02", "bd09")

# The Krasovsky ellipsoid, on which the GCJ-02 offset is defined.
_SEMI_MAJOR_AXIS_M = 6_378_245
_ECCENTRICITY_SQUARED = 0.00669342162296594


def to_wgs84(position: GeoPosition, datum: str) -> GeoPosition:
    """Convert `position` from `datum` to WGS 84. Positions outside China are unchanged."""
    if not is_in_china(position):
        return position
    # The offset has no closed-form inverse, but varies so slowly that a few iterations converge.
    estimate = position
    for _ in range(4):
        shifted = from_wgs84(estimate, datum)
        estimate = GeoPosition(
            *(e + p - s for e, p, s in zip(estimate, position, shifted, strict=True))
        )
    return estimate


def from_wgs84(position: GeoPosition, datum: str) -> GeoPosition:
    if datum == "wgs84":
        return position
    gcj02 = _convert_wgs84_to_gcj02(position)
    return _convert_gcj02_to_bd09(gcj02) if datum == "bd09" else gcj02


def is_in_china(position: GeoPosition) -> bool:
    """Return whether `position` is in the bounding rectangle where the Chinese datums apply."""
    return 0.8 < position.latitude < 55.9 and 72 < position.longitude < 137.9


def _convert_wgs84_to_gcj02(position: GeoPosition) -> GeoPosition:
    def sum_sinusoids(value: float, *terms: tuple[float, float]) -> float:
        """Return 2/3 of the sum of the sinusoids, whose `terms` are (amplitude, frequency)."""
        return 2 / 3 * sum(a * math.sin(value * math.pi * f) for a, f in terms)

    x, y = position.longitude - 105, position.latitude - 35
    common_term = 0.1 * x * y + sum_sinusoids(x, (20, 6), (20, 2))
    north_m = -100 + 2 * x + 3 * y + 0.2 * y * y + 0.2 * math.sqrt(abs(x)) + common_term
    north_m += sum_sinusoids(y, (20, 1), (40, 1 / 3), (160, 1 / 12), (320, 1 / 30))
    east_m = 300 + x + 2 * y + 0.1 * x * x + 0.1 * math.sqrt(abs(x)) + common_term
    east_m += sum_sinusoids(x, (20, 1), (40, 1 / 3), (150, 1 / 12), (300, 1 / 30))

    latitude = math.radians(position.latitude)
    curvature_term = 1 - _ECCENTRICITY_SQUARED * math.sin(latitude) ** 2
    meridian_radius = _SEMI_MAJOR_AXIS_M * (1 - _ECCENTRICITY_SQUARED) / curvature_term**1.5
    parallel_radius = _SEMI_MAJOR_AXIS_M * math.cos(latitude) / math.sqrt(curvature_term)
    return GeoPosition(
        position.latitude + math.degrees(north_m / meridian_radius),
        position.longitude + math.degrees(east_m / parallel_radius),
    )


def _convert_gcj02_to_bd09(gcj02: GeoPosition) -> GeoPosition:
    y, x = gcj02
    radius = math.hypot(x, y) + 0.00002 * math.sin(math.radians(3000 * y))
    angle = math.atan2(y, x) + 0.000003 * math.cos(math.radians(3000 * x))
    return GeoPosition(radius * math.sin(angle) + 0.006, radius * math.cos(angle) + 0.0065)
