"""Detection of blurred and badly exposed photos."""

import cv2
import pytest

from linepatrol.media.image_io import read_photo
from linepatrol.media.image_quality import detect_quality_issues


@pytest.mark.parametrize(
    ("degrade", "expected_issues"),
    [
        (lambda pixels: pixels, ()),
        (lambda pixels: cv2.GaussianBlur(pixels, (0, 0), 8), ("blurred",)),
        (lambda pixels: cv2.blur(pixels, (40, 1)), ("blurred",)),
        (lambda pixels: pixels // 6, ("too dark",)),
        (lambda pixels: cv2.add(pixels, (180,) * 3), ("too bright",)),
    ],
)
def test_degraded_photo_has_quality_issue(flight_directory, degrade, expected_issues):
    assert (
        detect_quality_issues(
            degrade(read_photo(flight_directory / "tower-1/RENDER_0001.jpg").pixels)
        )
        == expected_issues
    )
