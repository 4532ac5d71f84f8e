"""BiFPN fusion weights and connections."""

import pytest
import torch
from torch import nn

from linepatrol.modeling.necks import BiFPNLayer, WeightedFeatureFusion


def test_fusion_weights_are_normalized_and_non_negative():
    fusion = WeightedFeatureFusion(1, 3)
    fusion.mix = nn.Identity()
    fusion.weights.data = torch.tensor([3.0, 1, -5])
    assert fusion(torch.tensor([10.0, 20, 1000])).item() == pytest.approx(50 / 4.0001)


@pytest.mark.parametrize(
    ("cross_level", "p4_out"),
    [(False, 2 + 30 + 31), (True, 2 + 30 + 31 + 28)],  # P4-in, P4-td, P3-out and P5-td.
)
def test_bifpn_node_inputs_match_paper(monkeypatch, cross_level, p4_out):
    monkeypatch.setattr(WeightedFeatureFusion, "forward", lambda _, feature_maps: sum(feature_maps))
    feature_maps = [torch.full((1, 1, 16 >> level, 16 >> level), 2.0**level) for level in range(5)]
    assert BiFPNLayer(1, cross_level)(feature_maps)[1].unique().tolist() == [p4_out]
