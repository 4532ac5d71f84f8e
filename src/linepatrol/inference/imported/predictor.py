"""The `Predictor` of an imported model, which resizes and suppresses as its framework does."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import cast, override

import cv2
import numpy as np

from linepatrol.inference.backends.base import GraphBackend
from linepatrol.inference.imported.heads import DecodingBackend
from linepatrol.inference.nms import apply_limited_nms
from linepatrol.inference.predictor import (
    PADDING_VALUE,
    SIZE_DIVISOR,
    Crop,
    Predictor,
    RegionDetections,
    map_to_photo_regions,
)
from linepatrol.media.image_io import ImageArray, Photo
from linepatrol.model_io.imported.card import apply_class_entries
from linepatrol.model_io.imported.graph import prepend_preprocessing
from linepatrol.model_io.imported.layout import GraphLayout
from linepatrol.model_io.imported.reader import read_imported_model
from linepatrol.model_io.model_card import ModelCard
from linepatrol.structures.class_metadata import ClassEntry
from linepatrol.structures.detections import Detections
from linepatrol.utils.errors import RefusedError

_MAX_DETECTION_COUNT = 300  # The default of both frameworks.


@dataclass(frozen=True, kw_only=True)
class ImportedPredictor(Predictor):
    layout: GraphLayout

    # The frameworks resize without antialiasing, so a reduced JPEG would give other boxes.
    min_long_side = math.inf

    @override
    def limit_canvas_side(self, side: int) -> int:
        """A fixed input costs the same however little of it is used, so a canvas fills it."""
        if self.layout.stride:
            return side
        return max(min(self.layout.input_wh) // SIZE_DIVISOR, 1) * SIZE_DIVISOR

    @override
    def predict_full_image(self, photo: Photo, min_score: float) -> RegionDetections:
        input_wh = self.layout.input_wh
        size_wh = input_wh if self.layout.is_stretched else _fit_size(photo.size_wh, input_wh)
        detections = self._predict_resized(photo.pixels, size_wh, min_score)
        crop = Crop(np.array([0, 0, *photo.size_wh], float), (0, 0, *size_wh))
        return map_to_photo_regions(detections, [crop], photo.size_wh)[0]

    @override
    def _predict_boxes(self, image: ImageArray, min_score: float) -> Detections:
        size_wh = image_wh = image.shape[1], image.shape[0]
        if not self.layout.stride:
            size_wh = min(image_wh, _fit_size(image_wh, self.layout.input_wh))
        detections = self._predict_resized(image, size_wh, min_score)
        return detections.scale_boxes(*np.divide(image_wh, size_wh))

    @override
    def _suppress_candidates(self, candidates: Detections, min_score: float) -> Detections:
        if self.suppression != "nms":
            return super()._suppress_candidates(candidates, min_score)
        kept = candidates[candidates.scores >= min_score]
        if (iou_threshold := self.layout.nms_iou_threshold) < 1:
            return apply_limited_nms(kept, iou_threshold, _MAX_DETECTION_COUNT)
        return kept[:_MAX_DETECTION_COUNT]

    def _predict_resized(
        self, pixels: ImageArray, size_wh: tuple[int, int], min_score: float
    ) -> Detections:
        """Center `pixels`, resized to `size_wh`, in the input; return boxes at that size."""
        stride = self.layout.stride
        padding_wh = (
            np.negative(size_wh) % stride if stride else np.subtract(self.layout.input_wh, size_wh)
        )
        (left, top), (right, bottom) = (padding_wh // 2).tolist(), (-(-padding_wh // 2)).tolist()
        image = cv2.copyMakeBorder(
            cv2.resize(pixels, size_wh, interpolation=cv2.INTER_LINEAR),
            *(top, bottom, left, right),
            cv2.BORDER_CONSTANT,
            value=(PADDING_VALUE,) * 3,
        )
        detections = super()._predict_boxes(cast(ImageArray, image), min_score)
        return detections.translate_boxes(-left, -top).clip_to_image(size_wh)


def load_imported_predictor(
    path: Path,
    entries: Mapping[str, ClassEntry],
    create_backend: Callable[[bytes, Sequence[str]], GraphBackend],
) -> tuple[Predictor, ModelCard]:
    """`create_backend` takes the content of an ONNX file and the names of its outputs."""
    graph, layout, card, column_by_class_id = read_imported_model(path, entries)
    card = apply_class_entries(card, entries)
    prepend_preprocessing(graph, layout)
    backend = create_backend(graph.SerializeToString(), layout.output_names)
    predictor = ImportedPredictor(
        DecodingBackend(_CheckedGraph(backend, path), layout, column_by_class_id),
        card.class_metadata,
        card.input_size,
        card.suppression,
        supports_flip=False,
        layout=layout,
    )
    if not layout.stride:  # Refuse before a job starts. A dynamic graph would compile once more.
        predictor.backend(np.full((*layout.input_wh[::-1], 3), PADDING_VALUE, np.uint8))
    return predictor, card


@dataclass(frozen=True)
class _CheckedGraph:
    """A runtime can reject an operator or a shape as late as on the first image of that shape."""

    backend: GraphBackend
    path: Path

    def run_graph(self, image: ImageArray) -> list[np.ndarray]:
        try:
            return self.backend.run_graph(image)
        except Exception as error:  # The errors of ONNX Runtime have no common base class.
            cause = str(error).strip().rpartition("\n")[2]
            raise RefusedError(
                f"Model '{self.path}' fails on an input of {image.shape[1]} x {image.shape[0]} "
                f"pixels ({cause}). Pass another --runtime, or export the model again."
            ) from error


def _fit_size(size_wh: tuple[int, int], bounds_wh: tuple[int, int]) -> tuple[int, int]:
    """Return the largest size within `bounds_wh` that has the aspect ratio of `size_wh`."""
    scale = min(bounds_wh[0] / size_wh[0], bounds_wh[1] / size_wh[1])
    return max(round(size_wh[0] * scale), 1), max(round(size_wh[1] * scale), 1)
