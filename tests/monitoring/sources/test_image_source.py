import threading

import linepatrol
from linepatrol.monitoring.camera import CameraMonitor
from linepatrol.monitoring.sources import image_source
from support.mock_cameras import run_webhook_server, wait_until
from support.stub_cameras import Hazard

MACHINE, SMOKE = Hazard("machinery", 20), Hazard("smoke", 200)


def list_alarms(requests):
    return sorted((request.message["label"], request.message["late"]) for request in requests)


def test_old_stills_that_arrive_while_watching_are_delivered_as_late(site):
    site.upload(Hazard("bird", 100), age_seconds=9000)
    with run_webhook_server() as (url, requests), site.watch_live(webhook=url):
        site.upload(MACHINE, age_seconds=3600 + 1200, camera="new")
        site.upload(age_seconds=3600, camera="new")
        site.upload(SMOKE, age_seconds=16 * 60)
        wait_until(lambda: len(requests) == 2)
    assert list_alarms(requests) == [("machinery", True), ("smoke", True)]


def test_only_history_of_the_first_start_is_backlog_even_if_interrupted(site, monkeypatch):
    site.upload_series([], [MACHINE], [])
    stop_event = threading.Event()
    with monkeypatch.context() as patch:
        patch.setattr(image_source, "_MIN_BATCH_SIZE", 1)
        patch.setattr(CameraMonitor, "process_frame", lambda *_: stop_event.set())
        linepatrol.watch(site.config_path, site.run, stop=stop_event)
    site.upload_series([SMOKE])

    with run_webhook_server() as (url, requests):
        site.watch_once(webhook=url)
    assert [event["backlog"] for event in site.read_events()] == [True, False]
    assert list_alarms(requests) == [("smoke", True)]


def test_webhook_messages_for_backlog_partial_upload_and_silence(site):
    site.configure("[defaults]\nsilence = 1")
    site.upload_series([MACHINE], [], [], [], [MACHINE])
    jpeg = site.upload(MACHINE, camera="../staging").read_bytes()
    live_path = site.root / "ftp/gate/live.jpg"
    with run_webhook_server() as (url, requests), site.watch_live(webhook=url):
        wait_until(lambda: len(site.read_events()) >= 3)
        live_path.write_bytes(jpeg[:2000])
        wait_until(lambda: requests)
        live_path.write_bytes(jpeg)
        wait_until(lambda: len(requests) >= 3)
    alarms = ["{label} {state}".format_map(request.message) for request in requests[:3]]
    assert alarms == ["camera_silent start", "camera_silent end", "machinery start"]
    assert [event["backlog"] for event in site.read_events()[:4]] == [True, True, True, False]
