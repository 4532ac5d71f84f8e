"""`StorageWorker`: the one thread of `watch` that uses the database while cameras are running."""

import logging
import secrets
import threading
import time
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from linepatrol.monitoring.delivery.outbox import Outbox
from linepatrol.monitoring.delivery.transport import DeliveryFailure, Transport
from linepatrol.monitoring.event_journal import EventJournal
from linepatrol.monitoring.heartbeat import HEARTBEAT_INTERVAL_SECONDS, write_heartbeat
from linepatrol.monitoring.messages import (
    EVENTS_FILE_NAME,
    EventState,
    append_to_event_log,
    build_messages,
)
from linepatrol.monitoring.operator_decisions import OperatorDecisions
from linepatrol.monitoring.snapshots import SnapshotStore
from linepatrol.monitoring.write_queue import Write, WriteQueue
from linepatrol.storage.camera_records import CameraEvent, Message, MessageDestination
from linepatrol.storage.run_store import RunStore, open_run
from linepatrol.utils.errors import RefusedError

STORAGE_FAULT_LABELS = STORAGE_FULL, STORAGE_UNAVAILABLE = "storage_full", "storage_unavailable"

# Short, because alarms wait for it, and because a waiting writer blocks new readers.
_BUSY_TIMEOUT_SECONDS = 0.75
_FINAL_BUSY_TIMEOUT_SECONDS = 8
_RETRY_INTERVAL_SECONDS = 2
_UNAVAILABLE_ALARM_SECONDS = 30

log = logging.getLogger(__name__)


