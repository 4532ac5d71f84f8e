"""Capture time, position and camera pose from EXIF and XMP. Any tag may be missing or wrong."""

import math
import re
import struct
from collections.abc import Mapping
from datetime import datetime, timedelta, timezone
from pathlib import Path
from typing import Any, NamedTuple, Self

from PIL import Image
from PIL.ExifTags import GPS, IFD, Base

from linepatrol.geo.geodesy import GeoPosition, parse_position
from linepatrol.media.image_io import open_image, read_exif
from linepatrol.media.xmp import DroneXmp

_UTC_OFFSET_PATTERN = re.compile(r"([-+])(0\d|1[0-4]):?([0-5]\d)")
_MIN_YEAR = 2005  # A camera whose clock was never set reports 1970, 1980 or 2000.
_MAX_YEAR = 2200
_MAX_ALTITUDE_M = 20_000
_BELOW_SEA_LEVEL_REFS = (1, b"\x01", 3, b"\x03")  # GPSAltitudeRef values; Exif 3.0 added 3.


class CaptureMetadata(NamedTuple):
    time: datetime | None = None  # The camera's local time, without a time zone.
    position: GeoPosition | None = None
    altitude_m: float | None = None  # Above sea level.
    relative_altitude_m: float | None = None  # Above the takeoff point.
    yaw_degrees: float | None = None  # Clockwise from north.
    pitch_degrees: float | None = None  # Above the horizon.
    utc_offset_minutes: int | None = None  # Of `time`.
    laser_target: GeoPosition | None = None  # The point that the rangefinder measured.

    @property
    def subject_position(self) -> GeoPosition | None:
        """The best known position of what the photo shows."""
        return self.laser_target or self.position

    @property
    def zoned_time(self) -> datetime | None:
        """`time` with its UTC offset. It is naive if the camera recorded no offset."""
        if self.time is None or self.utc_offset_minutes is None:
            return self.time
        return self.time.replace(tzinfo=timezone(timedelta(minutes=self.utc_offset_minutes)))

    def drop_invalid_values(self) -> Self:
        return self._replace(
            altitude_m=_discard_out_of_range(self.altitude_m, _MAX_ALTITUDE_M),
            relative_altitude_m=_discard_out_of_range(self.relative_altitude_m, _MAX_ALTITUDE_M),
            yaw_degrees=_discard_out_of_range(self.yaw_degrees, 360),
            pitch_degrees=_discard_out_of_range(self.pitch_degrees, 180),
        )


def read_capture_metadata(path: Path, content: bytes | None = None) -> CaptureMetadata:
    with open_image(path, content) as image:
        gps_tags = _read_exif_tags(image, IFD.GPSInfo)
        exif_tags = _read_exif_tags(image, IFD.Exif)
        xmp = DroneXmp(image.info.get("xmp"))
        time = exif_tags.get(Base.DateTimeOriginal) or _read_exif_tags(image).get(Base.DateTime)
    offset_tag = Base.OffsetTimeOriginal if Base.DateTimeOriginal in exif_tags else Base.OffsetTime
    yaw, pitch = xmp.get_yaw_and_pitch()
    heading = (
        xmp.get_number("FlightYawDegree")
        or _parse_finite_float(gps_tags.get(GPS.GPSImgDirection))
        or None
    )
    is_below_sea_level = gps_tags.get(GPS.GPSAltitudeRef) in _BELOW_SEA_LEVEL_REFS
    altitude = (_parse_finite_float(gps_tags.get(GPS.GPSAltitude)) or 0) * (
        -1 if is_below_sea_level else 1
    )
    exif_position = parse_position(
        _parse_dms_degrees(gps_tags.get(GPS.GPSLatitude), gps_tags.get(GPS.GPSLatitudeRef)),
        _parse_dms_degrees(gps_tags.get(GPS.GPSLongitude), gps_tags.get(GPS.GPSLongitudeRef)),
    )
    return CaptureMetadata(
        time=parse_timestamp(str(time)),
        position=exif_position or xmp.get_position(),
        altitude_m=altitude or xmp.get_number("AbsoluteAltitude") or None,
        relative_altitude_m=xmp.get_number("RelativeAltitude"),
        yaw_degrees=heading if yaw is None else yaw,
        pitch_degrees=pitch,
        utc_offset_minutes=_parse_utc_offset_minutes(str(exif_tags.get(offset_tag))),
        laser_target=xmp.get_laser_target(),
    ).drop_invalid_values()


def parse_timestamp(text: str) -> datetime | None:
    """Return the first year-first timestamp in `text`, or None if it is missing or implausible."""
    if not (match := re.search(r"(\d{4})\D(\d\d?)\D(\d\d?)\D(\d\d?):(\d\d):(\d\d)", text)):
        return None
    try:
        time = datetime.strptime(" ".join(match.groups()), "%Y %m %d %H %M %S")
    except ValueError:
        return None
    return time if _MIN_YEAR <= time.year <= _MAX_YEAR else None


def _parse_utc_offset_minutes(text: str) -> int | None:
    if not (match := _UTC_OFFSET_PATTERN.match(text)):
        return None
    return (60 * int(match[2]) + int(match[3])) * (-1 if match[1] == "-" else 1)


def _read_exif_tags(image: Image.Image, ifd: IFD | None = None) -> Mapping[int, Any]:
    """Return the tags of `ifd` or of the root IFD. Pillow returns none if any tag is malformed."""
    try:
        return read_exif(image).get_ifd(ifd) if ifd else dict(read_exif(image))
    except LookupError, ValueError, struct.error:
        return {}


def _discard_out_of_range(value: float | None, max_magnitude: float) -> float | None:
    return value if abs(value or 0) <= max_magnitude else None


def _parse_dms_degrees(dms: object, hemisphere: object) -> float | None:
    if not isinstance(dms, tuple) or len(dms) != 3:
        return None
    degrees, minutes, seconds = map(_parse_finite_float, dms)
    if degrees is None or minutes is None or seconds is None:
        return None
    is_negative = str(hemisphere).upper().startswith(("S", "W"))  # Some writers pad it.
    return (degrees + minutes / 60 + seconds / 3600) * (-1 if is_negative else 1)


def _parse_finite_float(value: Any) -> float | None:
    try:
        return float(value) if math.isfinite(value) else None
    except TypeError, ZeroDivisionError:
        return None
