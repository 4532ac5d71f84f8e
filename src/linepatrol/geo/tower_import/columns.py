"""The columns of a tower list, and the headings that name them."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

MAX_COLUMN_COUNT = 200

_MAX_HEADING_LENGTH = 80
_WORD_PATTERN = re.compile(r"[A-Za-z]+|[^\0-\x7f]")
_ID_SUFFIX_PATTERN = "(no|nr|num|number|name|id)?"
# The patterns of each column are in order of priority.
_HEADING_PATTERNS = {
    "line": (
        f"line{_ID_SUFFIX_PATTERN}|(所属)?线路(名称?)?",
        f"(circuit|feeder){_ID_SUFFIX_PATTERN}|线路编号",
    ),
    "tower": (
        f"(tower|pole|pylon|structure){_ID_SUFFIX_PATTERN}|(运行)?(杆塔|塔|杆)编?号",
        "(杆塔|塔)(名称?)?",
        "name|名称",
        "id|no|number|编号",
    ),
    "latitude": ("(gps|tower)?lat(itude)?|.{0,4}纬度|北纬",),
    "longitude": ("(gps|tower)?(lo?ng?|longt?itude)|.{0,4}经度|东经",),
}
_LOCAL_DATUM_NAMES = (
    *("nad27", "ed50", "osgb36", "agd66", "agd84", "sad69", "psad56", "nzgd49", "ch1903"),
    *("twd67", "arc1960", "bessel", "dhdn", "kalianpur"),
)
_DATUM_PATTERNS = {
    "wgs84": "wgs(?:19)?84|cgcs2000|etrs89|nad83|gda(?:94|2020)",  # All are within about 2 m.
    "gcj02": "gcj(?:02)?|gaode|amap|高德|腾讯|火星|国测局",
    "bd09": "bd09(?:ll)?|baidu|百度|(?<=lat|lon|lng|ude)bd$|^bd(?=lat|lon|lng)",
    **{name: name for name in _LOCAL_DATUM_NAMES},
    "tokyo": "tokyodatum|(?<=lat|lon|lng|ude)tokyo",  # A title can name the city.
    "pulkovo": r"pulkovo(?:19\d\d)?|sk42",
    "beijing54": "(?:beijing|bj|北京)(?:19)?54(?![0-9])",
    "xian80": "(?:xian|西安)(?:19)?80(?![0-9])",
}
_DATUM_HEADING_PATTERN = re.compile("datum|crs|coordinatesystem|坐标系统?|坐标类型")
_ANY_DATUM_PATTERN = "|".join(_DATUM_PATTERNS.values())


class TowerRow(NamedTuple):
    source_location: str  # For error messages, such as `row 7`.
    line: str
    tower: str
    latitude: str
    longitude: str
    attributes: dict[str, str]
    datum: str | None = None  # The one that the list names, which may be unsupported.


def find_columns(headings: Sequence[str]) -> dict[str, list[int]]:
    """Map each column name to the indices of the `headings` that match its best pattern."""
    matches = [_match_heading(heading) for heading in headings[:MAX_COLUMN_COUNT]]
    columns: dict[str, list[int]] = {}
    for name, priority in sorted(set(filter(None, matches))):
        columns.setdefault(
            name, [i for i, match in enumerate(matches) if match == (name, priority)]
        )
    return columns


def find_datums(texts: Iterable[str]) -> set[str]:
    """Return the datums that `texts` name."""
    keys = "\n".join(map(_build_key, texts))
    return {
        datum
        for datum, pattern in _DATUM_PATTERNS.items()
        if re.search(pattern, keys, re.MULTILINE)
    }


def find_title_datums(texts: Iterable[str]) -> set[str]:
    """Return the datums that begin at a word of `texts`, so that `Area map` does not name Amap."""
    keys = [
        _build_key(text[word.start() :])
        for text in texts
        for word in _WORD_PATTERN.finditer(text[:_MAX_HEADING_LENGTH])
    ]
    return {
        datum
        for datum, pattern in _DATUM_PATTERNS.items()
        if any(re.match(pattern, key) for key in keys)
    }


def find_row_datum(attributes: Mapping[str, str]) -> str | None:
    """Return the datum in a row's column such as `datum` or `坐标系`, if it has one."""
    values = [value for heading, value in attributes.items() if _is_datum_heading(heading)]
    return min(find_datums(values), default=None) if values else None


def normalize_heading(heading: str) -> str:
    """Remove case, punctuation and any unit or datum, as in `经度(°)` and `Lat_WGS84`."""
    key = _build_key(re.split(r"[(\[\uff08]", heading)[0])
    return re.sub(f"{_ANY_DATUM_PATTERN}|(?<=.)(deg|degrees|dd|dms)$", "", key)


def stringify_value(value: object) -> str:
    if isinstance(value, float):  # A spreadsheet stores tower 12 as 12.0.
        return f"{value:.9f}".rstrip("0").rstrip(".")
    return "" if value is None else str(value).strip()


@lru_cache(maxsize=1024)  # Each point of a KML or GeoJSON file repeats the headings.
def _match_heading(heading: str) -> tuple[str, int] | None:
    """Return the column that `heading` names, and the priority of the match."""
    key = normalize_heading(heading)
    for name, patterns in _HEADING_PATTERNS.items():
        for priority, pattern in enumerate(patterns):
            if re.fullmatch(pattern, key):
                return name, priority
    return None


@lru_cache(maxsize=1024)
def _is_datum_heading(heading: str) -> bool:
    return _DATUM_HEADING_PATTERN.fullmatch(normalize_heading(heading)) is not None


def _build_key(text: str) -> str:
    return re.sub(
        r"[\W_]", "", unicodedata.normalize("NFKC", text[:_MAX_HEADING_LENGTH]).casefold()
    )
