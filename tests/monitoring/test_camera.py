import pytest
from PIL import Image

import linepatrol
from support.mock_cameras import wait_until
from support.stub_cameras import Hazard
from support.watch_helpers import read_events, watch_once, write_hourly_images

MACHINE = Hazard("machinery", 20)
LEFT_HALF = [(0, 0), (0.5, 0), (0.5, 1), (0, 1)]


def test_event_persists_across_misses_darkness_and_restart(tmp_path):
    write_hourly_images(tmp_path / "ftp/T1", "-N--NBBBB")
    watch_once(tmp_path)
    write_hourly_images(tmp_path / "ftp/T1", "N---N", start_hour=9)
    assert watch_once(tmp_path).events == 1
    assert watch_once(tmp_path).events == 0

    events = read_events(tmp_path / "run")
    assert [(event["label"], event["state"], int(event["time"][11:13])) for event in events] == [
        ("nest", "start", 1),
        ("camera_black", "start", 5),
        ("camera_black", "end", 9),
        ("nest", "end", 9),
        ("nest", "start", 13),
    ]
    start, _, _, end, _ = events
    assert (start["id"], start["finding"], start["camera"]) == (end["id"], end["finding"], "T1")
    assert Image.open(tmp_path / "run" / start["snapshot"]).size == (640, 480)


def test_event_ends_after_clock_is_set_back(site):
    site.upload(MACHINE, age_seconds=-10 * 365 * 86400)
    site.watch_once()
    site.upload_series([], [], [], [MACHINE])
    site.watch_once()
    assert [event["state"] for event in site.read_events()] == ["start", "end", "start"]


def test_rejection_ends_event_and_suppresses_only_its_like_there(site):
    site.upload_series([MACHINE])
    with site.watch_live():
        wait_until(site.read_events)
        site.review_event(0, state="rejected")
        wait_until(lambda: site.read_transitions() == ["machinery start", "machinery end"])
    site.upload_series([MACHINE], [], [MACHINE])
    site.upload_series([MACHINE], exposure=0.6)
    assert site.watch_once().events == 0

    others = [MACHINE._replace(look=1), MACHINE._replace(x=200)], [MACHINE._replace(label="bird")]
    site.upload_series(others[0])
    assert site.watch_once().events == 2
    site.upload_series([others[1][0]._replace(look=2)])
    assert site.watch_once().events == 1


def test_undone_rejection_no_longer_suppresses(site):
    site.upload_series([MACHINE])
    site.watch_once()
    site.review_event(0, state="rejected")
    site.watch_once()
    linepatrol.Review(site.run, "a").undo()
    site.upload_series([MACHINE])
    assert site.watch_once().events == 1


def test_mask_ends_event_which_then_absorbs_no_hazard(site):
    site.upload_series([MACHINE])
    site.watch_once()
    site.console.add_zone(1, "ignore", LEFT_HALF)
    site.watch_once()
    assert site.read_transitions() == ["machinery start", "machinery end"]
    site.upload_series([MACHINE, MACHINE._replace(x=250)])
    assert site.watch_once().events == 1


def test_turn_while_stopped_is_noticed_and_outlasts_restarts(site):
    site.configure(f"[defaults]\nignore = [{[*map(list, LEFT_HALF)]}]")
    for scene in (0, 1, 1, 1):
        site.upload_series([MACHINE], scene=scene)
        site.watch_once()
    assert site.read_transitions() == ["machinery start", "camera_turned start"]
    assert site.console.list_cameras()[0].are_zones_suspended

    site.upload_series([MACHINE])
    site.watch_once()
    assert site.read_transitions()[2:] == ["camera_turned end", "machinery end"]


@pytest.mark.parametrize("action", ["accept", "redraw"])
def test_operator_makes_turned_view_normal(site, action):
    site.upload_series([])
    site.watch_once()
    zones = [site.console.add_zone(1, kind, LEFT_HALF) for kind in ("zone", "ignore")]
    site.upload_series([], [], scene=1)
    site.watch_once()
    site.console.delete_zone(1, zones[0].id, 1)
    site.watch_once()
    assert site.read_transitions() == ["camera_turned start"]

    if action == "accept":
        site.console.accept_view(1)
    else:
        site.console.edit_zone(1, zones[1].id, 1, [(0, 0), (0.6, 0), (0.6, 1), (0, 1)])
    site.upload_series([MACHINE], [], [], scene=1)
    site.watch_once()
    assert site.read_transitions() == ["camera_turned start", "camera_turned end"]
