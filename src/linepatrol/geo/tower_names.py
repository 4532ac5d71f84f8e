"""Matching of directory names to the towers of a tower list."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import PurePath

from linepatrol.geo.tower import Tower

_TOWER_WORD_PATTERN = r"towers?|pylons?|poles?|杆塔|铁塔|塔|杆|号|(?<![a-z])no(?![a-z])|#"
_TOWER_NUMBER_PATTERN = r"[a-z]?\d+(?:[-+]\d{1,2}(?!\d))?(?:[a-z](?![a-z]))?"
_TOWER_REFERENCE_REGEX = re.compile(
    rf"(?:#|(?<![a-z])(?:tower|pylon|pole)[\s_#-]*(?:no\.?)?\s*|杆?塔)({_TOWER_NUMBER_PATTERN})(?![\d线回])"
    rf"|({_TOWER_NUMBER_PATTERN})\s*(?:[#号]?(?:铁?塔|杆)|[#号](?![\w]))"
    r"|(?<![a-z\d])([nt]\d+)(?![a-z\d])"
)
_VOLTAGE_REGEX = re.compile(r"±?\d+\s*(kv|千伏)")


class TowerNameMatcher:
    def __init__(self, towers: Sequence[Tower]) -> None:
        self._towers_by_name: dict[str, list[Tower]] = defaultdict(list)
        self._towers_by_number: dict[str, list[Tower]] = defaultdict(list)
        for tower in towers:
            for name in {_build_name_key(tower.name), _build_name_key(str(tower))}:
                self._towers_by_name[name].append(tower)
            numbers = _extract_tower_numbers(_normalize_name(tower.name))
            for number in numbers or {_build_name_key(tower.name)}:
                self._towers_by_number[_strip_letter_prefix(number)].append(tower)
        self._line_keys = {_build_name_key(tower.line) for tower in towers} - {""}

    def match_directory(self, directory: PurePath) -> Tower | None:
        """Return the tower that `directory` names, or None if there is no unambiguous match.

        The innermost path component that explicitly names a tower takes precedence. A bare number
        may be a flight number, so it matches only if no other component suggests another tower.
        """
        names = [*map(_normalize_name, directory.parts)]
        for depth in reversed(range(len(names))):
            if towers := self._match_explicit_name(names[depth]):
                return self._disambiguate_by_line(towers, names[: depth + 1])
        candidates = {
            self._disambiguate_by_line(matches, names[:depth])
            for depth in _find_bare_number_depths(names)
            if (matches := self._towers_by_name.get(_build_name_key(names[depth])))
        }
        return candidates.pop() if len(candidates) == 1 else None

    def _match_explicit_name(self, name: str) -> list[Tower]:
        if not name.isdigit() and (towers := self._towers_by_name.get(_build_name_key(name))):
            return towers
        numbers = _extract_tower_numbers(name)
        if len(numbers) != 1:  # Two numbers name a span, not a tower.
            return []
        [number] = numbers
        by_name = None if number[0].isdigit() else self._towers_by_name.get(number)
        return by_name or self._towers_by_number.get(_strip_letter_prefix(number), [])

    def _disambiguate_by_line(self, towers: list[Tower], names: list[str]) -> Tower | None:
        """Select among same-numbered `towers` by the innermost of `names` that names one line."""
        for key in map(_build_name_key, reversed(names)) if self._line_keys else ():
            lines = [line for line in self._line_keys if _mentions_line(key, line)]
            lines = [line for line in lines if not any(line in other != line for other in lines)]
            if len(lines) == 1:
                towers = [tower for tower in towers if _build_name_key(tower.line) == lines[0]]
                break
            if not lines and re.search(r"(?<!航)线(?![路夹])", key):  # An unlisted line.
                return None
        return towers[0] if len(towers) == 1 else None


def _normalize_name(name: str) -> str:
    return _VOLTAGE_REGEX.sub(" ", unicodedata.normalize("NFKC", name).casefold()).strip()


def _build_name_key(name: str) -> str:
    """Return a key that is equal for `#012`, `12号塔` and `Tower 12`, but differs for `1-2`."""
    text = re.sub(_TOWER_WORD_PATTERN, " ", _normalize_name(name))
    words = (word.lstrip("0") or "0" for word in re.findall(r"\d+|[^\W\d_]+", text))
    return re.sub(r"(?<!\d) | (?!\d)", "", " ".join(words))


def _extract_tower_numbers(name: str) -> set[str]:
    return {_build_name_key("".join(groups)) for groups in _TOWER_REFERENCE_REGEX.findall(name)}


def _strip_letter_prefix(number: str) -> str:
    return re.sub(r"^[nt](?=\d)", "", number)


def _find_bare_number_depths(names: list[str]) -> Iterator[int]:
    """Yield the indices of all-digit `names`, except those in a year/month/day sequence."""
    remaining_date_parts = 0
    for depth, name in enumerate(names):
        if re.fullmatch(r"20\d\d", name):
            remaining_date_parts = 2
        elif remaining_date_parts and re.fullmatch(r"\d\d?", name):
            remaining_date_parts -= 1
        else:
            remaining_date_parts = 0
            yield from [depth] if name.isdigit() else []


def _mentions_line(key: str, line: str) -> bool:
    """Return whether `key` contains `line`. One-letter and numeric lines must match exactly."""
    return key == line or (len(line) > 1 and not line.isdigit() and line in key)
