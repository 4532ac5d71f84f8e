"""Recipe files and their validation."""

import pytest

from linepatrol import RefusedError
from linepatrol.experiments.presets import RECIPES
from linepatrol.experiments.recipe_loader import load_recipe
from support.label_writers import write_text_file


def flatten_recipe(recipe):
    content = recipe.model_dump()
    return {f"network.{key}": value for key, value in content.pop("network").items()} | content


def test_recipe_file_overrides_only_given_keys(tmp_path):
    write_text_file(
        tmp_path / "r.toml", 'base = "YOLOv5s-SE-CBAM"\nepochs = 7\n[network]\nsize = "m"'
    )
    actual, base = (
        flatten_recipe(load_recipe(tmp_path / "r.toml")),
        flatten_recipe(RECIPES["yolov5s-se-cbam"]),
    )
    assert actual == base | {"epochs": 7, "network.size": "m"}


def test_changing_architecture_resets_network_options(tmp_path):
    write_text_file(tmp_path / "r.toml", '[network]\narchitecture = "yolov4-tiny"\nmish = true')
    recipe = load_recipe(tmp_path / "r.toml")
    assert (recipe.network.mish, recipe.network.heads, recipe.optimiser) == (True, 2, "adamw")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("epoch = 3", "epoch: unknown key"),
        ("self = 3", "self: unknown key"),
        ('base = "yolov9"', "Unknown base recipe 'yolov9'"),
        ('base = "yolov5s"\n[network]\natrous = true', "atrous: unknown key"),
        ('base = "yolov5s"\n[network]\nanchors = [[1, 2]]', "needs 9 anchors"),
        ('[network]\narchitecture = "ssd"', "'yolov5'"),
        ('[network]\nbackbone = "resnet19"', "no model 'resnet19'. Similar names: .*resnet18"),
        ('[network]\nbackbone = "resnet18.tag"', "no model 'resnet18.tag'"),
        ('[network]\nbackbone = "hf-hub:timm/resnet18"', "no model 'hf-hub"),
        ('[network]\nbackbone = "vit_tiny_patch16_224"', r"its strides are \[16\]"),
        ('[network]\nbackbone = "swin_tiny_patch4_window7_224"', "for any input size"),
        ("network = 3", "network"),
        ('box_loss = "offsets"', "needs a network with anchors"),
        ("[frozen]\nepochs = 3", "frozen.batch_size"),
    ],
)
def test_invalid_recipe_file_is_refused(tmp_path, text, cause):
    write_text_file(tmp_path / "r.toml", text)
    with pytest.raises(RefusedError, match=cause):
        load_recipe(tmp_path / "r.toml")
