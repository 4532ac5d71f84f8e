"""Rounding of weights with error compensation."""

import numpy as np

from linepatrol.exporting.weight_rounding import round_with_compensation

RNG = np.random.default_rng(0)
WEIGHTS = RNG.normal(size=(32, 27)).astype(np.float32)
STEPS = np.abs(WEIGHTS).max(axis=1, keepdims=True) / 63.5
# Like neighboring pixels, the inputs differ much less than their brightness varies.
INPUTS = RNG.uniform(0, 255, (1000, 1)) + RNG.normal(0, 5, (1000, 27))


def test_all_weights_but_the_largest_are_on_the_grid():
    levels = round_with_compensation(WEIGHTS, INPUTS.T @ INPUTS) / STEPS
    np.testing.assert_allclose(np.abs(levels).max(axis=1), 63.5, rtol=1e-5)
    assert ((np.abs(levels - levels.round()) > 1e-3).sum(axis=1) == 1).all()


def test_output_error_is_far_below_that_of_independent_rounding():
    compensated = round_with_compensation(WEIGHTS, INPUTS.T @ INPUTS)
    independent = (WEIGHTS / STEPS).round() * STEPS
    errors = [np.linalg.norm(INPUTS @ (x - WEIGHTS).T) for x in (compensated, independent)]
    assert errors[0] < 0.4 * errors[1]


def test_inputs_that_are_always_zero_give_the_nearest_levels():
    rounded = round_with_compensation(WEIGHTS, np.zeros((27, 27)))
    assert np.abs((rounded - WEIGHTS) / STEPS).max() < 0.501
