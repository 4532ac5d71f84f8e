"""Small `DensePredictions` with two classes, for tests of assigners and losses."""

import torch

from linepatrol.modeling.detectors.patrolnet import PatrolNetSpec
from linepatrol.modeling.heads import YoloHeadLevel


def make_anchor_predictions():
    """Return predictions on 4x4 cells of 16 pixels. Boxes equal anchors, and logits are 0."""
    level = YoloHeadLevel(1, 2, 16, [(4, 4), (32, 32), (64, 32)], use_sigmoid_decoding=True)
    for parameter in level.parameters():
        parameter.data.zero_()
    return level(torch.zeros(1, 1, 4, 4))


@torch.no_grad()
def make_anchor_free_predictions():
    """Return the predictions of an untrained default network on a black 128x64 image."""
    torch.manual_seed(0)
    return PatrolNetSpec().build_network(class_count=2).eval()(torch.zeros(1, 3, 64, 128))


def select_first_image(predictions):
    return predictions._replace(xyxy=predictions.xyxy[0], logits=predictions.logits[0])
