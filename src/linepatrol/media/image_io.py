"""Image decoding with EXIF orientation and reduced-scale JPEG, plus encoding and resizing."""

import io
import math
import re
import struct
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self, cast

import cv2
import numpy as np
import simplejpeg
from numpy.typing import NDArray
from PIL import ExifTags, Image, UnidentifiedImageError

from linepatrol.media.discovery import UNSUPPORTED_SUFFIXES
from linepatrol.media.jpeg import (
    START_OF_IMAGE,
    remove_stray_bytes,
    repair_jpeg,
    select_downscale_factor,
)
from linepatrol.media.previews import decode_preview
from linepatrol.media.thermal import is_thermal_image
from linepatrol.structures.box_ops import Box, FloatArray
from linepatrol.utils.errors import PhotoError

type ImageArray = NDArray[np.uint8]  # (H, W, 3), RGB
# Maps (content, header, downscale factor) to unoriented pixels. Corrupt data raises `ValueError`.
type JpegDecoder = Callable[[bytes, Image.Image, int], ImageArray]

FILE_NOT_FOUND_MESSAGE = "Cannot read the photo: no such file. Check the path or connect its drive."

_MAX_MEGAPIXELS = 300
_SUPPORTED_FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "WEBP")
# Maps an EXIF orientation to (is transposed, row step, column step).
_TRANSFORM_BY_ORIENTATION = {
    1: (False, 1, 1),
    2: (False, 1, -1),
    3: (False, -1, -1),
    4: (False, -1, 1),
    5: (True, 1, 1),
    6: (True, 1, -1),
    7: (True, -1, -1),
    8: (True, -1, 1),
}
# The warnings of libjpeg that do not imply missing or corrupt image data.
_REPAIRABLE_JPEG_PATTERN = re.compile(
    "JFIF revision|SOS parameters|extraneous bytes|Premature end of JPEG file"
    "|Unsupported marker|subsampling level|instead of RST"  # Of stray bytes that resemble a marker.
)
_MIN_16_BIT_RANGE = 4096
_STRIP_HEIGHT_PX = 128
# What Pillow and libjpeg-turbo raise for unreadable or corrupt files.
_DECODE_ERRORS = (OSError, ValueError, SyntaxError, EOFError, LookupError, TypeError, struct.error)

# Pillow warns at this size and raises at twice this size. Its default rejects survey cameras.
if Image.MAX_IMAGE_PIXELS:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, _MAX_MEGAPIXELS * 10**6 // 2)
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)
# Photos are already processed in parallel, so OpenCV's thread pool would only add contention.
cv2.setNumThreads(0)


@dataclass(frozen=True, eq=False)
class Photo:
    pixels: ImageArray  # Upright, and possibly downscaled.
    size_wh: tuple[int, int]  # Of the upright photo at full size.

    @classmethod
    def from_array(cls, pixels: ImageArray) -> Self:
        if pixels.dtype != np.uint8 or pixels.shape[2:] != (3,) or not pixels.size:
            raise ValueError(
                f"Array has dtype {pixels.dtype} and shape {pixels.shape}. "
                "Pass a non-empty RGB uint8 array of shape (height, width, 3)."
            )
        return cls(pixels, (pixels.shape[1], pixels.shape[0]))


class ImageHeader(NamedTuple):
    size_wh: tuple[int, int]  # Of the upright photo.
    orientation: int = 1  # EXIF orientation, 1 to 8.

    @property
    def pixel_count(self) -> int:
        return math.prod(self.size_wh)

    @property
    def has_orientation_transform(self) -> bool:
        return self.orientation in range(2, 9)

    @property
    def is_transposed(self) -> bool:
        return self.stored_wh != self.size_wh

    @property
    def stored_wh(self) -> tuple[int, int]:
        return self.size_wh[::-1] if self._orientation_transform[0] else self.size_wh

    def orient_pixels(self, stored_pixels: ImageArray) -> ImageArray:
        swap_axes, row_step, column_step = self._orientation_transform
        pixels = stored_pixels.swapaxes(0, 1) if swap_axes else stored_pixels
        return np.ascontiguousarray(pixels[::row_step, ::column_step])

    def orient_box(self, stored_box: Box) -> Box:
        """Map an xyxy box from stored pixel coordinates to upright ones."""
        swap_axes, row_step, column_step = self._orientation_transform
        width, height = self.size_wh
        x0, y0, x1, y1 = stored_box
        if swap_axes:
            x0, y0, x1, y1 = y0, x0, y1, x1
        x0, x1 = (x0, x1) if column_step > 0 else (width - x1, width - x0)
        y0, y1 = (y0, y1) if row_step > 0 else (height - y1, height - y0)
        return x0, y0, x1, y1

    @property
    def _orientation_transform(self) -> tuple[bool, int, int]:
        return _TRANSFORM_BY_ORIENTATION.get(self.orientation, _TRANSFORM_BY_ORIENTATION[1])


