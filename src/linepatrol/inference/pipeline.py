"""The inference pipeline and its stages: full image, close-ups, tiles, fusion and threshold.

Detection, monitoring, evaluation and validation during training all run it, on a photo, an array
or a video frame.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import ClassVar, Self, override

import numpy as np

from linepatrol.inference.class_groups import iter_group_predictors
from linepatrol.inference.fusion import fuse_detections
from linepatrol.inference.predictor import SIZE_DIVISOR, Canvas, Predictor, RegionDetections
from linepatrol.inference.tiling import TILE_SCALE, CropPacker, plan_close_ups, plan_tiles
from linepatrol.media.image_io import Photo, read_photo
from linepatrol.structures.box_ops import FloatArray
from linepatrol.structures.detections import Detections

MIN_DETECTION_SCORE = 0.01

# Decoded long sides over the input size. These are slightly below the scales that the stages use,
# because a little upscaling is far cheaper than decoding a JPEG file at the next larger scale.
_FULL_IMAGE_DECODE_SCALE = 0.9
CLOSE_UP_DECODE_SCALE = 1.5

_MAX_TILE_SIDE_RATIO = 1.9  # Relative to the input size. Two tiles then cover a 4:3 photo.
_MIN_FUSION_SCORE = 0.02
_PROPOSAL_CANVAS_SIDE_RATIO = 0.4  # Fits four small regions, at a quarter of a full pass's cost.


@dataclass(frozen=True)
class PipelineState:
    """The value that each stage passes to the next. All boxes are in full-size photo pixels."""

    predictor: Predictor
    photo: Photo
    regions: tuple[RegionDetections, ...] = ()  # The input of fusion; the full image comes first.
    detections: Detections = field(default_factory=Detections.from_lists)  # The result so far.

    def predict_regions(self, canvases: Iterable[Canvas], min_score: float) -> Self:
        """Run the predictor on `canvases`, and return a state with one more region per crop."""
        new_regions = self.predictor.predict_canvases(self.photo, canvases, min_score)
        return replace(self, regions=(*self.regions, *new_regions))


class Stage(ABC):
    """One step of the pipeline. A stage is immutable, so threads can share it."""

    # The lowest score that this stage needs from earlier stages. None stands for its `min_score`.
    min_input_score: float | None = None
    # The decoded long side of the photo that this stage needs, over the input size.
    decode_scale: ClassVar[float] = 0

    def get_min_long_side(self, input_size: int) -> float:
        """Return the long side, in pixels, to which a photo must be decoded for this stage."""
        return input_size * self.decode_scale

    @abstractmethod
    def __call__(self, state: PipelineState, min_score: float) -> PipelineState:
        """Return the next state. No later stage needs the detections below `min_score`."""


class FullImageStage(Stage):
    """Runs the network once on the whole photo."""

    decode_scale = _FULL_IMAGE_DECODE_SCALE

    @override
    def __call__(self, state: PipelineState, min_score: float) -> PipelineState:
        region = state.predictor.predict_full_image(state.photo, min_score)
        return replace(state, regions=(region, *state.regions), detections=region.detections)


@dataclass(frozen=True)
class CloseUpStage(Stage):
    """Runs the network on one canvas of rescaled crops around the full image's detections."""

    canvas_side_ratio: float  # Relative to the input size.

    decode_scale = CLOSE_UP_DECODE_SCALE

    @override
    def __call__(self, state: PipelineState, min_score: float) -> PipelineState:
        full_image = state.regions[0]
        canvas_side = round(state.predictor.input_size * self.canvas_side_ratio)
        canvas_side = state.predictor.limit_canvas_side(canvas_side)
        packer = CropPacker(canvas_side, state.photo.size_wh, full_image.scale)
        canvas = plan_close_ups(full_image.detections, state.predictor.class_metadata, packer)
        return state.predict_regions([canvas], min_score)


class TileStage(Stage):
    """Runs the network on overlapping tiles, unless the full image ran without downscaling."""

    decode_scale = TILE_SCALE

    @override
    def __call__(self, state: PipelineState, min_score: float) -> PipelineState:
        base_scale = state.regions[0].scale
        max_side = round(state.predictor.input_size * _MAX_TILE_SIDE_RATIO)
        max_side = state.predictor.limit_canvas_side(max_side)
        tiles = plan_tiles(max_side, state.photo.size_wh, base_scale) if base_scale < 1 else []
        return state.predict_regions((Canvas([tile]) for tile in tiles), min_score)


@dataclass(frozen=True)
class ProposalStage(Stage):
    """Runs the network on regions that the caller proposes, such as the moving parts of a frame."""

    canvas: Canvas

    @override
    def __call__(self, state: PipelineState, min_score: float) -> PipelineState:
        return state.predict_regions([self.canvas], min_score)


@dataclass(frozen=True)
class FusionStage(Stage):
    """Replaces the detections with the fusion of all regions."""

    min_input_score: float | None = None

    @override
    def __call__(self, state: PipelineState, min_score: float) -> PipelineState:
        return replace(state, detections=fuse_detections(state.regions))


