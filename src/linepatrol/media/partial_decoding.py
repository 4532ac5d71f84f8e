"""Decoding only as many rows of a photo as some windows need."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from linepatrol.media.image_io import (
    ImageArray,
    Photo,
    decode_scaled_jpeg,
    parse_header,
    read_photo,
    reorient_box,
)
from linepatrol.media.jpeg_scan import BaselineScan
from linepatrol.structures.box_ops import FloatArray

_MARGIN_PX = 32  # Chroma upsampling and resizing read beyond a window.


def read_photo_windows(
    path: Path, min_long_side: float, windows: Sequence[FloatArray], content: bytes | None = None
) -> Photo:
    """Return what `read_photo` does, except that the pixels outside `windows` may be black.

    A baseline JPEG is decoded down to its last row in `windows`, which are upright xyxy pixels.
    """

    def decode_top_rows(jpeg: bytes, image: Image.Image, downscale_factor: int) -> ImageArray:
        header = parse_header(image)
        bottom = max(
            reorient_box(tuple(window), header.size_wh, header.orientation, 1)[3]
            for window in windows
        )
        row_count = math.ceil(bottom) + _MARGIN_PX
        if row_count >= image.height or not (scan := BaselineScan.parse(memoryview(jpeg))):
            return decode_scaled_jpeg(jpeg, image, downscale_factor)
        width, height = (math.ceil(side / downscale_factor) for side in image.size)
        pixels = np.zeros((height, width, 3), np.uint8)
        scan.decode_top_rows(row_count, downscale_factor, pixels)
        return pixels

    return read_photo(path, min_long_side, content, decode_top_rows)
