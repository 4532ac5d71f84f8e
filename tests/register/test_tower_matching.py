import pytest

from linepatrol.geo.geodesy import GeoPosition
from linepatrol.geo.tower import Site, Tower
from linepatrol.register.tower_matching import match_towers
from linepatrol.storage.records import Camera

HERE, NEARBY, FAR = (GeoPosition(latitude, 114) for latitude in (34.5, 34.5002, 35.5))


@pytest.mark.parametrize(
    ("first", "second", "is_same"),
    [
        (Tower("East", "12", HERE), Tower("EAST", "#012", NEARBY), True),
        (Tower("East", "12", HERE), Tower("East", "13", HERE), True),
        (Tower("East", "12", HERE), Tower("West", "12", HERE), False),
        (Tower("East", "1-2", None), Tower("East", "12", None), False),
        (Tower("", "12", HERE), Tower("", "12", FAR), False),
        (Tower("East", "12", HERE), Site("S7", NEARBY), True),
        (Tower("East", "12", HERE), Site("tower-12", None), True),
        (Site("S7", NEARBY), Tower("East", "12", HERE), True),
        (Site("S1", HERE), Site("S9", NEARBY), True),
        (Site("S1", HERE), Site("S1", FAR), False),
        (Site("north", None), Site("north", None), True),
        (Camera(1, "gate"), Camera(2, "gate"), True),
        (None, None, True),
    ],
)
def test_location_keeps_its_id_across_runs(first, second, is_same):
    stored = match_towers([first], [], is_latest=True)[first]
    assert (match_towers([second], [stored], is_latest=True)[second].id == stored.id) == is_same


def test_older_list_does_not_overwrite_attributes():
    newer, older = (Tower("East", "1", HERE, {"Asset": asset}) for asset in ("new", "old"))
    stored = match_towers([newer], [], is_latest=True)[newer]
    assert match_towers([older], [stored], is_latest=False)[older].attributes == {"Asset": "new"}
