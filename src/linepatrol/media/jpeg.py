"""The segments of a JPEG file, and the repair of one whose image data is complete."""

import re
from collections.abc import Buffer, Iterator
from typing import NamedTuple

import numpy as np
import simplejpeg
from numpy.typing import NDArray

START_OF_IMAGE, END_OF_IMAGE = b"\xff\xd8", b"\xff\xd9"

START_OF_SCAN_CODE = 0xDA
_COLOR_TRANSFORM_CODE = 0xEE  # Adobe's APP14.
_PROGRESSIVE_FRAME_CODES = (0xC2, 0xCA)
_FRAME_CODES = (0xC0, 0xC1, 0xC9, *_PROGRESSIVE_FRAME_CODES)
RESTART_MARKERS = [bytes([0xFF, code]) for code in range(0xD0, 0xD8)]
RESTART_MARKER_PATTERN = re.compile(rb"(\xff[\xd0-\xd7])")
# Coded data cannot contain a marker. Zeros that fill an interrupted copy would decode as data.
_NON_DATA_PATTERN = re.compile(rb"\xff(?!\0).*|(?<=\0\0)\0{62}.*", re.DOTALL)
_PROBE_BYTES = bytes(range(0xAA, 0, -5))  # Unlike the zero bits that replace missing data.
_COEFFICIENT_COUNT = 64
_SEARCH_CHUNK_BYTES = 2**18


class JpegSegment(NamedTuple):
    code: int
    header: memoryview  # The marker, the length and the parameters.
    coded_data: Buffer = b""  # Of a scan, including any stray bytes before the next marker.

    @property
    def is_needed_for_decoding(self) -> bool:
        return self.code == _COLOR_TRANSFORM_CODE or not self.is_metadata

    @property
    def is_metadata(self) -> bool:
        return 0xE0 <= self.code <= 0xEF or self.code == 0xFE  # APPn or COM.


def split_jpeg_segments(content: memoryview) -> Iterator[JpegSegment]:
    """Yield the segments of the first image after its start marker, up to its end marker."""
    marker_offsets = _find_segment_markers(content)

    def find_marker(offset: int) -> int:
        index = marker_offsets.searchsorted(offset)
        return int(marker_offsets[index]) if index < len(marker_offsets) else len(content)

    start = find_marker(len(START_OF_IMAGE))
    while start < len(content):
        if (code := content[start + 1]) == END_OF_IMAGE[1]:
            yield JpegSegment(code, content[start : start + 2])
            return
        end = start + 2 + int.from_bytes(content[start + 2 : start + 4])
        next_start = find_marker(end)
        coded_data = content[end:next_start] if code == START_OF_SCAN_CODE else b""
        yield JpegSegment(code, content[start:end], coded_data)
        start = next_start


def select_downscale_factor(max_factor: float) -> int:
    """Return the largest factor up to `max_factor` for which libjpeg has a fast decoder."""
    return next((factor for factor in (8, 4, 2) if factor <= max_factor), 1)


def remove_stray_bytes(jpeg: bytes) -> bytes:
    """Return the first image of `jpeg` without the bytes between its segments."""
    segments = split_jpeg_segments(memoryview(jpeg))
    return b"".join([START_OF_IMAGE, *(part for segment in segments for part in segment[1:])])


def repair_jpeg(jpeg: bytes) -> bytes | None:
    """Return `jpeg` as a lenient decoder can read it, or None if it lacks image data.

    libjpeg reports only its first warning, which may hide missing data. So the image is decoded
    with and without extra bytes after its coded data: they change it only if data is missing.
    """
    segments = [
        segment
        for segment in split_jpeg_segments(memoryview(jpeg))
        if segment.is_needed_for_decoding and segment.code != END_OF_IMAGE[1]
    ]
    if not _has_all_scans(segments):
        return None
    repaired, probed = bytearray(START_OF_IMAGE), bytearray(START_OF_IMAGE)
    for code, header, coded_data in segments:
        repaired += header
        probed += header
        if code == START_OF_SCAN_CODE:
            parts = RESTART_MARKER_PATTERN.split(bytes(coded_data))
            if any(marker != RESTART_MARKERS[i % 8] for i, marker in enumerate(parts[1::2])):
                return None
            parts[::2] = [_NON_DATA_PATTERN.sub(b"", interval) for interval in parts[::2]]
            repaired += b"".join(parts)
            parts[::2] = [interval + _PROBE_BYTES for interval in parts[::2]]
            # One more restart interval is decoded only if the scan ends too early.
            probed += b"".join([*parts, RESTART_MARKERS[len(parts) // 2 % 8], _PROBE_BYTES])
    images = (simplejpeg.decode_jpeg(x + END_OF_IMAGE, strict=False) for x in (repaired, probed))
    return bytes(repaired + END_OF_IMAGE) if np.array_equal(*images) else None


def _find_segment_markers(content: memoryview) -> NDArray[np.intp]:
    """Return the offsets of all markers but restart markers, also those inside metadata."""
    # NumPy is faster than `bytes.find` and releases the GIL. A chunk's masks fit the CPU cache.
    values = np.frombuffer(content, np.uint8)
    chunk_offsets = [np.empty(0, np.intp)]
    for start in range(0, len(values), _SEARCH_CHUNK_BYTES):
        chunk = values[start : start + _SEARCH_CHUNK_BYTES + 1]
        chunk_offsets.append(start + np.flatnonzero((chunk[:-1] == 0xFF) & (chunk[1:] >= 0xC0)))
    offsets = np.concatenate(chunk_offsets)
    codes = values[offsets + 1]
    return np.extract((codes != 0xFF) & ((codes < 0xD0) | (codes > 0xD7)), offsets)


def _has_all_scans(segments: list[JpegSegment]) -> bool:
    """Return whether the scans cover every coefficient of every component at full precision."""
    frame = next((segment for segment in segments if segment.code in _FRAME_CODES), None)
    if frame is None:
        return False
    missing = {(c, index) for c in frame.header[10::3] for index in range(_COEFFICIENT_COUNT)}
    for scan in (segment for segment in segments if segment.code == START_OF_SCAN_CODE):
        first, last, bit_positions = scan.header[-3:]
        if frame.code not in _PROGRESSIVE_FRAME_CODES:  # Some cameras write zeros here.
            first, last, bit_positions = 0, _COEFFICIENT_COUNT - 1, 0
        if bit_positions & 0x0F == 0:
            missing -= {(c, i) for c in scan.header[5:-3:2] for i in range(first, last + 1)}
    return not missing
