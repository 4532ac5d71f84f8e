"""Preprocessing, one forward pass and postprocessing, on a whole photo or on a canvas of crops."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple

import numpy as np

from linepatrol.inference.backends.base import InferenceBackend
from linepatrol.inference.nms import (
    MAX_CANDIDATES,
    MIN_VOTER_SCORE_RATIO,
    apply_box_voting,
    apply_nms,
)
from linepatrol.media.image_io import (
    ImageArray,
    Photo,
    crop_and_resize,
    flip_image_horizontally,
    resize_image,
    scale_size_to_long_side,
)
from linepatrol.structures.box_ops import FloatArray, compute_box_area, is_inside_window
from linepatrol.structures.class_metadata import ClassMetadata
from linepatrol.structures.detections import Detections
from linepatrol.utils.errors import RefusedError

PADDING_VALUE = 114
SIZE_DIVISOR = 32

_EDGE_MARGIN_PX = 3  # In canvas pixels.


@dataclass(frozen=True, eq=False)
class Crop:
    source_xyxy: FloatArray  # In photo pixels.
    canvas_xyxy: tuple[int, int, int, int]  # In canvas pixels.


class Canvas(NamedTuple):
    """The layout of one network input that is assembled from crops of a photo."""

    crops: Sequence[Crop]
    # A fixed square, however few crops it has, because a runtime prepares anew for each shape.
    # None fits the canvas to the crops.
    side: int | None = None

    @property
    def source_xyxy(self) -> FloatArray:
        """The boxes of the crops in photo pixels, shape (N, 4)."""
        return np.array([crop.source_xyxy for crop in self.crops]).reshape(-1, 4)


@dataclass(frozen=True, eq=False)
class RegionDetections:
    """The detections in one region of a photo, in photo pixels."""

    detections: Detections
    valid_xyxy: FloatArray  # A box that extends beyond this was truncated by the region's edge.
    scale: float  # Network pixels per photo pixel.


@dataclass(frozen=True)
class Predictor:
    """A backend with its preprocessing and postprocessing. Stages run a network only through it."""

    backend: InferenceBackend
    class_metadata: Mapping[str, ClassMetadata]  # In the order of the network's score columns.
    input_size: int
    suppression: str = "voting"
    supports_flip: bool = True  # The network was trained with horizontal flips.
    added_classes: Collection[str] = ()  # Those that teaching added to the network.

    # The decoded long side that the preprocessing needs, whatever the stages need.
    min_long_side: ClassVar[float] = 0

    def limit_canvas_side(self, side: int) -> int:
        """Return the side of the canvas to plan when a stage asks for `side` pixels."""
        return side

    def predict_full_image(self, photo: Photo, min_score: float) -> RegionDetections:
        detections = self._predict_boxes(preprocess_photo(photo, self.input_size), min_score)
        canvas_xyxy = (0, 0, *scale_size_to_long_side(photo.size_wh, self.input_size))
        crop = Crop(np.array([0, 0, *photo.size_wh], float), canvas_xyxy)
        return map_to_photo_regions(detections, [crop], photo.size_wh)[0]

    def predict_canvases(
        self, photo: Photo, canvases: Iterable[Canvas], min_score: float
    ) -> Iterator[RegionDetections]:
        """Run the network on each canvas that has crops, and yield one region per crop."""
        for canvas in canvases:
            if not canvas.crops:
                continue
            image = _render_canvas(photo, canvas)
            # On a flipped image the network makes different errors, which fusion cancels.
            if self.supports_flip:
                flipped = self._predict_boxes(flip_image_horizontally(image), min_score)
                detections = flipped.flip_horizontally(image.shape[1])
            else:
                detections = self._predict_boxes(image, min_score)
            yield from map_to_photo_regions(detections, canvas.crops, photo.size_wh)

    def _predict_boxes(self, image: ImageArray, min_score: float) -> Detections:
        """Return the detections after NMS, in the pixels of `image`."""
        xyxy, scores = self.backend(image)
        if np.isnan(scores.sum()):  # NaN scores would make the photo look free of objects.
            raise RefusedError(
                "The model's scores are NaN. Pass --device cpu, or train the model again."
            )
        anchor_indices, class_indices = np.divmod(
            np.flatnonzero(scores >= MIN_VOTER_SCORE_RATIO * min_score), scores.shape[1]
        )
        candidates = Detections(
            xyxy[anchor_indices],
            scores[anchor_indices, class_indices],
            np.array([*self.class_metadata])[class_indices],
        )
        return self._suppress_candidates(candidates.sort_by_score(), min_score)

    def _suppress_candidates(self, candidates: Detections, min_score: float) -> Detections:
        candidates = candidates[:MAX_CANDIDATES]
        kept = apply_nms(candidates[candidates.scores >= min_score], self.suppression, min_score)
        return apply_box_voting(kept, candidates) if self.suppression == "voting" else kept


def preprocess_photo(
    photo: Photo, input_size: int, padded_wh: tuple[int, int] | None = None
) -> ImageArray:
    """Resize `photo` to a long side of `input_size`; pad right and below to a multiple of 32.

    With `padded_wh`, the photo is shrunk further if it does not fit, and padded to that size.
    """
    if padded_wh:
        max_long_side = np.divide(padded_wh, photo.size_wh).min() * max(photo.size_wh)
        input_size = min(input_size, int(max_long_side + 1e-6))
    width, height = scale_size_to_long_side(photo.size_wh, input_size)
    image = _create_padded_image(*padded_wh or (width, height))
    image[:height, :width] = resize_image(photo.pixels, (width, height))
    return image


def _render_canvas(photo: Photo, canvas: Canvas) -> ImageArray:
    crop_ends = [crop.canvas_xyxy[2:] for crop in canvas.crops]
    size_wh = (canvas.side, canvas.side) if canvas.side else np.max(crop_ends, axis=0)
    image = _create_padded_image(*size_wh)
    for crop in canvas.crops:
        x0, y0, x1, y1 = crop.canvas_xyxy
        image[y0:y1, x0:x1] = crop_and_resize(photo, crop.source_xyxy, (x1 - x0, y1 - y0))
    return image


def _create_padded_image(width: int, height: int) -> ImageArray:
    shape = (height + -height % SIZE_DIVISOR, width + -width % SIZE_DIVISOR, 3)
    return np.full(shape, PADDING_VALUE, dtype=np.uint8)


def map_to_photo_regions(
    detections: Detections, crops: Sequence[Crop], photo_wh: tuple[int, int]
) -> list[RegionDetections]:
    """Assign each box, in canvas pixels, to the crop that contains its center.

    The arrays broadcast to the shape (crops, boxes, 4).
    """
    canvas_xyxy = np.array([[crop.canvas_xyxy] for crop in crops])
    source_xyxy = np.array([[crop.source_xyxy] for crop in crops])
    canvas_starts, canvas_ends, source_starts, source_ends = (
        np.tile(corner, 2)
        for boxes in (canvas_xyxy, source_xyxy)
        for corner in (boxes[..., :2], boxes[..., 2:])
    )
    scales = (canvas_ends - canvas_starts) / (source_ends - source_starts)
    crop_xyxy = detections.xyxy.clip(canvas_starts, canvas_ends) - canvas_starts
    photo_xyxy = (crop_xyxy / scales + source_starts).clip(0, photo_wh * 2).astype(np.float32)

    # An edge on the photo's border truncates nothing that another region could contain.
    outward = np.array([-1, -1, 1, 1])
    is_on_border = np.abs(source_xyxy - (0, 0, *photo_wh)) < 0.5
    inset_xyxy = source_xyxy - outward * _EDGE_MARGIN_PX / scales
    valid_xyxy = np.where(is_on_border, outward * np.inf, inset_xyxy)

    centers = (detections.xyxy[:, :2] + detections.xyxy[:, 2:]) / 2
    is_assigned = (
        is_inside_window(np.tile(centers, 2), canvas_xyxy)
        & is_inside_window(photo_xyxy, valid_xyxy)
        & (compute_box_area(photo_xyxy) > 0)
    )
    return [
        RegionDetections(replace(detections, xyxy=boxes)[mask], window[0], float(scale.max()))
        for boxes, mask, window, scale in zip(
            photo_xyxy, is_assigned, valid_xyxy, scales, strict=True
        )
    ]
