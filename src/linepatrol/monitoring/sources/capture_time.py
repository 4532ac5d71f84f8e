"""The capture time of a still image, from its EXIF data, its path or its mtime."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from linepatrol.media.exif import parse_timestamp, read_capture_metadata
from linepatrol.utils.errors import PhotoError

_MAX_PATH_DEPTH = 8
_DATE = r"(?<!\d)(20\d\d)\D?(0[1-9]|1[0-2])\D?([0-3]\d)"
_HOUR, _MINUTE = r"([01]\d|2[0-3])", r"([0-5]\d)"
_DATE_AND_TIME = re.compile(rf"{_DATE}\D{{0,12}}?{_HOUR}\D?{_MINUTE}(?:\D?{_MINUTE})?")
# These are searched in the part of a path that follows its date. Group 2 is a separator.
_TIME_PATTERNS = [
    re.compile(pattern)
    for pattern in (
        # The file name has the whole time, whatever directories precede it: 06/060727.
        rf"(?<!\d){_HOUR}([-_.:h]?){_MINUTE}(?:\2|m){_MINUTE}(?:\d{{3}})?(?!\d)[^/]*$",
        # Directories have the hour and perhaps the minute: 001/jpg/06/07/27 or 001/jpg/06/07.27.
        rf"(?<!\d){_HOUR}(/)(?!\1\d\d(?!\d)){_MINUTE}[-_./]?{_MINUTE}(?!\d)[^/]*$",
        # The file name repeats the hour of its directory, and has no seconds: 06/0607.
        rf"(?<!\d){_HOUR}(/)\1{_MINUTE}(?!\d)()[^/]*$",
    )
]


def read_capture_time(path: Path, mtime: float) -> float:
    """Return Unix time from the EXIF, else from the path, else from `mtime`."""
    with suppress(PhotoError):
        if capture_time := read_capture_metadata(path).zoned_time:
            return capture_time.timestamp()
    if capture_time := parse_path_time([*path.parts[-_MAX_PATH_DEPTH:-1], path.stem]):
        return capture_time.timestamp()
    return clamp_file_time(mtime)


def parse_path_time(names: Sequence[str]) -> datetime | None:
    """Return the time in the directory names and the file stem `names`, if they hold one."""
    path_text = "/".join(names)
    candidates = [match.groups("00") for match in _DATE_AND_TIME.finditer(names[-1])]
    for date in reversed([*re.finditer(rf"{_DATE}(?!\d)", path_text)]):
        for pattern in _TIME_PATTERNS:
            if time := pattern.search(path_text, date.end()):
                candidates.append((*date.groups(), time[1], time[3], time[4] or "00"))
    candidates += (match.groups("00") for match in _DATE_AND_TIME.finditer(path_text))
    times = (parse_timestamp("{}-{}-{} {}:{}:{}".format(*fields)) for fields in candidates)
    return next(filter(None, times), None)


def clamp_file_time(mtime: float) -> float:
    """Move an unset camera clock past the start of 1970, which has no local time on Windows."""
    return max(mtime, 2 * 86400)
