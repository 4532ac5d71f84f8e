"""The previews that cameras embed in a JPEG file, in the Multi-Picture Format (MPF)."""

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import cast

import cv2
import numpy as np
import simplejpeg
from numpy.typing import NDArray
from PIL import Image
from PIL.ExifTags import IFD, Base
from PIL.MpoImagePlugin import MpoImageFile

from linepatrol.media.jpeg import START_OF_IMAGE, select_downscale_factor
from linepatrol.media.jpeg_scan import BaselineScan
from linepatrol.media.preview_verification import matches_main_image

type _Window = tuple[float, float, float, float]  # xyxy

_MPF_SIGNATURE, _JFIF_SIGNATURE = b"MPF\0", b"JFIF\0"
_MP_ENTRIES_TAG = 0xB002
_MIN_MAIN_IMAGE_SCALE = 2  # Relative to the preview. A larger preview saves too little time.
_ASPECT_RATIO_TOLERANCE = 0.01
_FIRMWARE_WORDS = {"camera", "digital", "firmware", "version"}
_WORD_PATTERN = re.compile("[a-z]{4,}")


def decode_preview(
    jpeg: bytes, image: Image.Image, min_long_side: float
) -> NDArray[np.uint8] | None:
    """Return the unoriented RGB pixels of a preview that can stand in for the main image.

    It has at least the resolution of the main image at `min_long_side`, on both axes. Return None
    if there is none, or if the main image may be edited or damaged. `image` is `jpeg`, opened.
    """
    if not isinstance(image, MpoImageFile) or min_long_side >= max(image.size):
        return None
    min_wh = np.floor(np.multiply(image.size, min_long_side) / max(image.size))
    with suppress(ValueError, LookupError, TypeError):  # Of a malformed index, tag or preview.
        main_image, *previews = _split_images(jpeg, image)
        for preview in sorted(previews, key=len):
            height, width, color_space, _ = simplejpeg.decode_jpeg_header(preview)
            if color_space != "YCbCr" or _MIN_MAIN_IMAGE_SCALE * width > image.width:
                continue
            for window in _iter_content_windows((width, height), image.size):
                surplus = (np.subtract(window[2:], window[:2]).round() / min_wh).min()
                if surplus < 1 or _has_editing_traces(image, preview):
                    continue
                scan = BaselineScan.parse(main_image)
                if scan is None or scan.has_zero_fill:
                    return None
                pixels = _decode_window(preview, (width, height), window, surplus)
                gray = cast(NDArray[np.uint8], cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY))
                if matches_main_image(gray, scan):
                    return pixels
    return None


def _split_images(jpeg: bytes, image: MpoImageFile) -> list[memoryview]:
    """Return the images in the MPF index. Raise `ValueError` if it does not describe `jpeg`."""
    base_offset = jpeg.index(_MPF_SIGNATURE + image.info["mp"]) + len(_MPF_SIGNATURE)
    images, previous_end = [], 0
    for index, entry in enumerate((image.mpinfo or {})[_MP_ENTRIES_TAG]):
        start = base_offset + entry["DataOffset"] if index else 0
        end = start + entry["Size"]
        if not previous_end <= start < end <= len(jpeg) or not jpeg.startswith(
            START_OF_IMAGE, start
        ):
            raise ValueError(f"MPF entry {index} is not an image at bytes {start} to {end}.")
        images.append(memoryview(jpeg)[start:end])
        previous_end = end
    return images


def _has_editing_traces(image: Image.Image, preview: memoryview) -> bool:
    """Return whether the metadata suggests that a program wrote the main image after the camera."""
    exif = image.getexif()
    tags = {**exif, **exif.get_ifd(IFD.Exif)}
    camera_words, software_words = (
        set(_WORD_PATTERN.findall(" ".join(str(tags.get(tag, "")) for tag in group).lower()))
        for group in ((Base.Make, Base.Model), (Base.Software, Base.ProcessingSoftware))
    )
    size_wh = (
        tags.get(Base.ExifImageWidth, image.width),
        tags.get(Base.ExifImageHeight, image.height),
    )
    return (
        bool(software_words - camera_words - _FIRMWARE_WORDS)
        or size_wh != image.size
        or len({tags[tag] for tag in (Base.DateTime, Base.DateTimeOriginal) if tag in tags}) > 1
        or b"xmpMM:History" in image.info.get("xmp", b"")
        or not image.info.keys().isdisjoint({"photoshop", "adobe"})
        # Editors add a JFIF segment, which most cameras omit.
        or ("jfif" in image.info and _JFIF_SIGNATURE not in bytes(preview[:1024]))
    )


def _iter_content_windows(
    preview_wh: tuple[int, int], photo_wh: tuple[int, int]
) -> Iterator[_Window]:
    """Yield where a preview may show the photo: centered between bars, or stretched to fill it."""
    scales = np.divide(preview_wh, photo_wh)
    if scales.max() / scales.min() > 1 + _ASPECT_RATIO_TOLERANCE:
        left, top = ((preview_wh - scales.min() * np.array(photo_wh)) / 2).tolist()
        yield left, top, preview_wh[0] - left, preview_wh[1] - top
    yield 0, 0, *preview_wh


def _decode_window(
    preview: memoryview, preview_wh: tuple[int, int], window: _Window, max_factor: float
) -> NDArray[np.uint8]:
    factor = select_downscale_factor(max_factor)
    min_width, min_height = (math.ceil(side / factor) for side in preview_wh)
    pixels = simplejpeg.decode_jpeg(preview, min_width=min_width, min_height=min_height)
    x0, y0, x1, y1 = (math.floor(side / factor + 0.5) for side in window)
    return np.ascontiguousarray(pixels[y0:y1, x0:x1])
