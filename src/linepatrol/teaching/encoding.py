"""Encoding of examples into training samples, and detection on the encoded photos."""

import logging
import math
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from linepatrol.data.image_cache import ImagePyramidCache
from linepatrol.data.transforms.mosaic import CLASS_MASK_CELL_PX, MosaicCanvas, MosaicPatch
from linepatrol.inference.pipeline import MIN_DETECTION_SCORE
from linepatrol.inference.predictor import Predictor, preprocess_photo
from linepatrol.inference.tiling import TILE_SCALE
from linepatrol.media.image_io import Photo, read_photo, resize_to_long_side
from linepatrol.modeling.detectors.taught import Features, TaughtBranch
from linepatrol.modeling.export_wrapper import to_network_input
from linepatrol.structures.box_ops import compute_box_ioa, compute_box_iou
from linepatrol.structures.class_metadata import ClassMetadata
from linepatrol.structures.detections import Detections
from linepatrol.teaching.examples import MAX_PHOTO_COUNT, Example
from linepatrol.teaching.feature_cache import FeatureCache, to_float32
from linepatrol.teaching.starting_model import StartingModel
from linepatrol.teaching.views import TrainingView, render_crop_view, render_whole_view
from linepatrol.training.batch_builder import TrainingSample
from linepatrol.utils.concurrency import get_core_count, map_in_order
from linepatrol.utils.progress import ProgressCallback, track_progress

_MIN_CROPS_PER_PHOTO = 2
_MAX_CROPS_PER_PHOTO = 8
_MAX_CROP_COUNT = 480
_MAX_FALSE_POSITIVE_IOU = 0.1
_MAX_FALSE_POSITIVE_IOA = 0.3

log = logging.getLogger(__name__)


class EncodedPhoto(NamedTuple):
    """Everything about a photo that does not depend on the taught branch."""

    photo: Photo
    features: Features
    base_outputs: tuple[Tensor, Tensor]


@dataclass(frozen=True, eq=False)
class EncodedView:
    example: Example
    view: TrainingView
    features: Features
    whole_photo: EncodedPhoto | None  # None for a crop.

    def build_sample(self, classes: Sequence[str]) -> TrainingSample:
        """Return the targets for a head with `classes`."""
        pixels, ground_truth, ignore_regions, rejected = (
            self.view.pixels,
            *(boxes[np.isin(boxes.labels, classes)] for boxes in self.view[1:]),
        )
        canvas = MosaicCanvas((pixels.shape[1], pixels.shape[0]), classes)
        canvas.place_patch(MosaicPatch(pixels, ground_truth, ignore_regions, self.example), 0, 0)
        for label, _, box in rejected:
            x0, y0, x1, y1 = (side / CLASS_MASK_CELL_PX for side in box)
            cells = slice(int(y0), math.ceil(y1)), slice(int(x0), math.ceil(x1))
            canvas.annotated_class_mask[*cells, classes.index(label)] = True
        return TrainingSample.from_canvas(canvas)


