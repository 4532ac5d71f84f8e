import numpy as np
import pytest
from hypothesis import given

from linepatrol.inference.nms import apply_box_voting, apply_nms
from linepatrol.structures.box_ops import compute_box_iou
from linepatrol.structures.detections import Detections
from support.box_strategies import DETECTIONS


def match_same_class(first, second):
    is_same_class = first.labels[:, None] == second.labels
    return (compute_box_iou(first.xyxy, second.xyxy) > 0.5) & is_same_class


@given(DETECTIONS)
def test_nms_drops_exactly_the_boxes_that_overlap_a_higher_score(candidates):
    kept = apply_nms(candidates, "nms", min_score=0.01)
    assert match_same_class(kept, kept).sum() == len(kept)
    is_covered = match_same_class(candidates, kept) & (candidates.scores[:, None] <= kept.scores)
    assert is_covered.any(axis=1).all()
    assert (np.diff(kept.scores) <= 0).all()


@pytest.mark.parametrize(
    ("method", "expected_scores"),
    [
        ("nms", [0.9]),
        ("soft-linear", [0.9, 0.8 * 0.4]),
        ("soft-gaussian", [0.9, 0.8 * np.exp(-0.72)]),
    ],
)
def test_score_decay_at_iou_60(method, expected_scores):
    candidates = Detections.from_lists(["a", "a"], [(0, 0, 10, 10), (0, 0, 10, 6)], [0.9, 0.8])
    assert apply_nms(candidates, method, min_score=0.01).scores == pytest.approx(expected_scores)


def test_box_voting_averages_confident_candidates_of_same_class():
    candidates = Detections.from_lists(
        ["a", "a", "a", "b", "a"],
        [(0, 0, 10, 10), (2, 0, 12, 10), (0, 2, 10, 12), (0, 1, 10, 11), (8, 0, 18, 10)],
        [0.8, 0.4, 0.3, 0.9, 0.7],
    )
    [(_, score, box)] = apply_box_voting(candidates[:1], candidates)
    assert (score, *box) == pytest.approx((0.8, 0.4, 0, 10.4, 10))
