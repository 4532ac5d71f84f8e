"""The CNN branch of the large network."""

import json

import pytest
import torch

from linepatrol.model_io.onnx_file import read_model_card
from linepatrol.model_io.registry import resolve_model_path
from linepatrol.model_io.safetensors_io import read_tensors, write_tensors
from linepatrol.model_io.weights import load_weights, save_weights
from linepatrol.modeling.detectors.patrolnet import PatrolNetSpec
from linepatrol.modeling.detectors.patrolvit import CnnBranch, PatrolVitSpec
from linepatrol.modeling.hub import ENCODER_DIRECTORY_ENV_VAR
from support.tiny_encoder import write_tiny_encoder


@pytest.fixture
def spec(monkeypatch, tmp_path):
    monkeypatch.setenv(ENCODER_DIRECTORY_ENV_VAR, str(tmp_path))
    torch.manual_seed(0)
    return PatrolVitSpec(encoder=write_tiny_encoder(tmp_path)[0], width=16)


@torch.no_grad()
def test_added_branch_changes_the_outputs_only_once_trained(spec):
    source, pixels = spec.build_network(2).eval(), torch.rand(1, 3, 64, 96) * 255
    network = spec.model_copy(update={"cnn_branch": PatrolNetSpec(width=16)}).build_network(2)
    network.eval().load_state_dict(source.state_dict(), strict=False)
    assert network(pixels).logits.equal(source(pixels).logits)

    for weight in network.backbone.cnn_branch.projections.parameters():
        weight.normal_()
    for features, source_features in zip(
        network.backbone(pixels), source.backbone(pixels), strict=True
    ):
        assert not features.equal(source_features)


@torch.no_grad()
def test_branch_is_dropped_at_all_levels_of_some_training_samples():
    torch.manual_seed(0)
    branch = CnnBranch(PatrolNetSpec(width=16), [4, 4, 4], pretrained=False)
    for weight in branch.projections.parameters():
        weight.normal_()
    pixels = torch.rand(32, 3, 64, 64) * 255
    kept_masks = [x.flatten(1).any(dim=1).tolist() for x in branch(pixels)]
    assert kept_masks[0] == kept_masks[1] == kept_masks[2]
    assert 16 < sum(kept_masks[0]) < 32
    assert all(x.flatten(1).any(dim=1).all() for x in branch.eval()(pixels))


def test_format_2_weights_load_without_a_branch(spec, tmp_path):
    card, path = read_model_card(resolve_model_path("hardware")), tmp_path / "large.safetensors"
    save_weights(spec.build_network(len(card.classes)), card, path)
    tensors, metadata = read_tensors(path, "network", 4)
    network_json = json.dumps(spec.model_dump(exclude={"cnn_branch"}))
    write_tensors(path, tensors, metadata | {"network": network_json}, 2)
    assert load_weights(path)[0].spec == spec
