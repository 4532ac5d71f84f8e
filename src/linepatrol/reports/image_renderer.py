"""Rendering findings as annotated photos and close-ups, for the report cache and for export."""

import logging
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from functools import cache
from hashlib import sha256
from itertools import groupby
from pathlib import Path

from linepatrol.inspection.source_files import (
    IMAGE_CACHE_DIRECTORY_NAME,
    DecodedStill,
    locate_original,
)
from linepatrol.media.annotators import (
    compute_close_up_decode_side,
    compute_close_up_window,
    render_annotated_photo,
    render_close_up,
)
from linepatrol.media.discovery import SKIP_MARKER_FILE_NAME, create_output_directory
from linepatrol.media.image_io import ImageArray, encode_jpeg, read_photo
from linepatrol.media.partial_decoding import read_photo_windows
from linepatrol.reports.tables import ReportTables
from linepatrol.reviewing.run_summary import ReportEntry
from linepatrol.storage.records import ImageRecord
from linepatrol.structures.box_ops import Box
from linepatrol.structures.detections import Detection
from linepatrol.utils.concurrency import get_core_count, map_in_order
from linepatrol.utils.errors import PhotoError, RefusedError, capture_photo_error
from linepatrol.utils.filesystem import create_directory_atomically, write_bytes_atomically
from linepatrol.utils.grouping import group_by
from linepatrol.utils.progress import ProgressCallback, track_progress
from linepatrol.utils.text import sanitize_file_name

type _BoxesByMark = Mapping[int, Box]

_ANNOTATION_VERSION = "2"  # Increase it when annotated photos are drawn differently.
_ANNOTATED_SIDE_PX = 960
_CROP_SIDE_PX = 360
# Annotated photos dominate a report's size, and close-ups show the detail.
_ANNOTATED_JPEG_QUALITY = 70
_CROP_JPEG_QUALITY = 85
_EXPORT_JPEG_QUALITY = 92

log = logging.getLogger(__name__)


class ReportImageCache:
    """The images that reports embed. A file name hashes its annotations, so each renders once."""

    def __init__(self, run_directory: Path) -> None:
        self._run_directory = run_directory
        self._cache_directory = run_directory / IMAGE_CACHE_DIRECTORY_NAME
        self._images_by_finding: dict[str, tuple[Path | None, Path | None]] = {}
        self._annotated_paths: dict[int, Path | None] = {}  # By photo number.
        create_output_directory(self._cache_directory)
        if not (self._cache_directory / SKIP_MARKER_FILE_NAME).exists():
            raise RefusedError(
                f"Directory '{self._cache_directory}' exists, but linepatrol did not create it. "
                "Pass another --out."
            )

    def prerender_images(
        self, photo: ImageRecord, sightings: Sequence[Detection], still: DecodedStill
    ) -> None:
        """Render the images of a new photo's `sightings` while `still` is in memory."""
        boxes = {mark: sighting.box for mark, sighting in enumerate(sightings, start=1)}
        self._render_images(photo, boxes, still)

    def render_missing_images(
        self, entries: Sequence[ReportEntry], progress: ProgressCallback
    ) -> None:
        @cache
        def index_annotated_paths() -> dict[str, list[Path]]:
            paths = self._cache_directory.glob("*-photo-*.jpg")
            return group_by(paths, lambda path: path.name.partition("-photo-")[0])

        def render_photo(photo: ImageRecord, boxes: _BoxesByMark) -> None:
            try:
                self._annotated_paths[photo.number] = self._render_images(photo, boxes)
            except PhotoError:
                # A stale image may have other boxes, but it still shows the scene.
                stale_paths = index_annotated_paths().get(photo.cache_key, [])
                self._annotated_paths[photo.number] = max(
                    stale_paths, key=lambda path: path.stat().st_mtime, default=None
                )
                raise

        if errors := _render_in_parallel(render_photo, entries, "Drawing", progress):
            log.warning(
                "The report images of %d photos are not up to date. %s", len(errors), errors[0]
            )

    def find_images(self, entry: ReportEntry) -> tuple[Path | None, Path | None]:
        """Return the annotated photo and the close-up. Call `render_missing_images` first."""
        if (number := entry.finding.number) not in self._images_by_finding:
            crop_path = self.build_cache_path(entry.photo, "close", entry.finding.box)
            self._images_by_finding[number] = (
                self._annotated_paths[entry.photo.number],
                crop_path if crop_path.exists() else None,
            )
        return self._images_by_finding[number]

    def get_image_sizes(self, entry: ReportEntry) -> dict[Path, int]:
        """Return the size in bytes of each of `find_images` that exists."""
        return {path: path.stat().st_size for path in self.find_images(entry) if path}

    def ensure_crop(self, photo: ImageRecord, box: Box) -> Path:
        """Return the path of the close-up of `box`, and render it if it is not cached."""
        if not (path := self.build_cache_path(photo, "close", box)).exists():
            decode_side = compute_close_up_decode_side(box, photo.size_wh, _CROP_SIDE_PX)
            decoded_photo = read_photo(locate_original(photo, self._run_directory), decode_side)
            _save_jpeg(render_close_up(decoded_photo, box, _CROP_SIDE_PX), path, _CROP_JPEG_QUALITY)
        return path

    def build_cache_path(self, photo: ImageRecord, kind: str, annotations: object) -> Path:
        version = _ANNOTATION_VERSION if kind == "photo" else ""
        digest = sha256(f"{annotations!r}{version}".encode()).hexdigest()
        return self._cache_directory / f"{photo.cache_key}-{kind}-{digest[:10]}.jpg"

    def _render_images(
        self, photo: ImageRecord, boxes: _BoxesByMark, still: DecodedStill | None = None
    ) -> Path:
        """Render the images that are not cached, and return the path of the annotated photo.

        The photo is decoded at most once, at the scale that the smallest box needs.
        """
        annotated_path = self.build_cache_path(photo, "photo", boxes)
        missing_crops = {
            path: box
            for box in boxes.values()
            if not (path := self.build_cache_path(photo, "close", box)).exists()
        }
        if annotated_path.exists() and not missing_crops:
            return annotated_path
        sides = [
            compute_close_up_decode_side(box, photo.size_wh, _CROP_SIDE_PX)
            for box in missing_crops.values()
        ]
        decode_side = min(max([_ANNOTATED_SIDE_PX, *sides]), max(photo.size_wh))
        if still is None:
            decoded_photo = read_photo(locate_original(photo, self._run_directory), decode_side)
        elif max(still.photo.pixels.shape) < min(_ANNOTATED_SIDE_PX, decode_side):
            decoded_photo = read_photo(photo.file.location, decode_side, still.content)
        else:
            decoded_photo = still.photo
        annotated = render_annotated_photo(decoded_photo, boxes, _ANNOTATED_SIDE_PX)
        _save_jpeg(annotated, annotated_path, _ANNOTATED_JPEG_QUALITY)
        if still and max(decoded_photo.pixels.shape) < decode_side:
            windows = [compute_close_up_window(b, photo.size_wh) for b in missing_crops.values()]
            decoded_photo = read_photo_windows(
                photo.file.location, decode_side, windows, still.content
            )
        for path, box in missing_crops.items():
            _save_jpeg(render_close_up(decoded_photo, box, _CROP_SIDE_PX), path, _CROP_JPEG_QUALITY)
        return annotated_path


