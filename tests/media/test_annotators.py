"""Geometry of close-up crops."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from linepatrol.media.annotators import compute_close_up_window, is_drawable, render_close_up
from linepatrol.media.image_io import Photo


@given(st.floats(0, 399), st.floats(0, 299), st.floats(0.1, 400), st.floats(0.1, 300))
def test_close_up_window_contains_box_within_photo(x, y, width, height):
    box = np.array([x, y, min(x + width, 400), min(y + height, 300)])
    window = np.array(compute_close_up_window(box, (400, 300)))
    assert (
        np.diff([(0, 0), window[:2], box[:2], box[2:], window[2:], (400, 300)], axis=0) > -1e-6
    ).all()


def test_close_up_of_downscaled_photo_is_centered_on_box():
    pixels = np.zeros((300, 400, 3), np.uint8)
    pixels[200:220, 300:320] = (0, 0, 255)
    close_up = render_close_up(Photo(pixels, (4000, 3000)), (3000, 2000, 3200, 2200), 260)
    assert np.argwhere(close_up[..., 2] > 128).mean(axis=0) == pytest.approx([129.5, 129.5], abs=1)


def test_font_has_east_asian_letters_and_reports_others(caplog):
    assert all(map(is_drawable, ["绝缘子 1", "애자", "がいし", "изолятор", "Südring"]))
    assert not is_drawable("عازل")
    assert "lacks letters" in caplog.text
