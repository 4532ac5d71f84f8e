"""Augmented training batches. Each depends only on the seed and its step, so runs can resume."""

from itertools import pairwise, product
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from linepatrol.data.annotations import LabeledPhoto
from linepatrol.data.image_cache import ImagePyramidCache
from linepatrol.data.merged_dataset import DatasetSplits
from linepatrol.data.transforms.mosaic import (
    CLASS_MASK_CELL_PX,
    PASTE_FEATHER_PX,
    MosaicCanvas,
    MosaicPatch,
    extract_patch,
)
from linepatrol.data.transforms.photometric import (
    apply_color_jitter,
    apply_random_corruption,
    apply_random_occlusion,
)
from linepatrol.inference.predictor import PADDING_VALUE
from linepatrol.inference.tiling import TILE_SCALE
from linepatrol.structures.box_ops import FloatArray
from linepatrol.training.recipe import AugmentationConfig, Recipe
from linepatrol.training.samplers import RepeatFactorSampler

_CLOSE_UP_ZOOM_RANGE = (1.3, TILE_SCALE)  # Relative to the whole-photo pass, as in inference.
_TINY_OBJECT_SIDE_PX = 16  # In the whole-photo pass. Tiny objects get twice as many close-ups.
_SHRINK_TO_FIT_PROBABILITY = 0.7  # For an object larger than its patch. Otherwise it is cropped.
_PASTE_SIZE_FRACTION_RANGE = (0.08, 0.25)  # Size limit of a pasted object, over the short side.
_MAX_ROTATION_RADIANS = np.radians(10)  # Beyond this, a diagonal object's new box is inaccurate.


class TrainingSample(NamedTuple):
    pixels: Tensor  # (H, W, 3), uint8
    xyxy: Tensor  # (N, 4)
    class_ids: Tensor  # (N,)
    annotated_class_mask: Tensor  # (H / 32, W / 32, classes), see `MosaicCanvas`
    source_paths: list[Path]

    @classmethod
    def from_canvas(cls, canvas: MosaicCanvas) -> Self:
        class_ids = [canvas.classes.index(label) for label in canvas.ground_truth.labels]
        return cls(
            torch.from_numpy(canvas.pixels),
            torch.from_numpy(canvas.ground_truth.xyxy),
            torch.tensor(class_ids, dtype=torch.long),
            torch.from_numpy(canvas.annotated_class_mask),
            canvas.source_paths,
        )


