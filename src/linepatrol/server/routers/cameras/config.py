"""Reading and editing cameras.toml: that of the run `run_id`, or else that of the workspace."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Depends

from linepatrol.jobs.watch_service import WatchService
from linepatrol.monitoring.console import CameraConsole
from linepatrol.server.camera_config import CameraConfigFile
from linepatrol.server.context import ContextDependency
from linepatrol.server.schemas.camera_config import (
    CameraConfigView,
    CameraNameRequest,
    CameraSettingsRequest,
    DefaultSettingsRequest,
    SiteSettingsRequest,
)
from linepatrol.storage.run_store import open_run
from linepatrol.utils.coded_errors import CodedError


def open_config_file(context: ContextDependency, run_id: str | None = None) -> CameraConfigFile:
    directory = context.runs.get_run(run_id).directory if run_id else context.directory
    roots = context.workspace.readable_directories if context.workspace else context.options.roots
    if context.workspace:
        service = WatchService(context.workspace.directory)
        if not run_id or directory == service.run_directory:
            service.create_files()
            classes = service.load_classes()
            stop_watch = partial(service.update_settings, is_enabled=False)
            return CameraConfigFile(
                service.config_path, service.run_directory, classes, roots, stop_watch
            )
    if (path := CameraConsole(directory).get_watch_status().config_path) is None:
        raise CodedError(
            "camera_config_not_found",
            f"Run '{directory}' has no cameras.toml. Start `linepatrol watch` with one.",
        )
    with open_run(directory) as store:
        classes = store.config.get_run_config().card.class_metadata
    return CameraConfigFile(path, directory, classes, roots)


ConfigFileDependency = Annotated[CameraConfigFile, Depends(open_config_file)]

router = APIRouter(prefix="/watch/config")


@router.get("")
def get_camera_config(file: ConfigFileDependency) -> CameraConfigView:
    return file.build_view()


@router.post("/add-camera")
def add_camera(file: ConfigFileDependency, body: CameraSettingsRequest) -> CameraConfigView:
    file.add_camera(body.version, body.name.strip(), body.changes.model_dump(exclude_unset=True))
    return file.build_view()


@router.post("/update-camera")
def update_camera(file: ConfigFileDependency, body: CameraSettingsRequest) -> CameraConfigView:
    file.update_camera(body.version, body.name, body.changes.model_dump(exclude_unset=True))
    return file.build_view()


@router.post("/remove-camera")
def remove_camera(file: ConfigFileDependency, body: CameraNameRequest) -> CameraConfigView:
    file.remove_camera(body.version, body.name)
    return file.build_view()


@router.post("/defaults")
def update_camera_defaults(
    file: ConfigFileDependency, body: DefaultSettingsRequest
) -> CameraConfigView:
    file.update_defaults(body.version, body.changes.model_dump(exclude_unset=True))
    return file.build_view()


@router.post("/settings")
def update_site_settings(file: ConfigFileDependency, body: SiteSettingsRequest) -> CameraConfigView:
    file.update_settings(body.version, body.changes.model_dump(exclude_unset=True))
    return file.build_view()
