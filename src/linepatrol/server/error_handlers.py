"""Converting every failure of a request to an `ErrorResponse`."""

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import Response
from starlette.exceptions import HTTPException

from linepatrol.server.schemas.errors import ErrorResponse, ErrorView
from linepatrol.server.schemas.review import ReviewUpdate
from linepatrol.utils.coded_errors import CodedError, ErrorCode, convert_to_coded_error
from linepatrol.utils.errors import RefusedError
from linepatrol.utils.text import sanitize_text

_DEFAULT_STATUS = 409
_STATUS_BY_CODE: dict[ErrorCode, int] = {
    "invalid_request": 400,
    "path_outside_roots": 403,
    "upload_incomplete": 408,
    "internal_error": 500,
    "disk_full": 507,
}


class StaleWriteError(CodedError):
    """A `version_conflict`, with the `current` state for the client to display."""

    def __init__(self, conflict: CodedError, current: ReviewUpdate) -> None:
        super().__init__(conflict.code, str(conflict), **conflict.parameters)
        self.current = current


def add_error_handlers(app: FastAPI) -> None:
    # Starlette also logs what reaches the handler of `Exception`, so the others are named too.
    for error_type in (RefusedError, OSError, RequestValidationError, HTTPException, Exception):
        app.add_exception_handler(error_type, _handle_error)


def build_error_view(error: Exception) -> ErrorView:
    coded = convert_to_coded_error(error)
    params = {k: sanitize_text(v) if isinstance(v, str) else v for k, v in coded.parameters.items()}
    return ErrorView(code=coded.code, params=params, detail=str(coded))


def _handle_error(_: Request, error: Exception) -> Response:
    view = build_error_view(_convert_framework_error(error))
    current = error.current if isinstance(error, StaleWriteError) else None
    status = 404 if view.code.endswith("not_found") else _STATUS_BY_CODE.get(view.code)
    body = ErrorResponse(**dict(view), current=current).model_dump_json()
    return Response(body, status or _DEFAULT_STATUS, media_type="application/json")


def _convert_framework_error(error: Exception) -> Exception:
    if isinstance(error, RequestValidationError):
        failure = error.errors()[0]
        field = ".".join(map(str, failure["loc"][1:] or failure["loc"]))
        message = f"Field '{field}' is invalid: {failure['msg']}. Correct the request."
        return CodedError("invalid_request", message, field=field)
    if isinstance(error, HTTPException) and error.status_code == 400:
        return CodedError("invalid_request", f"{error.detail}. Correct it.", field="body")
    if isinstance(error, HTTPException):
        return CodedError("not_found", "There is no such resource. Check the URL and the method.")
    return error
