"""Loading of a recipe from a preset name or a TOML file."""

from pathlib import Path

from linepatrol.experiments.presets import ABLATIONS, RECIPES
from linepatrol.modeling.detectors.base import NetworkSpec
from linepatrol.training.recipe import Recipe
from linepatrol.utils.config import read_toml
from linepatrol.utils.errors import RefusedError
from linepatrol.utils.filesystem import PathLike

_PRESET_CHOICES = f"default, large, {', '.join(ABLATIONS)}, or another name from docs/methods.md"


def load_recipe(recipe: Recipe | PathLike, base_network: NetworkSpec | None = None) -> Recipe:
    """Return the preset of that name, or the `base` preset with a TOML file's overrides.

    If a model with `base_network` is fine-tuned, "default" is the default preset for that network.
    """
    presets = dict(RECIPES)
    if base_network:
        presets["default"] = RECIPES[base_network.default_recipe].model_copy(
            update={"network": base_network}
        )
    if isinstance(recipe, Recipe):
        return recipe
    if _is_preset_name(recipe):
        return presets[get_recipe_name(recipe)]
    path = Path(recipe)
    if not path.is_file():
        raise RefusedError(
            f"Recipe '{path}' is neither a file nor a preset. "
            f"Pass a TOML file or {_PRESET_CHOICES}."
        )

    def apply_file_overrides(overrides: dict[str, object]) -> Recipe:
        base = str(overrides.pop("base", "default")).strip()
        if base.lower() not in presets:
            raise RefusedError(
                f"Unknown base recipe '{base}' in '{path}'. Set base to {_PRESET_CHOICES}."
            )
        return presets[base.lower()].apply_overrides(**overrides)

    return read_toml(path, apply_file_overrides)


def get_recipe_name(recipe: PathLike) -> str:
    return str(recipe).lower() if _is_preset_name(recipe) else Path(recipe).stem


def override_input_size(recipe: Recipe, input_size: int | None) -> Recipe:
    if input_size is None:
        return recipe
    if input_size <= 0 or input_size % 32:
        raise RefusedError(f"--input-size is {input_size}. Pass a positive multiple of 32.")
    return recipe.scale_to_input_size(input_size)


def _is_preset_name(recipe: PathLike) -> bool:
    return isinstance(recipe, str) and recipe.lower() in RECIPES
