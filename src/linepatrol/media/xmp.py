"""The camera pose and laser target in the XMP of DJI, Autel, Parrot and Skydio drones."""

import re

from linepatrol.geo.geodesy import GeoPosition, parse_position

# A property is written as an attribute or as an element.
_VALUE_PATTERN = r"""\s*(?:=\s*["']|>)\s*([^"'<>]{1,40}?)\s*["'<]"""
_NUMBER_PATTERN = re.compile(r"([-+]?\d+(?:\.\d+)?)(?:/([1-9]\d*))?")
_SKYDIO_CAMERA_PATTERN = re.compile(r":CameraOrientationNED\b(.{0,600}?)(?:/>|NED>)", re.DOTALL)


class DroneXmp:
    """Properties are matched as text, because some drones write XMP that is not valid XML."""

    def __init__(self, packet: object) -> None:
        self._text = packet.decode("latin-1") if isinstance(packet, bytes) else ""

    def get_number(self, name_pattern: str) -> float | None:
        """Return a property in DJI's namespace, or in Autel's copy of it."""
        return _find_number(self._text, f"drone(?:-dji)?:{name_pattern}")

    def get_position(self) -> GeoPosition | None:
        return parse_position(self.get_number("GpsLatitude"), self.get_number("GpsLongt?itude"))

    def get_laser_target(self) -> GeoPosition | None:
        # With another status, such as TooFar, the target is stale or is the camera's position.
        if _find_value(self._text, "LRFStatus") not in (None, "Normal"):
            return None
        return parse_position(self.get_number("LRFTargetLat"), self.get_number("LRFTargetLon"))

    def get_yaw_and_pitch(self) -> tuple[float | None, float | None]:
        """Return the camera's degrees clockwise from north, and above the horizon."""
        # Skydio's other structures, such as VehicleOrientationNED, have the same field names.
        skydio_camera = match[1] if (match := _SKYDIO_CAMERA_PATTERN.search(self._text)) else ""
        for text, name_template, pitch_offset in (
            (self._text, "drone(?:-dji)?:Gimbal{}Degree", 0),
            (self._text, "drone-parrot:Camera{}Degree", 0),
            (skydio_camera, ":{}", 0),
            (self._text, "Camera:{}", -90),  # Pix4D's schema, in which a pitch of 0 is nadir.
        ):
            yaw, pitch, roll = (
                _find_number(text, name_template.format(axis)) for axis in ("Yaw", "Pitch", "Roll")
            )
            if yaw or pitch or roll:  # A drone writes zeros when it has no gimbal readings.
                return yaw, None if pitch is None else pitch + pitch_offset
        return None, None


def _find_value(text: str, name_pattern: str) -> str | None:
    match = re.search(name_pattern + _VALUE_PATTERN, text)
    return match[1] if match else None


def _find_number(text: str, name_pattern: str) -> float | None:
    """Return the value of a property that is a decimal number or a fraction."""
    match = _NUMBER_PATTERN.fullmatch(_find_value(text, name_pattern) or "")
    return float(match[1]) / int(match[2] or 1) if match else None