class StorageWorker:
    """Commits the write queue, and feeds the outbox even while the disk or the database fails."""

    def __init__(
        self,
        store: RunStore,
        snapshots: SnapshotStore,
        transports: Mapping[MessageDestination, Transport],
    ) -> None:
        """Load the state from `store`, which is not used afterwards."""
        self.run_directory: Path = store.directory
        self.snapshots = snapshots
        self.write_queue = WriteQueue()
        self.journal = EventJournal(store)
        self.outbox = Outbox(transports, self._record_delivery)
        self.decisions = OperatorDecisions.from_store(store)
        # The quota keeps the images of these.
        self.open_event_ids = {event.id for event in store.events.list_events(open_only=True)}
        self.error: RefusedError | None = None  # Why the database cannot be written at present.
        self._state = store.watch.get_state()
        self._state_lock = threading.Lock()
        self._failing_since: float | None = None
        self._data_version: int | None = None
        self._has_unwritten_lines = False
        self._is_publishing = False
        self.outbox.add_messages(store.messages.list_deliveries("pending"))

    def has_pending_work(self) -> bool:
        # In the order in which a message passes through them, so that none is missed in between.
        return bool(
            self.write_queue
            or self._is_publishing
            or self.outbox.has_pending_messages()
            or self.write_queue
        )

    def update_state(self, **changes: object) -> None:
        with self._state_lock:
            self._state = state = self._state.model_copy(update=changes)
            self.write_queue.submit_write("state", lambda store: store.watch.save_state(state))

    def run_until_stopped(self, stop_event: threading.Event) -> None:
        """Afterwards, a write queue that is not empty could not be committed because of `error`."""
        try:
            while not stop_event.is_set():
                self._use_database(stop_event, _BUSY_TIMEOUT_SECONDS)
                retry_time = time.monotonic() + _RETRY_INTERVAL_SECONDS
                while self.error and time.monotonic() < retry_time and not stop_event.wait(0.05):
                    self._maintain_storage()
                    messages = self.write_queue.take_fallback_messages()
                    self._update_journal()
                    self.outbox.add_messages(messages)
        finally:
            self.outbox.close()
            self.snapshots.disk_space.release_reserve()
            self._use_database(stop_event, _FINAL_BUSY_TIMEOUT_SECONDS)
            self._update_journal()
            self.snapshots.write_deferred_snapshots(is_final=True)
            self.snapshots.disk_space.release_reserve()
            write_heartbeat(self.run_directory, is_running=False)

    def _use_database(self, stop_event: threading.Event, timeout_seconds: float) -> None:
        """Synchronize at least once, and then until `stop_event` is set or the database fails."""
        self._data_version = None  # It is specific to a connection.
        try:
            with open_run(self.run_directory, timeout_seconds=timeout_seconds) as store:
                self._synchronize(store)
                while not stop_event.is_set():
                    self.write_queue.has_new_writes.wait(HEARTBEAT_INTERVAL_SECONDS)
                    self._synchronize(store)
        except RefusedError as error:
            if self._failing_since is None:
                self._failing_since = time.monotonic()
                log.warning("%s Until then, events are delivered and kept in memory.", error)
            self.error = error
        finally:
            self._is_publishing = False

    def _synchronize(self, store: RunStore) -> None:
        self.write_queue.has_new_writes.clear()
        if (data_version := store.watch.get_data_version()) != self._data_version:
            self._data_version = data_version
            self.decisions = OperatorDecisions.from_store(store)
            self._requeue_deliveries(store)
        self._maintain_storage()
        self._is_publishing = True
        messages = self.write_queue.commit_writes(store)
        self.outbox.add_messages(messages)
        self._is_publishing = False
        self.error = self._failing_since = None
        self._update_journal()
        if any(message.content["id"] in self.decisions.rejected_ids for message in messages):
            self._data_version = None  # The end of a rejected event has its latest appearance.
        self._flush_event_log(store)

    def _update_journal(self) -> None:
        self.journal.save_events(self.write_queue.list_waiting_events())

    def _requeue_deliveries(self, store: RunStore) -> None:
        for message in store.messages.list_deliveries("requeued"):
            store.messages.set_status(message, "pending", None)
            self.outbox.add_messages([message])

    def _record_delivery(self, message: Message, failure: DeliveryFailure | None) -> None:
        def store_result(store: RunStore) -> None:
            if failure is None:
                store.messages.delete_message(message)
            else:
                is_permanent = failure.kind == "permanent"
                store.messages.set_status(
                    message, "failed" if is_permanent else "pending", failure.cause
                )

        self.write_queue.submit_write((message.destination, message.idempotency_key), store_result)

    def _flush_event_log(self, store: RunStore) -> None:
        if not (messages := store.messages.list_log_messages()):
            return
        try:
            append_to_event_log(self.run_directory, messages)
        except OSError as error:  # The disk is full, or Excel has the file open on Windows.
            if not self._has_unwritten_lines:
                path = self.run_directory / EVENTS_FILE_NAME
                log.warning("Cannot write '%s': %s. Its lines will follow.", path, error.strerror)
            self._has_unwritten_lines = True
            return
        self._has_unwritten_lines = False
        with store.begin_write():
            for message in messages:
                store.messages.delete_message(message)

    def _maintain_storage(self) -> None:
        write_heartbeat(self.run_directory)
        was_full = any(fault.label == STORAGE_FULL for fault in self._state.storage_faults)
        self._set_fault(STORAGE_FULL, self.snapshots.disk_space.update_reserve(was_full))
        if self._failing_since is None:
            self._set_fault(STORAGE_UNAVAILABLE, False)
        elif time.monotonic() - self._failing_since > _UNAVAILABLE_ALARM_SECONDS:
            self._set_fault(STORAGE_UNAVAILABLE, True)
        if self.snapshots.needs_space():
            self.snapshots.free_space(self.decisions.confirmed_ids, self.open_event_ids)
        self.snapshots.write_deferred_snapshots()

    def _set_fault(self, label: str, is_active: bool) -> None:
        """Start or end the storage alarm `label`, if its state differs from `is_active`."""
        fault_by_label = {fault.label: fault for fault in self._state.storage_faults}
        if is_active == (label in fault_by_label):
            return
        now = time.time()
        state: EventState = "start" if is_active else "end"
        if is_active:
            fault_by_label[label] = fault = CameraEvent(
                id=secrets.token_hex(8), camera="", label=label, started=now, last_seen=now
            )
        else:
            fault = fault_by_label.pop(label).model_copy(update={"last_seen": now})
        log.warning("Run '%s': %s %ss", self.run_directory, label, state)
        messages = build_messages(fault, state, ["log", *self.outbox.transports])
        write = Write(partial(store_messages, messages=messages), messages)
        self.write_queue.submit_writes({(fault.id, state): write})
        self.update_state(storage_faults=[*fault_by_label.values()])


def store_messages(store: RunStore, messages: list[Message]) -> list[Message]:
    for message in messages:
        store.messages.enqueue_message(message)
    return messages
