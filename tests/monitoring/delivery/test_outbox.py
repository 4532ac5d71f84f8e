import threading

import pytest

from support.mock_cameras import run_webhook_server, wait_until
from support.stub_cameras import Hazard

MACHINE, SMOKE = Hazard("machinery", 20), Hazard("smoke", 200)


def list_delivered(requests):
    return [(r.message["camera"], r.message["label"]) for r in requests if r.response_status == 200]


@pytest.mark.parametrize("status", [400, 409])
def test_refused_alarm_blocks_no_other_and_stays_visible(site, status):
    site.upload(MACHINE)
    site.upload(MACHINE, SMOKE)
    with run_webhook_server(lambda m: status if m["label"] == "machinery" else 200) as (url, seen):
        assert site.watch_once(webhook=url).has_undelivered_events
        assert not site.watch_once(webhook=url).has_undelivered_events

    assert [request.response_status for request in seen] == [status, 200]
    [failed] = site.console.list_deliveries()
    assert (failed.status, failed.error) == ("failed", f"status {status}")


def test_failed_deliveries_are_retried_or_dismissed_while_watch_runs(site):
    site.upload(MACHINE, SMOKE)
    with run_webhook_server([400, 400]) as (url, requests), site.watch_live(webhook=url):
        wait_until(lambda: [m.status for m in site.console.list_deliveries()] == ["failed"] * 2)
        retried, dismissed = site.console.list_deliveries()
        site.console.dismiss_delivery(dismissed.id)
        site.console.retry_delivery(retried.id)
        wait_until(lambda: not site.console.list_deliveries())
    assert list_delivered(requests) == [("gate", retried.content["label"])]


def test_alarm_waits_for_no_failing_event_and_no_stalled_camera(site):
    is_recovered = threading.Event()

    def choose_status(message):
        if message["camera"] == "dam":
            is_recovered.wait(9)
        return 200 if message["label"] == "smoke" or is_recovered.is_set() else 500

    site.upload(SMOKE, camera="dam")
    site.upload(MACHINE)
    site.upload(MACHINE, SMOKE)
    with run_webhook_server(choose_status) as (url, requests), site.watch_live(webhook=url):
        assert wait_until(lambda: list_delivered(requests)) == [("gate", "smoke")]
        is_recovered.set()
        wait_until(lambda: len(list_delivered(requests)) == 3)
