"""Discovery of photo and video files in directory trees."""

import logging
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path

from linepatrol.utils.errors import RefusedError
from linepatrol.utils.filesystem import PathLike, to_path_list
from linepatrol.utils.text import format_name_list

READABLE_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".tif", ".tiff", ".bmp", ".webp"}
)
_JPEG_SUFFIXES = frozenset({".jpg", ".jpeg"})
# Cameras can save these beside a JPEG of the same exposure.
_RAW_AND_HEIF_SUFFIXES = frozenset(
    {".3fr", ".arw", ".cr2", ".cr3", ".crw", ".dng", ".fff", ".gpr", ".iiq", ".nef", ".nrw"}
    | {".orf", ".pef", ".raf", ".raw", ".rw2", ".rwl", ".sr2", ".srw", ".x3f"}
    | {".heic", ".heif", ".hif"}
)
# These are discovered too, so that they are reported as not inspected instead of silently skipped.
UNSUPPORTED_SUFFIXES = _RAW_AND_HEIF_SUFFIXES | (
    {".avif", ".exr", ".gif", ".hdr", ".insp", ".irg", ".j2k", ".jp2", ".jpf", ".jpx", ".jxl"}
    | {".jxr", ".pbm", ".pcx", ".pgm", ".pnm", ".ppm", ".psd", ".qoi", ".tga"}
    | {".apng", ".dib", ".ecw", ".jls", ".jps", ".pam", ".psb", ".rjpg", ".sid", ".wdp"}
)
_PROXY_VIDEO_SUFFIXES = frozenset({".lrf", ".lrv"})  # The low-resolution copies of DJI and GoPro.
VIDEO_SUFFIXES = _PROXY_VIDEO_SUFFIXES | (
    {".mp4", ".mov", ".m4v", ".3gp", ".3g2", ".avi", ".mkv", ".webm", ".mxf", ".ogv", ".qt"}
    | {".mts", ".m2ts", ".m2t", ".ts", ".mpg", ".mpeg", ".m2v", ".vob", ".dv", ".y4m"}
    | {".asf", ".wmv", ".flv", ".f4v", ".rm", ".rmvb", ".insv", ".osv", ".braw", ".r3d"}
    | {".360", ".divx", ".mod", ".mpe", ".tod", ".tp", ".trp", ".wtv"}
    | {".csq", ".seq"}  # FLIR's radiometric video.
    | {".g64", ".g64x", ".ifv", ".m1v", ".sdv", ".avc"}
    | {".dav", ".264", ".265", ".h264", ".h265", ".hevc", ".mjpg", ".mjpeg"}  # Of recorders.
)
# A subdirectory with this file is not searched. It marks the images that linepatrol writes.
SKIP_MARKER_FILE_NAME = ".linepatrol-skip"

# Thumbnails, recycle bins and snapshots. A name that merely starts with @ or # may be a tower's.
_SYSTEM_NAME_PATTERN = re.compile(
    r"""\..*  # Hidden, such as QNAP's .@__thumb, NetApp's .snapshot and macOS's ._ files.
    | \$recycle\.bin | recycle[dr] | system\ volume\ information | found\.\d{3}  # Windows
    | (eh)?thumbs\.db | desktop\.ini
    | __macosx | network\ trash\ folder | temporary\ items  # macOS
    | lost\+found | lost\.dir  # Linux and Android
    | @eadir | @tmp | @sharesnap | @sharebin | @syno.* | \#recycle | \#snapshot  # Synology
    | @recycle | @recently-snapshot | @transcode | @__thumb  # QNAP
    | ~snapshots? | @gmt-[\d.-]+ | @snapshots?  # Snapshots of NetApp, Samba and Btrfs
    | (network\ )?recycle\ bin(\ \d+)? | trashbox  # Asustor, Netgear and Buffalo
    """,
    re.IGNORECASE | re.VERBOSE | re.DOTALL,
)

log = logging.getLogger(__name__)


def is_system_name(name: str) -> bool:
    """Return whether a file or directory `name` is hidden, or belongs to a NAS or an OS."""
    return _SYSTEM_NAME_PATTERN.fullmatch(name) is not None


