"""Errors with a stable code and parameters, from which a client can write a translated message."""

import errno
from functools import partial
from typing import Any, Literal

from linepatrol.utils.errors import PhotoError, RefusedError

type ErrorParameter = str | int | float

# The comment after each code names its parameters. The suffix "not_found" gives HTTP status 404.
ErrorCode = Literal[
    # Any request. For the first four, only the message has the cause.
    "refused",
    "internal_error",
    "file_system_error",
    "not_found",
    "invalid_request",  # field
    "forbidden",
    "unauthorized",
    "body_too_large",  # limit
    "disk_full",
    # Review.
    "run_not_found",
    "finding_not_found",  # number
    "photo_not_found",  # number
    "photo_file_not_found",  # file
    "tower_not_found",
    "version_conflict",  # number, reviewer
    "reviewer_invalid",  # limit
    "class_unknown",  # label
    "class_exists",  # label
    "class_role_differs",  # label
    "box_invalid",
    "box_of_merged_sighting",  # number, lead
    "merge_needs_others",  # number
    "merge_lead_is_merged",  # number, lead
    "merge_withdrawn",  # number
    "merge_classes_differ",  # lead, number
    "merge_towers_differ",  # lead, number
    "merge_phases_differ",  # first, second
    "merge_sides_differ",  # first, second
    "not_merged",  # number
    "nothing_to_undo",  # reviewer
    "undo_conflict",  # number
    # The register.
    "register_record_not_found",
    "link_needs_other",
    "link_conflict",
    "rules_conflict",
    "run_directory_invalid",  # path
    "work_orders_invalid",  # file
    # Cameras.
    "zone_conflict",
    "zone_degenerate",
    "camera_config_not_found",
    "camera_config_conflict",
    "camera_name_in_use",  # name
    "camera_pattern_invalid",  # pattern
    "camera_required",
    "certificate_invalid",  # path
    "url_invalid",  # schemes
    "watch_model_unsuitable",
    "watch_crashed",  # exit_status
    # Teaching.
    "train_extra_missing",  # command
    "download_not_allowed",
    "class_without_examples",  # label
    "model_name_in_use",  # name
    "active_model_conflict",
    # Flights and jobs.
    "workspace_required",
    "path_not_found",  # path
    "path_outside_roots",  # path
    "file_name_invalid",  # name
    "upload_not_found",
    "upload_incomplete",  # name
    "upload_file_exists",  # name
    "run_name_in_use",  # name
    "model_not_found",  # model
    "no_media_files",  # path
    "tower_list_invalid",  # file
    "job_not_found",
    "job_not_resumable",
    "worker_crashed",  # exit_status
    "report_not_found",  # name
]


class CodedError(RefusedError):
    def __init__(self, code: ErrorCode, message: str, /, **parameters: ErrorParameter) -> None:
        super().__init__(message)
        self.code = code
        self.parameters = parameters

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(CodedError, **self.parameters), (self.code, str(self))


def convert_to_coded_error(error: Exception) -> CodedError:
    """Return `error` with the most specific code that its type and its cause imply."""
    if isinstance(error, CodedError):
        return error
    if any(map(_is_disk_full, (error, error.__cause__))):
        return CodedError("disk_full", "The disk is full. Free some space, and try again.")
    if isinstance(error, PhotoError):
        return CodedError("photo_file_not_found", str(error), file=error.file.name)
    if isinstance(error, RefusedError):
        return CodedError("refused", str(error))
    if isinstance(error, OSError):
        return CodedError("file_system_error", str(error))
    return CodedError("internal_error", f"Internal error: {error!r}. Report it as a bug.")


def _is_disk_full(error: BaseException | None) -> bool:
    return (
        getattr(error, "errno", None) == errno.ENOSPC
        or getattr(error, "sqlite_errorname", None) == "SQLITE_FULL"
    )
