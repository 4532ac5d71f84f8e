"""`WriteQueue`: database writes that wait in memory, so that no camera waits for the database."""

import threading
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass

from linepatrol.storage.camera_records import CameraEvent, Message
from linepatrol.storage.run_store import RunStore


@dataclass(eq=False)
class Write:
    # Runs in a transaction, perhaps repeatedly, and returns the messages that it has stored.
    apply: Callable[[RunStore], Sequence[Message] | None]
    # What is delivered instead if the write fails. These lack the finding number.
    fallback_messages: Sequence[Message] = ()
    event: CameraEvent | None = None  # The event that it starts or ends.
    is_published: bool = False


class WriteQueue:
    """Any thread may submit writes, and one thread commits them."""

    def __init__(self) -> None:
        self.has_new_writes = threading.Event()
        self._writes: dict[Hashable, Write] = {}
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return len(self._writes)

    def submit_writes(self, write_by_key: Mapping[Hashable, Write]) -> None:
        """Queue writes for one transaction. Each replaces a waiting write with the same key."""
        with self._lock:
            for key, write in write_by_key.items():
                self._writes.pop(key, None)
                self._writes[key] = write
        self.has_new_writes.set()

    def submit_write(self, key: Hashable, apply: Callable[[RunStore], None]) -> None:
        self.submit_writes({key: Write(apply)})

    def commit_writes(self, store: RunStore) -> list[Message]:
        """Apply all writes or, on an exception, none. Return their unpublished messages."""
        with self._lock:
            writes = dict(self._writes)
        if not writes:
            return []
        with store.begin_write():
            results = [(write, write.apply(store) or ()) for write in writes.values()]
        with self._lock:
            self._writes = {k: w for k, w in self._writes.items() if writes.get(k) is not w}
        return [m for write, messages in results if not write.is_published for m in messages]

    def list_waiting_events(self) -> list[CameraEvent]:
        with self._lock:
            return [write.event for write in self._writes.values() if write.event]

    def take_fallback_messages(self) -> list[Message]:
        """Return the unpublished messages of the waiting writes, which then count as published."""
        with self._lock:
            writes = [write for write in self._writes.values() if not write.is_published]
        for write in writes:
            write.is_published = True
        return [message for write in writes for message in write.fallback_messages]
