"""The `detect` workflow: detection in photo files."""

from collections.abc import Iterable, Iterator
from typing import Unpack

from linepatrol.inference.config import DEFAULT_MODEL, DetectorOptions
from linepatrol.inference.detector import load
from linepatrol.inference.results import PhotoResult
from linepatrol.media.discovery import find_photos
from linepatrol.utils.concurrency import map_in_order
from linepatrol.utils.filesystem import PathLike


def detect(
    paths: PathLike | Iterable[PathLike],
    model: PathLike = DEFAULT_MODEL,
    **options: Unpack[DetectorOptions],
) -> Iterator[PhotoResult]:
    """Return an iterator over one result per photo in `paths`, in input order, using all cores.

    `paths` are photos or directories. `options` are those of `load`.
    """
    photos = find_photos(paths)
    return map_in_order(load(model, **options).detect_file, photos)
