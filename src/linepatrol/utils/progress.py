"""Progress callbacks for long-running jobs."""

from collections.abc import Iterable, Iterator
from typing import Protocol


class ProgressCallback(Protocol):
    def __call__(self, stage: str, done: float, total: float, detail: str = "") -> None:
        """Report that `done` of `total` units of `stage` are complete, with a short `detail`."""


def ignore_progress(stage: str, done: float, total: float, detail: str = "") -> None:
    """Discard the progress update. This is the default callback."""


def prefix_progress(progress: ProgressCallback, job_name: str) -> ProgressCallback:
    """Return a callback that prefixes each stage with `job_name`, to distinguish similar jobs."""

    def report_progress(stage: str, done: float, total: float, detail: str = "") -> None:
        progress(f"{job_name}: {stage}", done, total, detail)

    return report_progress


def track_progress[ItemT](
    items: Iterable[ItemT], total: int, stage: str, progress: ProgressCallback
) -> Iterator[ItemT]:
    """Yield `items`, and report each as complete when the caller requests the next one."""
    for done_count, item in enumerate(items, start=1):
        yield item
        progress(stage, done_count, total)
