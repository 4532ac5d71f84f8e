"""Anchor fitting by k-means."""

from pathlib import Path

import numpy as np

from linepatrol.data.anchors import compute_input_box_sizes, fit_anchors
from linepatrol.data.annotations import LabeledPhoto
from linepatrol.structures.detections import Detections


def test_kmeans_fits_anchors_at_input_scale():
    shapes = np.repeat([[20, 60], [200, 50], [400, 400]], [50, 20, 10], axis=0)
    sizes = shapes * np.random.default_rng(0).uniform(0.9, 1.1, shapes.shape)
    ground_truth = Detections.from_lists(["a"] * len(sizes), np.pad(sizes, ((0, 0), (2, 0))) + 7)
    anchors = fit_anchors(
        compute_input_box_sizes([LabeledPhoto(Path("a"), (1280, 960), ground_truth)], 640), 3
    )
    np.testing.assert_allclose(anchors, [[10, 30], [100, 25], [200, 200]], rtol=0.05)


def test_kmeans_returns_all_anchors_for_few_boxes():
    photo = LabeledPhoto(Path("a"), (64, 64), Detections.from_lists(["a"], [0, 0, 8, 4]))
    assert fit_anchors(compute_input_box_sizes([photo], 64), 9) == ((8, 4),) * 9
