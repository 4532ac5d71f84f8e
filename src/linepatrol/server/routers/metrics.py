"""`/metrics`, in Prometheus' format."""

from fastapi import APIRouter
from fastapi.responses import Response

from linepatrol.jobs.watch_service import WatchService
from linepatrol.monitoring.metrics import METRICS_CONTENT_TYPE, render_metrics
from linepatrol.server.context import ContextDependency
from linepatrol.storage.run_store import RUN_FILENAME
from linepatrol.utils.coded_errors import CodedError

router = APIRouter(include_in_schema=False)


@router.get("/metrics")
def get_metrics(context: ContextDependency, run_id: str | None = None) -> Response:
    """Report on the run `run_id`, or else on the only run or the workspace's cameras."""
    directory = context.directory
    if run_id:
        directory = context.runs.get_run(run_id).directory
    elif context.workspace:
        directory = WatchService(directory).run_directory
    if not (directory / RUN_FILENAME).exists():
        raise CodedError("not_found", "The workspace has watched no camera. Start watching first.")
    return Response(render_metrics(directory), media_type=METRICS_CONTENT_TYPE)
