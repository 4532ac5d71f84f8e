"""The watchers of the event stream, one for each topic."""

from collections.abc import Callable, Iterator

from linepatrol.jobs.watch_service import WatchService
from linepatrol.monitoring.console import CameraConsole
from linepatrol.monitoring.snapshots import get_preview_path
from linepatrol.monitoring.zone_store import ZONES_FILE_NAME
from linepatrol.reviewing.grading import RULES_FILENAME
from linepatrol.reviewing.matched_groups import MATCHED_GROUPS_FILENAME
from linepatrol.server.context import ApplicationContext
from linepatrol.server.events import read_change_signature
from linepatrol.server.schemas.events import ServerEvent
from linepatrol.storage.run_store import RUN_FILENAME

type _Events = Iterator[tuple[ServerEvent, object]]


def watch_run_list(context: ApplicationContext) -> _Events:
    """A run's counts are in the list, so any change to a run changes the list."""
    directories = context.runs.scan_directories()
    signatures = {key: read_change_signature(d / RUN_FILENAME) for key, d in directories.items()}
    yield ServerEvent(topic="runs"), signatures


def watch_loaded_runs(context: ApplicationContext) -> _Events:
    for run in context.runs.list_loaded_runs():
        snapshot = run.get_snapshot()
        event = ServerEvent(
            topic="run",
            run_id=run.id,
            revision=snapshot.revision,
            flight_revision=snapshot.flight_revision,
        )
        yield event, (event, read_change_signature(run.directory / MATCHED_GROUPS_FILENAME))


def watch_cameras(context: ApplicationContext) -> _Events:
    """Yield `cameras` for each run of `watch`, and `watch` for their settings and supervision."""
    service = WatchService(context.directory)
    setting_paths = [service.config_path, service.settings_path, service.error_path]
    running_states = []
    for run_id, directory in context.runs.scan_directories().items():
        # A new image replaces its file, which changes the signature of this directory.
        if not (preview_directory := get_preview_path(directory, "").parent).is_dir():
            continue
        status = CameraConsole(directory).get_watch_status()
        paths = directory / RUN_FILENAME, directory / ZONES_FILE_NAME, preview_directory
        signature = status.is_running, [*map(read_change_signature, paths)]
        yield ServerEvent(topic="cameras", run_id=run_id), signature
        setting_paths += filter(None, [status.config_path])
        running_states.append(status.is_running)
    yield ServerEvent(topic="watch"), (running_states, [*map(read_change_signature, setting_paths)])


def watch_jobs(context: ApplicationContext) -> _Events:
    yield ServerEvent(topic="jobs"), read_change_signature(context.jobs.path)


def watch_register(context: ApplicationContext) -> _Events:
    if context.register_link:
        rules = read_change_signature(context.register_link.workspace / RULES_FILENAME)
        yield ServerEvent(topic="register"), (context.register_link.read_signature(), rules)


def watch_models(context: ApplicationContext) -> _Events:
    if context.workspace:
        paths = sorted(context.workspace.models_directory.rglob("*.json"))
        yield ServerEvent(topic="models"), [*map(read_change_signature, paths)]


WATCHERS: tuple[Callable[[ApplicationContext], _Events], ...] = (
    watch_loaded_runs,
    watch_run_list,
    watch_cameras,
    watch_jobs,
    watch_register,
    watch_models,
)
