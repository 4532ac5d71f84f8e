"""Checks of a job's input files, with error codes that a client can translate."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from linepatrol.geo.tower_list import read_towers
from linepatrol.media.discovery import find_files_by_source, is_photo_file, is_video_file
from linepatrol.media.srt_telemetry import find_sidecar_file
from linepatrol.utils.coded_errors import CodedError
from linepatrol.utils.confinement import require_inside_roots
from linepatrol.utils.errors import FileError, RefusedError
from linepatrol.utils.filesystem import PathLike


def validate_sources(sources: Sequence[Path], roots: Sequence[Path]) -> None:
    """Refuse `sources` without media, or with a media or sidecar file outside `roots`."""
    for source in sources:
        if not source.exists():
            message = f"Path '{source}' does not exist. Connect its drive, and resume the job."
            raise CodedError("path_not_found", message, path=str(source))
    try:
        files = find_files_by_source(sources, lambda p: is_photo_file(p) or is_video_file(p))
    except RefusedError as error:
        raise CodedError("no_media_files", str(error), path=sources[0].name) from error
    paths = [path for group in files.values() for path in group]
    paths += filter(None, map(find_sidecar_file, filter(is_video_file, paths.copy())))
    # Resolving each directory once is much faster than resolving each file.
    for path in {path if path.is_symlink() else path.parent for path in paths}:
        require_inside_roots(path, roots)


def validate_tower_list(path: Path, datum: str | None) -> None:
    with convert_tower_list_error(path):
        read_towers(path, datum, [])


@contextmanager
def convert_tower_list_error(path: PathLike | None) -> Iterator[None]:
    """Give an error in the tower list at `path` its code. Some arise only against the photos."""
    try:
        yield
    except FileError as error:
        if path and error.file == Path(path):
            raise CodedError("tower_list_invalid", str(error), file=error.file.name) from error
        raise
