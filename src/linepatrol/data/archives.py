"""Extraction of the ZIP archives in which labelling tools export datasets."""

import atexit
import os
import shutil
import tempfile
import zlib
from contextlib import suppress
from functools import cache
from pathlib import Path
from zipfile import BadZipFile, ZipFile, ZipInfo

from linepatrol.utils.errors import FileError
from linepatrol.utils.filesystem import read_stat_signature
from linepatrol.utils.text import decode_text

_UTF8_NAME_FLAG = 0x800
_MAX_MEMBER_COUNT = 1_000_000
_MAX_EXPANSION_RATIO = 20
_ALWAYS_ACCEPTED_SIZE_MB = 1000  # Labels without photos compress far better than the ratio.


def is_archive(path: Path) -> bool:
    return path.suffix.lower() == ".zip" and path.is_file()


def extract_archive(path: Path) -> Path:
    """Return a directory that has the archive's name and content until the process exits."""
    return _extract_once(path.absolute(), read_stat_signature(path))


@cache
def _extract_once(path: Path, _stat_signature: str) -> Path:
    directory = Path(tempfile.mkdtemp(prefix="linepatrol-"), path.name)
    directory.mkdir()
    atexit.register(_remove_directory, directory.parent, os.getpid())
    try:
        with ZipFile(path) as archive:
            _validate_size(archive, path)
            for member in archive.infolist():
                member.filename = _decode_member_name(member, path)
            # It drops ".." and absolute paths, and makes no links.
            archive.extractall(directory, archive.infolist())
    except (BadZipFile, EOFError, RuntimeError, zlib.error) as error:
        raise FileError(
            path, f"The ZIP archive cannot be read ({error}). Download or extract it again."
        ) from error
    return directory


def _decode_member_name(member: ZipInfo, path: Path) -> str:
    """Return the name of `member`, which Windows and macOS write with no declared encoding."""
    name = member.filename
    if not member.flag_bits & _UTF8_NAME_FLAG:
        with suppress(FileError, UnicodeEncodeError):
            name = decode_text(name.encode("cp437"), path)
    return name.replace("\\", "/")  # PowerShell writes backslashes.


def _validate_size(archive: ZipFile, path: Path) -> None:
    members = archive.infolist()
    size_mb = sum(member.file_size for member in members) / 1e6
    max_size_mb = max(_ALWAYS_ACCEPTED_SIZE_MB, _MAX_EXPANSION_RATIO * path.stat().st_size / 1e6)
    if size_mb > max_size_mb or len(members) > _MAX_MEMBER_COUNT:
        raise FileError(
            path,
            f"The archive expands to {len(members)} files and {size_mb:.0f} MB, over the limit of "
            f"{_MAX_MEMBER_COUNT} files or {max_size_mb:.0f} MB. Pass it extracted.",
        )


def _remove_directory(directory: Path, owner_pid: int) -> None:
    if os.getpid() == owner_pid:  # A forked worker inherits the exit handlers.
        shutil.rmtree(directory, ignore_errors=True)
