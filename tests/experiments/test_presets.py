"""The presets of the published methods."""

from itertools import pairwise

import pytest

from linepatrol.experiments.presets import ABLATIONS


def flatten_recipe(recipe):
    content = recipe.model_dump()
    return {f"network.{key}": value for key, value in content.pop("network").items()} | content


@pytest.mark.parametrize("method", ABLATIONS)
def test_ablation_rows_differ_in_one_option(method):
    for before, after in pairwise(map(flatten_recipe, ABLATIONS[method].values())):
        assert sum(before[key] != after[key] for key in after) == 1
