"""The views of an example that are encoded: the whole photo, and augmented crops of its boxes."""

import zlib
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from linepatrol.data.image_cache import ImagePyramidCache
from linepatrol.data.transforms.mosaic import MosaicPatch, extract_patch
from linepatrol.data.transforms.photometric import apply_color_jitter
from linepatrol.inference.predictor import PADDING_VALUE, SIZE_DIVISOR, preprocess_photo
from linepatrol.media.image_io import ImageArray, Photo
from linepatrol.structures.box_ops import FloatArray
from linepatrol.structures.detections import Detections
from linepatrol.teaching.examples import Example
from linepatrol.training.batch_builder import sample_linear_transform
from linepatrol.training.recipe import AugmentationConfig

_AUGMENTATION = AugmentationConfig(upside_down=0.05, quarter_turn=0.1, tilt=0.4, stretch=0.18)
# The zoom range by the long side of a box in the whole-photo pass. Inference enlarges only small
# objects, and other photos show a large object smaller more often than larger.
_BOX_SIDES_PX = (48, 96, 192)
_MIN_ZOOMS = (0.7, 0.5, 0.3)
_MAX_ZOOMS = (2.2, 1.5, 1.1)
_MAX_BOX_SIDE_PX = 400
_CONTEXT_PX = 128
_CROP_SIDE_RANGE_PX = (224, 480)
_MAX_OFFSET_FRACTION = 0.35  # Of the crop's context.
_GOLDEN_RATIO = (5**0.5 - 1) / 2  # Its multiples cover a range evenly, however many there are.


class TrainingView(NamedTuple):
    """A network input, with the boxes of its example in its own pixels."""

    pixels: ImageArray
    ground_truth: Detections
    ignore_regions: Detections
    rejected: Detections


def render_whole_view(example: Example, photo: Photo, input_size: int) -> TrainingView:
    scale = input_size / max(example.size_wh)
    box_sets = example.ground_truth, example.crowd_regions, example.rejected
    return TrainingView(
        preprocess_photo(photo, input_size),
        *(boxes.scale_boxes(scale, scale) for boxes in box_sets),
    )


def render_crop_view(
    example: Example, crop_index: int, input_size: int, image_cache: ImagePyramidCache
) -> TrainingView:
    """Return a crop around one box. It depends on no other example, so later rounds reuse it."""
    box = _select_box([example.ground_truth, example.rejected], crop_index)
    seed = zlib.crc32(box.round().astype(np.int64).tobytes())
    rng = np.random.default_rng([seed, crop_index])
    box_wh, base_scale = box[2:] - box[:2], input_size / max(example.size_wh)
    zoom_quantile = (0.5 + crop_index * _GOLDEN_RATIO + rng.uniform(-0.1, 0.1)) % 1
    zoom = _compute_zoom(box_wh.max() * base_scale, zoom_quantile)
    transform = base_scale * zoom * sample_linear_transform(_AUGMENTATION, rng)
    size_wh, target_xy = _sample_crop_layout(abs(transform) @ box_wh, rng)

    def extract_boxes(boxes: Detections) -> MosaicPatch:
        photo, source_xy = replace(example, ground_truth=boxes), (box[:2] + box[2:]) / 2
        return extract_patch(
            photo, image_cache, transform, source_xy, target_xy, size_wh, PADDING_VALUE
        )

    patch, ignored = extract_boxes(example.ground_truth), extract_boxes(example.crowd_regions)
    return TrainingView(
        apply_color_jitter(patch.pixels, PADDING_VALUE, rng),
        patch.ground_truth,
        Detections.concatenate(
            [patch.ignore_regions, ignored.ground_truth, ignored.ignore_regions]
        ),
        extract_boxes(example.rejected).ground_truth,
    )


def _select_box(box_sets: Sequence[Detections], crop_index: int) -> FloatArray:
    """Take the classes in turn, and the boxes of each class in turn."""
    groups = [
        boxes.xyxy[boxes.labels == label] for boxes in box_sets for label in np.unique(boxes.labels)
    ]
    box_index, group_index = divmod(crop_index, len(groups))
    return np.asarray(groups[group_index][box_index % len(groups[group_index])])


def _compute_zoom(box_side_px: float, quantile: float) -> float:
    low, high = (np.interp(box_side_px, _BOX_SIDES_PX, z) for z in (_MIN_ZOOMS, _MAX_ZOOMS))
    return min(float(low * (high / low) ** quantile), _MAX_BOX_SIDE_PX / box_side_px)


def _sample_crop_layout(box_wh: FloatArray, rng: Generator) -> tuple[tuple[int, int], FloatArray]:
    """Return the size of a crop for a box of `box_wh`, and the position of the box's center."""
    size_wh = (box_wh + _CONTEXT_PX).clip(*_CROP_SIDE_RANGE_PX)
    size_wh = np.ceil(size_wh / SIZE_DIVISOR) * SIZE_DIVISOR
    max_offset = (size_wh - box_wh).clip(min=0) * _MAX_OFFSET_FRACTION
    width, height = size_wh.astype(int).tolist()
    return (width, height), size_wh / 2 + rng.uniform(-max_offset, max_offset)
