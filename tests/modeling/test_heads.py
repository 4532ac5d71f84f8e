"""Anchor generation and box decoding."""

import math

import pytest
import torch

from linepatrol.modeling.heads import EfficientDetHead, YoloHeadLevel


@pytest.mark.parametrize(
    ("use_sigmoid_decoding", "center_x", "width"),
    [(False, (1 + 0.75) * 16, 10 * 3), (True, (1 + 2 * 0.75 - 0.5) * 16, 10 * 1.5**2)],
)
def test_yolo_box_decoding_matches_formula(use_sigmoid_decoding, center_x, width):
    level = YoloHeadLevel(1, 1, 16, [(10, 20)], use_sigmoid_decoding)
    level.offsets.bias.data = torch.tensor([math.log(3), 0, math.log(3), 0])
    level.objectness.bias.data[:] = level.classes.bias.data[:] = 0
    predictions = level(torch.zeros(1, 1, 2, 3))
    expected = [center_x - width / 2, 14, center_x + width / 2, 34]
    assert predictions.xyxy[0, 4].tolist() == pytest.approx(expected)
    assert predictions.scores[0, 4].item() == 0.25


def test_efficientdet_anchors_have_three_scales_and_ratios():
    anchors = EfficientDetHead(4, 1, 1, [8], 4).eval()([torch.zeros(1, 4, 1, 1)]).anchors
    assert anchors[::3, 0].tolist() == pytest.approx([32, 40.317, 50.797], abs=1e-3)
    assert (anchors[:3, 0] / anchors[:3, 1]).tolist() == pytest.approx([1, 2, 0.5])


def test_yolov5_objectness_prior_is_eight_objects_per_image():
    levels = [YoloHeadLevel(1, 1, stride, [(10, 20)], True) for stride in (8, 32)]
    assert [level.objectness.bias.exp().item() for level in levels] == pytest.approx(
        [0.00125, 0.02]
    )