class PhotoEncoder:
    """Runs the frozen parts of `start`. It is thread-safe."""

    def __init__(self, start: StartingModel) -> None:
        self._start = start
        self._input_size = start.card.input_size
        self._features = FeatureCache(
            start.network.extractor, start.network.branch.spec.frozen_encoder
        )
        self._images = ImagePyramidCache(round(self._input_size * TILE_SCALE), worker_count=4)

    @torch.no_grad()
    def encode_photo(self, path: Path) -> EncodedPhoto:
        photo = read_photo(path, self._input_size)
        photo = replace(photo, pixels=resize_to_long_side(photo.pixels, self._input_size))
        image = preprocess_photo(photo, self._input_size)
        pixels = to_network_input(torch.from_numpy(image[None]))
        base_outputs = self._start.network.base.predict_boxes(pixels)
        return EncodedPhoto(photo, self._features.encode_image(image), base_outputs)

    @torch.no_grad()
    def detect_objects(self, branch: TaughtBranch, encoded: EncodedPhoto) -> Detections:
        """Return what the model with `branch` detects at the effort `fast`, before thresholds."""
        xyxy, scores = branch(to_float32(encoded.features), *encoded.base_outputs)
        predictor = Predictor(
            lambda _: (xyxy[0].numpy(), scores[0].numpy()),
            dict.fromkeys(branch.spec.classes, ClassMetadata()),
            self._input_size,
            self._start.card.suppression,
        )
        return predictor.predict_full_image(encoded.photo, MIN_DETECTION_SCORE).detections

    def encode_examples(
        self, examples: Sequence[Example], deadline: float, progress: ProgressCallback
    ) -> list[EncodedView]:
        """Encode views until the monotonic time `deadline`, but at least one box of each class."""
        requests = [*_iter_view_requests(examples[:MAX_PHOTO_COUNT])]
        missing_classes = {label for e in examples for label in e.ground_truth.labels}
        views = []
        with closing(map_in_order(self._encode_view, requests, get_core_count())) as results:
            for view in track_progress(results, len(requests), "Encoding", progress):
                views.append(view)
                missing_classes.difference_update(view.view.ground_truth.labels)
                if time.monotonic() > deadline and not missing_classes:
                    break
        if (photo_count := len({view.example for view in views})) < len(examples):
            log.warning(
                "Teaching uses %d of the %d labelled photos. %s",
                photo_count,
                len(examples),
                "Pass more --minutes to use more."
                if photo_count < MAX_PHOTO_COUNT
                else "Use `linepatrol train` for this many.",
            )
        return views

    def _encode_view(self, request: tuple[Example, int | None]) -> EncodedView:
        example, crop_index = request
        if crop_index is not None:
            view = render_crop_view(example, crop_index, self._input_size, self._images)
            return EncodedView(example, view, self._features.encode_image(view.pixels), None)
        encoded = self.encode_photo(example.path)
        rejected = [example.rejected, self._find_false_positives(example, encoded)]
        view = render_whole_view(
            replace(example, rejected=Detections.concatenate(rejected)),
            encoded.photo,
            self._input_size,
        )
        return EncodedView(example, view, encoded.features, encoded)

    def _find_false_positives(self, example: Example, encoded: EncodedPhoto) -> Detections:
        """Return what the starting model reports far from any labelled box of the same class."""
        thresholds = {entry.name: entry.fast.threshold for entry in self._start.card.classes}
        detections = self.detect_objects(self._start.network.branch, encoded)
        detections = detections.filter_by_score(thresholds)
        labeled = Detections.concatenate(
            [example.ground_truth, example.crowd_regions, example.rejected]
        )
        is_near = (compute_box_iou(detections.xyxy, labeled.xyxy) > _MAX_FALSE_POSITIVE_IOU) | (
            compute_box_ioa(detections.xyxy, labeled.xyxy) > _MAX_FALSE_POSITIVE_IOA
        )
        is_labeled = (is_near & (detections.labels[:, None] == labeled.labels)).any(axis=1)
        is_annotated = np.isin(detections.labels, [*example.annotated_classes])
        return detections[np.flatnonzero(is_annotated & ~is_labeled)]


def _iter_view_requests(examples: Sequence[Example]) -> Iterator[tuple[Example, int | None]]:
    """Yield examples with a crop index, or None for the whole photo, the most useful first."""
    with_boxes = [e for e in examples if len(e.ground_truth) or len(e.rejected)]
    for example in examples:
        yield example, None
        if example in with_boxes:
            yield from ((example, index) for index in range(_MIN_CROPS_PER_PHOTO))
    with_objects = [example for example in examples if len(example.ground_truth)]
    crop_count = min(_MAX_CROPS_PER_PHOTO, _MAX_CROP_COUNT // max(len(with_objects), 1))
    for index in range(_MIN_CROPS_PER_PHOTO, crop_count):
        yield from ((example, index) for example in with_objects)
