"""The kinds of image that the Python API accepts, and their conversion to a `Photo`."""

from io import IOBase
from os import PathLike
from pathlib import Path
from typing import TypeIs

import numpy as np
from PIL import Image, ImageOps

from linepatrol.media.image_io import ImageArray, Photo, read_photo

type ImageSource = str | PathLike[str] | bytes | bytearray | Image.Image | ImageArray


def is_image_source(value: object) -> TypeIs[ImageSource]:
    """Return whether `value` is one image. An array of four dimensions is a batch."""
    if isinstance(value, np.ndarray):
        return value.ndim < 4
    # A file object is iterable, but its lines are not a batch. `load_photo` refuses it.
    return isinstance(value, str | PathLike | bytes | bytearray | Image.Image | IOBase)


def load_photo(source: ImageSource, min_long_side: float | None = None) -> Photo:
    """Return the upright photo. With `min_long_side`, a JPEG file may be decoded downscaled."""
    match source:
        case str() | PathLike():
            return read_photo(Path(source), min_long_side)
        case bytes() | bytearray():
            return read_photo(Path("<bytes>"), min_long_side, bytes(source))
        case Image.Image():
            if source.mode.startswith(("I", "F")):  # `convert` would clip the values.
                raise ValueError(f"PIL image has mode {source.mode}. Pass an 8-bit image.")
            return Photo.from_array(np.asarray(ImageOps.exif_transpose(source).convert("RGB")))
        case np.ndarray():
            if source.shape[2:] in ((), (1,)) and source.ndim > 1:
                source = np.dstack([source] * 3)
            return Photo.from_array(source[..., :3] if source.shape[2:] == (4,) else source)
    raise TypeError(
        f"Image has type {type(source).__name__}. Pass a path, bytes, a PIL image or an array."
    )
