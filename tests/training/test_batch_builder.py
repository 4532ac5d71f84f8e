"""Augmented samples, on photos whose boxes can be recovered from the pixels."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from linepatrol.data.image_cache import ImagePyramidCache
from linepatrol.training.batch_builder import BatchBuilder, sample_linear_transform
from linepatrol.training.recipe import AugmentationConfig, Recipe
from support.ellipse_dataset import write_ellipse_dataset

NO_AUGMENTATION = dict.fromkeys(
    AugmentationConfig.model_fields.keys() - {"aim", "zoom", "stretch"}, 0
)
IMAGE_CACHE = ImagePyramidCache(max_side=1600)
RNGS = st.integers(0, 10**6).map(np.random.default_rng)


@pytest.fixture(scope="module")
def splits(tmp_path_factory):
    return write_ellipse_dataset(tmp_path_factory.mktemp("photos"))


def build_sample(splits, step, **augmentation):
    recipe = Recipe(batch_size=1, augmentation=AugmentationConfig(**NO_AUGMENTATION | augmentation))
    batch_builder = BatchBuilder(splits, recipe)
    batch_builder._image_cache = IMAGE_CACHE
    return batch_builder.build_batch(step, 1, is_final_phase=False)[0]


@given(st.integers(0, 10**6))
def test_mosaic_boxes_and_class_mask_match_pixels(splits, step):
    sample = build_sample(splits, step, mosaic=1, dense_mosaic=0.5, close_up=0.3, lighting=1)
    assert len(sample.source_paths) in (4, 9)
    for (x0, y0, x1, y1), class_id in zip(
        sample.xyxy.int().tolist(), sample.class_ids, strict=True
    ):
        box_pixels = sample.pixels[y0:y1, x0:x1].int()
        assert (box_pixels[..., class_id] > box_pixels[..., 2] + 40).float().mean() > 0.3
        class_mask = sample.annotated_class_mask[(y0 + y1) // 64, (x0 + x1) // 64]
        assert class_mask.tolist() == [class_id == 0, class_id == 1]


def test_paste_adds_rare_class_with_box_and_class_mask(splits):
    samples = [build_sample(splits, step, paste=1) for step in range(12)]
    pasted = [sample for sample in samples if len(sample.source_paths) == 2]
    assert len(pasted) >= 8
    for sample in pasted:
        x0, y0, x1, y1 = sample.xyxy[-1].int().tolist()
        assert sample.class_ids[-1] == 1
        assert sample.pixels[(y0 + y1) // 2, (x0 + x1) // 2].tolist() == [0, 255, 0]
        assert not sample.annotated_class_mask[(y0 + y1) // 64, (x0 + x1) // 64, 0]


@given(RNGS)
def test_transform_does_not_mirror_when_disabled(rng):
    augmentation = AugmentationConfig(mirror=0, upside_down=0.5, quarter_turn=0.5)
    assert np.linalg.det(sample_linear_transform(augmentation, rng)) == pytest.approx(1)
