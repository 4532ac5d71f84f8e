"""`JobSpec`, the base class of the kinds of job."""

from abc import ABC, abstractmethod
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import ClassVar

from linepatrol.jobs.records import Job, Lane
from linepatrol.utils.progress import ProgressCallback


@dataclass(frozen=True)
class JobSpec(ABC):
    """The parameters of a job. The queue stores the fields as JSON, so paths are strings."""

    kind: ClassVar[str]
    lane: ClassVar[Lane]

    def matches_job(self, job: Job) -> bool:
        return (job.kind, job.parameters) == (self.kind, asdict(self))

    @abstractmethod
    def run_job(self, directory: Path, progress: ProgressCallback) -> None:
        """Do the work in a worker process, which may be killed at any time and started again."""
