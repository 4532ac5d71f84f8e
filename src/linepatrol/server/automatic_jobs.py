"""The jobs that follow changes to a run: updating the register, and matching sightings."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from linepatrol.jobs.kinds import MatchJob, RegisterJob
from linepatrol.jobs.records import Job
from linepatrol.jobs.spec import JobSpec
from linepatrol.server.context import ApplicationContext
from linepatrol.server.events import read_change_signature
from linepatrol.server.runs.snapshot import RunSnapshot, read_ingest_revision
from linepatrol.server.runs.suggestions import is_merge_candidate
from linepatrol.storage.records import PhotoRecord
from linepatrol.storage.run_store import RUN_FILENAME, open_run
from linepatrol.utils.grouping import group_by
from linepatrol.utils.progress import ignore_progress

# A series of decisions causes one update, after a pause or at the latest after the maximum delay.
_DEBOUNCE_SECONDS = 2
_MAX_DELAY_SECONDS = 30


class _RunState(NamedTuple):
    file_signature: object
    run_id: str
    revision: str
    change_time: float


class RegisterScheduler:
    """Each run's last job records the revision that it brought, so a restart loses no change."""

    def __init__(self, context: ApplicationContext) -> None:
        self._context = context
        self._states: dict[Path, _RunState] = {}
        self._initial_revisions: dict[Path, str] = {}
        self._outdated_since: dict[Path, float] = {}

    def submit_jobs(self) -> None:
        now = time.monotonic()
        for directory, spec, jobs in self._find_runs():
            if any(job.is_active or spec.matches_job(job) for job in jobs):
                continue
            is_overdue = now - self._outdated_since.setdefault(directory, now) > _MAX_DELAY_SECONDS
            if is_overdue or now - self._states[directory].change_time > _DEBOUNCE_SECONDS:
                del self._outdated_since[directory]
                _replace_job(self._context, spec, directory, jobs)

    def flush_decisions(self) -> None:
        """At shutdown, update the register in this process with the decisions that it lacks."""
        for directory, spec, jobs in self._find_runs():
            if not (
                spec.run_revision == self._initial_revisions[directory]
                or any(job.is_active and not job.is_automatic for job in jobs)
                or any(job.state == "succeeded" and spec.matches_job(job) for job in jobs)
            ):
                spec.run_job(directory, ignore_progress)

    def _find_runs(self) -> Iterator[tuple[Path, RegisterJob, list[Job]]]:
        """Yield each served run that the register holds, its update, and its other jobs."""
        if not (link := self._context.register_link):
            return
        run_ids = link.get_run_ids()
        jobs = group_by(self._context.jobs.list_jobs(), lambda job: job.directory)
        for directory in self._context.runs.scan_directories().values():
            if (
                directory in run_ids
                and (state := self._read_state(directory)).run_id == run_ids[directory]
            ):
                other_jobs = [job for job in jobs[directory] if job.kind != MatchJob.kind]
                yield directory, RegisterJob(str(link.workspace), state.revision), other_jobs

    def _read_state(self, directory: Path) -> _RunState:
        signature = read_change_signature(directory / RUN_FILENAME)
        known = self._states.get(directory)
        if not known or known.file_signature != signature:
            with open_run(directory) as store:
                run_id = store.config.get_run_config().id
                revision = f"{read_ingest_revision(store)}-{store.findings.get_review_revision()}"
            change_time = time.monotonic()
            if known and known.revision == revision:
                change_time = known.change_time
            self._states[directory] = _RunState(signature, run_id, revision, change_time)
            self._initial_revisions.setdefault(directory, revision)
        return self._states[directory]


class MatchScheduler:
    """Matches an open run again only if it has a candidate that the last matching did not have."""

    def __init__(self, context: ApplicationContext) -> None:
        self._context = context
        self._seen_revisions: dict[str, tuple[str, int]] = {}
        self._matched_candidates: dict[str, set[object]] = {}

    def submit_jobs(self) -> None:
        for run in self._context.runs.list_loaded_runs():
            snapshot = run.get_snapshot()
            revisions = snapshot.flight_revision, snapshot.revision
            if self._seen_revisions.get(run.id) == revisions:
                continue
            candidates = _collect_candidates(snapshot)
            if not candidates <= self._matched_candidates.get(run.id, set()):
                jobs = [j for j in self._context.jobs.list_jobs() if j.directory == run.directory]
                _replace_job(self._context, MatchJob(), run.directory, jobs)
                self._matched_candidates[run.id] = candidates
            self._seen_revisions[run.id] = revisions


def _collect_candidates(snapshot: RunSnapshot) -> set[object]:
    """Return the findings that share their class and tower with another. Events are not matched."""
    findings = (
        finding
        for finding in filter(is_merge_candidate, snapshot.findings.values())
        if isinstance(snapshot.layout.flight.photos[finding.photo], PhotoRecord)
    )
    groups = group_by(findings, lambda finding: (finding.tower_id, finding.label))
    return {(key, f.number, f.box) for key, group in groups.items() if group[1:] for f in group}


def _replace_job(
    context: ApplicationContext, spec: JobSpec, directory: Path, earlier_jobs: list[Job]
) -> None:
    context.jobs.submit_job(spec, directory)
    for job in earlier_jobs:
        if job.kind == spec.kind and not job.is_active:
            context.jobs.delete_job(job.id)
