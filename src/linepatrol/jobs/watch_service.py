"""`WatchService`: the files by which the servers and the worker of a workspace's `watch` agree."""

import json
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from filelock import BaseFileLock, FileLock

from linepatrol.inference.config import DEFAULT_WATCH_MODEL
from linepatrol.jobs.records import JobError
from linepatrol.model_io.imported.reader import load_model_card
from linepatrol.model_io.registry import resolve_model_path
from linepatrol.monitoring.config import MonitoringConfig
from linepatrol.monitoring.config_validation import list_watched_labels
from linepatrol.storage.run_store import lock_run
from linepatrol.structures.class_metadata import ClassMetadata
from linepatrol.utils.coded_errors import CodedError
from linepatrol.utils.config import StrictModel
from linepatrol.utils.errors import RefusedError
from linepatrol.utils.filesystem import read_stat_signature, write_bytes_atomically


class WatchSettings(StrictModel):
    """Its keys are stored. A worker runs for as long as they equal those that it started with."""

    is_enabled: bool = False
    model: str = DEFAULT_WATCH_MODEL


class WatchService:
    def __init__(self, workspace: Path) -> None:
        self.workspace = workspace
        self.config_path = workspace / "cameras.toml"
        self.run_directory = workspace / "camera-watch"
        self.settings_path = self.run_directory / ".service.json"
        self.error_path = self.run_directory / ".service-error.json"

    def create_files(self) -> None:
        self.run_directory.mkdir(exist_ok=True)
        with suppress(FileExistsError):
            self.config_path.touch(0o600, exist_ok=False)  # It holds passwords.

    def create_supervisor_lock(self) -> BaseFileLock:
        path = self.run_directory / ".supervisor-lock"
        return FileLock(path, fallback_to_soft=False, thread_local=False)

    def read_settings(self) -> WatchSettings:
        with suppress(FileNotFoundError):
            return WatchSettings.model_validate_json(self.settings_path.read_bytes())
        return WatchSettings()

    def update_settings(self, is_enabled: bool | None = None, model: str | None = None) -> None:
        """Change the settings that are not None. Stopping is never refused."""
        self.create_files()
        if model:
            self._validate_model(model)
        if is_enabled:
            config = MonitoringConfig.from_toml(self.config_path)
            if not (config.cameras or config.discover):
                raise CodedError("camera_required", "There is no camera to watch. Add one first.")
        with lock_run(self.run_directory, lock_name="service"):
            previous = self.read_settings()
            settings = WatchSettings(
                is_enabled=previous.is_enabled if is_enabled is None else is_enabled,
                model=model or previous.model,
            )
            write_bytes_atomically(self.settings_path, settings.model_dump_json().encode())
        self.clear_error()

    def load_classes(self) -> Mapping[str, ClassMetadata]:
        return _load_classes(self.read_settings().model)

    def read_error(self) -> JobError | None:
        with suppress(FileNotFoundError):
            error: JobError = json.loads(self.error_path.read_bytes())
            return error
        return None

    def save_error(self, error: JobError) -> None:
        write_bytes_atomically(self.error_path, json.dumps(error).encode(), sync=False)

    def clear_error(self) -> None:
        self.error_path.unlink(missing_ok=True)

    def _validate_model(self, model: str) -> None:
        config, classes = MonitoringConfig.from_toml(self.config_path), _load_classes(model)
        try:
            list_watched_labels(config, classes)
        except RefusedError as error:
            raise CodedError("watch_model_unsuitable", str(error)) from error


def _load_classes(model: str) -> Mapping[str, ClassMetadata]:
    path = resolve_model_path(model)
    return _read_classes(path, read_stat_signature(path))


@lru_cache(maxsize=4)
def _read_classes(path: Path, _signature: str) -> Mapping[str, ClassMetadata]:
    return load_model_card(path).class_metadata
