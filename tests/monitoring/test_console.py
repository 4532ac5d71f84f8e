import os
import time
import urllib.request

import pytest

import linepatrol
from linepatrol.monitoring.metrics import render_metrics
from support.mock_cameras import find_free_port, wait_until
from support.stub_cameras import Hazard

MACHINE, SMOKE = Hazard("machinery", 20), Hazard("smoke", 200)


def read_states(site):
    return {camera.name: camera.state for camera in site.console.list_cameras()}


def test_camera_states_and_heartbeat(site):
    for camera in "abcd":
        site.upload(camera=camera, age_seconds=60)
    port = find_free_port()
    with site.watch_live(metrics_port=port):
        site.upload(MACHINE, camera="a")
        site.upload(camera="b", exposure=0)
        for _ in range(2):
            site.upload(camera="c", scene=1)
        expected = {"a": "alarm", "b": "down", "c": "turned", "d": "fine"}
        wait_until(lambda: read_states(site) == expected)
        assert site.console.get_watch_status().is_running
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        metrics = opener.open(f"http://127.0.0.1:{port}/metrics").read().decode()

    assert 'linepatrol_camera_state{camera="c",state="turned"} 1.0' in metrics
    assert 'linepatrol_events_total{camera="a",label="machinery"} 1.0' in metrics
    assert "linepatrol_watch_up 1.0" in metrics
    assert b"linepatrol_watch_up 0.0" in render_metrics(site.run)
    assert read_states(site) == {"a": "alarm", "b": "down", "c": "down", "d": "down"}
    newest, *_, older = (camera.image_timestamp for camera in site.console.list_cameras())
    assert older + 50 < newest <= time.time()

    (site.run / ".heartbeat").write_bytes(b"\0")  # As a killed process leaves it.
    os.utime(site.run / ".heartbeat", (1e9, 1e9))
    assert site.console.get_watch_status()[:2] == (False, 1e9)


def test_events_images_acknowledgement_and_counts_follow_review(site):
    site.upload(age_seconds=600)
    for index, hazards in enumerate(
        ([MACHINE], [SMOKE], [SMOKE, Hazard("bird", 100, 10)], [SMOKE])
    ):
        site.upload(*hazards, age_seconds=500 - 100 * index)
    site.watch_once()
    console = site.console
    bird, smoke, machine = (entry.event for entry in console.list_events(1))
    assert [*console.find_event_images(machine)] == ["before", "plain", "annotated", "after"]
    assert console.list_events(limit=1, offset=1)[0].event == smoke
    assert console.list_cameras()[0].unacknowledged_count == 3

    console.acknowledge_events([smoke.id], "first")
    console.acknowledge_events([smoke.id], "second")
    linepatrol.Review(site.run, "a").change(bird.finding, state="rejected")
    linepatrol.Review(site.run, "a").change(machine.finding, label="smoke", state="confirmed")
    site.upload(SMOKE)
    site.watch_once()

    assert console.get_event(smoke.id).acknowledged_by == "first"
    assert console.list_events(unacknowledged_only=True) == []
    counts = console.count_events_by_hour()["gate"]
    assert {label: sum(hours) for label, hours in counts.items()} == {"smoke": 2}
    with pytest.raises(linepatrol.RefusedError, match="no event"):
        console.acknowledge_events(["\udc80"], "a")
