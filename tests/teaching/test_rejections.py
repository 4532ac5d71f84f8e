"""The rejection filter, on tokens in which each object has a chosen direction."""

import numpy as np
import torch

from linepatrol.modeling.detectors.taught import Features
from linepatrol.modeling.rejection_filter import RejectionFilter, compute_box_descriptors
from linepatrol.structures.detections import Detections
from linepatrol.teaching.encoding import EncodedView
from linepatrol.teaching.rejections import fit_rejection_filter
from linepatrol.teaching.views import TrainingView

CLASSES = ["broken", "nest"]
ANGLES_DEGREES = torch.tensor([0.0, 5, 25, 90])
TOKENS = torch.stack([f(ANGLES_DEGREES.deg2rad()) for f in (torch.cos, torch.sin)])[None, :, None]
BOXES = np.array([(16 * index, 0, 16 * index + 16, 16) for index in range(4)], np.float32)


def fit_filter(rejected=(), confirmed=(), undecided=(), previous=None):
    boxes = (
        Detections.from_lists(["broken"] * len(indices), BOXES[[*indices]])
        for indices in (confirmed, undecided, rejected)
    )
    view = EncodedView(None, TrainingView(None, *boxes), Features(TOKENS, None), None)
    rejection_filter = RejectionFilter(2, len(CLASSES))
    fit_rejection_filter(rejection_filter, previous, [view], CLASSES)
    return rejection_filter


def get_factors(rejection_filter):
    return rejection_filter(TOKENS, torch.tensor(BOXES[None]))[0].T.tolist()


def test_similar_boxes_of_the_rejected_class_are_suppressed():
    assert get_factors(fit_filter(rejected=[0])) == [[0, 0, 0, 1], [1, 1, 1, 1]]


def test_confirmed_box_is_spared_in_this_round_or_a_later_one():
    assert get_factors(fit_filter(rejected=[0], confirmed=[2]))[0] == [0, 0, 1, 1]
    later = fit_filter(confirmed=[2], previous=fit_filter(rejected=[0]))
    assert get_factors(later)[0] == [0, 0, 1, 1]


def test_undecided_box_is_spared():
    assert get_factors(fit_filter(rejected=[0], undecided=[2]))[0] == [0, 0, 1, 1]


def test_descriptor_is_the_mean_token_of_any_box():
    generator = torch.Generator().manual_seed(0)
    tokens = torch.randn(8, 5, 7, generator=generator)
    boxes = torch.tensor([[16.0, 32, 64, 80], [20, 20, 22, 22], [-50, -50, 999, 999]])
    expected = [tokens[:, 2:5, 1:4], tokens[:, 1:2, 1:2], tokens]
    means = torch.stack([window.mean(dim=(1, 2)) for window in expected])
    torch.testing.assert_close(
        compute_box_descriptors(tokens, boxes), torch.nn.functional.normalize(means)
    )
