"""Downloading work orders, and importing the edited file."""

from pathlib import Path
from tempfile import TemporaryDirectory

from fastapi import APIRouter
from fastapi.responses import Response

from linepatrol.register.work_orders.merge import RowProblem
from linepatrol.server.context import WorkspaceDependency
from linepatrol.server.register_access import RegisterDependency
from linepatrol.server.schemas.messages import LocalizedMessage
from linepatrol.server.schemas.register import (
    SkippedRow,
    WorkOrderExportRequest,
    WorkOrderImportRequest,
    WorkOrderImportView,
)
from linepatrol.utils.coded_errors import CodedError
from linepatrol.utils.errors import FileError
from linepatrol.workflows.register import Register

router = APIRouter(prefix="/register/work-orders", tags=["register"])


class _BinaryResponse(Response):
    media_type = "application/octet-stream"


@router.post("/export", response_class=_BinaryResponse)
def export_work_orders(register: RegisterDependency, body: WorkOrderExportRequest) -> Response:
    """Return the file. The register records its rows, as the base for importing them."""
    with TemporaryDirectory() as directory:
        path = Path(directory, f"work-orders.{body.format}")
        register.export_work_orders(path, lang=body.language, **body.selection.to_filter())
        return _BinaryResponse(path.read_bytes())


@router.post("/import")
def import_work_orders(
    workspace: WorkspaceDependency, body: WorkOrderImportRequest
) -> WorkOrderImportView:
    path = workspace.resolve_path_id(body.path)
    try:
        result = Register(workspace.directory, body.reviewer).import_work_orders(path)
    except FileError as error:
        message = str(error).replace(str(path), path.name)
        raise CodedError("work_orders_invalid", message, file=path.name) from error
    return WorkOrderImportView(
        changed_ids=result.changed_ids,
        unchanged_count=result.unchanged_count,
        problems=[*map(_build_skipped_row, result.problems)],
    )


def _build_skipped_row(problem: RowProblem) -> SkippedRow:
    message = LocalizedMessage.from_english(problem.message.removeprefix(f"{problem.defect_id}: "))
    return SkippedRow(
        location=problem.location, defect_id=problem.defect_id, kind=problem.kind, message=message
    )