def is_photo_file(path: Path) -> bool:
    suffix = path.suffix.lower()
    return suffix in READABLE_SUFFIXES or suffix in UNSUPPORTED_SUFFIXES


def is_video_file(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES


def find_photos(paths: PathLike | Iterable[PathLike]) -> list[Path]:
    """Return the files in `paths` and the photos under its directories, in order, deduplicated."""
    videos: list[Path] = []

    def select_photo(path: Path) -> bool:
        if is_video_file(path):
            videos.append(path)
        return is_photo_file(path)

    try:
        files_by_source = find_files_by_source(to_path_list(paths), select_photo)
    finally:  # The videos also explain the error for a directory without photos.
        if videos:
            log.warning("Skipped videos, which `inspect` reads: %s.", format_name_list(videos))
    return list(dict.fromkeys(photo for photos in files_by_source.values() for photo in photos))


def find_files_by_source(
    sources: Sequence[Path], predicate: Callable[[Path], bool]
) -> dict[Path, list[Path]]:
    """Map each source to itself if it is a file, otherwise to its files that match `predicate`.

    A raw file or a proxy video is omitted if its JPEG or its full-size video is among the files.
    """
    files_by_source = {}
    for path in sources:
        if not path.exists():
            raise RefusedError(f"Cannot read '{path}': no such file or directory. Check the path.")
        # These are returned with the files: reading them fails, which reports them as unread.
        unreadable_directories: list[Path] = []
        files = (
            [*filter(predicate, walk_files(path, unreadable_directories))]
            if path.is_dir()
            else [path]
        )
        files_by_source[path] = files + unreadable_directories
    if not any(files_by_source.values()):
        raise RefusedError(
            f"No photos found in {', '.join(f"'{source}'" for source in sources)}. "
            "Pass a directory with JPEG, PNG, TIFF, BMP or WebP files."
        )
    if copies := _find_redundant_copies([*chain.from_iterable(files_by_source.values())]):
        log.info(
            "Skipped raw or proxy copies of other files: %s.", format_name_list(sorted(copies))
        )
    return {
        source: [path for path in paths if path not in copies]
        for source, paths in files_by_source.items()
    }


def _find_redundant_copies(paths: Sequence[Path]) -> set[Path]:
    def get_key(path: Path) -> tuple[Path, str]:
        return path.parent, path.stem.casefold()

    copies = set[Path]()
    for copy_suffixes, original_suffixes in (
        (_RAW_AND_HEIF_SUFFIXES, _JPEG_SUFFIXES),
        (_PROXY_VIDEO_SUFFIXES, VIDEO_SUFFIXES - _PROXY_VIDEO_SUFFIXES),
    ):
        if candidates := [path for path in paths if path.suffix.lower() in copy_suffixes]:
            originals = {get_key(p) for p in paths if p.suffix.lower() in original_suffixes}
            copies.update(path for path in candidates if get_key(path) in originals)
    return copies


def walk_files(
    root_directory: Path, unreadable_directories: list[Path] | None = None
) -> Iterator[Path]:
    """Yield the non-hidden files under `root_directory` in name order.

    Symbolic links are followed, and each directory is visited once. A directory that cannot be
    listed is appended to `unreadable_directories`, or raises `OSError` if that is None.
    """

    def record_error(error: OSError) -> None:
        if unreadable_directories is None:
            raise error
        unreadable_directories.append(Path(error.filename))

    visited_paths: set[str] = set()
    for directory, subdirectories, names in os.walk(
        root_directory, onerror=record_error, followlinks=True
    ):
        real_path = os.path.realpath(directory)
        if real_path in visited_paths or (visited_paths and SKIP_MARKER_FILE_NAME in names):
            subdirectories.clear()
            continue
        visited_paths.add(real_path)
        subdirectories[:] = _filter_hidden_names(subdirectories)
        yield from (Path(directory, name) for name in _filter_hidden_names(names))


def create_output_directory(directory: Path) -> None:
    """Create `directory` and, if it is empty, mark it so that discovery skips its images."""
    directory.mkdir(parents=True, exist_ok=True)
    if not any(directory.iterdir()):
        (directory / SKIP_MARKER_FILE_NAME).touch()


def _filter_hidden_names(names: list[str]) -> list[str]:
    return sorted(name for name in names if not is_system_name(name))
