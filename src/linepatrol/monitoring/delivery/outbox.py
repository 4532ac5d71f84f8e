"""`Outbox`: delivers messages at least once, from memory, so that it needs no working database."""

import logging
import threading
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

from linepatrol.monitoring.backoff import wait_with_backoff
from linepatrol.monitoring.delivery.transport import DeliveryFailure, Transport
from linepatrol.storage.camera_records import Message, MessageDestination

_MAX_BACKOFF_SECONDS = 30
_MAX_CONCURRENT_COUNT = 256  # Threads are per camera, so this only bounds the open sockets.

log = logging.getLogger(__name__)


@dataclass
class _CameraQueue:
    messages: dict[str, Message] = field(default_factory=dict)  # By idempotency key, in order.
    has_changed: threading.Event = field(default_factory=threading.Event)


class Outbox:
    """Has one queue and one thread for each camera and destination that has messages.

    `on_result` is called after every attempt, with None if the message was delivered.
    """

    def __init__(
        self,
        transports: Mapping[MessageDestination, Transport],
        on_result: Callable[[Message, DeliveryFailure | None], None],
    ) -> None:
        self.transports = transports
        # The destination and key of each refused message, until a retry delivers it.
        self.refused_keys: set[tuple[MessageDestination, str]] = set()
        self._on_result = on_result
        self._queues: dict[tuple[MessageDestination, str], _CameraQueue] = {}
        self._lock = threading.Lock()
        self._connection_slots = threading.Semaphore(_MAX_CONCURRENT_COUNT)
        self._is_closed = False

    def has_pending_messages(self) -> bool:
        with self._lock:
            return any(destination in self.transports for destination, _ in self._queues)

    def add_messages(self, messages: Iterable[Message]) -> None:
        with self._lock:
            for message in (message for message in messages if message.destination != "log"):
                key = message.destination, message.content["camera"]
                if key not in self._queues:
                    self._queues[key] = _CameraQueue()
                    threading.Thread(target=self._drain_queue, args=key, daemon=True).start()
                self._queues[key].messages[message.idempotency_key] = message
                self._queues[key].has_changed.set()

    def set_transports(self, transports: Mapping[MessageDestination, Transport]) -> None:
        self.transports = transports
        self._wake_queues()

    def close(self) -> None:
        """Stop delivering. The undelivered messages remain in the database."""
        self._is_closed = True
        self._wake_queues()

    def _wake_queues(self) -> None:
        with self._lock:
            for queue in self._queues.values():
                queue.has_changed.set()

    def _drain_queue(self, destination: MessageDestination, camera_name: str) -> None:
        delay_seconds = 0.0
        while True:
            with self._lock:
                queue = self._queues[destination, camera_name]
                queue.has_changed.clear()
                if self._is_closed:
                    return
                if not (messages := [*queue.messages.values()]):
                    del self._queues[destination, camera_name]
                    return
            if (transport := self.transports.get(destination)) is None:
                queue.has_changed.wait()
            elif cause := self._deliver_messages(transport, queue, messages):
                delay_seconds = wait_with_backoff(
                    f"Delivery to the {destination} receiver failed ({cause})",
                    delay_seconds,
                    _MAX_BACKOFF_SECONDS,
                    queue.has_changed,
                )
            else:
                delay_seconds = 0

    def _deliver_messages(
        self, transport: Transport, queue: _CameraQueue, messages: list[Message]
    ) -> str | None:
        """Try `messages` in order, and return a cause of failure if any must be retried."""
        cause, blocked_event_ids = None, set()
        for message in messages:
            if self._is_closed or message.content["id"] in blocked_event_ids:
                continue  # An event's end must not overtake its start.
            try:
                with self._connection_slots:
                    failure = transport(message)
            except Exception as error:  # Otherwise this camera's later alarms would never be sent.
                failure = DeliveryFailure("retryable", type(error).__name__)
            self._on_result(message, failure)
            if failure and failure.kind == "unavailable":
                return failure.cause
            if failure and failure.kind == "retryable":
                cause = failure.cause
                blocked_event_ids.add(message.content["id"])
                continue
            with self._lock:
                del queue.messages[message.idempotency_key]
            self.refused_keys.discard((message.destination, message.idempotency_key))
            if failure:
                self.refused_keys.add((message.destination, message.idempotency_key))
                log.warning(
                    "The %s receiver refused message %s (%s). It is kept as a failed delivery.",
                    message.destination,
                    message.idempotency_key,
                    failure.cause,
                )
        return cause
