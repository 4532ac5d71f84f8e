"""File digests, atomic writes and output directory checks."""

import hashlib
import os
import secrets
import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from linepatrol.utils.errors import RefusedError

type PathLike = str | os.PathLike[str]

_TEMPORARY_PREFIX = ".unfinished-"
_RENAME_RETRY_DELAYS_SECONDS = 0.02, 0.1, 0.3, 0.6


def to_path_list(paths: PathLike | Iterable[PathLike]) -> list[Path]:
    return [Path(paths)] if isinstance(paths, str | os.PathLike) else [*map(Path, paths)]


def compute_file_digest(path: Path) -> str:
    """Return the SHA-256 of the file's content in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def read_stat_signature(path: Path) -> str:
    """Return `size mtime_ns ctime_ns`, or an empty string if `path` is inaccessible."""
    try:
        status = path.stat()
    except OSError:
        return ""
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def write_text(path: Path, text: str) -> None:
    """Write `text` as UTF-8 with LF line endings, creating the parent directories."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8", newline="\n")


@contextmanager
def write_atomically(path: Path, sync: bool = True) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` when the block succeeds.

    If `path` cannot be replaced, the finished file is kept, and the `OSError` names it. Pass
    `sync=False` for a file that can be regenerated, which is neither synced nor kept.
    """
    # The name is random because another process may write `path` at the same time.
    temporary_path = path.with_name(f".{secrets.token_hex(8)}.partial")
    try:
        yield temporary_path
        if sync:
            with temporary_path.open("rb+") as file:
                os.fsync(file.fileno())
        else:
            _replace_with_retries(temporary_path, path)
    except BaseException:
        temporary_path.unlink(missing_ok=True)
        raise
    if sync:
        _publish_output(temporary_path, path)


def write_bytes_atomically(path: Path, content: bytes, sync: bool = True) -> None:
    with write_atomically(path, sync) as temporary_path:
        temporary_path.write_bytes(content)


def validate_output_directory(directory: Path) -> None:
    if directory.is_file():
        raise RefusedError(f"Output path '{directory}' is a file. Pass a directory instead.")


def require_empty_directory(directory: Path) -> None:
    """Raise unless `directory` is absent or contains only temporary directories."""
    validate_output_directory(directory)
    if directory.is_dir() and any(
        not entry.name.startswith(_TEMPORARY_PREFIX) for entry in directory.iterdir()
    ):
        raise RefusedError(
            f"Output directory '{directory}' is not empty. Pass a new or empty directory."
        )


@contextmanager
def create_directory_atomically(directory: Path) -> Iterator[Path]:
    """Yield a staging directory whose content moves to `directory` when the block succeeds."""
    require_empty_directory(directory)
    directory = directory.resolve()
    staging_directory = get_temporary_directory(directory, "draft")
    _recreate_directory(staging_directory)
    try:
        yield staging_directory
    except BaseException:
        shutil.rmtree(staging_directory, ignore_errors=True)
        raise
    if directory.exists():  # It may be a shell's working directory, so it must not be replaced.
        for path in [*staging_directory.iterdir()]:
            _publish_output(path, directory / path.name)
        shutil.rmtree(staging_directory, ignore_errors=True)
    else:
        _publish_output(staging_directory, directory)


@contextmanager
def open_staging_directory(directory: Path) -> Iterator[Path]:
    """Yield `directory`, newly created and empty, and remove it when the block ends."""
    _recreate_directory(directory)
    try:
        yield directory
    finally:
        shutil.rmtree(directory, ignore_errors=True)


def get_temporary_directory(directory: Path, purpose: str) -> Path:
    """Return a hidden path on the filesystem of `directory`, which may be a mount point."""
    directory = directory.resolve()
    if directory.exists():
        return directory / f"{_TEMPORARY_PREFIX}{purpose}"
    return directory.with_name(f"{_TEMPORARY_PREFIX}{purpose}-{directory.name}")


def _recreate_directory(directory: Path) -> None:
    shutil.rmtree(directory, ignore_errors=True)  # A killed process may have left one.
    directory.mkdir(parents=True)


def _publish_output(temporary_path: Path, path: Path) -> None:
    """Rename finished output to `path`. On failure it stays at `temporary_path`."""
    try:
        _replace_with_retries(temporary_path, path)
    except OSError as error:
        message = (
            f"{error.strerror}. The new content is kept as '{temporary_path}'. "
            f"Close any program that uses '{path.name}', then rename it"
        )
        raise OSError(error.errno, message, str(path)) from error


def _replace_with_retries(source: Path, target: Path) -> None:
    """On Windows, a rename fails while a virus scanner or a reader has either file open."""
    for delay_seconds in _RENAME_RETRY_DELAYS_SECONDS:
        with suppress(PermissionError):
            source.replace(target)
            return
        time.sleep(delay_seconds)
    source.replace(target)
