import struct
from zlib import crc32

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageOps

from linepatrol import PhotoError
from linepatrol.media.image_io import read_header, read_photo


@pytest.fixture
def quadrant_image():
    """An image with four colored quadrants, so that all eight orientations differ."""
    colors = np.uint8([[(220, 30, 30), (30, 220, 30)], [(30, 30, 220), (220, 220, 220)]])
    return Image.fromarray(colors).resize((320, 192), Image.Resampling.NEAREST)


def compute_mean_difference(pixels, image):
    return np.abs(pixels - np.asarray(image, dtype=float)).mean()


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation_is_applied(tmp_path, quadrant_image, orientation, suffix):
    path = tmp_path / f"photo{suffix}"
    quadrant_image.getexif()[ExifTags.Base.Orientation] = orientation
    quadrant_image.save(path, exif=quadrant_image.getexif())
    upright = ImageOps.exif_transpose(quadrant_image)

    photo = read_photo(path)

    assert photo.size_wh == read_header(path).size_wh == upright.size
    assert compute_mean_difference(photo.pixels, upright) < 3


@pytest.mark.parametrize(
    ("min_long_side", "width"), [(40, 40), (41, 80), (160, 160), (161, 320), (999, 320)]
)
def test_jpeg_decodes_at_smallest_sufficient_scale(tmp_path, quadrant_image, min_long_side, width):
    quadrant_image.save(tmp_path / "photo.jpg")
    photo = read_photo(tmp_path / "photo.jpg", min_long_side=min_long_side)
    assert (photo.pixels.shape[1], photo.size_wh) == (width, (320, 192))


@pytest.mark.parametrize(
    ("mode", "name"),
    [("L", "a.jpg"), ("CMYK", "a.jpg"), ("RGBA", "a.png"), ("P", "a.bmp"), ("RGB", "a.webp")],
)
def test_color_modes_convert_to_rgb(tmp_path, quadrant_image, mode, name):
    image = quadrant_image.convert(mode)
    image.save(tmp_path / name)
    assert compute_mean_difference(read_photo(tmp_path / name).pixels, image.convert("RGB")) < 3


def test_progressive_jpeg_mpo_and_trailing_data(tmp_path, quadrant_image):
    quadrant_image.save(tmp_path / "a.jpg", progressive=True)
    quadrant_image.save(
        tmp_path / "b.jpg", "MPO", save_all=True, append_images=[Image.new("RGB", (8, 8))]
    )
    (tmp_path / "c.jpg").write_bytes((tmp_path / "a.jpg").read_bytes() + b"ftypmp42" * 99)
    for path in tmp_path.iterdir():
        assert compute_mean_difference(read_photo(path).pixels, quadrant_image) < 3


def test_real_dji_mpo(shared_directory):
    path = shared_directory / "files/camera/DJI_0025.JPG"
    with Image.open(path) as image:
        assert compute_mean_difference(read_photo(path).pixels, image) < 1


def test_16_bit_values_are_scaled(tmp_path):
    Image.fromarray(np.full((8, 8), 100 * 257, np.uint16)).save(tmp_path / "deep.png")
    assert (read_photo(tmp_path / "deep.png").pixels == 100).all()


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.jpg", {"xmp": b'<a drone-dji:ImageSource="InfraredCamera"/>'}),
        ("a.jpg", {"extra": (b"\xff\xe3" + struct.pack(">H", 61442) + bytes(61440)) * 2}),
        ("a.tif", {"tiffinfo": {700: b"<Camera:BandName>LWIR</Camera:BandName>"}}),
    ],
)
def test_thermal_image_is_rejected(tmp_path, quadrant_image, name, options):
    quadrant_image.save(tmp_path / name, **options)
    with pytest.raises(PhotoError, match="thermal image"):
        read_photo(tmp_path / name)


def test_real_thermal_image_is_rejected(shared_directory):
    with pytest.raises(PhotoError, match="thermal"):
        read_photo(shared_directory / "files/camera/DJI_XT2.jpg")


@pytest.mark.parametrize("dtype", [np.uint16, np.float32])
def test_measurement_raster_is_rejected(tmp_path, dtype):
    Image.fromarray(np.arange(29000, 29640, dtype=dtype).reshape(20, 32)).save(tmp_path / "a.tif")
    with pytest.raises(PhotoError, match="measurements"):
        read_photo(tmp_path / "a.tif")


@pytest.mark.filterwarnings("ignore:Image size")
def test_megapixel_limit_uses_only_header(tmp_path, quadrant_image):
    def write_png_with_declared_height(height):
        quadrant_image.save(path := tmp_path / "a.png")
        content = path.read_bytes()
        header = b"IHDR" + struct.pack(">II", 20_000, height) + content[24:29]
        path.write_bytes(content[:12] + header + struct.pack(">I", crc32(header)) + content[33:])
        return path

    assert read_header(write_png_with_declared_height(15_000)).size_wh == (20_000, 15_000)
    with pytest.raises(PhotoError, match="limit of 300 megapixels"):
        read_photo(write_png_with_declared_height(15_001))


def test_raw_file_is_rejected_despite_preview(tmp_path, quadrant_image):
    quadrant_image.save(tmp_path / "photo.DNG", "TIFF")
    with pytest.raises(PhotoError, match="Export the photo as JPEG"):
        read_photo(tmp_path / "photo.DNG")


@pytest.mark.parametrize("suffix", [".jpg", ".png"])
@pytest.mark.parametrize("kept_fraction", [0, 0.02, 0.6, 0.9])
def test_truncated_file_is_rejected(tmp_path, suffix, kept_fraction):
    path = tmp_path / f"photo{suffix}"
    Image.effect_noise((320, 200), 40).save(path)
    path.write_bytes(path.read_bytes()[: int(kept_fraction * path.stat().st_size)])
    with pytest.raises(PhotoError, match=path.name):
        read_photo(path, min_long_side=40)


@pytest.mark.parametrize(
    ("original", "replacement"),
    [
        (b"\xff\xd9", bytes(40) + b"\xff\xd9"),
        (b"\xff\xc0", b"ab\xff\xc0"),
        (b"JFIF\0\1", b"JFIF\0\2"),
    ],
)
def test_nonstandard_jpeg_is_read_unless_truncated(tmp_path, quadrant_image, original, replacement):
    path = tmp_path / "photo.jpg"
    quadrant_image.save(path)
    path.write_bytes(path.read_bytes().replace(original, replacement))
    assert compute_mean_difference(read_photo(path).pixels, quadrant_image) < 3

    path.write_bytes(path.read_bytes()[:-300])
    with pytest.raises(PhotoError):
        read_photo(path)
