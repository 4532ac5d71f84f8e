"""Repeat-factor sampling and class weights."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from linepatrol import RefusedError
from linepatrol.data.loader import DetectionDataset
from linepatrol.data.manifest import DatasetManifest
from linepatrol.structures.detections import Detections
from linepatrol.training.samplers import (
    RepeatFactorSampler,
    compute_class_weights,
    validate_dataset_weights,
)
from support.ellipse_dataset import write_ellipse_dataset


@pytest.fixture(scope="module")
def splits(tmp_path_factory):
    return write_ellipse_dataset(tmp_path_factory.mktemp("photos"))


def test_background_fraction_is_capped(splits):
    photo = splits.train_split[0]
    background = replace(photo, ground_truth=Detections.from_lists(), is_background=True)
    with_backgrounds = replace(splits, train_split=splits.train_split + [background] * 200)
    sampler = RepeatFactorSampler(with_backgrounds, 0.2, repeat_rare_photos=True)
    rng = np.random.default_rng(0)
    counts = Counter(sampler.sample_photo(rng).is_background for _ in range(2000))
    assert counts[True] == pytest.approx(400, abs=50)


def test_rare_class_gets_higher_weight(splits):
    assert compute_class_weights(splits, 0.5) == pytest.approx([1, 3**0.5])
    assert compute_class_weights(splits, 0) == [1, 1]


def test_datasets_are_sampled_by_weight_instead_of_size(splits):
    large = DetectionDataset("large", DatasetManifest(weight=1), splits.train_split[:3])
    small = DetectionDataset("small", DatasetManifest(weight=4), splits.train_split[3:])
    sampler = RepeatFactorSampler(replace(splits, datasets=[large, small]), 0.1, True)
    rng = np.random.default_rng(0)
    small_count = sum(sampler.sample_photo(rng) in small.photos for _ in range(1000))
    assert small_count == pytest.approx(800, abs=40)
    with pytest.raises(RefusedError, match="but not small"):
        validate_dataset_weights([large, replace(small, manifest=DatasetManifest())])
