"""Parsing of the position and gimbal telemetry that DJI and Autel drones record as subtitles."""

import re
from bisect import bisect_right
from collections.abc import Iterable
from pathlib import Path

from linepatrol.geo.geodesy import GeoPosition, parse_position
from linepatrol.media.exif import CaptureMetadata, parse_timestamp
from linepatrol.media.video_io import read_subtitles
from linepatrol.utils.grouping import group_by
from linepatrol.utils.text import read_text

_MAX_FILE_SIZE_MB = 100
_SIDECAR_SUFFIXES = ".SRT", ".srt", ".ASS", ".ass"
_MAX_CUE_AGE_SECONDS = 5
_MAX_FIRST_CUE_DELAY_SECONDS = 10
_SAMPLE_COUNT = 30
_NUMBER_REGEX = r"([-+]?\d{1,9}(?:\.\d+)?)"
# An SRT cue begins at its number, because some files omit or double the blank separator lines.
_CUE_SEPARATOR_PATTERN = re.compile(r"(?m)^[ \t]*\d+[ \t]*$|^Dialogue:[^,]*,")
_CUE_START_PATTERN = re.compile(
    r"(\d{1,3}):(\d\d):(\d\d)[,.](\d{1,3})(?:\s*-->|,\s*\d{1,3}:\d\d:\d\d\.)"
)
_COORDINATE_REGEX = rf"\s*(?:([NSEW])\s*:?\s*)?{_NUMBER_REGEX}([NSEW]?)\s*"
_GPS_PATTERN = re.compile(rf"(?:GPS|RTK)\s*\({_COORDINATE_REGEX},{_COORDINATE_REGEX},?([^)]*)\)")
_GIMBAL_PATTERN = re.compile(rf"G\.PRY\s*\(\s*{_NUMBER_REGEX}[^,]*,[^,]*,\s*{_NUMBER_REGEX}")


type Cue = tuple[float, str]  # The start in seconds, and the text.


class VideoTelemetry:
    def __init__(self, cues: Iterable[Cue] = ()) -> None:
        # Autel splits the values of one instant over several simultaneous cues.
        cues_by_start = group_by(cues, lambda cue: cue[0])
        self._cue_start_seconds = sorted(cues_by_start)
        self._cues = [
            "\n".join(text for _, text in reversed(cues_by_start[start])).replace(r"\N", "\n")
            for start in self._cue_start_seconds
        ]

    def get_capture_metadata(self, timestamp_seconds: float) -> CaptureMetadata:
        """Return the metadata at `timestamp_seconds`, which is empty without a nearby cue."""
        if not self._cues:
            return CaptureMetadata()
        index = max(bisect_right(self._cue_start_seconds, timestamp_seconds) - 1, 0)
        age_seconds = timestamp_seconds - self._cue_start_seconds[index]
        is_nearby = -_MAX_FIRST_CUE_DELAY_SECONDS <= age_seconds <= _MAX_CUE_AGE_SECONDS
        return _parse_cue(self._cues[index]) if is_nearby else CaptureMetadata()

    def sample_capture_metadata(self) -> list[CaptureMetadata]:
        """Return the metadata of at most `_SAMPLE_COUNT` evenly spaced cues."""
        return [*map(_parse_cue, self._cues[:: 1 + len(self._cues) // _SAMPLE_COUNT])]


def find_sidecar_file(video_path: Path) -> Path | None:
    return next(filter(Path.is_file, map(video_path.with_suffix, _SIDECAR_SUFFIXES)), None)


def read_video_telemetry(video_path: Path) -> VideoTelemetry:
    """Read the video's sidecar file, or else its embedded subtitle track."""
    if sidecar_path := find_sidecar_file(video_path):
        return read_telemetry(sidecar_path)
    return VideoTelemetry(read_subtitles(video_path))


def read_telemetry(path: Path) -> VideoTelemetry:
    return VideoTelemetry(split_cues(read_text(path, _MAX_FILE_SIZE_MB)))


def split_cues(text: str) -> list[Cue]:
    """Split SRT or ASS `text`. Cues without timecodes start at their wall-clock times."""
    cues = _CUE_SEPARATOR_PATTERN.split("\n".join(text.splitlines()))
    timecoded_cues = [
        (3600 * int(match[1]) + 60 * int(match[2]) + float(f"{match[3]}.{match[4]}"), cue)
        for cue in cues
        if (match := _CUE_START_PATTERN.search(cue))
    ]
    if timecoded_cues:
        return timecoded_cues
    dated_cues = [(time, cue) for cue in cues if (time := parse_timestamp(cue))]
    return [((time - dated_cues[0][0]).total_seconds(), cue) for time, cue in dated_cues]


def _parse_cue(cue: str) -> CaptureMetadata:
    def parse_field(name_pattern: str) -> float | None:
        match = re.search(rf"(?<![\w.])(?:{name_pattern})\s*:?\s*{_NUMBER_REGEX}", cue)
        return float(match[1]) if match else None

    gimbal = _GIMBAL_PATTERN.search(cue)
    return CaptureMetadata(
        time=parse_timestamp(cue),
        position=parse_position(parse_field("latitude"), parse_field("longt?itude"))
        or _parse_gps_position(cue),
        altitude_m=parse_field("abs_alt|altitude") or None,
        relative_altitude_m=parse_field("rel_alt|BAROMETER|ReH|H"),
        yaw_degrees=float(gimbal[2]) if gimbal else parse_field("gb_yaw"),
        pitch_degrees=float(gimbal[1]) if gimbal else parse_field("gb_pitch"),
    ).drop_invalid_values()


def _parse_gps_position(cue: str) -> GeoPosition | None:
    """Parse `GPS(longitude, latitude, ...)`. A hemisphere may precede or follow each value.

    The Matrice 300 writes the latitude first, and is recognized by an `M` after the third value.
    """
    if not (match := _GPS_PATTERN.search(cue)):
        return None
    hemispheres = match[1] or match[3], match[4] or match[6]
    longitude, latitude = (
        -abs(float(number)) if hemisphere in ("S", "W") else float(number)
        for number, hemisphere in zip(match.group(2, 5), hemispheres, strict=True)
    )
    if hemispheres[0] in ("N", "S") or (not hemispheres[0] and match[7].strip().endswith("M")):
        longitude, latitude = latitude, longitude
    return parse_position(latitude, longitude) or parse_position(longitude, latitude)
