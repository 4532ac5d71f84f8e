"""The MQTT transport. It uses MQTT 5, because a 3.1.1 broker acknowledges what it discards."""

import re
import time
from urllib.parse import unquote

from paho.mqtt.client import Client, MQTTv5
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from linepatrol.monitoring.delivery.transport import (
    TIMEOUT_SECONDS,
    DeliveryFailure,
    create_tls_context,
    parse_url,
)
from linepatrol.storage.camera_records import Message
from linepatrol.utils.errors import RefusedError

_DEFAULT_PORTS = {"mqtt": 1883, "mqtts": 8883}
_DEFAULT_TOPIC_PREFIX = "linepatrol"
_PERMANENT_REASONS = ("Topic name invalid", "Payload format invalid")


class MqttTransport:
    """Publishes messages with QoS 1 to `PREFIX/CAMERA`, where the path of `url` is the prefix.

    Each message gets its own connection: alarms are rare, and the outbox does the retrying.
    """

    def __init__(self, url: str, ca_file: str | None = None) -> None:
        self._parts = parse_url("MQTT broker", url, [*_DEFAULT_PORTS])
        self._topic_prefix = unquote(self._parts.path).strip("/") or _DEFAULT_TOPIC_PREFIX
        if "#" in url or re.search(r"[+#\x00-\x1f]", self._topic_prefix):
            raise RefusedError(
                "The URL of the MQTT broker has a wildcard in its topic, or a '#' in its password. "
                "Remove the wildcard, or write the '#' as %23."
            )
        self._tls_context = create_tls_context(ca_file) if self._parts.scheme == "mqtts" else None

    def __call__(self, message: Message) -> DeliveryFailure | None:
        parts, replies = self._parts, list[ReasonCode]()
        client = Client(CallbackAPIVersion.VERSION2, protocol=MQTTv5, reconnect_on_failure=False)
        client.on_connect = client.on_publish = lambda *arguments: replies.append(arguments[3])
        client.connect_timeout = TIMEOUT_SECONDS
        if parts.username:
            client.username_pw_set(unquote(parts.username), unquote(parts.password or ""))
        if self._tls_context:
            client.tls_set_context(self._tls_context)
        try:
            port = parts.port or _DEFAULT_PORTS[parts.scheme]
            client.connect(parts.hostname or "", port, keepalive=TIMEOUT_SECONDS)
            if (reply := _wait_for_reply(client, replies)).is_failure:
                return DeliveryFailure("unavailable", str(reply))
            client.publish(self._build_topic(message), message.payload, qos=1)
            if (reply := _wait_for_reply(client, replies)).is_failure:
                is_permanent = str(reply) in _PERMANENT_REASONS
                return DeliveryFailure("permanent" if is_permanent else "retryable", str(reply))
        except OSError as error:
            return DeliveryFailure("unavailable", type(error).__name__)
        finally:
            client.disconnect()
        return None

    def _build_topic(self, message: Message) -> str:
        level = re.sub(r"[/+#\x00-\x1f\x7f-\x9f]", "_", message.content["camera"])
        return f"{self._topic_prefix}/{level}" if level else self._topic_prefix


def _wait_for_reply(client: Client, replies: list[ReasonCode]) -> ReasonCode:
    """Run the client's network loop until a callback has appended to `replies`."""
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not replies:
        if client.loop(timeout=0.1) and not replies:
            raise ConnectionError
        if time.monotonic() > deadline:
            raise TimeoutError
    return replies.pop()
