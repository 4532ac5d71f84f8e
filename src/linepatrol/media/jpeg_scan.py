"""Partial decoding of a baseline JPEG: samples from anywhere in its scan, or its top rows."""

import math
import struct
from collections.abc import Buffer
from dataclasses import dataclass
from itertools import cycle
from typing import Self

import cv2
import numpy as np
import simplejpeg
from numpy.typing import NDArray

from linepatrol.media.jpeg import (
    END_OF_IMAGE,
    RESTART_MARKER_PATTERN,
    RESTART_MARKERS,
    START_OF_IMAGE,
    START_OF_SCAN_CODE,
    split_jpeg_segments,
)
from linepatrol.structures.box_ops import FloatArray

_BASELINE_FRAME_CODE = 0xC0
_RESTART_INTERVAL_CODE = 0xDD
_BLOCK_SIDE_PX = 8
_MAX_ZERO_WORD_COUNT = 8
_SYNCHRONIZATION_MCU_COUNT = 40
_MISSING_BLOCK_LEVEL = 128  # libjpeg fills the blocks after the end of the data with it.


@dataclass(frozen=True)
class BaselineScan:
    """The single scan of a baseline JPEG. Its MCUs (minimum coded units) are in raster order."""

    tables: bytes
    frame_header: bytes
    scan_header: bytes
    coded_data: memoryview
    has_restart_markers: bool

    @classmethod
    def parse(cls, jpeg: memoryview) -> Self | None:
        """Return None unless `jpeg` has one frame and one scan, followed by an end marker."""
        segments = [
            segment for segment in split_jpeg_segments(jpeg) if segment.is_needed_for_decoding
        ]
        codes = [segment.code for segment in segments]
        if (
            codes[-2:] != [START_OF_SCAN_CODE, END_OF_IMAGE[1]]
            or codes.count(START_OF_SCAN_CODE) != 1
            or codes.count(_BASELINE_FRAME_CODE) != 1
        ):
            return None
        headers = {segment.code: segment.header for segment in segments}
        return cls(
            b"".join(s.header for s in segments[:-2] if s.code != _BASELINE_FRAME_CODE),
            bytes(headers[_BASELINE_FRAME_CODE]),
            bytes(headers[START_OF_SCAN_CODE]),
            memoryview(segments[-2].coded_data),
            any(headers.get(_RESTART_INTERVAL_CODE, b"")[4:]),
        )

    @property
    def size_wh(self) -> tuple[int, int]:
        return int.from_bytes(self.frame_header[7:9]), int.from_bytes(self.frame_header[5:7])

    @property
    def mcu_wh(self) -> tuple[int, int]:
        horizontal_factor, vertical_factor = divmod(self.frame_header[11], 16)
        return _BLOCK_SIDE_PX * horizontal_factor, _BLOCK_SIDE_PX * vertical_factor

    @property
    def grid_wh(self) -> tuple[int, int]:
        """The number of MCUs in a row and in a column."""
        (width, height), (mcu_width, mcu_height) = self.size_wh, self.mcu_wh
        return math.ceil(width / mcu_width), math.ceil(height / mcu_height)

    @property
    def has_zero_fill(self) -> bool:
        """Whether the data has runs of zeros, such as an interrupted copy leaves."""
        words = np.frombuffer(self.coded_data, np.uint64, len(self.coded_data) // 8)
        # Counting the words directly is five times slower if they are unaligned.
        return int(np.count_nonzero(words == 0)) > _MAX_ZERO_WORD_COUNT

    def decode_top_rows(
        self, row_count: int, downscale_factor: int, output: NDArray[np.uint8]
    ) -> None:
        """Decode `row_count` full-size pixel rows into the top of the RGB image `output`."""
        size_wh = self.size_wh[0], row_count
        min_width, min_height = (math.ceil(side / downscale_factor) for side in size_wh)
        jpeg = self._build_jpeg(size_wh, self.coded_data)
        # A strict decoder would refuse the data of the remaining rows.
        simplejpeg.decode_jpeg(
            jpeg, min_width=min_width, min_height=min_height, buffer=output, strict=False
        )

    def decode_mcu_levels(self, start: int, end: int, max_row_count: int) -> FloatArray:
        """Return the mean luma of each MCU in `coded_data[start:end]`, up to `max_row_count` rows.

        A Huffman decoder that starts at any byte synchronizes within some MCUs, which are omitted.
        Without restart markers the levels then have an unknown offset, as DC values are relative.
        """
        (mcu_width, mcu_height), column_count = self.mcu_wh, self.grid_wh[0]
        size_wh = column_count * mcu_width, max_row_count * mcu_height
        jpeg = self._build_jpeg(size_wh, self._cut_coded_data(start, end))
        blocks = simplejpeg.decode_jpeg(jpeg, "GRAY", min_width=1, min_height=1, strict=False)
        levels = cv2.resize(
            blocks.astype(np.float32), (column_count, max_row_count), interpolation=cv2.INTER_AREA
        ).ravel()
        # The decoder completes one more MCU after the data ends.
        decoded_count = np.flatnonzero(levels != _MISSING_BLOCK_LEVEL).max(initial=0)
        return np.asarray(levels[_SYNCHRONIZATION_MCU_COUNT if start else 0 : decoded_count])

    def _build_jpeg(self, size_wh: tuple[int, int], coded_data: Buffer) -> bytes:
        size = struct.pack(">HH", *size_wh[::-1])
        frame_header = self.frame_header[:5] + size + self.frame_header[9:]
        parts = self.tables, frame_header, self.scan_header, coded_data
        return b"".join([START_OF_IMAGE, *parts, END_OF_IMAGE])

    def _cut_coded_data(self, start: int, end: int) -> bytes:
        """With restart markers, begin at the one before `start` and renumber the later ones."""
        if not self.has_restart_markers:
            return bytes(self.coded_data[start:end])
        lookbehind = max(0, start - 4 * (end - start))
        head = RESTART_MARKER_PATTERN.split(bytes(self.coded_data[lookbehind:start]))[-1]
        first, *parts = RESTART_MARKER_PATTERN.split(head + self.coded_data[start:end])
        return first + b"".join(map(bytes.__add__, cycle(RESTART_MARKERS), parts[1::2]))
