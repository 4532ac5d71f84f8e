"""Motion gating: frame differencing proposes the regions of a fixed camera's video to detect in."""

import math
from itertools import compress
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from linepatrol.inference.pipeline import InferencePipeline
from linepatrol.inference.predictor import Canvas
from linepatrol.media.video_io import DecodedFrame
from linepatrol.structures.box_ops import (
    FloatArray,
    compute_box_area,
    compute_box_ioa,
    compute_box_long_side,
)
from linepatrol.structures.detections import Detections

_FULL_PASS_INTERVAL_SECONDS = 1  # Finds slow smoke and stationary machinery.
_FULL_PASSES_AFTER_CHANGE = 3  # An object needs several detections to be confirmed.
_PIXEL_DIFFERENCE_THRESHOLD = 10  # In gray levels.
_MAX_MOTION_REGION_FRACTION = 0.12  # Relative to the frame's long side.
_MAX_MOTION_REGION_COUNT = 12
_MIN_VIEW_CHANGE_FRACTION = 0.75  # Of the frame's area, in the box of one region.
_DILATION_KERNEL = np.ones((7, 7), np.uint8)
_PARENT_COLUMN = 3  # In the hierarchy of contours. Only the contour of a hole has a parent.


class FramePlan(NamedTuple):
    frame: DecodedFrame
    is_full_pass: bool
    proposals: Canvas


class MotionGatedDetector:
    """Decides which parts of one camera's frames the pipeline runs on.

    `plan_frame` and `merge_detections` take the frames in order. `run_inference` is thread-safe.
    """

    def __init__(self, pipeline: InferencePipeline, min_score: float) -> None:
        self._pipeline = pipeline
        self._min_score = min_score
        self._reference_thumbnail: np.ndarray | None = None
        self._last_full_pass_time = -np.inf
        self._remaining_full_passes = _FULL_PASSES_AFTER_CHANGE
        self._previous_detections = Detections.from_lists()

    def plan_frame(self, frame: DecodedFrame, timestamp: float) -> FramePlan:
        """Propose the small moving regions of `frame`, and a full pass if one is due."""
        motion_xyxy = self._find_motion_regions(frame)
        long_sides = compute_box_long_side(motion_xyxy)
        is_small = long_sides <= _MAX_MOTION_REGION_FRACTION * max(frame.size_wh)
        # While the whole view moves, a small changed region is no evidence of a moving object.
        max_area = compute_box_area(motion_xyxy).max(initial=0)
        is_view_fixed = max_area < _MIN_VIEW_CHANGE_FRACTION * math.prod(frame.size_wh)
        small_xyxy = motion_xyxy[is_small & is_view_fixed]
        proposals, packed_count = self._pipeline.pack_proposals(
            small_xyxy[:_MAX_MOTION_REGION_COUNT], frame.size_wh
        )
        if packed_count < len(motion_xyxy):
            self._remaining_full_passes = _FULL_PASSES_AFTER_CHANGE
        is_full_pass = (
            self._remaining_full_passes > 0
            or not 0 <= timestamp - self._last_full_pass_time < _FULL_PASS_INTERVAL_SECONDS
        )
        if is_full_pass:
            self._last_full_pass_time = timestamp
            self._remaining_full_passes = max(0, self._remaining_full_passes - 1)
        # A skipped frame does not replace the reference, so that a slow change accumulates.
        if is_full_pass or proposals.crops:
            self._reference_thumbnail = frame.thumbnail
        # Among many moving regions, such as leaves or rain, the few that fit would be arbitrary.
        is_cluttered = len(motion_xyxy) > _MAX_MOTION_REGION_COUNT
        return FramePlan(frame, is_full_pass, Canvas([]) if is_cluttered else proposals)

    def run_inference(self, frame_plan: FramePlan) -> Detections:
        frame, is_full_pass, proposals = frame_plan
        if not is_full_pass and not proposals.crops:  # This also skips the conversion to RGB.
            return Detections.from_lists()
        photo = frame.load_photo(self._pipeline.get_min_frame_side(proposals))
        return self._pipeline.detect_in_proposals(
            photo, proposals, self._min_score, include_full_image=is_full_pass
        )

    def merge_detections(
        self, frame_plan: FramePlan, detections: Detections
    ) -> tuple[Detections, NDArray[np.bool_]]:
        """Return `detections` plus the earlier ones in unchanged areas, and a mask of the new."""
        previous = self._previous_detections
        is_outside = compute_box_ioa(previous.xyxy, frame_plan.proposals.source_xyxy) < 0.5
        is_retained = is_outside.all(axis=1) & (not frame_plan.is_full_pass)
        self._previous_detections = Detections.concatenate([detections, previous[is_retained]])
        is_new = np.arange(len(self._previous_detections)) < len(detections)
        return self._previous_detections, is_new

    def _find_motion_regions(self, frame: DecodedFrame) -> FloatArray:
        """Return the changed regions as xyxy frame pixels, shape (N, 4), the largest first."""
        thumbnail, reference = frame.thumbnail, self._reference_thumbnail
        if reference is None or reference.shape != thumbnail.shape:
            return np.array([[0, 0, *frame.size_wh]], float)
        mask = (cv2.absdiff(thumbnail, reference) > _PIXEL_DIFFERENCE_THRESHOLD).view(np.uint8)
        if not mask.any():
            return np.zeros((0, 4))
        # Tracing contours is ten times as fast as labeling connected components.
        regions = cv2.dilate(mask, _DILATION_KERNEL)
        contours, [hierarchy] = cv2.findContours(regions, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
        outer_contours = compress(contours, hierarchy[:, _PARENT_COLUMN] < 0)
        xywh = np.array(
            [*map(cv2.boundingRect, sorted(outer_contours, key=cv2.contourArea, reverse=True))]
        )
        xyxy = np.hstack([xywh[:, :2], xywh[:, :2] + xywh[:, 2:]])
        return np.asarray(xyxy * (max(frame.size_wh) / max(thumbnail.shape)))
