"""`ApplicationContext`: the state that all routers share, and its FastAPI dependencies."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Self

from fastapi import Depends, Request

from linepatrol.jobs.queue import JobQueue
from linepatrol.server.base_map import BaseMap
from linepatrol.server.events import EventBroker
from linepatrol.server.register_link import RegisterLink
from linepatrol.server.runs.catalog import RunCatalog
from linepatrol.server.runs.live_run import LiveRun
from linepatrol.server.runs.snapshot import RunSnapshot
from linepatrol.server.workspace import Workspace
from linepatrol.utils.coded_errors import CodedError

_JOBS_DIRECTORY_NAME = ".jobs"


@dataclass(frozen=True)
class PageOptions:
    reviewer: str | None = None
    language: str | None = None
    base_map: BaseMap | None = None
    roots: tuple[Path, ...] = ()  # Without a workspace, where a page may add camera directories.


@dataclass(frozen=True)
class ApplicationContext:
    directory: Path  # The workspace, or else the only run.
    workspace: Workspace | None
    runs: RunCatalog
    jobs: JobQueue
    register_link: RegisterLink | None
    options: PageOptions
    events: EventBroker = field(default_factory=EventBroker)

    @classmethod
    def from_workspace(cls, workspace: Workspace, options: PageOptions) -> Self:
        jobs = JobQueue(workspace.directory / _JOBS_DIRECTORY_NAME)
        link = RegisterLink.create(workspace.directory)
        runs = RunCatalog(lambda: [*workspace.list_run_directories(), *link.list_run_directories()])
        return cls(workspace.directory, workspace, runs, jobs, link, options)

    @classmethod
    def from_run(cls, run_directory: Path, options: PageOptions) -> Self:
        directory = run_directory.resolve()
        jobs = JobQueue(directory / _JOBS_DIRECTORY_NAME)
        link = RegisterLink.find_for_run(directory)
        return cls(directory, None, RunCatalog(lambda: [directory]), jobs, link, options)


async def get_context(request: Request) -> ApplicationContext:
    context: ApplicationContext = request.app.state.context
    return context


ContextDependency = Annotated[ApplicationContext, Depends(get_context)]


async def get_workspace(context: ContextDependency) -> Workspace:
    if context.workspace is None:
        raise CodedError(
            "workspace_required",
            "The application was opened on a single run. Start it with `linepatrol app`.",
        )
    return context.workspace


def get_run(run_id: str, context: ContextDependency) -> LiveRun:
    return context.runs.get_run(run_id)


WorkspaceDependency = Annotated[Workspace, Depends(get_workspace)]
RunDependency = Annotated[LiveRun, Depends(get_run)]


def get_snapshot(run: RunDependency) -> RunSnapshot:
    return run.get_snapshot()


SnapshotDependency = Annotated[RunSnapshot, Depends(get_snapshot)]
