"""Recipe scaling and serialization."""

from hypothesis import given
from hypothesis import strategies as st

from linepatrol.experiments.presets import RECIPES
from linepatrol.training.recipe import Recipe


@given(st.sampled_from([*RECIPES.values()]), st.integers(1, 50))
def test_scaled_recipe_round_trips_through_json(recipe, cells):
    resized = recipe.scale_to_input_size(32 * cells)
    assert Recipe.model_validate_json(resized.model_dump_json()) == resized


def test_fixed_anchors_scale_with_input_size():
    assert RECIPES["yolov4-tiny"].scale_to_input_size(832).network.anchors[0] == (20, 28)
    assert RECIPES["yolov4-tiny-aspp"].scale_to_input_size(832).network.anchors == "k-means"
