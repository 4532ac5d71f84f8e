"""The manifests and recipes of the bundled models."""

from pathlib import Path

import pytest

from linepatrol.data.manifest import DatasetManifest
from linepatrol.experiments.recipe_loader import load_recipe
from synthetic.datasets import DATASETS
from synthetic.sources import read_dataset_terms

MODELS_DIRECTORY = Path(__file__).parents[2] / "models"


@pytest.mark.parametrize("model", ["hardware", "corridor-open", "corridor"])
def test_only_corridor_has_non_commercial_data(model):
    paths = [*MODELS_DIRECTORY.glob(f"{model}/*/*.toml")]
    assert paths
    for path in paths:
        manifest = DatasetManifest.from_toml(path)
        assert manifest.weight
        assert path.stem not in ("site", "unseen")
        source_names = DATASETS[path.stem].source_names if manifest.inherit else [path.stem]
        terms = "; ".join(map(read_dataset_terms, source_names))
        assert ("non-commercial" in terms) == (model == "corridor")


def test_teachers_and_students_have_their_architectures():
    architectures = {
        f"{path.parent.name}/{path.stem}": load_recipe(path).network.architecture
        for path in MODELS_DIRECTORY.glob("*/*recipe.toml")
    }
    assert architectures == {
        "hardware/recipe": "patrolnet",
        "hardware-large/recipe": "patrolvit",
        "corridor/recipe": "patrolnet",
        "corridor/teacher-recipe": "patrolvit",
    }
