"""Decoding of video files and live streams, and H.264 encoding, with PyAV."""

import math
import re
import time
from collections.abc import Buffer, Callable, Iterator
from contextlib import contextmanager, suppress
from fractions import Fraction
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, SupportsFloat, cast

import cv2
import numpy as np

from linepatrol.media.image_io import (
    ImageArray,
    Photo,
    convert_to_gray,
    resize_image,
    scale_size_to_long_side,
)
from linepatrol.media.video_containers import is_container_truncated
from linepatrol.utils.errors import PhotoError, RefusedError, require_extra

if TYPE_CHECKING:  # PyAV is an optional dependency.
    import av

type FrameWriter = Callable[[ImageArray, int], None]  # Takes RGB pixels and a timestamp in ms.

THUMBNAIL_SIDE_PX = 480

_DURATION_TOLERANCE_SECONDS = 1  # Containers round their duration.
_MAX_REORDER_SECONDS = 0.3  # From the frame that is coded last to the one that is displayed last.
_UNKNOWN_AVI_FRAME_COUNT = 2**30  # FFmpeg's placeholder when the output is not seekable.
_STREAM_TIMEOUT_SECONDS = 10
_MAX_LAG_SECONDS = 0.6
_MIN_BLOCKING_SECONDS = 0.025
_MIN_BLOCKING_SECONDS_WHILE_SKIPPING = 0.008  # Shorter than the frame interval of any camera.
_PLANAR_FORMATS = ("yuv420p", "yuvj420p", "yuv422p", "yuvj422p", "yuv444p", "nv12", "gray")
_MAX_SAMPLE_ASPECT_RATIO = 4  # A larger stretch is taken for a corrupt header.
# The color spaces of ITU-T H.273 that FFmpeg converts to RGB.
_CONVERTIBLE_COLOR_SPACES = (0, 1, 2, 4, 5, 6, 7, 9)
_BT709_COLOR_SPACE, _YCGCO_COLOR_SPACE = 1, 8
_FULL_COLOR_RANGE = 2
_YCGCO_TO_RGB = np.array([[1, -1, 1], [1, 1, 0], [1, -1, -1]])
_TEXT_SUBTITLE_CODECS = ("mov_text", "srt", "subrip", "ass", "ssa", "text", "webvtt")


class StreamError(Exception):
    """A stream failed or ended. The message omits the URL, which may contain a password."""


class DecodedFrame:
    """A video frame with lazy RGB conversion, which costs nearly as much as decoding."""

    def __init__(
        self,
        timestamp_ms: int,
        av_frame: av.VideoFrame,
        sample_aspect_ratio: SupportsFloat | None = None,
    ) -> None:
        self.timestamp_ms = timestamp_ms
        self._av_frame = av_frame
        self._quarter_turns = round(av_frame.rotation / 90)
        stretch = float(sample_aspect_ratio or 1)
        is_plausible = 1 / _MAX_SAMPLE_ASPECT_RATIO <= stretch <= _MAX_SAMPLE_ASPECT_RATIO
        width = round(av_frame.width * stretch) if is_plausible else av_frame.width
        self._unrotated_wh = size_wh = width, av_frame.height  # With square pixels.
        self.size_wh = size_wh[::-1] if self._quarter_turns % 2 else size_wh

    @property
    def orientation(self) -> int:
        """The container's rotation as an EXIF orientation."""
        return (1, 8, 3, 6)[self._quarter_turns % 4]

    @cached_property
    def pixels(self) -> ImageArray:
        """The upright RGB image, shape (H, W, 3)."""
        pixels = _convert_to_rgb(self._av_frame)
        if pixels.shape[1] != self._unrotated_wh[0]:
            pixels = resize_image(pixels, self._unrotated_wh)
        return self._orient_pixels(pixels)

    def load_photo(self, min_long_side: float) -> Photo:
        """Return the frame at `min_long_side` or more, if possible without a full-size RGB copy."""
        frame = self._av_frame
        if min_long_side >= max(self.size_wh) or frame.colorspace not in _CONVERTIBLE_COLOR_SPACES:
            return Photo.from_array(self.pixels)
        width, height = scale_size_to_long_side(self._unrotated_wh, math.ceil(min_long_side))
        pixels = frame.to_ndarray(
            width=width, height=height, format="rgb24", interpolation="AREA", threads=1
        )
        return Photo(self._orient_pixels(pixels), self.size_wh)

    @cached_property
    def thumbnail(self) -> ImageArray:
        """The upright grayscale thumbnail, shape (H, W)."""
        frame = self._av_frame
        if frame.format.name not in _PLANAR_FORMATS:
            return create_thumbnail(convert_to_gray(self.pixels))
        luma = frame.planes[0]
        padded = np.frombuffer(cast(bytes, luma), np.uint8).reshape(-1, luma.line_size)
        gray = padded[: frame.height, : frame.width]
        return self._orient_pixels(create_thumbnail(gray, self._unrotated_wh))

    def _orient_pixels(self, pixels: np.ndarray) -> ImageArray:
        return np.ascontiguousarray(np.rot90(pixels, self._quarter_turns), np.uint8)