class ThresholdStage(Stage):
    """Drops the detections below `min_score`."""

    @override
    def __call__(self, state: PipelineState, min_score: float) -> PipelineState:
        return replace(state, detections=state.detections[state.detections.scores >= min_score])


@dataclass(frozen=True)
class ClassGroupStage(Stage):
    """Runs `stages` for the old classes of a taught model, and again for its added ones.

    The added classes would otherwise displace close-ups and candidates of the old ones.
    """

    stages: Sequence[Stage]

    @override
    def get_min_long_side(self, input_size: int) -> float:
        return max(stage.get_min_long_side(input_size) for stage in self.stages)

    @override
    def __call__(self, state: PipelineState, min_score: float) -> PipelineState:
        results = []
        for classes, predictor in iter_group_predictors(state.predictor):
            detections = _run_stages(self.stages, replace(state, predictor=predictor), min_score)
            results.append(detections[np.isin(detections.labels, classes)])
        return replace(state, detections=Detections.concatenate(results).sort_by_score())


EFFORT_STAGES: Mapping[str, tuple[Stage, ...]] = {
    "fast": (FullImageStage(),),
    # This canvas costs less than a second full pass, which keeps `standard` twice as fast as the
    # single pass of other detectors.
    "standard": (
        FullImageStage(),
        CloseUpStage(canvas_side_ratio=0.75),
        FusionStage(_MIN_FUSION_SCORE),
    ),
    "thorough": (
        FullImageStage(),
        CloseUpStage(canvas_side_ratio=1.2),
        TileStage(),
        FusionStage(_MIN_FUSION_SCORE),
    ),
}


@dataclass(frozen=True)
class InferencePipeline:
    """Runs the stages of `effort`, then `extra_stages`, then the score threshold."""

    predictor: Predictor
    effort: str
    extra_stages: tuple[Stage, ...] = ()

    @property
    def stages(self) -> tuple[Stage, ...]:
        return (
            *self._wrap_stages(EFFORT_STAGES[self.effort]),
            *self.extra_stages,
            ThresholdStage(),
        )

    @property
    def min_long_side(self) -> float:
        """The long side, in pixels, at which one decoding of a photo serves every stage."""
        sides = (stage.get_min_long_side(self.predictor.input_size) for stage in self.stages)
        return max(self.predictor.min_long_side, *sides)

    def __call__(self, photo: Photo, min_score: float = MIN_DETECTION_SCORE) -> Detections:
        """Return the detections with at least `min_score`, by descending score."""
        return _run_stages(self.stages, PipelineState(self.predictor, photo), min_score)

    def read_photo(self, path: Path, content: bytes | None = None) -> Photo:
        """Decode the file at `path`, or else `content`, to at least `min_long_side`.

        `thorough` uses no embedded preview: it would save little, and may lack a small edit.
        """
        allow_preview = self.effort != "thorough"
        return read_photo(path, self.min_long_side, content, allow_preview=allow_preview)

    def pack_proposals(self, xyxy: FloatArray, photo_wh: tuple[int, int]) -> tuple[Canvas, int]:
        """Pack the regions `xyxy` (N, 4) in order; return the canvas and the count that fit."""
        input_size = self.predictor.input_size
        canvas_side = SIZE_DIVISOR * round(_PROPOSAL_CANVAS_SIDE_RATIO * input_size / SIZE_DIVISOR)
        packer = CropPacker(
            self.predictor.limit_canvas_side(canvas_side), photo_wh, input_size / max(photo_wh)
        )
        packed_count = sum(map(packer.add_box, xyxy))
        return packer.canvas, packed_count

    def get_min_frame_side(self, canvas: Canvas) -> float:
        """Return the long side, in pixels, that `detect_in_proposals` needs for `canvas`."""
        if canvas.crops or self.extra_stages:
            return math.inf
        return max(self.predictor.input_size, self.predictor.min_long_side)

    def detect_in_proposals(
        self, photo: Photo, canvas: Canvas, min_score: float, *, include_full_image: bool
    ) -> Detections:
        """Run a canvas from `pack_proposals` instead of the effort's close-ups and tiles.

        `min_score` applies before fusion, so a fused score can be lower.
        """
        full_image_stages = [FullImageStage()] if include_full_image else []
        proposal_stages = [ProposalStage(canvas), FusionStage()] if canvas.crops else []
        stages = [*self._wrap_stages([*full_image_stages, *proposal_stages]), *self.extra_stages]
        return _run_stages(stages, PipelineState(self.predictor, photo), min_score)

    def _wrap_stages(self, stages: Sequence[Stage]) -> Sequence[Stage]:
        return [ClassGroupStage(stages)] if self.predictor.added_classes else stages


def _run_stages(stages: Sequence[Stage], state: PipelineState, min_score: float) -> Detections:
    for index, stage in enumerate(stages):
        # The nearest later stage with a `min_input_score` decides what this stage must keep.
        later_scores = (later_stage.min_input_score for later_stage in stages[index + 1 :])
        state = stage(state, next(filter(None, later_scores), min_score))
    return state.detections
