"""Image identity is independent of metadata, and boxes follow the orientation."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps
from PIL.ExifTags import Base

from linepatrol.media.identity import compute_image_identity
from linepatrol.media.image_io import reorient_box


@given(st.integers(1, 8), st.integers(1, 8), st.integers(0, 6), st.integers(0, 4))
def test_reoriented_box_covers_same_pixel(source, target, x, y):
    def locate_pixel(orientation):
        image = Image.new("L", (7, 5))
        image.putpixel((x, y), 255)
        image.getexif()[Base.Orientation] = orientation
        upright = ImageOps.exif_transpose(image)
        return upright.getbbox(), upright.size

    assert reorient_box(*locate_pixel(source), source, target) == locate_pixel(target)[0]


@pytest.mark.parametrize(
    ("suffix", "options"),
    [
        ("jpg", {}),
        ("jpg", {"progressive": True}),
        ("jpg", {"restart_marker_rows": 1}),
        ("png", {}),
        ("tif", {}),
        ("webp", {"lossless": True}),
    ],
)
def test_digest_depends_only_on_image_data(tmp_path, suffix, options):
    pixels, exif = np.random.default_rng(0).integers(0, 255, (48, 64, 3), np.uint8), Image.Exif()
    exif[Base.ImageDescription] = "caption"
    plain, tagged, retouched = (tmp_path / f"{index}.{suffix}" for index in range(3))
    Image.fromarray(pixels).save(plain, **options)
    Image.fromarray(pixels).save(tagged, exif=exif, comment=b"\xff\xd9\xff\xda", **options)
    tagged.write_bytes(tagged.read_bytes() + b"\xff\xdb\0\x04trailer\xff\xd9")
    pixels[-8:, -8:] = 0
    Image.fromarray(pixels).save(retouched, **options)
    assert (
        compute_image_identity(plain)
        == compute_image_identity(tagged)
        != compute_image_identity(retouched)
    )
