"""The frozen ViT against timm's own forward pass."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError
from torch.nn.functional import interpolate

from linepatrol.modeling.detectors.patrolvit import PatrolVitSpec
from linepatrol.modeling.frozen_vit import FrozenVit, compute_bicubic_weights
from linepatrol.modeling.hub import ENCODER_DIRECTORY_ENV_VAR
from linepatrol.modeling.layers import InputNormalization
from support.tiny_encoder import write_tiny_encoder


@given(st.integers(2, 40), st.integers(1, 80))
def test_bicubic_weights_match_torch(in_length, out_length):
    identity = torch.eye(in_length)[None, None]
    expected = interpolate(identity, (in_length, out_length), mode="bicubic", antialias=True)
    weights = compute_bicubic_weights(in_length, out_length, torch.device("cpu"))
    torch.testing.assert_close(weights, expected[0, 0].T, atol=1e-4, rtol=0)


@torch.no_grad()
def test_tokens_match_timm_and_weights_are_not_state(monkeypatch, tmp_path):
    monkeypatch.setenv(ENCODER_DIRECTORY_ENV_VAR, str(tmp_path))
    encoder, timm_vit = write_tiny_encoder(tmp_path)
    frozen_vit, pixels = FrozenVit(encoder), torch.rand(2, 3, 96, 192) * 255

    resized = interpolate(InputNormalization()(pixels), (84, 168), mode="bilinear")
    layers = timm_vit.forward_intermediates(resized, norm=True, intermediates_only=True)
    torch.testing.assert_close(frozen_vit(pixels), torch.cat(layers, 1), atol=1e-4, rtol=0)
    assert not frozen_vit.state_dict()
    assert not [*frozen_vit.parameters()]


@pytest.mark.parametrize("name", ["resnet18", "vit_small_patch14_reg4_dinov2"])
def test_unsupported_encoder_is_refused(name):
    with pytest.raises(ValidationError, match=f"'{name}' is not a plain ViT"):
        PatrolVitSpec(encoder={"name": name, "sha256": "0" * 64})
