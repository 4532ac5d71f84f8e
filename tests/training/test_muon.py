import numpy as np
import pytest
import torch
from torch import nn

from linepatrol.training.muon import Muon, compute_orthogonal_update


@pytest.mark.parametrize("seed", range(10))
def test_update_is_the_polar_factor_at_unit_rms(seed):
    rng = np.random.default_rng(seed)
    shape = rng.permutation([rng.integers(2, 20), rng.integers(60, 200)])
    gradient = torch.tensor(rng.normal(size=shape) * 10.0 ** rng.integers(-9, 9)).float()
    left, _, right = torch.linalg.svd(gradient, full_matrices=False)

    expected = left @ right * max(shape) ** 0.5
    torch.testing.assert_close(compute_orthogonal_update(gradient), expected, atol=0.01, rtol=0)


def test_large_matrix_has_unit_rms():
    gradient = torch.randn(300, 900, generator=torch.Generator().manual_seed(0))
    assert compute_orthogonal_update(gradient).square().mean() == pytest.approx(1, abs=0.01)


def test_update_is_finite_for_rows_of_vanishing_gradients():
    for seed in range(100):
        generator = torch.Generator().manual_seed(seed)
        left, right = (torch.randn(shape, generator=generator) for shape in ((128, 4), (4, 256)))
        row_scales = 10 ** (-40 * torch.rand(128, 1, generator=generator))
        is_live = torch.rand(128, 1, generator=generator) < 0.5
        assert compute_orthogonal_update(left @ right * row_scales * is_live).isfinite().all()


def test_update_does_not_amplify_rounding_error():
    assert not compute_orthogonal_update(torch.zeros(4, 9)).any()
    rank_one = torch.outer(torch.arange(1.0, 9), torch.arange(1.0, 31))
    assert torch.linalg.svdvals(compute_orthogonal_update(rank_one))[1] < 0.1


def test_every_kind_of_parameter_is_optimized():
    torch.manual_seed(0)
    network = nn.Sequential(nn.Conv2d(4, 8, 3), nn.Conv2d(8, 8, 1, groups=8))
    network.to(memory_format=torch.channels_last)
    inputs = torch.randn(16, 4, 6, 6)
    targets = nn.Conv2d(4, 8, 3)(inputs).detach()
    initial_values = [parameter.clone() for parameter in network.parameters()]
    optimizer = Muon([{"params": [*network.parameters()], "lr": 0.03}], momentum=0.9)

    for _ in range(150):
        optimizer.zero_grad()
        (loss := nn.functional.mse_loss(network(inputs), targets)).backward()
        optimizer.step()

    assert loss < 0.05 * targets.var()
    assert not any(map(torch.equal, initial_values, network.parameters(), strict=True))
