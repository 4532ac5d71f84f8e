"""Occlusion and corruption augmentation."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from linepatrol.data.transforms.photometric import apply_random_corruption, apply_random_occlusion

RNGS = st.integers(0, 10**6).map(np.random.default_rng)


def test_occlusion_hides_limited_fraction_of_each_box():
    pixels = np.random.default_rng(0).integers(256, size=(96, 96, 3), dtype=np.uint8)
    boxes = np.array([[10, 10, 90, 60], [40, 30, 46, 36]])
    occluded = [
        apply_random_occlusion(pixels, boxes.astype(float), np.random.default_rng(seed))
        for seed in range(40)
    ]
    change_masks = [(image != pixels).any(axis=-1) for image in occluded]
    fractions = np.array(
        [[c[y0:y1, x0:x1].mean() for x0, y0, x1, y1 in boxes] for c in change_masks]
    )
    assert 0.2 < fractions.max() <= 0.4


@given(RNGS)
def test_corruption_changes_pixels_but_not_shape(rng):
    pixels = rng.integers(40, 200, size=(64, 96, 3), dtype=np.uint8)
    corrupted = apply_random_corruption(pixels, rng)
    assert (corrupted.shape, corrupted.dtype) == (pixels.shape, pixels.dtype)
    assert (corrupted != pixels).mean() > 0.005
