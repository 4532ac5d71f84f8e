import numpy as np
import pytest

from linepatrol.media.image_io import convert_to_gray
from linepatrol.monitoring.appearance import FrameView
from linepatrol.monitoring.view_history import ViewHistory
from support.stub_cameras import Hazard, render_view

SMOKE, BIRD = Hazard("smoke", 100), Hazard("bird", 100)


@pytest.mark.parametrize(
    ("label", "settings", "expected_count"),
    [("smoke", "", 0), ("machinery", "", 1), ("smoke", "[defaults]\ntransient = []", 1)],
)
def test_transient_class_must_differ_from_the_history(site, label, settings, expected_count):
    site.configure(settings)
    site.upload_series(*[[Hazard(label, 100, is_detectable=False)]] * 3)
    site.watch_once()
    site.upload_series([Hazard(label, 100)], exposure=0.9)
    assert site.watch_once().events == expected_count


def test_smoke_is_new_where_the_view_showed_something_else_or_an_earlier_event(site):
    site.upload_series(*[[SMOKE._replace(look=1, is_detectable=False)]] * 3)
    site.upload_series(*[[SMOKE]] * 9, [], [], [], [SMOKE])
    assert site.watch_once().events == 2


def test_thin_veil_differs_and_history_stays_bounded():
    history, gray = ViewHistory(), convert_to_gray(render_view())
    for index in range(200):
        history.add_view(FrameView(600 * index, gray), [])
    assert len(history.views) == 32
    assert np.diff([view.timestamp for view in history.views]).max() < 3 * 3600

    veiled, box = gray.copy(), (100 / 320, 100 / 192, 140 / 320, 140 / 192)
    veiled[100:140, 100:140] = 0.9 * gray[100:140, 100:140] + 0.1 * 200
    assert [history.matches_background(FrameView(2e5, x), box) for x in (gray, veiled)] == [
        True,
        False,
    ]


@pytest.mark.parametrize(("settings", "expected_count"), [("", 0), ("[defaults]\nmoving = []", 1)])
def test_one_earlier_still_refutes_a_moving_class(site, settings, expected_count):
    site.configure(settings)
    site.upload_series([BIRD._replace(is_detectable=False)], [BIRD])
    assert site.watch_once().events == expected_count


def test_bird_that_returns_to_its_perch_is_a_new_event(site):
    site.upload_series([], [BIRD], [BIRD], [], [], [], [BIRD])
    assert site.watch_once().events == 2


@pytest.mark.parametrize(
    ("past_depth", "depth", "age_seconds", "expected"),
    [
        pytest.param(0, 25, 600, False, id="bird of a few pixels"),
        pytest.param(8, 16, 600, True, id="dirt on the lens"),
        pytest.param(25, 25, 1, False, id="its own first frame"),
    ],
)
def test_spot_in_the_sky_is_static(past_depth, depth, age_seconds, expected):
    def render_sky(timestamp, spot_depth):
        gray = np.full((100, 100), 200, np.uint8)
        gray[48:51, 48:51] -= spot_depth
        return FrameView(timestamp, gray)

    history = ViewHistory()
    history.add_view(render_sky(0, past_depth), [(0.4, 0.4, 0.6, 0.6)])
    view = render_sky(age_seconds, depth)
    assert history.is_static(view, (0.4, 0.4, 0.6, 0.6), first_seen=age_seconds) == expected


@pytest.mark.parametrize(("has_bird", "expected"), [(False, True), (True, False)])
def test_large_box_of_scenery_is_static_in_other_light(has_bird, expected):
    gray, history = convert_to_gray(render_view()), ViewHistory()
    history.add_view(FrameView(0, gray), [])
    lit = gray.copy()
    lit[60:130, 110:210] += 50
    if has_bird:
        lit[50:140, 100:220] = convert_to_gray(render_view(scene=1))[50:140, 100:220]
    box = (100 / 320, 50 / 192, 220 / 320, 140 / 192)
    assert history.is_static(FrameView(600, lit), box, first_seen=600) == expected
