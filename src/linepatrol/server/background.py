"""The threads that run beside the application: change polling and worker supervision."""

import logging
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from linepatrol.jobs.supervisor import Supervisor
from linepatrol.jobs.watch_service import WatchService
from linepatrol.jobs.watch_supervisor import WatchSupervisor
from linepatrol.server.automatic_jobs import MatchScheduler, RegisterScheduler
from linepatrol.server.context import ApplicationContext
from linepatrol.server.watchers import WATCHERS
from linepatrol.utils.errors import RefusedError

_POLL_INTERVAL_SECONDS = 0.25
_PRELOAD_DELAY_SECONDS = 5  # Loading the older runs would slow down the first page.
_STOP_TIMEOUT_SECONDS = 5

log = logging.getLogger(__name__)


@contextmanager
def run_background_tasks(context: ApplicationContext) -> Iterator[None]:
    """Run the threads during the block, and stop all workers when it ends."""
    context.runs.preload_runs(1)
    stop_event, supervisor = threading.Event(), Supervisor(context.jobs)
    register_scheduler = RegisterScheduler(context)
    watch_supervisor = WatchSupervisor(WatchService(context.directory))
    task_groups: list[Sequence[Callable[[], None]]] = [
        [supervisor.schedule_jobs],
        [watch_supervisor.reconcile_worker] if context.workspace else [],
        [register_scheduler.submit_jobs, MatchScheduler(context).submit_jobs],
        [partial(context.events.poll_watcher, partial(watch, context)) for watch in WATCHERS],
    ]
    threads = [
        threading.Thread(target=_repeat_tasks, args=(tasks, stop_event), daemon=True)
        for tasks in task_groups
    ]
    preload_timer = threading.Timer(_PRELOAD_DELAY_SECONDS, context.runs.preload_runs)
    preload_timer.daemon = True
    for thread in (*threads, preload_timer):
        thread.start()
    try:
        yield
    finally:
        preload_timer.cancel()
        stop_event.set()
        for thread in threads:
            thread.join(_STOP_TIMEOUT_SECONDS)
        supervisor.stop_workers()
        watch_supervisor.stop_worker()
    register_scheduler.flush_decisions()


def _repeat_tasks(tasks: Sequence[Callable[[], None]], stop_event: threading.Event) -> None:
    """A failure, such as a full disk, may be temporary, so it is logged once and retried."""
    last_errors: dict[object, str] = {}
    while not stop_event.wait(_POLL_INTERVAL_SECONDS):
        for task in tasks:
            try:
                task()
            except Exception as error:
                if last_errors.get(task) != str(error):
                    is_expected = isinstance(error, RefusedError | OSError)
                    log.warning("%s", error, exc_info=not is_expected)
                last_errors[task] = str(error)
