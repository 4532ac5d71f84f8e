import json
from contextlib import contextmanager

import pytest
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from linepatrol.monitoring.delivery.mqtt import MqttTransport
from linepatrol.storage.camera_records import Message
from linepatrol.workflows import watch as watch_workflow
from support.mock_cameras import (
    MOSQUITTO_PATH,
    create_certificate,
    find_free_port,
    run_mqtt_broker,
    run_webhook_server,
    wait_until,
)
from support.stub_cameras import Hazard

pytestmark = pytest.mark.skipif(not MOSQUITTO_PATH, reason="needs mosquitto on the PATH")

MESSAGE = Message("mqtt", '{"camera": "gate"}')


@contextmanager
def subscribe_to_all(port):
    client, received, acknowledgements = Client(CallbackAPIVersion.VERSION2), [], []
    client.on_message = lambda _, __, m: received.append((m.topic, m.qos, json.loads(m.payload)))
    client.on_subscribe = lambda *arguments: acknowledgements.append(arguments)
    client.connect("127.0.0.1", port)
    client.subscribe("#", qos=1)
    client.loop_start()
    wait_until(lambda: acknowledgements)
    yield received
    client.disconnect()


def test_alarm_outlasts_broker_outage_that_does_not_delay_webhook(site, monkeypatch):
    port = find_free_port()
    site.configure(f'mqtt = "MQTT://127.0.0.1:{port}/grid/north"')
    site.upload(Hazard("smoke", 20), camera="tower #7")
    with monkeypatch.context() as patch, run_webhook_server() as (url, requests):
        patch.setattr(watch_workflow, "_FINAL_DELIVERY_TIMEOUT_SECONDS", 1)
        assert site.watch_once(webhook=url).has_undelivered_events
    assert len(requests) == 1

    with run_mqtt_broker(site.root, port), subscribe_to_all(port) as received:
        assert not site.watch_once().has_undelivered_events
        assert wait_until(lambda: received) == [("grid/north/tower _7", 1, site.read_events()[0])]


def test_message_that_the_broker_discards_is_not_delivered(tmp_path):
    port = find_free_port()
    (tmp_path / "acl").write_text("user tower\ntopic write linepatrol/#\n")
    with run_mqtt_broker(tmp_path, port, "acl_file acl"):
        assert MqttTransport(f"mqtt://127.0.0.1:{port}")(MESSAGE) == ("retryable", "Not authorized")
        assert MqttTransport(f"mqtt://tower:a@127.0.0.1:{port}")(MESSAGE) is None


def test_broker_certificate_is_verified(tmp_path):
    port, certificate = find_free_port(), create_certificate(tmp_path)
    url = f"mqtts://127.0.0.1:{port}"
    with run_mqtt_broker(tmp_path, port, "certfile server.crt\nkeyfile server.key"):
        assert MqttTransport(url)(MESSAGE) == ("unavailable", "SSLCertVerificationError")
        assert MqttTransport(url, certificate)(MESSAGE) is None
