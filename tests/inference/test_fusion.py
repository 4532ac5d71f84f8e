import numpy as np
import pytest

from linepatrol.inference.fusion import fuse_detections
from linepatrol.inference.predictor import RegionDetections
from linepatrol.structures.detections import Detections


def make_region(boxes, score, valid_xyxy, scale):
    detections = Detections.from_lists(["damper"] * len(boxes), boxes, [score] * len(boxes))
    return RegionDetections(detections, np.array(valid_xyxy), scale)


def fuse_boxes(full_image_boxes, crop_boxes):
    full_image = make_region(full_image_boxes, 0.8, [0, 0, 640, 480], scale=1)
    return fuse_detections([full_image, make_region(crop_boxes, 0.7, [0, 0, 200, 200], scale=2)])


def test_empty_crop_lowers_scores_except_at_its_edge():
    detections = fuse_boxes([(50, 50, 74, 74), (175, 50, 199, 74)], [])
    assert detections.xyxy[:, 0].tolist() == [175, 50]
    assert detections.scores == pytest.approx([0.8, 0.8 / 3])


def test_overview_votes_on_large_objects_but_not_on_small_ones():
    whole_photo = [-np.inf, -np.inf, np.inf, np.inf]
    small_box, large_box = (10, 10, 50, 50), (100, 100, 500, 400)
    full_image = make_region([small_box, large_box], 0.2, whole_photo, scale=1)
    detections = fuse_detections([full_image, make_region([large_box], 0.8, whole_photo, 0.5)])
    assert detections.xyxy == pytest.approx(np.array([large_box, small_box]))
    assert detections.scores == pytest.approx([0.5, 0.2], abs=0.01)


def test_objects_separated_only_by_the_crop_are_both_kept():
    crop_boxes = [(100, 100, 125, 130), (145, 100, 170, 130)]
    detections = fuse_boxes([(100, 100, 170, 130)], crop_boxes)
    assert {*crop_boxes} <= {tuple(np.round(box)) for _, _, box in detections}
