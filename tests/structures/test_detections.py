import pytest
from hypothesis import given

from linepatrol.structures.box_ops import compute_box_area
from linepatrol.structures.detections import Detections
from support.box_strategies import DETECTIONS, rasterize_box


@given(DETECTIONS)
def test_clipping_keeps_only_pixels_inside_image(detections):
    image_pixels = rasterize_box((0, 0, 50, 40))
    areas = [len(rasterize_box(box) & image_pixels) for box in detections.xyxy.astype(int)]
    clipped = detections.clip_to_image((50, 40))
    assert compute_box_area(clipped.xyxy).tolist() == [area for area in areas if area]


def test_mismatched_lengths_are_rejected():
    with pytest.raises(ValueError, match=r"Expected xyxy of shape \(2, 4\)"):
        Detections.from_lists(["a", "b"], [[0, 0, 1, 1]])
