"""Progress bars and log messages on stderr."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TaskProgressColumn, TextColumn

from linepatrol.utils.progress import ProgressCallback

_LOG_INTERVAL_SECONDS = 10


class _ProgressDisplay(logging.Handler):
    """A log handler and a progress callback that draws one bar per stage.

    If stderr is not a terminal, it prints periodic status lines instead of bars.
    """

    def __init__(self) -> None:
        super().__init__()
        self._console = Console(stderr=True, markup=False, emoji=False, highlight=False)
        self.progress_bars = Progress(
            TextColumn("{task.description}"),
            BarColumn(),
            TaskProgressColumn(),
            TextColumn("{task.fields[status]}", markup=False),
            console=self._console,
            disable=not self._console.is_terminal,
        )
        # The task, start time and initial `done` value of each stage.
        self._stages: dict[str, tuple[TaskID, float, float]] = {}
        self._last_log_time = time.monotonic()

    def emit(self, record: logging.LogRecord) -> None:
        self._console.print(record.getMessage(), soft_wrap=True)

    def __call__(self, stage: str, done: float, total: float, detail: str = "") -> None:
        now = time.monotonic()
        if stage not in self._stages:
            self._stages[stage] = self.progress_bars.add_task(stage, status=""), now, done
        task_id, start_time, initial_done = self._stages[stage]
        status = detail
        if done > initial_done:
            seconds_left = (total - done) * (now - start_time) / (done - initial_done)
            status = f"{detail}, {timedelta(seconds=round(seconds_left))} left".lstrip(", ")
        self.progress_bars.update(task_id, completed=done, total=total, status=status)
        is_log_due = done == total or now - self._last_log_time > _LOG_INTERVAL_SECONDS
        if self.progress_bars.disable and is_log_due:
            self._console.print(
                f"{stage} {done / total:.0%}: {status}".rstrip(": "), soft_wrap=True
            )
            self._last_log_time = now


@contextmanager
def display_progress() -> Iterator[ProgressCallback]:
    """Yield a progress callback, and show the log messages of the package above its bars."""
    display = _ProgressDisplay()
    logger = logging.getLogger("linepatrol")
    previous_level, previous_propagate = logger.level, logger.propagate
    logger.setLevel(logging.INFO)
    logger.propagate = False
    logger.addHandler(display)
    try:
        with display.progress_bars:
            yield display
    finally:
        logger.removeHandler(display)
        logger.setLevel(previous_level)
        logger.propagate = previous_propagate
