import logging
from base64 import b64encode

from linepatrol.workflows import watch as watch_workflow
from support.mock_cameras import PASSWORD, find_free_port, run_webhook_server
from support.stub_cameras import Hazard

MACHINE = Hazard("machinery", 20)


def test_message_is_retried_across_failures_and_restart(site, monkeypatch):
    site.upload(MACHINE)
    port = find_free_port()
    with monkeypatch.context() as patch:
        patch.setattr(watch_workflow, "_FINAL_DELIVERY_TIMEOUT_SECONDS", 0.2)
        assert site.watch_once(webhook=f"http://127.0.0.1:{port}/").has_undelivered_events

    with run_webhook_server([503, 302], port) as (url, requests):
        assert not site.watch_once(webhook=url).has_undelivered_events

    [event] = site.read_events()
    assert [(r.response_status, r.headers["Idempotency-Key"], r.message) for r in requests] == [
        (status, f"{event['id']}-start", event) for status in (503, 302, 200)
    ]
    assert site.console.list_deliveries() == []


def test_url_credentials_are_sent_and_not_logged(site, caplog):
    caplog.set_level(logging.DEBUG)
    site.upload(MACHINE)
    with run_webhook_server([503]) as (url, requests):
        site.watch_once(webhook=url.replace("//", f"//a%40b:{PASSWORD}@"))

    token = b64encode(f"a@b:{PASSWORD}".encode()).decode()
    assert [request.headers["Authorization"] for request in requests] == [f"Basic {token}"] * 2
    assert "status 503" in caplog.text
    assert PASSWORD not in caplog.text
    assert "/alarms" not in caplog.text


def test_only_the_configured_proxy_is_used(site, monkeypatch):
    with run_webhook_server() as (url, requests), run_webhook_server() as (proxy_url, proxied):
        monkeypatch.setenv("http_proxy", proxy_url)
        monkeypatch.setenv("no_proxy", "")
        site.upload(MACHINE)
        site.watch_once(webhook=url)
        assert (len(requests), len(proxied)) == (1, 0)

        monkeypatch.setenv("no_proxy", "*")
        site.configure(f'proxy = "{proxy_url.replace("//", "//a:b@")}"')
        site.upload(MACHINE, camera="yard")
        site.watch_once(webhook=url)
    assert (len(requests), proxied[0].headers["Proxy-Authorization"]) == (1, "Basic YTpi")
