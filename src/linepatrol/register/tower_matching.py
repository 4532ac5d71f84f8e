"""The identity of towers across runs, whose lists may differ or be missing."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import count
from pathlib import PurePath

import numpy as np

from linepatrol.geo.config import DEFAULT_TOWER_GAP_M
from linepatrol.geo.geodesy import GeoPosition, compute_distance_m, convert_to_ecef, parse_position
from linepatrol.geo.tower import Site, Tower
from linepatrol.geo.tower_names import TowerNameMatcher
from linepatrol.register.filters import build_name_key
from linepatrol.storage.records import Location
from linepatrol.storage.register.records import TowerKind, TowerRecord
from linepatrol.utils.grouping import group_by

_MAX_CORRECTION_M = 2000  # Correcting the datum moves a whole list by up to about 1.5 km.
_GENERATED_SITE_NAME = re.compile(r"S\d+")  # It numbers a photo, so it differs between runs.


def match_towers(
    locations: Iterable[Location | None], stored: Sequence[TowerRecord], is_latest: bool
) -> dict[Location | None, TowerRecord]:
    """Return the new or updated record of each of a run's `locations`.

    A stored tower takes the name, position and attributes of the run's list if `is_latest`.
    """
    unique = [*dict.fromkeys(locations)]
    listed = [location for location in unique if isinstance(location, Tower)]
    matches = _match_listed_towers(listed, stored)
    finder = _SiteFinder([t for t in stored if t.kind in ("tower", "site")])
    others = {(tower.kind, tower.name): tower for tower in stored}
    site_names = {tower.name for tower in stored if tower.kind == "site"}
    new_ids = count(max((tower.id for tower in stored), default=0) + 1)
    records = {}
    for location in unique:
        record = _build_record(location)
        match = matches.get(location) if isinstance(location, Tower) else None
        if record.kind == "site":
            match = finder.find_tower(record)
        elif record.kind != "tower":
            match = others.get((record.kind, record.name))
        if match is None:
            record = replace(record, id=next(new_ids))
            if record.kind == "site" and record.name in site_names:
                record = replace(record, name=f"{record.name} ({record.id})")
        elif record.kind == "tower" and (is_latest or match.kind == "site"):
            position = _get_position(record) or _get_position(match) or (None, None)
            record = replace(
                record,
                id=match.id,
                line=record.line or match.line,
                latitude=position[0],
                longitude=position[1],
                attributes=match.attributes | record.attributes,
            )
        else:
            record = replace(match, attributes=match.attributes or record.attributes)
        records[location] = record
    return records


def _match_listed_towers(
    listed: Sequence[Tower], stored: Sequence[TowerRecord]
) -> dict[Tower, TowerRecord]:
    """Match by name, else by exact position (a renamed tower), else take over a site."""
    matches: dict[Tower, TowerRecord] = {}
    unmatched = {tower.id: tower for tower in stored if tower.kind == "tower"}
    by_name = group_by(unmatched.values(), lambda tower: _build_tower_key(tower.name))
    by_position = group_by(unmatched.values(), _get_position)

    def get_named(tower: Tower) -> list[TowerRecord]:
        return [r for r in by_name[_build_tower_key(tower.name)] if _is_same_line(tower, r)]

    def get_located(tower: Tower) -> list[TowerRecord]:
        # The two circuits of one structure share a position, and may be in separate lists.
        records = by_position[tower.position] if tower.position else []
        return [record for record in records if _is_same_line(tower, record)]

    def get_identical(tower: Tower) -> list[TowerRecord]:
        return [record for record in get_named(tower) if _get_position(record) == tower.position]

    for get_candidates in (get_identical, get_located, get_named):
        for tower in listed:
            if tower not in matches:
                candidates = [record for record in get_candidates(tower) if record.id in unmatched]
                if len(candidates) == 1:
                    matches[tower] = unmatched.pop(candidates[0].id)

    if sites := [tower for tower in stored if tower.kind == "site"]:
        finder = _SiteFinder([replace(_build_record(t), id=i) for i, t in enumerate(listed)])
        for site in sites:
            if record := finder.find_tower(site):
                matches.setdefault(listed[record.id], site)
    return matches


class _SiteFinder:
    """Finds the tower that a site stands for, by its directory's name or else by position."""

    def __init__(self, towers: Sequence[TowerRecord]) -> None:
        self._named = {Tower(t.line, t.name, _get_position(t)): t for t in towers}
        self._by_name = group_by(towers, lambda tower: tower.name)
        self._name_matcher = TowerNameMatcher([*self._named])
        self._located = {position: t for t in towers if (position := _get_position(t))}
        self._points = convert_to_ecef([*self._located]) if self._located else None

    def find_tower(self, site: TowerRecord) -> TowerRecord | None:
        position = _get_position(site)
        if not (position and _GENERATED_SITE_NAME.fullmatch(site.name)):
            named = self._name_matcher.match_directory(PurePath(site.name))
            candidates = [self._named[named]] if named else self._by_name[site.name]
            if len(candidates) == 1 and _is_near(position, candidates[0], 2 * DEFAULT_TOWER_GAP_M):
                return candidates[0]
        if position is None or self._points is None:
            return None
        distances = np.linalg.norm(self._points - convert_to_ecef([position]), axis=1)
        nearest = [*self._located.values()][distances.argmin()]
        return nearest if distances.min() <= DEFAULT_TOWER_GAP_M else None


def _build_record(location: Location | None) -> TowerRecord:
    if location is None:
        return TowerRecord(kind="unassigned")
    kinds: dict[type, TowerKind] = {Tower: "tower", Site: "site"}
    latitude, longitude = location.position or (None, None)
    return TowerRecord(
        kind=kinds.get(type(location), "camera"),
        line=location.line,
        name=location.name,
        latitude=latitude,
        longitude=longitude,
        attributes=location.attributes if isinstance(location, Tower) else {},
    )


def _build_tower_key(name: str) -> tuple[str, ...]:
    """Return a key that is equal for "#012" and "12", but differs for "1-2"."""
    return tuple(word.lstrip("0") for word in re.findall(r"\d+|[^\W\d_]+", name.casefold()))


def _is_same_line(tower: Tower, record: TowerRecord) -> bool:
    """Without a line name only the position tells, because every line numbers its towers from 1."""
    if tower.line and record.line:
        return build_name_key(tower.line) == build_name_key(record.line)
    return _is_near(tower.position, record, _MAX_CORRECTION_M)


def _is_near(position: GeoPosition | None, record: TowerRecord, max_distance_m: float) -> bool:
    other = _get_position(record)
    return not (position and other) or compute_distance_m(position, other) <= max_distance_m


def _get_position(record: TowerRecord) -> GeoPosition | None:
    return parse_position(record.latitude, record.longitude)
