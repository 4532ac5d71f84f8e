"""Capture of feature maps and attention weights."""

import numpy as np

from linepatrol.experiments.presets import RECIPES
from linepatrol.modeling.feature_hooks import capture_activations


def test_capture_returns_weights_of_each_attention_layer():
    network = RECIPES["yolov5s-se-cbam"].network.build_network(1).eval()
    feature_maps, attention = capture_activations(network, np.zeros((64, 96, 3), np.uint8))
    assert [maps.shape for maps in feature_maps] == [(128, 8, 12), (256, 4, 6), (512, 2, 3)]
    assert [w.shape for w in attention.values()] == [(64,), (128,), (8, 12), (256,), (4, 6)]
    assert all(((weights > 0) & (weights < 1)).all() for weights in attention.values())