def export_annotated_photos(
    tables: ReportTables, run_directory: Path, output_directory: Path, progress: ProgressCallback
) -> list[PhotoError]:
    """Write each photo with findings at full size to `output_directory`/LINE/TOWER.

    Returns the errors of the photos that are unreadable.
    """

    def export_photo(photo: ImageRecord, boxes: _BoxesByMark) -> None:
        original = read_photo(locate_original(photo, run_directory))
        tower = tables.inspection.flight.tower_assignments[photo.number].tower
        names = (tower.line, tower.name) if tower else (tables.format_tower_name(None),)
        directory = staging_directory.joinpath(*(sanitize_file_name(n) for n in names if n))
        directory.mkdir(parents=True, exist_ok=True)
        stem = sanitize_file_name(f"P{photo.number} {photo.file.display_path.stem}")
        annotated = render_annotated_photo(original, boxes, max(photo.size_wh))
        (directory / f"{stem}.jpg").write_bytes(encode_jpeg(annotated, _EXPORT_JPEG_QUALITY))

    with create_directory_atomically(output_directory) as staging_directory:
        (staging_directory / SKIP_MARKER_FILE_NAME).touch()
        return _render_in_parallel(
            export_photo, tables.inspection.findings, "Copying", progress, get_core_count()
        )


def _render_in_parallel(
    render_photo: Callable[[ImageRecord, _BoxesByMark], None],
    entries: Sequence[ReportEntry],
    stage: str,
    progress: ProgressCallback,
    worker_count: int | None = None,
) -> list[PhotoError]:
    """Call `render_photo` for each photo of `entries`, and return the errors that it raised."""

    @capture_photo_error
    def render_group(group: list[ReportEntry]) -> None:
        render_photo(group[0].photo, {entry.finding.mark: entry.finding.box for entry in group})

    groups = [list(group) for _, group in groupby(entries, lambda entry: entry.photo.number)]
    with closing(map_in_order(render_group, groups, worker_count)) as errors:
        return list(filter(None, track_progress(errors, len(groups), stage, progress)))


def _save_jpeg(image: ImageArray, path: Path, quality: int) -> None:
    write_bytes_atomically(path, encode_jpeg(image, quality), sync=False)