class BatchBuilder:
    """Builds mosaic batches. The image cache budget is divided among `worker_count` processes."""

    def __init__(self, splits: DatasetSplits, recipe: Recipe, worker_count: int = 1) -> None:
        self._classes = splits.classes
        self._recipe = recipe
        self._image_cache = ImagePyramidCache(round(recipe.input_size * TILE_SCALE), worker_count)
        self._sampler = RepeatFactorSampler(
            splits, recipe.background_share, recipe.repeat_rare_photos
        )

    def build_batch(self, step: int, batch_size: int, is_final_phase: bool) -> list[TrainingSample]:
        recipe = self._recipe
        rng = np.random.default_rng([recipe.seed, step])
        square_wh = recipe.input_size, recipe.input_size
        size_wh = (recipe.finish_wh if is_final_phase else recipe.mosaic_wh) or square_wh
        augmentation = (
            recipe.augmentation.to_final_phase() if is_final_phase else recipe.augmentation
        )
        return [self._build_sample(size_wh, augmentation, rng) for _ in range(batch_size)]

    def _build_sample(
        self, size_wh: tuple[int, int], augmentation: AugmentationConfig, rng: Generator
    ) -> TrainingSample:
        canvas = MosaicCanvas(size_wh, self._classes)
        grid_size = 1
        if rng.random() < augmentation.mosaic:
            grid_size = 3 if rng.random() < augmentation.dense_mosaic else 2
        for (x0, x1), (y0, y1) in product(
            *(_sample_mosaic_intervals(side, grid_size, rng) for side in size_wh)
        ):
            canvas.place_patch(
                self._build_mosaic_patch((x1 - x0, y1 - y0), augmentation, rng), x0, y0
            )
        if rng.random() < augmentation.paste and (
            rare_object := self._sampler.sample_rare_object(rng)
        ):
            canvas.blend_patch(
                self._build_paste_patch(*rare_object, min(size_wh), augmentation, rng), rng
            )
        if rng.random() < augmentation.occlude:
            canvas.pixels = apply_random_occlusion(canvas.pixels, canvas.ground_truth.xyxy, rng)
        if rng.random() < augmentation.corrupt:
            canvas.pixels = apply_random_corruption(canvas.pixels, rng)
        # A disabled option draws no number, so that older checkpoints resume with the same batches.
        if augmentation.permute_channels and rng.random() < augmentation.permute_channels:
            canvas.pixels = canvas.pixels.take(rng.permutation(3), axis=2)
        if augmentation.greyscale and rng.random() < augmentation.greyscale:
            canvas.pixels[:] = canvas.pixels.mean(axis=2, keepdims=True)
        return TrainingSample.from_canvas(canvas)

    def _build_mosaic_patch(
        self, size_wh: tuple[int, int], augmentation: AugmentationConfig, rng: Generator
    ) -> MosaicPatch:
        photo = self._sampler.sample_photo(rng)
        is_aimed = len(photo.ground_truth) and rng.random() < augmentation.aim
        box = self._sampler.sample_box(photo, rng) if is_aimed else None
        transform = self._sample_view_transform(photo, box, augmentation, rng)
        if box is None:
            source_xy, max_offset = rng.uniform((0, 0), photo.size_wh), 0.0
        else:
            fill_fraction = float((abs(transform) @ (box[2:] - box[:2]) / size_wh).max())
            if fill_fraction > 1 and rng.random() < _SHRINK_TO_FIT_PROBABILITY:
                target_fraction = rng.uniform(0.55, 0.95)
                transform = transform * target_fraction / fill_fraction
                fill_fraction = target_fraction
            source_xy, max_offset = (box[:2] + box[2:]) / 2, max(0.4 - fill_fraction / 2, 0.1)
        target_xy = rng.uniform(0.5 - max_offset, 0.5 + max_offset, 2) * size_wh
        patch = extract_patch(
            photo, self._image_cache, transform, source_xy, target_xy, size_wh, PADDING_VALUE
        )
        return _apply_random_color_jitter(patch, augmentation, rng)

    def _build_paste_patch(
        self,
        photo: LabeledPhoto,
        box: FloatArray,
        max_side_px: int,
        augmentation: AugmentationConfig,
        rng: Generator,
    ) -> MosaicPatch:
        """Return a patch of `box` with some context, without which a defect is unrecognizable."""
        transform = self._sample_view_transform(photo, box, augmentation, rng)
        extent = abs(transform) @ (box[2:] - box[:2])
        scale = min(1, max_side_px * rng.uniform(*_PASTE_SIZE_FRACTION_RANGE) / extent.max())
        margins = scale * extent.max() * rng.uniform(0.2, 0.8, 2) + 4 * PASTE_FEATHER_PX
        width, height = (scale * extent + margins).clip(max=max_side_px).astype(int).tolist()
        source_xy, target_xy = (box[:2] + box[2:]) / 2, np.array([width, height]) / 2
        patch = extract_patch(
            photo,
            self._image_cache,
            scale * transform,
            source_xy,
            target_xy,
            (width, height),
            PADDING_VALUE,
        )
        return _apply_random_color_jitter(patch, augmentation, rng)

    def _sample_view_transform(
        self,
        photo: LabeledPhoto,
        box: FloatArray | None,
        augmentation: AugmentationConfig,
        rng: Generator,
    ) -> FloatArray:
        """Sample a (2, 2) linear transform from photo pixels to sample pixels."""
        whole_photo_zoom = self._recipe.input_size / max(photo.size_wh)
        is_tiny = (
            box is not None and (box[2:] - box[:2]).max() * whole_photo_zoom < _TINY_OBJECT_SIDE_PX
        )
        is_close_up = rng.random() < augmentation.close_up * (2 if is_tiny else 1)
        zoom_range = _CLOSE_UP_ZOOM_RANGE if is_close_up else sorted(augmentation.zoom)
        zoom = np.exp(rng.uniform(*np.log(zoom_range)))
        return np.asarray(whole_photo_zoom * zoom * sample_linear_transform(augmentation, rng))


def sample_linear_transform(augmentation: AugmentationConfig, rng: Generator) -> FloatArray:
    """Sample an area-preserving (2, 2) transform: stretch, mirror, right angles and tilt."""
    stretch = np.exp(rng.uniform(-augmentation.stretch, augmentation.stretch))
    transform = np.diag([stretch, 1 / stretch])
    if rng.random() < augmentation.mirror:
        transform[0] *= -1
    quarter_turns = rng.choice([-1, 1]) * (rng.random() < augmentation.quarter_turn)
    quarter_turns += 2 * (rng.random() < augmentation.upside_down)
    tilt = rng.uniform(-_MAX_ROTATION_RADIANS, _MAX_ROTATION_RADIANS)
    angle = quarter_turns * np.pi / 2 + tilt * (rng.random() < augmentation.tilt)
    return np.asarray([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]] @ transform)


def _apply_random_color_jitter(
    patch: MosaicPatch, augmentation: AugmentationConfig, rng: Generator
) -> MosaicPatch:
    if rng.random() < augmentation.lighting:
        return patch._replace(pixels=apply_color_jitter(patch.pixels, PADDING_VALUE, rng))
    return patch


def _sample_mosaic_intervals(
    length_px: int, interval_count: int, rng: Generator
) -> list[tuple[int, int]]:
    """Divide `length_px` into roughly equal intervals that end on the class mask grid."""
    jitter = rng.uniform(-0.3, 0.3, interval_count - 1)
    positions = (np.arange(1, interval_count) + jitter) * length_px / interval_count
    boundaries = (positions / CLASS_MASK_CELL_PX).round().astype(int) * CLASS_MASK_CELL_PX
    return list(pairwise(sorted({0, *boundaries.tolist(), length_px})))