def reorient_box(
    box: Box, size_wh: tuple[int, int], source_orientation: int, target_orientation: int
) -> Box:
    """Map `box` from a photo displayed with `source_orientation` to `target_orientation`.

    `size_wh` is the size of the photo as displayed with `source_orientation`.
    """
    stored_wh = ImageHeader(size_wh, source_orientation).stored_wh
    # Orientations other than the two quarter turns are their own inverses.
    inverse_orientation = {6: 8, 8: 6}.get(source_orientation, source_orientation)
    stored_box = ImageHeader(stored_wh, inverse_orientation).orient_box(box)
    target_wh = ImageHeader(stored_wh, target_orientation).stored_wh
    return ImageHeader(target_wh, target_orientation).orient_box(stored_box)


def decode_scaled_jpeg(
    jpeg: bytes, header: Image.Image, downscale_factor: int, strict: bool = True
) -> ImageArray:
    # Without `strict`, a truncated file is padded with gray and would be reported as defect-free.
    min_width, min_height = (math.ceil(side / downscale_factor) for side in header.size)
    return cast(
        ImageArray,
        simplejpeg.decode_jpeg(jpeg, min_width=min_width, min_height=min_height, strict=strict),
    )


def read_photo(
    path: Path,
    min_long_side: float | None = None,
    content: bytes | None = None,
    decode_jpeg: JpegDecoder = decode_scaled_jpeg,
    *,
    allow_preview: bool = False,
) -> Photo:
    """Decode a photo upright. If `content` is given, `path` only names the photo in errors.

    A JPEG is decoded at the smallest of 1/8, 1/4, 1/2 and full scale that keeps `min_long_side`.
    With `allow_preview`, a verified embedded preview that is large enough is decoded instead.
    """
    with open_image(path, content) as image:
        if is_thermal_image(image, path):
            raise PhotoError(path, "File is a thermal image. Inspect the visible-light photo.")
        if image.format not in ("JPEG", "MPO"):
            return Photo.from_array(_decode_with_pillow(image, path))
        jpeg, header = content or path.read_bytes(), parse_header(image)
        min_long_side = min_long_side or math.inf
        if allow_preview and (preview := decode_preview(jpeg, image, min_long_side)) is not None:
            return Photo(header.orient_pixels(preview), header.size_wh)
        downscale_factor = select_downscale_factor(max(image.size) / min_long_side)
        try:
            stored_pixels = decode_jpeg(jpeg, image, downscale_factor)
        except ValueError as error:
            if not (
                _REPAIRABLE_JPEG_PATTERN.search(str(error)) and (repaired := repair_jpeg(jpeg))
            ):
                raise
            stored_pixels = decode_scaled_jpeg(repaired, image, downscale_factor, strict=False)
        return Photo(header.orient_pixels(stored_pixels), header.size_wh)


def read_header(path: Path, content: bytes | None = None) -> ImageHeader:
    with open_image(path, content) as image:
        return parse_header(image)


def encode_jpeg(pixels: ImageArray, quality: int = 85) -> bytes:
    return cast(bytes, simplejpeg.encode_jpeg(pixels, quality=quality, colorsubsampling="420"))


def resize_image(pixels: ImageArray, size_wh: tuple[int, int]) -> ImageArray:
    """Resize bilinearly, after repeated halving that keeps thin wires from aliasing."""
    while pixels.shape[1] >= 2 * size_wh[0] and pixels.shape[0] >= 2 * size_wh[1]:
        pixels = downsample_by_two(pixels)
    return cast(ImageArray, cv2.resize(pixels, size_wh, interpolation=cv2.INTER_LINEAR))


def resize_to_long_side(pixels: ImageArray, long_side: int) -> ImageArray:
    return resize_image(pixels, scale_size_to_long_side((pixels.shape[1], len(pixels)), long_side))


def crop_and_resize(photo: Photo, window: FloatArray, size_wh: tuple[int, int]) -> ImageArray:
    """Resample `window`, in fractional xyxy pixels of the full-size photo, to `size_wh`."""
    corners = window.reshape(2, 2) * np.divide(photo.pixels.shape[1::-1], photo.size_wh)
    (x0, y0), (x1, y1) = corners[0].astype(int), np.ceil(corners[1]).astype(int)
    crop = photo.pixels[y0:y1, x0:x1]
    corners -= (x0, y0)
    while (corners[1] - corners[0] >= np.multiply(size_wh, 2)).all():
        crop, previous_shape = downsample_by_two(crop), crop.shape
        corners *= np.divide(crop.shape[1::-1], previous_shape[1::-1])
    step = (corners[1] - corners[0]) / size_wh
    # Box coordinates refer to pixel corners, and OpenCV coordinates to pixel centers.
    output_to_source = np.column_stack([np.diag(step), corners[0] + step / 2 - 0.5])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cast(
        ImageArray,
        cv2.warpAffine(crop, output_to_source, size_wh, None, flags, cv2.BORDER_REPLICATE),
    )