def _convert_to_rgb(frame: av.VideoFrame) -> ImageArray:
    if frame.colorspace in _CONVERTIBLE_COLOR_SPACES:
        # By default, FFmpeg would start a thread pool for each frame.
        return cast(ImageArray, frame.to_ndarray(format="rgb24", threads=1))
    if frame.colorspace != _YCGCO_COLOR_SPACE:  # BT.709 approximates the other, rare ones.
        return cast(ImageArray, frame.to_ndarray(format="rgb24", src_colorspace=_BT709_COLOR_SPACE))
    planes = frame.to_ndarray(
        format="yuv444p", src_colorspace=_BT709_COLOR_SPACE, dst_colorspace=_BT709_COLOR_SPACE
    )
    black_level, level_count = (0, 255) if frame.color_range == _FULL_COLOR_RANGE else (16, 219)
    matrix = _YCGCO_TO_RGB * 255 / level_count
    affine_matrix = np.column_stack([matrix, -matrix @ (black_level, 128, 128)])
    return cast(ImageArray, cv2.transform(np.dstack([*planes]), affine_matrix))


def create_thumbnail(gray: ImageArray, display_wh: tuple[int, int] | None = None) -> ImageArray:
    """Downscale `gray` to the aspect ratio of `display_wh`, which defaults to its own size."""
    size_wh = scale_size_to_long_side(display_wh or (gray.shape[1], len(gray)), THUMBNAIL_SIDE_PX)
    while gray.shape[1] >= 2 * size_wh[0]:
        gray = np.asarray(cv2.resize(gray, (gray.shape[1] // 2, len(gray) // 2 or 1)), np.uint8)
    return np.asarray(cv2.resize(gray, size_wh), np.uint8)


def require_video_extra() -> None:
    with require_extra("video"):
        import av  # noqa: F401


def read_frames(path: Path, max_fps: float) -> Iterator[DecodedFrame]:
    """Yield at most `max_fps` frames per second of video, or every frame if `max_fps` is 0.

    Raise `PhotoError` if the video is corrupt or truncated.
    """
    with _open_video(path) as (container, stream):
        stream.codec_context.thread_type = "AUTO"
        declared_seconds = _read_declared_duration_seconds(container, stream)
        decoded_seconds, corrupt_seconds, last_sample_index = -np.inf, -np.inf, -1
        for frame, seconds in _attach_timestamps(container.decode(stream), stream):
            decoded_seconds = seconds + float(frame.duration * stream.time_base)
            corrupt_seconds = decoded_seconds if frame.is_corrupt else corrupt_seconds
            sample_index = int(seconds * max_fps + 1e-6)
            if not max_fps or sample_index > last_sample_index:
                last_sample_index = sample_index
                yield DecodedFrame(round(1000 * seconds), frame, stream.sample_aspect_ratio)
        # A file that is cut between two packets of a frame ends in a partly decoded frame.
        is_truncated = (
            is_container_truncated(path, container.format.name)
            or corrupt_seconds > decoded_seconds - _MAX_REORDER_SECONDS
        )
    if decoded_seconds < declared_seconds - _DURATION_TOLERANCE_SECONDS:
        raise PhotoError(
            path,
            f"Video is truncated at {max(decoded_seconds, 0):.0f} of {declared_seconds:.0f} s. "
            "Copy the file from the camera again.",
        )
    if is_truncated:
        raise PhotoError(
            path,
            f"Video is truncated: the file is cut short inside a frame at {decoded_seconds:.0f} s. "
            "Copy the file from the camera again.",
        )


def read_subtitles(path: Path) -> Iterator[tuple[float, str]]:
    """Yield the start in seconds and the text of each cue of the embedded subtitle tracks."""
    with _open_video(path) as (container, video_stream):
        start_seconds = (video_stream.start_time or 0) * video_stream.time_base
        streams = [
            stream
            for stream in container.streams.subtitles
            if stream.codec_context and stream.codec_context.name in _TEXT_SUBTITLE_CODECS
        ]
        for packet in container.demux(*streams) if streams else ():
            # MP4 prefixes the text with its length, and fills gaps with empty cues.
            text = bytes(packet)[2 if "mp4" in container.format.name else 0 :]
            if text and packet.pts is not None:
                seconds = float(packet.pts * packet.time_base - start_seconds)
                yield seconds, text.decode(errors="replace")


def read_orientation(path: Path) -> int:
    with _open_video(path) as (container, stream):
        return next((DecodedFrame(0, frame).orientation for frame in container.decode(stream)), 1)


def read_coded_data(path: Path) -> Iterator[Buffer]:
    """Yield the video packets undecoded, then their duration, which a retimed copy changes."""
    ticks = 0
    with _open_video(path) as (container, stream):
        for packet in container.demux(stream):
            if packet.size:
                ticks += packet.duration or 0
                yield packet
        yield str(round(ticks * stream.time_base)).encode()


@contextmanager
def _open_video(path: Path) -> Iterator[tuple[av.container.InputContainer, av.VideoStream]]:
    """Open the first video stream of `path`. FFmpeg errors in the block become `PhotoError`."""
    try:
        require_video_extra()
    except RefusedError as error:
        raise PhotoError(path, str(error)) from error
    import av

    try:
        # The whitelist keeps a playlist with a video suffix from making FFmpeg use the network.
        with av.open(path, options={"protocol_whitelist": "file"}) as container:
            if not container.streams.video:
                raise PhotoError(path, "File has no video stream. Remove it from the input.")
            stream = container.streams.video[0]
            if not stream.codec_context:
                raise PhotoError(path, "Video codec is unknown. Export the video as H.264.")
            yield container, stream
    except av.FFmpegError as error:
        raise PhotoError(
            path,
            f"Video is corrupt or truncated ({error.strerror}). "
            "Copy the file from the camera again.",
        ) from error


def _read_declared_duration_seconds(
    container: av.container.InputContainer, stream: av.VideoStream
) -> float:
    """Return the duration that the header declares, or 0 if it declares none."""
    if container.format.name == "avi":  # FFmpeg scales an AVI's duration to the actual file size.
        frame_count = 0 if stream.frames == _UNKNOWN_AVI_FRAME_COUNT else stream.frames
        return float(frame_count * stream.time_base)
    if container.duration_estimation_method == "bitrate":
        return 0
    if stream.duration:
        return float(stream.duration * stream.time_base)
    # Matroska stores end times, and the container's end time may be that of an audio stream.
    end_seconds = (container.duration or 0) / 1e6 if len(container.streams) == 1 else 0
    if match := re.match(r"(\d{1,4}):(\d\d):(\d\d)", stream.metadata.get("DURATION", "")):
        end_seconds = end_seconds or 3600 * int(match[1]) + 60 * int(match[2]) + int(match[3])
    return end_seconds - float((stream.start_time or 0) * stream.time_base)


def _attach_timestamps(
    frames: Iterator[av.VideoFrame], stream: av.VideoStream
) -> Iterator[tuple[av.VideoFrame, float]]:
    """Yield each frame with its time in seconds since the first frame.

    Times keep increasing across timestamp resets, which occur in concatenated recordings.
    """
    nominal_step = 1 / float((stream.guessed_rate or 25) * stream.time_base)
    ticks, previous_timestamp = 0.0, None
    for index, frame in enumerate(frames):
        timestamp = frame.best_effort_timestamp
        if (
            timestamp is not None
            and previous_timestamp is not None
            and timestamp > previous_timestamp
        ):
            ticks += timestamp - previous_timestamp
        elif index:
            ticks += nominal_step
        previous_timestamp = timestamp
        yield frame, ticks * stream.time_base.num / stream.time_base.den


def read_stream(url: str, ca_file: Path | None = None) -> Iterator[tuple[DecodedFrame, float]]:
    """Yield each frame of a live stream with its lag in seconds.

    Skip to the next keyframe when decoding falls behind. Raise `StreamError` when the stream ends.
    """
    import av

    options = {"rtsp_transport": "tcp", "analyzeduration": "500000", "tls_verify": "1"}
    options |= {"ca_file": str(ca_file)} if ca_file else {}
    try:
        with av.open(url, options=options, timeout=_STREAM_TIMEOUT_SECONDS) as container:
            for stream in container.streams.video[:1]:
                if not stream.codec_context:
                    raise StreamError("Video codec is unknown. Set the camera to H.264")
                stream.codec_context.thread_count = 1  # Each extra thread adds a frame of latency.
                for packet, lag_seconds in _skip_lagging_packets(container.demux(stream)):
                    with suppress(av.InvalidDataError):  # Decoding recovers at the next keyframe.
                        yield from (
                            (DecodedFrame(0, frame, stream.sample_aspect_ratio), lag_seconds)
                            for frame in packet.decode()
                            if isinstance(frame, av.VideoFrame)
                        )
        cause = "The stream ended"
    except (av.FFmpegError, OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or "The stream was interrupted"
    raise StreamError(cause)


def _skip_lagging_packets(
    packets: Iterator[av.Packet[Any]],
) -> Iterator[tuple[av.Packet[Any], float]]:
    """Yield each packet with its lag in seconds. On excessive lag, drop up to a keyframe."""
    live_offset, is_skipping, read_start_time = np.inf, False, time.monotonic()
    for packet in packets:
        now = time.monotonic()
        offset = live_offset if packet.pts is None else now - float(packet.pts * packet.time_base)
        # A blocking read means that there is no backlog, regardless of the camera's clock drift.
        has_blocked = now - read_start_time > (
            _MIN_BLOCKING_SECONDS_WHILE_SKIPPING if is_skipping else _MIN_BLOCKING_SECONDS
        )
        live_offset = offset if has_blocked else min(live_offset, offset)
        lag_seconds = offset - live_offset if packet.pts is not None else 0
        is_skipping = (is_skipping and not packet.is_keyframe) or lag_seconds > _MAX_LAG_SECONDS
        if not is_skipping:
            yield packet, lag_seconds
        read_start_time = time.monotonic()


@contextmanager
def open_video_writer(path: Path, size_wh: tuple[int, int]) -> Iterator[FrameWriter]:
    """Yield a function that appends a frame to a fragmented MP4, which plays even if unclosed."""
    import av

    time_base = Fraction(1, 1000)
    with av.open(path, "w", options={"movflags": "frag_keyframe+empty_moov"}) as container:
        stream = container.add_stream(
            "h264", options={"preset": "ultrafast", "tune": "zerolatency", "g": "25"}
        )
        codec = stream.codec_context
        codec.width, codec.height = (side - side % 2 for side in size_wh)
        codec.time_base = time_base
        last_pts = -1

        def write_frame(pixels: ImageArray, timestamp_ms: int) -> None:
            nonlocal last_pts
            last_pts = max(timestamp_ms, last_pts + 1)  # The clock may step backward.
            frame = av.VideoFrame.from_ndarray(pixels, format="rgb24")
            frame.pts, frame.time_base = last_pts, time_base
            container.mux(stream.encode(frame))

        yield write_frame
        container.mux(stream.encode(None))
