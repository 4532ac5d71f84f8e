"""Storage of images and their detections. A media file or a camera event owns each image."""

import json
import os
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import datetime
from pathlib import PurePosixPath
from typing import Any

from linepatrol.geo.geodesy import parse_position
from linepatrol.media.exif import CaptureMetadata
from linepatrol.media.identity import ImageIdentity
from linepatrol.storage.records import Camera, EventImage, FileLocation, ImageRecord, PhotoRecord
from linepatrol.storage.repositories.base import Repository
from linepatrol.storage.repositories.files import decode_path
from linepatrol.structures.detections import Detections
from linepatrol.utils.errors import RefusedError

_STILL_IMAGE_VIDEO_MS = -1  # Not NULL, which a unique index treats as distinct from other NULLs.
_IS_PHOTO = "event_id IS NULL"
# The columns of `FileLocation`, `CaptureMetadata`, the other fields and the owner, in that order.
_SELECT_IMAGES = """
    SELECT display_path, absolute_path, run_relative_path, relative_directory,
        capture_time, latitude, longitude, altitude_m, flight_height_m, yaw_degrees, pitch_degrees,
        utc_offset_minutes, laser_target_latitude, laser_target_longitude,
        digest, video_ms, config_digest, width, height, quality_issues, detections != '[]',
        number, is_checked, image_digest, orientation,
        tower_list_id, event_id, cameras.id, cameras.name
    FROM {table} LEFT JOIN events ON events.id = event_id
        LEFT JOIN cameras ON cameras.id = camera_id
    WHERE {condition} ORDER BY number
"""


class ImageRepository(Repository):
    """In this class a photo is an image that a media file owns: a still or a video keyframe."""

    def list_images(self, current_only: bool = True) -> list[ImageRecord]:
        """With `current_only`, omit the unreviewed photos whose files have left the run."""
        return self._query_images("1", table="current_images" if current_only else "images")

    def list_photos(self, current_only: bool = True) -> list[PhotoRecord]:
        return [image for image in self.list_images(current_only) if isinstance(image, PhotoRecord)]

    def get_image(self, number: int) -> ImageRecord:
        if images := self._query_images("number = ?", number):
            return images[0]
        raise RefusedError(f"Run '{self._run_directory}' has no photo P{number}. Check the number.")

    def find_photo(self, digest: str, video_ms: int | None) -> ImageRecord | None:
        condition = (
            f"digest = ? AND video_ms = coalesce(?, {_STILL_IMAGE_VIDEO_MS}) AND {_IS_PHOTO}"
        )
        return next(iter(self._query_images(condition, digest, video_ms)), None)

    def save_image(self, image: ImageRecord, detections: Detections, classes: Iterable[str]) -> int:
        """Return the image's number. A photo that is already stored keeps its number."""
        row = {
            "event_id": image.event_id if isinstance(image, EventImage) else None,
            "digest": image.digest,
            "video_ms": _STILL_IMAGE_VIDEO_MS if image.video_ms is None else image.video_ms,
            **_encode_location(image.file),
            "config_digest": image.config_digest,
            "width": image.size_wh[0],
            "height": image.size_wh[1],
            **_encode_capture_metadata(image.capture_metadata),
            "quality_issues": ",".join(image.quality_issues),
            "detections": json.dumps(detections.to_records()),
            "searched_classes": json.dumps(list(classes)),
            "image_digest": image.image_digest,
            "orientation": image.orientation,
        }
        number: int = self._query_value(
            f"INSERT INTO images ({', '.join(row)}) VALUES ({', '.join('?' * len(row))}) "
            f"ON CONFLICT (digest, video_ms) WHERE {_IS_PHOTO} DO UPDATE SET "
            f"{', '.join(f'{column} = excluded.{column}' for column in row)} RETURNING number",
            *row.values(),
        )
        return number

    def update_photo_file(
        self,
        digest: str,
        file: FileLocation,
        identity: ImageIdentity,
        capture_metadata: CaptureMetadata | None,
    ) -> None:
        """Record the file that now holds a photo, and its `capture_metadata` unless None."""
        self._update_photos(
            digest,
            **_encode_location(file),
            **(_encode_capture_metadata(capture_metadata) if capture_metadata else {}),
            image_digest=identity.digest,
            orientation=identity.orientation,
            is_from_previous_sd_card=False,
        )

    def set_identity(self, digest: str, identity: ImageIdentity) -> None:
        self._update_photos(digest, image_digest=identity.digest, orientation=identity.orientation)

    def set_from_previous_sd_card(self, digests: Iterable[str], is_retained: bool) -> None:
        """A photo of a previous SD card stays current although no file of the run holds it."""
        for digest in digests:
            self._update_photos(digest, is_from_previous_sd_card=is_retained)

    def set_tower_list(self, numbers: Iterable[int], tower_list_id: int | None) -> None:
        """Pin photos to a tower list. With `tower_list_id` None, they follow the default list."""
        sql = "UPDATE images SET tower_list_id = ? WHERE number = ?"
        self._connection.executemany(sql, ((tower_list_id, number) for number in numbers))

    def set_image_checked(self, number: int, is_checked: bool) -> None:
        self._execute_sql("UPDATE images SET is_checked = ? WHERE number = ?", is_checked, number)

    def list_checked_numbers(self) -> list[int]:
        return [row[0] for row in self._execute_sql("SELECT number FROM images WHERE is_checked")]

    def record_reviewed_classes(self, number: int) -> None:
        sql = "UPDATE images SET reviewed_classes = searched_classes WHERE number = ?"
        self._execute_sql(sql, number)

    def get_image_classes(self, number: int) -> tuple[set[str], set[str]]:
        """Return the classes that the image was searched for: now, and at its last review."""
        sql = "SELECT searched_classes, reviewed_classes FROM images WHERE number = ?"
        [(searched, reviewed)] = self._execute_sql(sql, number)
        return set(json.loads(searched)), set(json.loads(reviewed or "[]"))

    def get_detections(self, number: int) -> Detections:
        text = self._query_value("SELECT detections FROM images WHERE number = ?", number)
        return Detections.from_records(json.loads(text))

    def count_detections_by_class(self) -> Counter[str]:
        sql = (
            "SELECT json_extract(value, '$.label') AS label, count(*) "
            "FROM current_images, json_each(detections) GROUP BY label"
        )
        return Counter(dict(self._execute_sql(sql)))

    def find_numbers_with_labels(self, labels: Iterable[str]) -> set[int]:
        """Return the numbers of the current images that have a detection of one of `labels`."""
        sql = (
            "SELECT number FROM current_images WHERE EXISTS (SELECT 1 FROM json_each(detections) "
            "WHERE json_extract(value, '$.label') IN (SELECT value FROM json_each(?)))"
        )
        return {number for (number,) in self._execute_sql(sql, json.dumps([*labels]))}

    def _query_images(
        self, condition: str, *parameters: object, table: str = "images"
    ) -> list[ImageRecord]:
        sql = _SELECT_IMAGES.format(table=table, condition=condition)
        return [_decode_image(row) for row in self._execute_sql(sql, *parameters)]

    def _update_photos(self, digest: str, **values: object) -> None:
        """Update the photo with `digest`, or all keyframes of the video with it."""
        assignments = ", ".join(f"{column} = ?" for column in values)
        sql = f"UPDATE images SET {assignments} WHERE digest = ? AND {_IS_PHOTO}"
        self._execute_sql(sql, *values.values(), digest)