def downsample_by_two(pixels: ImageArray) -> ImageArray:
    size_wh = (pixels.shape[1] + 1) // 2, (pixels.shape[0] + 1) // 2
    return cast(ImageArray, cv2.resize(pixels, size_wh, interpolation=cv2.INTER_LINEAR))


def convert_to_gray(pixels: ImageArray) -> ImageArray:
    """Return the luma of the RGB `pixels`, shape (H, W)."""
    return cast(ImageArray, cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY))


def flip_image_horizontally(pixels: ImageArray) -> ImageArray:
    return cast(ImageArray, cv2.flip(pixels, 1))


def scale_size_to_long_side(size_wh: tuple[int, int], long_side: int) -> tuple[int, int]:
    """Scale `size_wh` so that its long side is `long_side`, keeping the aspect ratio."""
    scale = long_side / max(size_wh)
    return max(1, round(size_wh[0] * scale)), max(1, round(size_wh[1] * scale))


@contextmanager
def open_image(path: Path, content: bytes | None = None) -> Iterator[Image.Image]:
    """Open an image without decoding it. Decoding errors in the block become `PhotoError`."""
    if content is None and path.suffix.lower() in UNSUPPORTED_SUFFIXES:
        raise PhotoError(
            path, f"Format '{path.suffix}' is not supported. Export the photo as JPEG."
        )
    try:
        with _open_with_pillow(path, content) as image:
            if image.width * image.height > _MAX_MEGAPIXELS * 10**6:
                raise Image.DecompressionBombError
            yield image
    except UnidentifiedImageError as error:
        byte_count = path.stat().st_size if content is None else len(content)
        raise PhotoError(
            path,
            "File is not a JPEG, PNG, TIFF, BMP or WebP image. Copy it from the camera again."
            if byte_count
            else "The file is empty. Copy it from the camera again.",
        ) from error
    except Image.DecompressionBombError as error:
        raise PhotoError(
            path, f"Image exceeds the limit of {_MAX_MEGAPIXELS} megapixels. Split it into tiles."
        ) from error
    except FileNotFoundError as error:
        raise PhotoError(path, FILE_NOT_FOUND_MESSAGE) from error
    except _DECODE_ERRORS as error:
        cause = getattr(error, "strerror", None) or f"Image is corrupt or truncated ({error})"
        raise PhotoError(path, f"{cause}. Copy the file from the camera again.") from error


def read_photo_bytes(path: Path) -> bytes:
    """Return the `content` for the other functions, so that they do not each read the file."""
    with open_image(path):  # Refuses an unsupported or oversized file before it is loaded.
        return path.read_bytes()


def read_exif(image: Image.Image) -> Image.Exif:
    # The PNG override of `getexif` decodes the whole image to look for trailing tags.
    return Image.Image.getexif(image)


def parse_header(image: Image.Image) -> ImageHeader:
    header = ImageHeader(image.size, read_exif(image).get(ExifTags.Base.Orientation, 1))
    # Pillow already applies the orientation to the size of a TIFF.
    return header if image.format == "TIFF" else header._replace(size_wh=header.stored_wh)


def _open_with_pillow(path: Path, content: bytes | None) -> Image.Image:
    try:
        source = path if content is None else io.BytesIO(content)
        return Image.open(source, formats=_SUPPORTED_FORMATS)
    except UnidentifiedImageError:
        with path.open("rb") if content is None else io.BytesIO(content) as file:
            if (signature := file.read(len(START_OF_IMAGE))) != START_OF_IMAGE:
                raise
            # Pillow rejects some stray bytes between the segments of a JPEG.
            jpeg = remove_stray_bytes(signature + file.read())
        return Image.open(io.BytesIO(jpeg), formats=["JPEG"])


def _decode_with_pillow(image: Image.Image, path: Path) -> ImageArray:
    # Pillow applies the orientation of a TIFF while decoding.
    header = ImageHeader(image.size) if image.format == "TIFF" else parse_header(image)
    is_16_bit = image.mode.startswith("I;16")
    # Temperature or elevation data would become uniform gray and be reported as defect-free.
    if image.mode in ("I", "F") or (is_16_bit and 0 < np.ptp(np.array(image)) < _MIN_16_BIT_RANGE):
        raise PhotoError(
            path,
            f"Mode {image.mode} pixels hold measurements, not colors. Export an 8-bit image.",
        )
    image.load()  # It may transpose a TIFF.
    pixels = np.empty((image.height, image.width, 3), np.uint8)
    # Converting the whole image at once would hold three more copies of it.
    for top in range(0, image.height, _STRIP_HEIGHT_PX):
        strip = image.crop((0, top, image.width, min(top + _STRIP_HEIGHT_PX, image.height)))
        if is_16_bit:  # `convert` would clip the values instead of scaling them.
            strip = Image.fromarray((np.asarray(strip) >> 8).astype(np.uint8))
        pixels[top : top + strip.height] = np.asarray(strip.convert("RGB"))
    image.close()  # Frees the decoded image before `orient_pixels` makes a copy.
    return header.orient_pixels(pixels)
