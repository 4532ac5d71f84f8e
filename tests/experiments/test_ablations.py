"""The studies of `compare`."""

from linepatrol.data.merged_dataset import build_dataset_splits
from linepatrol.experiments.ablations import STUDIES, Experiment
from linepatrol.experiments.presets import RECIPES


def test_studies_vary_their_parameter(rendered_dataset):
    experiment = Experiment(
        "efficientdet-ca", RECIPES["efficientdet-ca"], build_dataset_splits([rendered_dataset])
    )
    ablation, corruptions, splits = (list(study(experiment)) for study in STUDIES.values())
    assert [e.name for e in ablation][::2] == ["efficientdet", "efficientdet-ca"]
    assert [e.recipe.augmentation.corrupt for e in corruptions] == [0, 1, 0.7]
    assert [len(e.splits.validation_split) for e in splits] == [2, 4, 6, 8, 10]
    for _, _, split in splits:
        photos = split.train_split + split.calibration_split + split.validation_split
        assert len({photo.path for photo in photos}) == 20
