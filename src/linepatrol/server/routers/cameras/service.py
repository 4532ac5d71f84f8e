"""Starting and stopping the workspace's `watch`, and choosing its model."""

from fastapi import APIRouter

from linepatrol.monitoring.heartbeat import read_heartbeat
from linepatrol.server.context import ContextDependency, WorkspaceDependency
from linepatrol.server.model_catalog import find_models, resolve_model
from linepatrol.server.routers.cameras.common import WatchServiceDependency
from linepatrol.server.schemas.camera_config import WatchServiceRequest, WatchServiceView
from linepatrol.server.schemas.errors import ErrorView

router = APIRouter(prefix="/watch/service")


@router.get("")
def get_watch_service_view(
    context: ContextDependency, workspace: WorkspaceDependency, service: WatchServiceDependency
) -> WatchServiceView:
    settings = service.read_settings()
    is_running = read_heartbeat(service.run_directory).is_running
    model_ids = {resolve_model(workspace, i): i for i in find_models(workspace)}
    run_ids = {path: run_id for run_id, path in context.runs.scan_directories().items()}
    error = service.read_error() if settings.is_enabled and not is_running else None
    return WatchServiceView(
        is_enabled=settings.is_enabled,
        is_running=is_running,
        model=model_ids.get(settings.model, settings.model),
        run_id=run_ids.get(service.run_directory),
        error=ErrorView.model_validate(error) if error else None,
    )


@router.post("")
def update_watch_service(
    context: ContextDependency,
    workspace: WorkspaceDependency,
    service: WatchServiceDependency,
    body: WatchServiceRequest,
) -> WatchServiceView:
    model = resolve_model(workspace, body.model) if body.model else None
    service.update_settings(is_enabled=body.is_enabled, model=model)
    return get_watch_service_view(context, workspace, service)
