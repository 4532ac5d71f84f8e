"""Label assigners."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from linepatrol.training.assigners import IGNORE_LABEL, assign_targets
from support.predictions import (
    make_anchor_free_predictions,
    make_anchor_predictions,
    select_first_image,
)


def assign_single_box(assigner_name, box):
    predictions = select_first_image(make_anchor_predictions())
    return assign_targets(assigner_name, predictions, torch.tensor([box]), torch.tensor([1]))


def find_anchor_indices(mask):
    """Return the (row, column, anchor) indices at which `mask` is nonzero."""
    return {tuple(index) for index in mask.view(4, 4, 3).nonzero().tolist()}


@pytest.fixture(scope="module")
def predictions():
    return make_anchor_free_predictions()


def test_yolov5_assigns_similar_anchors_in_three_cells():
    targets = assign_single_box("anchor-shape", [4.0, 12, 36, 44])  # The center is at (20, 28).
    cells = (1, 1), (1, 0), (2, 1)
    assert find_anchor_indices(targets.scores[:, 1]) == {
        (*cell, a) for cell in cells for a in (1, 2)
    }
    assert targets.objectness.view(4, 4, 3)[1, 1, 1] == pytest.approx(28**2 / (2048 - 28**2))


def test_darknet_assigns_one_anchor_and_ignores_overlapping_ones():
    targets = assign_single_box("best-anchor", [0.0, 8, 60, 40])
    assert (
        find_anchor_indices(targets.scores[:, 1])
        == find_anchor_indices(targets.objectness == 1)
        == {(1, 1, 2)}
    )
    assert find_anchor_indices(targets.objectness == IGNORE_LABEL) == {
        (1, 1, 1),
        (1, 2, 1),
        (1, 2, 2),
    }


def test_adjacent_boxes_do_not_share_an_anchor():
    predictions = select_first_image(make_anchor_predictions())
    boxes = torch.tensor([[17.0, 17, 21, 21], [25, 25, 29, 29]])
    assert assign_targets("best-anchor", predictions, boxes, torch.tensor([0, 1])).scores.sum() == 1


def test_efficientdet_assigns_anchors_above_iou_threshold():
    targets = assign_single_box("anchor-overlap", [16.0, 8, 48, 40])
    assert find_anchor_indices(targets.scores[:, 1]) == {(1, c, a) for c in (1, 2) for a in (1, 2)}


@pytest.mark.parametrize("assigner_name", ["anchor-shape", "best-anchor", "anchor-overlap"])
@given(st.floats(0, 60), st.floats(0, 60), st.floats(2, 4), st.floats(2, 4))
def test_anchor_assigners_assign_small_boxes(assigner_name, x, y, width, height):
    targets = assign_single_box(assigner_name, [x, y, x + width, y + height])
    assert targets.scores.amax(dim=0).tolist() == [0, 1]


@given(st.floats(0, 120), st.floats(0, 56), st.floats(2, 8), st.floats(2, 8))
def test_task_aligned_assigns_box_smaller_than_cell(predictions, x, y, width, height):
    box = torch.tensor([[x, y, x + width, y + height]])
    targets = assign_targets(
        "task-aligned", select_first_image(predictions), box, torch.tensor([1])
    )
    assert targets.scores[:, 1].max() > 0.09
    assert not targets.scores[:, 0].any()


def test_task_aligned_assigns_both_labels_of_coincident_boxes(predictions):
    coincident_boxes = torch.tensor([[20.0, 10, 50, 40]] * 2)
    targets = assign_targets(
        "task-aligned", select_first_image(predictions), coincident_boxes, torch.tensor([0, 1])
    )
    assert (targets.scores > 0).all(dim=1).sum() >= 8
