"""Shared layers against independently computed values."""

import torch
from torch import nn

from linepatrol.modeling import layers
from support.network_probes import compute_receptive_field


def test_focus_preserves_every_pixel():
    image = torch.arange(16.0).view(1, 1, 4, 4)
    unshuffled = layers.Focus(1, 8, nn.SiLU)[0](image)
    assert unshuffled[0].flatten(1).tolist() == [
        [0, 2, 8, 10],
        [1, 3, 9, 11],
        [4, 6, 12, 14],
        [5, 7, 13, 15],
    ]


def test_sppf_equals_spp():
    spp, sppf, features = layers.SPP(8, 4), layers.SPPF(8, 4), torch.randn(2, 8, 17, 20)
    sppf.load_state_dict(spp.state_dict())
    torch.testing.assert_close(sppf(features), spp(features))


def test_aspp_has_dilations_1_3_and_7():
    impulse = torch.zeros(1, 2, 15, 15)
    impulse[..., 7, 7] = 1
    responses = layers.ASPP(2, nn.Identity).eval()(impulse)[0]
    assert [(row[7].nonzero()[:, 0] - 7).tolist() for row in responses] == [
        [-1, 0, 1],
        [-3, 0, 3],
        [-7, 0, 7],
    ]


def test_sandglass_attention_extends_receptive_field_along_axes():
    torch.manual_seed(0)
    block = layers.build_sandglass_block(8, 16, kernel_size=3, stride=1, reduction=2).eval()
    expected = torch.zeros(9, 9, dtype=torch.bool)
    expected[:3] = expected[:, :3] = True  # Two 3x3 convolutions reach two cells.
    assert torch.equal(compute_receptive_field(block, (1, 8, 9, 9)), expected)


def test_sandglass_block_shapes_and_identity_initialization():
    block = layers.build_sandglass_block(24, 24, kernel_size=5, stride=1, reduction=4).eval()
    convolutions = [layer[0] for layer in block if isinstance(layer, layers.ConvBlock)]
    shapes = [tuple(convolution.weight.shape) for convolution in convolutions]
    assert shapes == [(24, 1, 5, 5), (6, 24, 1, 1), (24, 6, 1, 1), (24, 1, 5, 5)]
    features = torch.randn(1, 24, 6, 6)
    torch.testing.assert_close(block(features), features)
