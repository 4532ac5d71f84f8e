"""Storage of tower lists, and the IDs that towers keep from one version of a list to the next."""

import json
from collections.abc import Iterable, Mapping, Sequence

from linepatrol.geo.config import DEFAULT_MAX_TOWER_DISTANCE_M
from linepatrol.geo.geodesy import compute_distance_m, parse_position
from linepatrol.geo.tower import Tower
from linepatrol.storage.records import TowerList
from linepatrol.storage.repositories.base import Repository

_MAX_CORRECTION_M = 2000  # Correcting the datum moves a whole list by up to about 1.5 km.
_EMPTY_LIST = TowerList(towers=(), tower_reach=DEFAULT_MAX_TOWER_DISTANCE_M)


class TowerRepository(Repository):
    def get_default_list(self) -> TowerList:
        """Return the list of the photos that are not pinned to another one."""
        list_id = self._query_value("SELECT id FROM tower_lists WHERE is_default")
        return self.get_list(list_id) if list_id else _EMPTY_LIST

    def set_default_list(self, tower_list: TowerList) -> None:
        self._execute_sql("UPDATE tower_lists SET is_default = id = ?", self.save_list(tower_list))

    def get_list(self, list_id: int) -> TowerList:
        sql = "SELECT max_distance_m FROM tower_lists WHERE id = ?"
        towers = tuple(self.get_towers(list_id).values())
        return TowerList(towers=towers, tower_reach=self._query_value(sql, list_id))

    def get_towers(self, list_id: int) -> dict[int, Tower]:
        """Return the towers of a list by ID, in list order."""
        rows = self._execute_sql(
            "SELECT tower_id, line, name, attributes, latitude, longitude "
            "FROM tower_list_entries WHERE tower_list_id = ? ORDER BY entry_index",
            list_id,
        )
        return {
            tower_id: Tower(line, name, parse_position(*position), json.loads(attributes))
            for tower_id, line, name, attributes, *position in rows
        }

    def save_list(self, tower_list: TowerList) -> int:
        """Return the ID of `tower_list`. An equal stored list is reused, with new attributes."""
        list_id = self._find_or_insert_list(tower_list)
        self._connection.executemany(
            "UPDATE tower_list_entries SET attributes = ? "
            "WHERE tower_list_id = ? AND entry_index = ?",
            ((json.dumps(t.attributes), list_id, i) for i, t in enumerate(tower_list.towers)),
        )
        return list_id

    def _find_or_insert_list(self, tower_list: TowerList) -> int:
        rows = self._execute_sql("SELECT id FROM tower_lists ORDER BY id DESC")
        list_ids: list[int] = [row[0] for row in rows]
        if equal_id := next((i for i in list_ids if self.get_list(i) == tower_list), None):
            return equal_id
        tower_ids = _match_tower_ids(tower_list.towers, map(self.get_towers, list_ids))
        sql = "INSERT INTO tower_lists (max_distance_m) VALUES (?) RETURNING id"
        list_id: int = self._query_value(sql, tower_list.tower_reach)
        for index, tower in enumerate(tower_list.towers):
            values = (tower.line, tower.name, *(tower.position or (None, None)))
            tower_id = self._query_value(
                "INSERT INTO towers VALUES (?, ?, ?, ?, ?) ON CONFLICT (id) DO UPDATE SET "
                "line = excluded.line, name = excluded.name, "
                "latitude = excluded.latitude, longitude = excluded.longitude RETURNING id",
                tower_ids.get(index),
                *values,
            )
            sql = "INSERT INTO tower_list_entries VALUES (?, ?, ?, ?, ?, ?, ?, '{}')"
            self._execute_sql(sql, list_id, index, tower_id, *values)
        return list_id


def _match_tower_ids(
    towers: Sequence[Tower], stored_lists: Iterable[Mapping[int, Tower]]
) -> dict[int, int]:
    """Return the stored ID of each of `towers` that has one, by index.

    In an earlier version of the list, a tower is the one that is equal, or else the one at the
    same position (it was renamed), or else the one with the same line and name (it was moved).
    """
    versions = [stored for stored in stored_lists if _is_same_line(towers, stored.values())]
    indices_by_id: dict[int, int] = {}
    unmatched = dict(enumerate(towers))
    for get_key in (lambda t: t, lambda t: t.position, lambda t: (t.line, t.name)):
        for stored in versions:
            indices = {key: index for index, t in unmatched.items() if (key := get_key(t))}
            for tower_id, tower in stored.items():
                if tower_id not in indices_by_id and (key := get_key(tower)) in indices:
                    indices_by_id[tower_id] = indices.pop(key)
                    del unmatched[indices_by_id[tower_id]]
    return {index: tower_id for tower_id, index in indices_by_id.items()}


def _is_same_line(towers: Iterable[Tower], stored_towers: Iterable[Tower]) -> bool:
    """Names alone are ambiguous, because the list of every line numbers its towers from 1."""
    positions = {(t.line, t.name): t.position for t in towers if t.position}
    exact_positions = set(positions.values())
    for stored in stored_towers:
        if stored.position in exact_positions:
            return True
        position = positions.get((stored.line, stored.name))
        if (
            position
            and stored.position
            and compute_distance_m(position, stored.position) <= _MAX_CORRECTION_M
        ):
            return True
    return False
