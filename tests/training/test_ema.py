"""The exponential moving average of weights."""

import pytest
import torch

from linepatrol.training.ema import ModelEma


@pytest.mark.parametrize(
    ("step", "world_size", "decay"), [(0, 1, 0), (10, 1, 0.5), (1000, 1, 0.9), (1000, 2, 0.81)]
)
def test_decay_warms_up_and_compounds_over_ranks(step, world_size, decay):
    source = torch.nn.BatchNorm2d(1)
    ema = ModelEma(source, max_decay=0.9, world_size=world_size)
    for tensor in source.state_dict().values():
        tensor += 1

    ema.update_weights(step)

    assert ema.network.bias.item() == pytest.approx(1 - decay)
    assert ema.network.running_mean.item() == pytest.approx(1 - decay)
    assert ema.network.num_batches_tracked == 0
