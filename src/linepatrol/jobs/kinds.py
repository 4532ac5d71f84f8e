"""The kinds of job. To add one, subclass `JobSpec` and list the class in `JOB_KINDS`.

The workflows are imported late, so that a worker starts its heartbeat before they load.
"""

from dataclasses import dataclass, field
from pathlib import Path
from typing import override

from linepatrol.inference.config import Effort
from linepatrol.jobs.spec import JobSpec
from linepatrol.jobs.teaching import CompareJob, TeachJob
from linepatrol.utils.progress import ProgressCallback

REGISTER_ACTOR = "linepatrol"  # Signs automatic updates in the audit trail.


@dataclass(frozen=True)
class InspectJob(JobSpec):
    """Inspect a flight and add it to the register. It skips the photos that the run has."""

    kind = "inspect"
    lane = "compute"

    workspace: str
    sources: list[str]
    roots: list[str]
    model: str
    effort: Effort
    towers: str | None = None
    datum: str | None = None
    language: str | None = None

    @override
    def run_job(self, directory: Path, progress: ProgressCallback) -> None:
        from linepatrol.jobs.validation import convert_tower_list_error, validate_sources
        from linepatrol.workflows.inspect import inspect
        from linepatrol.workflows.register import Register

        validate_sources([*map(Path, self.sources)], [*map(Path, self.roots)])
        with convert_tower_list_error(self.towers):
            inspect(
                self.sources,
                directory,
                self.model,
                towers=self.towers,
                datum=self.datum,
                lang=self.language,
                effort=self.effort,
                workspace=Register(self.workspace, REGISTER_ACTOR),
                progress=progress,
            )


@dataclass(frozen=True)
class ReportJob(JobSpec):
    """Write a run's reports, after replacing its tower list if `towers` is given."""

    kind = "report"
    lane = "short"

    formats: list[str] = field(default_factory=list)
    language: str | None = None
    towers: str | None = None
    datum: str | None = None

    @override
    def run_job(self, directory: Path, progress: ProgressCallback) -> None:
        from linepatrol.jobs.validation import convert_tower_list_error
        from linepatrol.workflows.report import report

        with convert_tower_list_error(self.towers):
            report(
                directory,
                formats=self.formats,
                lang=self.language,
                towers=self.towers,
                datum=self.datum,
                progress=progress,
            )


@dataclass(frozen=True)
class RegisterJob(JobSpec):
    """Add a run to the register, or bring its decisions there."""

    kind = "register"
    lane = "register"

    workspace: str
    run_revision: str = ""  # Records which state of the run the job was submitted for.

    @override
    def run_job(self, directory: Path, progress: ProgressCallback) -> None:
        from linepatrol.workflows.register import Register

        Register(self.workspace, REGISTER_ACTOR).add_runs(directory, progress=progress)


@dataclass(frozen=True)
class RegisterReportJob(JobSpec):
    """Write the reports of the workspace `directory` into a new directory under it."""

    kind = "register_report"
    lane = "short"

    language: str
    flight: int | None = None
    line: str | None = None
    tower: str | None = None

    @override
    def run_job(self, directory: Path, progress: ProgressCallback) -> None:
        from linepatrol.workflows.register import Register

        Register(directory, REGISTER_ACTOR).write_report(
            lang=self.language,
            flight=self.flight,
            line=self.line,
            tower=self.tower,
            progress=progress,
        )


@dataclass(frozen=True)
class MatchJob(JobSpec):
    """Find the sightings of a run that show the same defect, and save them in the run."""

    kind = "match"
    lane = "matching"

    @override
    def run_job(self, directory: Path, progress: ProgressCallback) -> None:
        from linepatrol.register.merge_suggestions import suggest_merges
        from linepatrol.reviewing.matched_groups import save_matched_groups

        save_matched_groups(directory, [s.numbers for s in suggest_merges(directory, progress)])


JOB_KINDS: dict[str, type[JobSpec]] = {
    spec.kind: spec
    for spec in (
        InspectJob,
        ReportJob,
        RegisterJob,
        RegisterReportJob,
        MatchJob,
        TeachJob,
        CompareJob,
    )
}
