"""`WatchSupervisor`, which keeps a workspace's `watch` running while it is enabled."""

import subprocess
import time
from contextlib import suppress

from linepatrol.jobs.processes import kill_worker, start_module, try_acquire_lock
from linepatrol.jobs.records import JobError
from linepatrol.jobs.watch_service import WatchService, WatchSettings
from linepatrol.monitoring.heartbeat import read_heartbeat, write_heartbeat
from linepatrol.utils.filesystem import read_stat_signature

_MIN_RESTART_DELAY_SECONDS = 1
_MAX_RESTART_DELAY_SECONDS = 30
_STOP_TIMEOUT_SECONDS = 30  # After it, a worker that should have stopped is killed.


class WatchSupervisor:
    """Of several servers on one workspace, only the one that holds the lock starts the worker."""

    def __init__(self, service: WatchService) -> None:
        self._service = service
        self._lock = service.create_supervisor_lock()
        self._process: subprocess.Popen[bytes] | None = None
        self._worker_settings = WatchSettings()
        self._last_needed_time = 0.0
        self._exit_time = 0.0
        self._restart_delay_seconds = 0
        self._signatures: list[str] = []

    def reconcile_worker(self) -> None:
        """Start, restart or kill the worker. Call it periodically, from one thread."""
        service = self._service
        settings = service.read_settings()
        if self._process:
            self._check_worker(self._process, settings)
        elif settings.is_enabled and (self._lock.is_locked or try_acquire_lock(self._lock)):
            signatures = [*map(read_stat_signature, (service.config_path, service.settings_path))]
            if signatures != self._signatures:  # The edit may have removed the cause of a failure.
                self._signatures, self._restart_delay_seconds = signatures, 0
            is_due = time.monotonic() >= self._exit_time + self._restart_delay_seconds
            # The worker of the previous server may still be running.
            if is_due and not read_heartbeat(service.run_directory).is_running:
                self._worker_settings, self._last_needed_time = settings, time.monotonic()
                self._process = start_module("linepatrol.jobs.watch_worker", str(service.workspace))

    def stop_worker(self) -> None:
        """Let the worker store its events and exit. It starts again with the next supervisor."""
        self._lock.release()
        if self._process:
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(_STOP_TIMEOUT_SECONDS)
            if self._process.poll() is None:
                kill_worker(self._process.pid)
                self._process.wait()

    def _check_worker(self, process: subprocess.Popen[bytes], settings: WatchSettings) -> None:
        now = time.monotonic()
        if (exit_status := process.poll()) is not None:
            self._process, self._exit_time = None, now
            self._restart_delay_seconds = min(
                max(2 * self._restart_delay_seconds, _MIN_RESTART_DELAY_SECONDS),
                _MAX_RESTART_DELAY_SECONDS,
            )
            if exit_status:
                self._record_crash(exit_status)
        elif settings == self._worker_settings:
            self._last_needed_time = now
            if read_heartbeat(self._service.run_directory).is_running:
                self._service.clear_error()
        elif now - self._last_needed_time > _STOP_TIMEOUT_SECONDS:
            kill_worker(process.pid)

    def _record_crash(self, exit_status: int) -> None:
        write_heartbeat(self._service.run_directory, is_running=False)
        self._service.save_error(
            JobError(
                code="watch_crashed",
                params={"exit_status": exit_status},
                detail=f"The watch process ended with exit status {exit_status}. "
                "Check the free memory and disk space.",
            )
        )
