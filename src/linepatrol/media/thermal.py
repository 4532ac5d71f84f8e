"""Recognition of thermal images, which the visible-light models cannot inspect."""

import math
import re
from pathlib import Path

from PIL import Image

_XMP_PATTERN = re.compile(rb"""ImageSource\s*(=\s*["']|>)\s*Infrared|[>"']LWIR[<"']""")
_DJI_FILE_STEM_PATTERN = re.compile(r"DJI_.*_(T|R|THRM)(_.*)?", re.IGNORECASE)
_DJI_SENSOR_SIZES_WH = (640, 512), (1280, 1024)
_BYTES_PER_TEMPERATURE = 2


def is_thermal_image(image: Image.Image, path: Path) -> bool:
    """Detect a thermal image by its XMP, its radiometric data, or DJI's file name and size."""
    segments: list[tuple[str, bytes]] = getattr(image, "applist", [])
    app3_byte_count = sum(len(content) for marker, content in segments if marker == "APP3")
    # With super-resolution, DJI saves an image that is larger than its grid of temperatures.
    grid_sizes_wh = image.size, (image.width / 2, image.height / 2), *_DJI_SENSOR_SIZES_WH
    xmp = image.info.get("xmp")
    return bool(
        (isinstance(xmp, bytes) and _XMP_PATTERN.search(xmp))
        or any(content.startswith(b"FLIR\0") for _, content in segments)
        or app3_byte_count / _BYTES_PER_TEMPERATURE in map(math.prod, grid_sizes_wh)
        or (image.size in _DJI_SENSOR_SIZES_WH and _DJI_FILE_STEM_PATTERN.fullmatch(path.stem))
    )
