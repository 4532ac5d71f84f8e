"""The process of a workspace's `watch`: `python -m linepatrol.jobs.watch_worker WORKSPACE`."""

import signal
import sys
import threading
from contextlib import suppress
from pathlib import Path

from linepatrol.jobs.processes import try_acquire_lock
from linepatrol.jobs.records import report_job_error
from linepatrol.jobs.watch_service import WatchService, WatchSettings
from linepatrol.workflows.watch import watch

_POLL_INTERVAL_SECONDS = 0.25


def run_watch(service: WatchService, stop_event: threading.Event) -> None:
    """Watch until the settings change or no server is left. A failure is saved for the page."""
    if not (settings := service.read_settings()).is_enabled:
        return
    arguments = service, settings, stop_event
    threading.Thread(target=_stop_when_obsolete, args=arguments, daemon=True).start()
    try:
        watch(service.config_path, service.run_directory, settings.model, stop=stop_event)
        if not stop_event.is_set():  # All sources were video files, and have ended.
            service.update_settings(is_enabled=False)
    except Exception as error:
        service.save_error(report_job_error(error))
    finally:
        stop_event.set()


def _stop_when_obsolete(
    service: WatchService, settings: WatchSettings, stop_event: threading.Event
) -> None:
    supervisor_lock = service.create_supervisor_lock()
    while not stop_event.wait(_POLL_INTERVAL_SECONDS):
        with suppress(OSError):  # Watching continues while the disk fails.
            if try_acquire_lock(supervisor_lock) or service.read_settings() != settings:
                supervisor_lock.release()
                stop_event.set()


if __name__ == "__main__":
    event = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: event.set())  # Service managers send SIGTERM.
    run_watch(WatchService(Path(sys.argv[1])), event)
