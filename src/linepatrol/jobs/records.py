"""A job as the queue stores it."""

import sys
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, Literal, TypedDict

from linepatrol.utils.coded_errors import ErrorCode, ErrorParameter, convert_to_coded_error

type JobState = Literal["queued", "running", "succeeded", "failed", "cancelled"]
# One job runs in each lane, so a report need not wait for an hour of inference.
type Lane = Literal["compute", "short", "register", "matching"]

ACTIVE_STATES = ("queued", "running")
# The server submits the jobs of these lanes itself. They only read their run, so they delay no job.
AUTOMATIC_LANES = ("register", "matching")


class JobError(TypedDict):
    code: ErrorCode
    params: dict[str, ErrorParameter]
    detail: str


def report_job_error(error: Exception) -> JobError:
    """Return the stored form of `error`, and print its traceback if it is a bug."""
    coded = convert_to_coded_error(error)
    if coded.code == "internal_error":
        sys.excepthook(type(error), error, error.__traceback__)
    return JobError(code=coded.code, params=coded.parameters, detail=str(coded))


@dataclass(frozen=True)
class Job:
    id: int
    kind: str
    lane: Lane
    directory: Path  # Its run or output. Users' jobs on one directory run in order.
    parameters: dict[str, Any]
    queue_directory: Path  # Resolved, at the time of submission.
    state: JobState
    stage: str
    done: float
    total: float
    created: datetime
    started: datetime | None
    finished: datetime | None
    warnings: list[str]
    error: JobError | None
    crash_count: int

    @property
    def is_active(self) -> bool:
        return self.state in ACTIVE_STATES

    @property
    def is_automatic(self) -> bool:
        return self.lane in AUTOMATIC_LANES
