"""Towers keep their IDs across versions of a tower list."""

import pytest

from linepatrol.geo.geodesy import GeoPosition
from linepatrol.geo.tower import Tower
from linepatrol.storage.records import TowerList
from linepatrol.storage.run_store import open_run

LATITUDES = {"1": 30.0, "2": 30.003, "3": 30.006}


def save_towers(run_directory, latitudes, line="", tower_reach=100):
    """Store a list with these latitudes by tower name, and return its tower IDs in list order."""
    towers = [Tower(line, name, x and GeoPosition(x, 110)) for name, x in latitudes.items()]
    tower_list = TowerList(towers=towers, tower_reach=tower_reach)
    with open_run(run_directory, create=True) as store, store.begin_write():
        store.towers.set_default_list(tower_list)
        assert store.towers.get_default_list() == tower_list
        return list(store.towers.get_towers(store.towers.save_list(tower_list)))


@pytest.mark.parametrize(
    ("latitudes", "options", "expected_ids"),
    [
        pytest.param(LATITUDES, {}, [1, 2, 3], id="reloaded"),
        pytest.param(LATITUDES, {"tower_reach": 5}, [1, 2, 3], id="other reach"),
        pytest.param(LATITUDES, {"line": "East"}, [1, 2, 3], id="line named"),
        pytest.param({"3": 30.006, "1": 30.0}, {}, [3, 1], id="reordered subset"),
        pytest.param(LATITUDES | {"2": 39.003}, {}, [1, 2, 3], id="one position changed"),
        pytest.param(LATITUDES | {"2": None}, {}, [1, 2, 3], id="position removed"),
        pytest.param({"1": 30.004, "2": 30.007, "3": 30.01}, {}, [1, 2, 3], id="datum corrected"),
        pytest.param(
            {"1": 30.0, "2": 30.001, "3": 30.003, "4": 30.006}, {}, [1, 4, 2, 3], id="renumbered"
        ),
        pytest.param({"1": 31.0, "2": 31.003}, {}, [4, 5], id="other line with equal names"),
    ],
)
def test_tower_ids_in_a_second_list(tmp_path, latitudes, options, expected_ids):
    assert save_towers(tmp_path, LATITUDES) == [1, 2, 3]
    assert save_towers(tmp_path, latitudes, **options) == expected_ids
    assert save_towers(tmp_path, LATITUDES) == [1, 2, 3]


def test_tower_id_survives_a_list_that_omits_the_tower(tmp_path):
    save_towers(tmp_path, LATITUDES)
    save_towers(tmp_path, {"1": 30.0})
    assert save_towers(tmp_path, {"1": 30.0, "3": 30.0061}) == [1, 3]


def test_equal_list_updates_attributes_in_column_order(tmp_path):
    with open_run(tmp_path, create=True) as store, store.begin_write():
        for attributes in {"Asset": "1"}, {"Type": "直线", "Asset": "007"}:
            towers = [Tower("", "1", None, attributes)]
            assert store.towers.save_list(TowerList(towers=towers, tower_reach=1)) == 1
            assert [*store.towers.get_towers(1)[1].attributes.items()] == [*attributes.items()]
