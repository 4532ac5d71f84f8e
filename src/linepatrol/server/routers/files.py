"""Browsing the allowed directories, and uploading files into the workspace."""

import ntpath
import secrets
import shutil
from datetime import datetime
from filecmp import cmp as have_same_content
from pathlib import Path, PurePosixPath
from typing import Annotated

from anyio import open_file
from fastapi import APIRouter, Query, Request
from fastapi import Path as PathParameter
from fastapi.concurrency import run_in_threadpool

from linepatrol.geo.tower_import.reader import TOWER_LIST_SUFFIXES
from linepatrol.media.discovery import is_photo_file, is_system_name, is_video_file
from linepatrol.server.context import WorkspaceDependency
from linepatrol.server.request_body import IncompleteBodyError, iterate_body_chunks
from linepatrol.server.schemas.flights import DirectoryListing, PathView, UploadView
from linepatrol.server.workspace import encode_path_id
from linepatrol.utils.coded_errors import CodedError
from linepatrol.utils.confinement import is_inside_roots
from linepatrol.utils.filesystem import write_atomically

_RESERVED_DISK_BYTES = 500 * 10**6  # Decisions, jobs and the register must still be saved.
_UPLOAD_BODY_SCHEMA = {
    "requestBody": {
        "required": True,
        "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}},
    }
}

router = APIRouter(tags=["flights"])


@router.get("/directories")
def list_directory(workspace: WorkspaceDependency, path: str | None = None) -> DirectoryListing:
    """List a directory, without hidden entries and without links that leave the roots."""
    if not path:
        roots = [PathView(path=encode_path_id(root), name=str(root)) for root in workspace.roots]
        return DirectoryListing(ancestors=[], directories=roots, tower_lists=[], media_count=0)
    directory, allowed = workspace.resolve_path_id(path), workspace.readable_directories
    entries = [
        entry
        for entry in sorted(directory.iterdir(), key=lambda entry: entry.name.casefold())
        if not is_system_name(entry.name)
        and (not entry.info.is_symlink() or is_inside_roots(entry, allowed))
    ]
    files = [entry for entry in entries if entry.info.is_file()]
    ancestors = [d for d in (directory, *directory.parents) if is_inside_roots(d, allowed)]
    return DirectoryListing(
        ancestors=[_build_path_view(ancestor) for ancestor in reversed(ancestors)],
        directories=[_build_path_view(entry) for entry in entries if entry.info.is_dir()],
        tower_lists=[_build_path_view(f) for f in files if f.suffix.lower() in TOWER_LIST_SUFFIXES],
        media_count=sum(is_photo_file(file) or is_video_file(file) for file in files),
    )


@router.post("/uploads")
def create_upload(workspace: WorkspaceDependency) -> UploadView:
    """Create an empty directory for the files of one flight."""
    upload_id = f"{datetime.now():%Y-%m-%d}-{secrets.token_hex(3)}"
    directory = workspace.uploads_directory / upload_id
    directory.mkdir(parents=True)
    return UploadView(id=upload_id, path=encode_path_id(directory))


@router.put("/uploads/{upload_id}/files", openapi_extra=_UPLOAD_BODY_SCHEMA)
async def upload_file(
    request: Request,
    workspace: WorkspaceDependency,
    upload_id: Annotated[str, PathParameter(pattern=r"^[0-9a-f-]+$", max_length=40)],
    name: Annotated[str, Query(max_length=1000, description="A relative path with slashes.")],
) -> PathView:
    """Store the body as a file. It appears only when complete, and never replaces another one."""
    path = _prepare_upload_path(workspace.uploads_directory / upload_id, name)
    remaining_bytes = int(request.headers["content-length"])
    try:
        with write_atomically(path, sync=False) as temporary_path:
            async with await open_file(temporary_path, "wb") as file:
                async for chunk in iterate_body_chunks(request):
                    # Checked for each chunk, because other uploads use the same disk.
                    _require_disk_space(path.parent, remaining_bytes, name)
                    remaining_bytes -= await file.write(chunk)
            await run_in_threadpool(_refuse_replacement, path, temporary_path, name)
    except IncompleteBodyError as error:
        message = f"File '{name}' is incomplete. {error} Upload it again."
        raise CodedError("upload_incomplete", message, name=name) from error
    return _build_path_view(path)


def _build_path_view(path: Path) -> PathView:
    return PathView(path=encode_path_id(path), name=path.name or str(path))


def _prepare_upload_path(directory: Path, name: str) -> Path:
    """Accept only names that Windows can hold too, so that the workspace can be copied there."""
    if not directory.is_dir():
        raise CodedError(
            "upload_not_found", f"There is no upload '{directory.name}'. Create a new one."
        )
    parts = name.split("/")
    if any(p in ("", ".", "..") or "\\" in p or ":" in p or ntpath.isreserved(p) for p in parts):
        raise CodedError(
            "file_name_invalid",
            f"File name {name!r} is not a relative path that Windows allows. Rename the file.",
            name=name,
        )
    path = directory / PurePosixPath(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def _require_disk_space(directory: Path, size_bytes: int, name: str) -> None:
    if shutil.disk_usage(directory).free - size_bytes < _RESERVED_DISK_BYTES:
        raise CodedError(
            "disk_full",
            f"File '{name}' would leave less than {_RESERVED_DISK_BYTES // 10**6} MB free on the "
            "workspace's disk. Free some space, and upload it again.",
        )


def _refuse_replacement(path: Path, new_path: Path, name: str) -> None:
    """Uploading the same content again is a retry, which succeeds."""
    if path.exists() and not have_same_content(path, new_path, shallow=False):
        raise CodedError(
            "upload_file_exists",
            f"The upload already has another file '{name}'. Upload their directories instead.",
            name=name,
        )
