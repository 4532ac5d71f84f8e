"""The photos of a flight in which the known defects of each tower are searched for."""

from collections.abc import Collection, Iterator, Mapping

from linepatrol.register.matching import MatchPhoto, PhotoPool
from linepatrol.storage.register.records import TowerRecord
from linepatrol.utils.grouping import group_by


def select_pools(
    tower_ids: Mapping[MatchPhoto, int],
    towers: Mapping[int, TowerRecord],
    known_ids: Collection[int],
) -> Iterator[tuple[TowerRecord, list[PhotoPool]]]:
    """Yield each tower of `known_ids`, which other flights photographed, with its pools.

    Besides its own photos, those are the ones whose tower is uncertain: unassigned photos, and
    those of a location that no other flight has, unless both locations are from a tower list.
    """
    photos_by_tower = group_by(tower_ids, tower_ids.__getitem__)
    unlisted: list[MatchPhoto] = []
    listed: list[MatchPhoto] = []
    for tower_id, photos in photos_by_tower.items():
        kind = towers[tower_id].kind
        if kind == "unassigned" or (kind != "camera" and tower_id not in known_ids):
            (listed if kind == "tower" else unlisted).extend(photos)
    uncertain_pools = {
        "tower": PhotoPool(unlisted),
        "site": PhotoPool(unlisted + listed),
        "unassigned": PhotoPool([*tower_ids]),
        "camera": PhotoPool([]),
    }
    for tower in map(towers.__getitem__, sorted(known_ids)):
        own_photos = [] if tower.kind == "unassigned" else photos_by_tower[tower.id]
        pools = [PhotoPool(own_photos), uncertain_pools[tower.kind]]
        if pools := [pool for pool in pools if pool.photos]:
            yield tower, pools
