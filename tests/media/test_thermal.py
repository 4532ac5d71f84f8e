from pathlib import Path

import pytest
from PIL import Image

from linepatrol.media.thermal import is_thermal_image


@pytest.mark.parametrize(
    ("name", "size_wh", "temperature_count", "expected"),
    [
        ("a.jpg", (1280, 1024), 640 * 512, True),
        ("a.jpg", (2560, 2048), 1280 * 1024, True),
        ("a.jpg", (1920, 1080), 640 * 512, True),
        ("a.jpg", (640, 480), 320 * 240, True),
        ("DJI_20260509060727_0001_T.JPG", (640, 512), 0, True),
        ("DJI_20260509060727_0001_W.JPG", (640, 512), 0, False),
        ("DJI_0001_T.JPG", (4000, 3000), 1000, False),
    ],
)
def test_dji_thermal_images(name, size_wh, temperature_count, expected):
    image = Image.new("1", size_wh)
    image.applist = [("APP3", bytes(temperature_count))] * 2
    assert is_thermal_image(image, Path(name)) == expected
