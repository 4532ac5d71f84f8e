"""Inference on one media file: a photo, or a video in which each defect counts once."""

import logging
from collections.abc import Callable, Collection, Generator, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from linepatrol.inference.detector import Detector
from linepatrol.inspection.findings import extract_sightings
from linepatrol.inspection.keyframes import KeyframeSelector
from linepatrol.inspection.recorded_detector import RecordedDetector
from linepatrol.inspection.source_files import FRAMES_DIRECTORY_NAME, DecodedStill, get_frame_path
from linepatrol.media.discovery import create_output_directory, is_video_file
from linepatrol.media.exif import CaptureMetadata, read_capture_metadata
from linepatrol.media.identity import ImageIdentity, compute_image_identity
from linepatrol.media.image_io import FILE_NOT_FOUND_MESSAGE, Photo, encode_jpeg, read_photo_bytes
from linepatrol.media.image_quality import detect_quality_issues
from linepatrol.media.srt_telemetry import VideoTelemetry, find_sidecar_file, read_video_telemetry
from linepatrol.media.video_io import DecodedFrame, read_frames
from linepatrol.storage.migrations.legacy_photos import LegacyPhotoIndex
from linepatrol.storage.records import FileLocation, PhotoRecord
from linepatrol.structures.detections import Detection, Detections
from linepatrol.utils.concurrency import map_in_order
from linepatrol.utils.errors import FileError, PhotoError
from linepatrol.utils.filesystem import compute_file_digest, write_bytes_atomically
from linepatrol.utils.progress import ProgressCallback, ignore_progress
from linepatrol.utils.text import sanitize_text

type JobFunction = Callable[[MediaJob, ProcessedMediaIndex], MediaResult]

_SAMPLING_FPS = 4
_PERIODIC_FRAME_INTERVAL_MS = 5000  # Saves keyframes even of a tower without defects.
_FRAME_JPEG_QUALITY = 92

log = logging.getLogger(__name__)


class MediaJob(NamedTuple):
    file: FileLocation
    stored_identity: tuple[str, ImageIdentity] | None  # With the photo digest, if it is unchanged.


class ProcessedPhoto(NamedTuple):
    record: PhotoRecord
    detections: Detections
    sightings: list[Detection]


class MediaResult(NamedTuple):
    file: FileLocation
    digest: str | None
    error: str | None = None
    identity: ImageIdentity | None = None
    processed_photos: Sequence[ProcessedPhoto] = ()  # Empty if the stored result is current.
    capture_metadata: CaptureMetadata | None = None  # Of a still, unless its file is unchanged.
    decoded_still: DecodedStill | None = None  # If a still was processed.


class ProcessedMediaIndex(NamedTuple):
    """What a run has stored about its photos and videos."""

    photo_digests: dict[str, str]  # By image digest.
    config_digests: dict[str, str]  # By photo digest, as are the next two.
    orientations: dict[str, int]
    frame_timestamps_ms: dict[str, set[int]]
    legacy_photos: LegacyPhotoIndex


class _MediaSource(NamedTuple):
    file: FileLocation
    digest: str
    config_digest: str
    identity: ImageIdentity
    content: bytes | None  # Of a still that had to be read for its identity.

    def build_record(
        self, photo: Photo, detections: Detections, metadata: CaptureMetadata, video_ms: int | None
    ) -> PhotoRecord:
        return PhotoRecord(
            digest=self.digest,
            video_ms=video_ms,
            file=self.file,
            config_digest=self.config_digest,
            size_wh=photo.size_wh,
            capture_metadata=metadata,
            # A low-quality frame needs no retake, because its video has other frames.
            quality_issues=detect_quality_issues(photo.pixels) if video_ms is None else (),
            has_detections=len(detections) > 0,
            image_digest=self.identity.digest,
            orientation=self.identity.orientation,
        )


