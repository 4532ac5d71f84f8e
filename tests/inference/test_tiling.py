import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from linepatrol.inference.tiling import CropPacker, plan_close_ups, plan_tiles
from linepatrol.structures.box_ops import compute_box_iou, is_inside_window
from linepatrol.structures.detections import Detections
from support.stub_backend import CLASSES

PHOTO_SIZES = st.tuples(st.integers(1, 9000), st.integers(1, 9000))


def test_component_with_possible_defect_is_packed_first():
    string_boxes = [(20, top, 270, top + 130) for top in (10, 170, 330)]
    detections = Detections.from_lists(
        ["string"] * 3 + ["chip"], [*string_boxes, (90, 380, 99, 390)], [0.9, 0.8, 0.5, 0.1]
    )
    canvas = plan_close_ups(detections, CLASSES, CropPacker(512, (640, 480), base_scale=1))
    is_in_first_crop = is_inside_window(detections.xyxy, canvas.crops[0].source_xyxy)
    assert is_in_first_crop.tolist() == [False, False, True, True]


@pytest.mark.parametrize(
    ("label", "side", "has_overview"),
    [("chip", 300, True), ("chip", 150, False), ("string", 300, False)],
)
def test_large_finding_adds_an_overview_that_replaces_no_close_up(label, side, has_overview):
    detections = Detections.from_lists(
        [label, "damper"], [(0, 0, side, side), (600, 400, 620, 420)], [0.1, 0.1]
    )
    canvas = plan_close_ups(detections, CLASSES, CropPacker(480, (640, 480), base_scale=1))
    *overviews, close_up = canvas.crops
    assert [crop.canvas_xyxy for crop in overviews] == [(0, 0, 320, 240)] * has_overview
    assert close_up.source_xyxy.tolist() == [552, 366, 640, 454]


@given(PHOTO_SIZES, st.lists(st.tuples(*[st.floats(0, 1)] * 4), max_size=30))
def test_crops_are_inside_photo_and_disjoint_on_canvas(size_wh, normalized_xywh):
    boxes = [(x, y, x + w**3, y + h**3) for x, y, w, h in normalized_xywh]
    detections = Detections.from_lists(([*CLASSES] * 10)[: len(boxes)], boxes)
    detections = detections.scale_boxes(*size_wh).clip_to_image(size_wh)
    canvas = plan_close_ups(detections, CLASSES, CropPacker(768, size_wh, 640 / max(size_wh)))

    canvas_xyxy = np.float32([crop.canvas_xyxy for crop in canvas.crops]).reshape(-1, 4)
    assert (compute_box_iou(canvas_xyxy, canvas_xyxy) > 0).sum() == len(canvas_xyxy)
    assert is_inside_window(canvas_xyxy, np.float32([0, 0, 768, 768])).all()
    assert is_inside_window(canvas.source_xyxy, np.array([0, 0, *np.add(size_wh, 1e-3)])).all()


@given(PHOTO_SIZES, st.floats(0, 0.9), st.floats(0, 0.9))
def test_every_small_box_is_inside_a_tile(size_wh, x, y):
    box = np.array([x, y, x + 0.09, y + 0.09]) * (size_wh * 2)
    windows = np.array([tile.source_xyxy for tile in plan_tiles(768, size_wh, 640 / max(size_wh))])
    assert is_inside_window(box, windows).any()
