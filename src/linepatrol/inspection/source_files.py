"""Lookup of the file that holds a stored image: the original photo, or a saved keyframe."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from linepatrol.media.identity import compute_image_identity
from linepatrol.media.image_io import Photo
from linepatrol.storage.records import ImageRecord
from linepatrol.utils.errors import PhotoError
from linepatrol.utils.filesystem import compute_file_digest

FRAMES_DIRECTORY_NAME = "video-frames"
IMAGE_CACHE_DIRECTORY_NAME = "report-pictures"


class DecodedStill(NamedTuple):
    """A photo file that is in memory, so that later steps need not read or decode it again."""

    content: bytes
    photo: Photo  # At the scale that detection needs.


def get_frame_path(photo: ImageRecord, run_directory: Path) -> Path:
    return run_directory / FRAMES_DIRECTORY_NAME / f"{photo.cache_key}.jpg"


def locate_original(photo: ImageRecord, run_directory: Path) -> Path:
    """Return the photo's file. Its content is verified, since the next SD card reuses names."""
    if photo.video_ms is not None:
        return get_frame_path(photo, run_directory)
    for path in photo.file.get_candidate_paths(run_directory.absolute()):
        if path.is_file() and _has_same_image(photo, path):
            return path
    raise PhotoError(photo.file.display_path, photo.missing_file_cause)


def _has_same_image(photo: ImageRecord, path: Path) -> bool:
    """A changed orientation does not match, since the stored boxes would be misplaced on it."""
    if photo.image_digest is None:
        return compute_file_digest(path) == photo.digest
    with suppress(PhotoError):
        return compute_image_identity(path) == (photo.image_digest, photo.orientation)
    return False
