"""The cached features of the large model's frozen backbone."""

import pytest
import torch

from encoded_samples import FAMILIES, SampleEncoder, replay_features
from linepatrol.modeling.detectors.patrolnet import PatrolNetSpec
from linepatrol.modeling.detectors.patrolvit import PatrolVitSpec
from linepatrol.modeling.export_wrapper import to_network_input
from linepatrol.modeling.hub import ENCODER_DIRECTORY_ENV_VAR
from linepatrol.training.batch_builder import BatchBuilder
from support.ellipse_dataset import write_ellipse_dataset
from support.tiny_encoder import write_tiny_encoder


@pytest.fixture
def backbone(tmp_path, monkeypatch):
    monkeypatch.setenv(ENCODER_DIRECTORY_ENV_VAR, str(tmp_path))
    monkeypatch.setattr("encoded_samples.BATCH_SIZE", 2)
    spec = PatrolVitSpec(encoder=write_tiny_encoder(tmp_path)[0], cnn_branch=PatrolNetSpec())
    network = spec.build_network(1).eval()
    for weight in network.backbone.cnn_branch.projections.parameters():
        torch.nn.init.normal_(weight, std=0.1)
    return network.backbone


@pytest.fixture
def splits(tmp_path):
    return write_ellipse_dataset(tmp_path)


def encode_first_batch(backbone, splits, cache_directory, seed):
    builder = BatchBuilder(splits, FAMILIES["corridor"].load_recipe(seed, is_teacher=True))
    return SampleEncoder(backbone, builder, cache_directory).encode_batch(0)


@torch.no_grad()
def test_replayed_features_give_the_outputs_of_the_backbone(backbone, splits, tmp_path):
    batch = encode_first_batch(backbone, splits, tmp_path / "cache", seed=0)
    pixels = to_network_input(torch.stack([x.sample.pixels for x in batch]))
    expected_maps = backbone(pixels)
    replay_features(backbone, batch)
    for actual, expected in zip(backbone(torch.zeros_like(pixels)), expected_maps, strict=True):
        assert (actual - expected).norm() < 0.02 * expected.norm()


@torch.no_grad()
def test_cache_is_reused_only_for_the_same_pixels_and_weights(backbone, splits, tmp_path):
    def count_files_after_encoding(seed):
        encode_first_batch(backbone, splits, tmp_path / "cache", seed)
        return len([*(tmp_path / "cache").iterdir()])

    assert [*map(count_files_after_encoding, (0, 0, 1))] == [1, 1, 2]
    backbone.stem.half().float()  # As saving and loading a weights file does.
    assert count_files_after_encoding(0) == 2
    next(backbone.cnn_branch.neck.parameters()).add_(1)
    assert count_files_after_encoding(0) == 3
