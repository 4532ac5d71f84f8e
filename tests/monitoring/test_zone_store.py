import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from linepatrol import RefusedError
from linepatrol.monitoring.zone_store import ZoneStore
from linepatrol.monitoring.zones import CameraZones

TRIANGLE, OTHER_TRIANGLE = [(0, 0), (1, 0), (1, 1)], [(0, 0), (0, 1), (1, 1)]
CONFIGURED = CameraZones(zones=[TRIANGLE])


def test_simultaneous_operators_keep_each_others_zones(tmp_path):
    with ThreadPoolExecutor(4) as pool:
        zones = [*pool.map(lambda _: ZoneStore(tmp_path).add_zone("a", "zone", TRIANGLE), range(8))]
    stored = ZoneStore(tmp_path).list_zones("a", CameraZones())
    assert {zone.id for zone in stored} == {zone.id for zone in zones}
    assert len(stored) == 8


def test_configured_zone_is_edited_deleted_and_undone(tmp_path):
    store = ZoneStore(tmp_path)
    mask = store.add_zone("a", "ignore", TRIANGLE)
    zone, _ = store.list_zones("a", CONFIGURED)
    store.edit_zone("a", CONFIGURED, zone.id, 1, OTHER_TRIANGLE)
    store.edit_zone("a", CONFIGURED, zone.id, 2, None)
    assert store.get_zones("a", CONFIGURED) == CameraZones(ignore=[TRIANGLE])
    with pytest.raises(RefusedError, match="is at version 3, expected 2"):
        store.edit_zone("a", CONFIGURED, zone.id, 2, None)

    assert store.undo_zone("a", CONFIGURED, zone.id, 3).points == OTHER_TRIANGLE
    store.undo_zone("a", CONFIGURED, zone.id, 4)
    store.undo_zone("a", CONFIGURED, mask.id, 1)
    assert ZoneStore(tmp_path).get_zones("a", CONFIGURED) == CONFIGURED
    with pytest.raises(RefusedError, match="no change to undo"):
        store.undo_zone("a", CONFIGURED, zone.id, 5)


@pytest.mark.parametrize(
    "points",
    [
        [(0.1, 0.1), (0.5, 0.5), (0.9, 0.9)],
        [(0.1, 0.1), (0.5, 0.5003), (0.9, 0.9)],
        [(0.5, 0.5)] * 3,
        [(0, 0), (1, 1), (1, 0), (0, 1)],
        [(0, 0), (1, 1)],
        [(0, 0), (2, 0), (0, 1)],
        [(0, 0), (float("nan"), 0), (0, 1)],
    ],
)
def test_degenerate_polygon_is_refused(tmp_path, points):
    with pytest.raises(RefusedError, match="Invalid zone"):
        ZoneStore(tmp_path).add_zone("a", "zone", points)


def test_format_1_still_replaces_configured_zones_after_an_edit(tmp_path):
    path = tmp_path / "zones.json"
    path.write_text(json.dumps({"format": 1, "cameras": {"a": {"ignore": [OTHER_TRIANGLE]}}}))
    [before] = ZoneStore(tmp_path).list_zones("a", CONFIGURED)
    ZoneStore(tmp_path).add_zone("b", "zone", TRIANGLE)
    assert ZoneStore(tmp_path).list_zones("a", CONFIGURED) == [before]
    assert (before.points, json.loads(path.read_text())["format"]) == (OTHER_TRIANGLE, 2)
