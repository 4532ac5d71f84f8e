"""Mosaic patches and their boxes."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from linepatrol.data.image_cache import ImagePyramidCache
from linepatrol.data.transforms.mosaic import MosaicCanvas, extract_patch
from linepatrol.inference.predictor import PADDING_VALUE
from linepatrol.training.batch_builder import sample_linear_transform
from linepatrol.training.recipe import AugmentationConfig
from support.ellipse_dataset import ELLIPSE_XYXY, write_ellipse_dataset

IMAGE_CACHE = ImagePyramidCache(max_side=1600)
RNGS = st.integers(0, 10**6).map(np.random.default_rng)


@pytest.fixture(scope="module")
def splits(tmp_path_factory):
    return write_ellipse_dataset(tmp_path_factory.mktemp("photos"))


@given(RNGS, st.floats(0.2, 1))
def test_patch_box_is_tight_after_rotation(splits, rng, zoom):
    augmentation = AugmentationConfig(upside_down=0.5, quarter_turn=0.5, tilt=1)
    linear = zoom * sample_linear_transform(augmentation, rng)
    center_xy = ELLIPSE_XYXY.reshape(2, 2).mean(axis=0)
    patch = extract_patch(
        splits.train_split[0],
        IMAGE_CACHE,
        linear,
        center_xy,
        np.array([256, 256]),
        (512, 512),
        PADDING_VALUE,
    )
    x, y, width, height = cv2.boundingRect(np.uint8(patch.pixels[..., 0] > 190))
    assert patch.ground_truth.xyxy[0] == pytest.approx([x, y, x + width, y + height], abs=2)


def test_truncated_object_becomes_ignore_region(splits):
    corner = ELLIPSE_XYXY[:2] + 40
    patch = extract_patch(
        splits.train_split[0],
        IMAGE_CACHE,
        np.eye(2),
        corner,
        np.array([128, 128]),
        (128, 128),
        PADDING_VALUE,
    )
    canvas = MosaicCanvas((128, 128), ["red"])
    canvas.place_patch(patch, 0, 0)
    assert not len(canvas.ground_truth)
    ignored_cells = np.argwhere(~canvas.annotated_class_mask[..., 0])
    assert ignored_cells.tolist() == [[2, 2], [2, 3], [3, 2], [3, 3]]
