import numpy as np
import pytest
from hypothesis import given

from linepatrol.structures.box_ops import compute_box_iou
from support.box_strategies import BOXES, rasterize_box


@given(BOXES, BOXES)
def test_iou_matches_pixel_counts(first_box, second_box):
    first_pixels, second_pixels = rasterize_box(first_box), rasterize_box(second_box)
    expected = len(first_pixels & second_pixels) / len(first_pixels | second_pixels)
    [[iou]] = compute_box_iou(np.float32([first_box]), np.float32([second_box]))
    assert iou == pytest.approx(expected)
