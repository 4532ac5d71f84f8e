"""The event stream: it polls for changes, which any process may make, and notifies each page."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from linepatrol.server.schemas.events import ServerEvent

# A watcher yields events, each with a signature of its data. A new signature publishes the event.
type Watcher = Callable[[], Iterable[tuple[ServerEvent, object]]]
type _EventKey = tuple[str, str | None]

_MTIME_RESOLUTION_SECONDS = 2  # That of FAT, the coarsest file system.


def read_change_signature(path: Path) -> object:
    """Return a value that changes after each write to the file at `path`.

    A second write may get the same timestamp, so the value also changes once that is impossible.
    """
    try:
        status = path.stat()
    except OSError:
        return None
    is_settled = time.time() - status.st_mtime > _MTIME_RESOLUTION_SECONDS
    return status.st_ino, status.st_size, status.st_mtime_ns, is_settled


@dataclass(eq=False)
class _Subscription:
    """It keeps only the latest event of each key, so a stalled client uses bounded memory."""

    loop: asyncio.AbstractEventLoop
    pending: dict[_EventKey, ServerEvent] = field(default_factory=dict)
    wakeup: asyncio.Event = field(default_factory=asyncio.Event)

    def add_events(self, events: dict[_EventKey, ServerEvent]) -> None:
        self.pending |= events
        self.wakeup.set()


class EventBroker:
    def __init__(self) -> None:
        self._subscriptions: set[_Subscription] = set()
        self._signatures: dict[_EventKey, object] = {}
        self._is_closed = False

    def poll_watcher(self, watcher: Watcher) -> None:
        """Publish the events of `watcher` whose signature has changed, if a page is open."""
        for event, signature in watcher() if self._subscriptions else ():
            key = event.topic, event.run_id
            if key not in self._signatures or self._signatures[key] != signature:
                self._signatures[key] = signature
                self._publish_events({key: event})

    async def stream_events(self) -> AsyncIterator[ServerEvent]:
        subscription = _Subscription(asyncio.get_running_loop())
        self._subscriptions.add(subscription)
        try:
            yield ServerEvent(topic="connected")
            while not self._is_closed:
                await subscription.wakeup.wait()
                subscription.wakeup.clear()
                while subscription.pending:
                    yield subscription.pending.pop(next(iter(subscription.pending)))
        finally:
            self._subscriptions.discard(subscription)

    def close_streams(self) -> None:
        self._is_closed = True
        self._publish_events({})

    def _publish_events(self, events: dict[_EventKey, ServerEvent]) -> None:
        for subscription in self._subscriptions.copy():
            with suppress(RuntimeError):  # Its event loop has stopped.
                subscription.loop.call_soon_threadsafe(subscription.add_events, events)