@dataclass(frozen=True)
class MediaProcessor:
    """Thread-safe. It writes video keyframes to `run_directory`, but never to the database."""

    detector: Detector | RecordedDetector
    config_digest: str
    run_directory: Path
    progress: ProgressCallback = ignore_progress

    def process_job(self, job: MediaJob, index: ProcessedMediaIndex) -> MediaResult:
        """Detect in the job's file unless `index` has a current result. Read errors are results."""
        try:
            source = self._identify_source(job, index)
        except (PhotoError, OSError) as error:
            return _build_error_result(job.file, error)
        try:
            return self._process_source(job, source, index)
        except PhotoError as error:  # An `OSError` here concerns the run directory, so it is fatal.
            return _build_error_result(job.file, error)

    def _identify_source(self, job: MediaJob, index: ProcessedMediaIndex) -> _MediaSource:
        path, config_digest = job.file.location, self.config_digest
        content = None if job.stored_identity or is_video_file(path) else read_photo_bytes(path)
        digest, identity = job.stored_identity or (None, compute_image_identity(path, content))
        digest = (
            digest
            or index.photo_digests.get(identity.digest)
            or index.legacy_photos.find_digest(path, self.detector)
            or identity.digest
        )
        if is_video_file(path) and (sidecar_path := find_sidecar_file(path)):
            config_digest += f" {compute_file_digest(sidecar_path)}"
        return _MediaSource(job.file, digest, config_digest, identity, content)

    def _process_source(
        self, job: MediaJob, source: _MediaSource, index: ProcessedMediaIndex
    ) -> MediaResult:
        file, digest, config_digest, identity, content = source
        result = MediaResult(file, digest, identity=identity)
        if self._lacks_result(file.location) and digest in index.config_digests:
            return result  # The run keeps what an earlier detector found.
        is_current = (
            index.config_digests.get(digest) == config_digest
            and index.orientations.get(digest, identity.orientation) == identity.orientation
        )
        if is_current and (job.stored_identity or is_video_file(file.location)):
            return result
        if is_video_file(file.location):
            keyframes = self._process_video(source, index.frame_timestamps_ms.get(digest, ()))
            return result._replace(processed_photos=keyframes)
        if is_current:
            return result._replace(capture_metadata=read_capture_metadata(file.location, content))

        content = content or read_photo_bytes(file.location)
        photo, detections = self._detect_in_still(file.location, content)
        metadata = read_capture_metadata(file.location, content)
        record = source.build_record(photo, detections, metadata, video_ms=None)
        sightings = extract_sightings(detections, self.detector.card.class_metadata)
        return result._replace(
            processed_photos=[ProcessedPhoto(record, detections, sightings)],
            capture_metadata=metadata,
            decoded_still=DecodedStill(content, photo),
        )

    def _lacks_result(self, path: Path) -> bool:
        return isinstance(self.detector, RecordedDetector) and path not in self.detector.results

    def _detect_in_still(self, path: Path, content: bytes) -> tuple[Photo, Detections]:
        if isinstance(self.detector, RecordedDetector):
            return self.detector.read_photo(path, content), self.detector.detect_path(path)
        photo = self.detector.pipeline.read_photo(path, content)
        return photo, self.detector.detect_photo(photo)

    def _process_video(
        self, source: _MediaSource, stored_timestamps_ms: Collection[int]
    ) -> list[ProcessedPhoto]:
        """Return the best frame of each defect, and periodic frames in between.

        The frames at `stored_timestamps_ms` are kept and preferred, so decisions about them hold.
        """
        path, class_metadata = source.file.location, self.detector.card.class_metadata
        if isinstance(detector := self.detector, RecordedDetector):
            raise PhotoError(path, "--predictions covers only photos. Inspect videos with a model.")
        telemetry = _load_telemetry(path)
        selector = KeyframeSelector(stored_timestamps_ms, class_metadata)
        photos: dict[int, ProcessedPhoto] = {}  # By timestamp.

        def save_frame(frame: DecodedFrame, detections: Detections) -> ProcessedPhoto:
            if (video_ms := frame.timestamp_ms) not in photos:
                metadata = telemetry.get_capture_metadata(video_ms / 1000)
                photo = Photo.from_array(frame.pixels)
                record = source.build_record(photo, detections, metadata, video_ms)
                photos[video_ms] = ProcessedPhoto(record, detections, [])
                create_output_directory(self.run_directory / FRAMES_DIRECTORY_NAME)
                write_bytes_atomically(
                    get_frame_path(record, self.run_directory),
                    encode_jpeg(frame.pixels, _FRAME_JPEG_QUALITY),
                )
            return photos[video_ms]

        def detect_in_frame(frame: DecodedFrame) -> tuple[DecodedFrame, Detections]:
            return frame, detector.detect_photo(Photo.from_array(frame.pixels))

        frames = read_frames(path, _SAMPLING_FPS)
        last_interval = -1
        with closing(map_in_order(detect_in_frame, frames)) as results:
            for frame, detections in results:
                self.progress("Videos", 0, 1, f"{path.name} at {frame.timestamp_ms // 1000} s")
                interval = frame.timestamp_ms // _PERIODIC_FRAME_INTERVAL_MS
                if interval > last_interval or frame.timestamp_ms in stored_timestamps_ms:
                    last_interval = interval
                    save_frame(frame, detections)
                sightings = extract_sightings(detections, class_metadata)
                for best in selector.add_frame(frame, detections, sightings):
                    save_frame(best.frame, best.detections).sightings.append(best.sighting)
        for best in selector.flush_keyframes():
            save_frame(best.frame, best.detections).sightings.append(best.sighting)
        return [photos[video_ms] for video_ms in sorted(photos)]


def process_locally(
    process_job: JobFunction, jobs: Sequence[MediaJob], index: ProcessedMediaIndex
) -> Generator[MediaResult]:
    """Run `jobs` on this machine's cores, and yield their results in order."""
    for is_video, group in groupby(jobs, key=lambda job: is_video_file(job.file.location)):
        # Videos run one at a time, because the frames of each fill the cores.
        yield from (map if is_video else map_in_order)(lambda job: process_job(job, index), group)


def _build_error_result(file: FileLocation, error: PhotoError | OSError) -> MediaResult:
    """An undecodable file gets the digest of its bytes, which identifies it after a move."""
    if isinstance(error, PhotoError):
        try:
            return MediaResult(file, compute_file_digest(file.location), sanitize_text(error.cause))
        except OSError as read_error:
            error = read_error
    if isinstance(error, FileNotFoundError):
        return MediaResult(file, None, FILE_NOT_FOUND_MESSAGE)
    return MediaResult(file, None, f"{error.strerror}. Copy the file from the camera again.")


def _load_telemetry(video_path: Path) -> VideoTelemetry:
    try:
        return read_video_telemetry(video_path)
    except FileError as error:
        log.warning("The frames of '%s' get no positions. %s", video_path, error)
    return VideoTelemetry()