def _encode_location(file: FileLocation) -> dict[str, bytes]:
    return {
        "display_path": os.fsencode(file.display_path),
        "absolute_path": os.fsencode(file.location),
        "run_relative_path": os.fsencode(file.run_relative_path.as_posix()),
        "relative_directory": os.fsencode(file.relative_directory.as_posix()),
    }


def _encode_capture_metadata(metadata: CaptureMetadata) -> dict[str, object]:
    time, position, target = metadata.time, metadata.position, metadata.laser_target
    return {
        "capture_time": time and time.isoformat(),
        "latitude": position and position.latitude,
        "longitude": position and position.longitude,
        "altitude_m": metadata.altitude_m,
        "flight_height_m": metadata.relative_altitude_m,
        "yaw_degrees": metadata.yaw_degrees,
        "pitch_degrees": metadata.pitch_degrees,
        "utc_offset_minutes": metadata.utc_offset_minutes,
        "laser_target_latitude": target and target.latitude,
        "laser_target_longitude": target and target.longitude,
    }


def _decode_location(
    display_path: bytes, absolute_path: bytes, *relative_paths: bytes
) -> FileLocation:
    return FileLocation(
        decode_path(display_path),
        decode_path(absolute_path),
        *(PurePosixPath(os.fsdecode(path)) for path in relative_paths),
    )


def _decode_capture_metadata(values: Sequence[Any]) -> CaptureMetadata:
    time, latitude, longitude, *scalars, target_latitude, target_longitude = values
    return CaptureMetadata._make(
        (
            time and datetime.fromisoformat(time),
            parse_position(latitude, longitude),
            *scalars,
            parse_position(target_latitude, target_longitude),
        )
    )


def _decode_image(row: Sequence[Any]) -> ImageRecord:
    digest, video_ms, config_digest, width, height, quality_issues, has_detections = row[14:21]
    number, is_checked, image_digest, orientation, tower_list_id, event_id, *camera = row[21:]
    fields = (
        digest,
        None if video_ms == _STILL_IMAGE_VIDEO_MS else video_ms,
        _decode_location(*row[:4]),
        config_digest,
        (width, height),
        _decode_capture_metadata(row[4:14]),
        tuple(filter(None, quality_issues.split(","))),
        bool(has_detections),
        number,
        bool(is_checked),
        image_digest,
        orientation,
    )
    if event_id:
        return EventImage(*fields, event_id=event_id, camera=Camera(*camera))
    return PhotoRecord(*fields, tower_list_id=tower_list_id)
