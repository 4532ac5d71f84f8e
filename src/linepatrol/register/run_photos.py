"""The photos of a run, as matching and the register read them."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from linepatrol.inspection.source_files import IMAGE_CACHE_DIRECTORY_NAME, locate_original
from linepatrol.media.annotators import compute_close_up_decode_side, render_close_up
from linepatrol.media.image_io import Photo, encode_jpeg, read_photo
from linepatrol.register.registration import REFERENCE_SIDE_PX, encode_reference_image
from linepatrol.storage.records import ImageRecord
from linepatrol.utils.errors import PhotoError

_CLOSE_UP_SIDE_PX = 360


class RunPhotoReader:
    """Thread-safe. It collects errors, because a run is usable without some of its photos."""

    def __init__(self, run_directory: Path) -> None:
        self.errors: dict[int, PhotoError] = {}  # By photo number.
        self._run_directory = run_directory

    def read_photo(self, record: ImageRecord, min_long_side: float | None = None) -> Photo | None:
        try:
            return read_photo(locate_original(record, self._run_directory), min_long_side)
        except PhotoError as error:
            self.errors[record.number] = error
            return None

    def render_reference(self, record: ImageRecord) -> bytes | None:
        photo = self.read_photo(record, REFERENCE_SIDE_PX)
        return encode_reference_image(photo) if photo else None

    def read_for_close_ups(
        self, record: ImageRecord, boxes: Sequence[Sequence[float]]
    ) -> Photo | None:
        """Decode at a scale that serves the reference image and the close-ups of `boxes`."""
        sides = (
            compute_close_up_decode_side((x0, y0, x1, y1), record.size_wh, _CLOSE_UP_SIDE_PX)
            for x0, y0, x1, y1 in boxes
        )
        photo = self.read_photo(record, max([REFERENCE_SIDE_PX, *sides]))
        return photo or self._read_report_image(record)

    def _read_report_image(self, record: ImageRecord) -> Photo | None:
        """Return the reduced, annotated copy in the run's report, which outlives the original."""
        cache_directory = self._run_directory / IMAGE_CACHE_DIRECTORY_NAME
        for path in cache_directory.glob(f"{record.cache_key}-photo-*.jpg"):
            with suppress(PhotoError):
                return Photo(read_photo(path).pixels, record.size_wh)
        return None


def encode_close_up(photo: Photo, box: Sequence[float]) -> bytes:
    x0, y0, x1, y1 = box
    return encode_jpeg(render_close_up(photo, (x0, y0, x1, y1), _CLOSE_UP_SIDE_PX))


def get_pose(record: ImageRecord) -> list[float | None]:
    metadata = record.capture_metadata
    return [*(metadata.position or (None, None)), metadata.yaw_degrees, metadata.pitch_degrees]


def get_photo_key(record: ImageRecord) -> str:
    return f"{record.owner_id} {record.video_ms or 0}"
