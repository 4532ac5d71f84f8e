"""`ViewHistory`: what a fixed camera usually shows."""

from collections.abc import Iterable
from typing import NamedTuple

import cv2
import numpy as np

from linepatrol.monitoring.appearance import MIN_SAME_SIMILARITY, FrameView
from linepatrol.storage.camera_records import HistoricalView
from linepatrol.structures.box_ops import Box, compute_box_iou

_MAX_VIEW_COUNT = 32
_MIN_VIEW_INTERVAL_SECONDS = 240
_MAX_VIEW_AGE_SECONDS = 3 * 86400
_JPEG_QUALITY = 85
_MIN_REFERENCE_COUNT = 3
_MAX_REFERENCE_COUNT = 9
# A region is not usual for having shown a hazard, unless it did so a day ago, as a lamp does.
_HAZARD_EXCLUSION_SECONDS = 20 * 3600
_CONTEXT_SCALE = 2  # The side of the window on which lighting is fitted, relative to the box.
_RESIDUAL_PERCENTILE = 95  # A thin plume fills little of its box.
_PEAK_PERCENTILE = 100  # A distant bird is a few pixels of its box.
_RECENT_VIEW_COUNT = 3
_DENOISING_SIGMA = 1.0
_NOISE_LEVEL = 2  # In gray levels, as is the next.
_MAX_FAINT_RESIDUAL = 10
_MIN_FILLED_BOX_SIDE_PX = 64  # In thumbnail pixels.
_MAX_RESIDUAL_RATIO = 1.3  # Of the box to its surroundings.
_MAX_UNEXPLAINED_FRACTION = 0.5  # Of the contrast in the box.


class _RegionChange(NamedTuple):
    """Gray levels in and around a box, after the change of lighting has been removed."""

    residual: float
    surrounding_residual: float
    contrast: float

    @property
    def is_significant(self) -> bool:
        return self.residual > _NOISE_LEVEL + min(
            _MAX_RESIDUAL_RATIO * self.surrounding_residual,
            _MAX_UNEXPLAINED_FRACTION * self.contrast,
        )


class ViewHistory:
    """A bounded sample of past frames, spread over the last days and so over their lighting."""

    def __init__(self, views: Iterable[HistoricalView] = ()) -> None:
        self.views = [*views]  # By timestamp.

    def add_view(self, view: FrameView, hazard_boxes: list[Box]) -> bool:
        """Add `view` unless one of about the same time is stored, and return whether it was."""
        ages = [abs(view.timestamp - stored.timestamp) for stored in self.views]
        if min(ages, default=np.inf) < _MIN_VIEW_INTERVAL_SECONDS:
            return False
        _, jpeg = cv2.imencode(
            ".jpg", view.gray_thumbnail, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY]
        )
        new_view = HistoricalView(
            timestamp=view.timestamp,
            brightness=view.brightness,
            hazard_boxes=hazard_boxes,
            jpeg=jpeg.tobytes(),
        )
        views = sorted([*self.views, new_view], key=lambda stored: stored.timestamp)
        if len(views) > _MAX_VIEW_COUNT:
            timestamps = np.array([stored.timestamp for stored in views])
            is_expired = (ages_seconds := abs(timestamps - view.timestamp)) > _MAX_VIEW_AGE_SECONDS
            # Otherwise, drop the view whose neighbors are closest to each other.
            most_redundant_index = 1 + np.argmin(timestamps[2:] - timestamps[:-2])
            del views[ages_seconds.argmax() if is_expired.any() else most_redundant_index]
        self.views = views
        return True

    def matches_background(self, view: FrameView, box: Box) -> bool:
        """Return whether `box` looks as it does in most of the views with similar lighting."""
        if len(references := self._list_reference_views(view, box)) < _MIN_REFERENCE_COUNT:
            return False
        changes = (
            _measure_change(view, _decode_view(v), box, _RESIDUAL_PERCENTILE) for v in references
        )
        return 2 * sum(change.is_significant for change in changes) < len(references)

    def is_static(self, view: FrameView, box: Box, first_seen: float) -> bool:
        """Return whether `box` looks as it does in any view from minutes before `first_seen`."""
        limit = first_seen - _MIN_VIEW_INTERVAL_SECONDS
        recent_views = [v for v in self.views if v.timestamp <= limit][-_RECENT_VIEW_COUNT:]
        side_px = np.diff(np.reshape(box, (2, 2)) * view.gray_thumbnail.shape[::-1], axis=0).min()
        for past_view in map(_decode_view, (*recent_views, *self._list_reference_views(view, box))):
            change = _measure_change(view, past_view, box, _PEAK_PERCENTILE)
            # Dirt on the lens keeps its shape while its faint contrast varies with the light, as
            # does a mountain. Only a small box can look the same with a bird in it.
            if not change.is_significant or (
                (change.residual <= _MAX_FAINT_RESIDUAL or side_px >= _MIN_FILLED_BOX_SIDE_PX)
                and view.compute_similarity(past_view.describe_box(box)) >= MIN_SAME_SIMILARITY
            ):
                return True
        return False

    def find_view_before(self, view: FrameView, timestamp: float) -> FrameView | None:
        """Return the view from before `timestamp` whose lighting is closest to that of `view`."""
        earlier = (v for v in self._list_comparable_views(view) if v.timestamp < timestamp)
        return next(map(_decode_view, earlier), None)

    def _list_reference_views(self, view: FrameView, box: Box) -> list[HistoricalView]:
        return [
            stored
            for stored in self._list_comparable_views(view)
            if view.timestamp - stored.timestamp > _HAZARD_EXCLUSION_SECONDS
            or not compute_box_iou(np.array([box]), np.reshape(stored.hazard_boxes, (-1, 4))).any()
        ][:_MAX_REFERENCE_COUNT]

    def _list_comparable_views(self, view: FrameView) -> list[HistoricalView]:
        return sorted(
            (stored for stored in self.views if view.has_similar_brightness(stored.brightness)),
            key=lambda stored: abs(stored.brightness - view.brightness),
        )


def _decode_view(stored: HistoricalView) -> FrameView:
    gray = cv2.imdecode(np.frombuffer(stored.jpeg, np.uint8), cv2.IMREAD_GRAYSCALE)
    return FrameView(stored.timestamp, np.asarray(gray, np.uint8))


def _measure_change(
    view: FrameView, past_view: FrameView, box: Box, percentile: float
) -> _RegionChange:
    """Return the change inside `box` that the change of lighting around it does not explain.

    A correlation would not do, since it is blind to the even veil of thin smoke.
    """
    current, past = (
        cv2.GaussianBlur(v.crop_patch(box, _CONTEXT_SCALE).astype(float), (0, 0), _DENOISING_SIGMA)
        for v in (view, past_view)
    )
    margin = round(len(current) * (1 - 1 / _CONTEXT_SCALE) / 2)
    is_inside = np.pad(np.ones((len(current) - 2 * margin,) * 2, bool), margin)
    design = np.stack([past, np.ones_like(past)], axis=-1)
    gain_and_offset = np.linalg.lstsq(design[~is_inside], current[~is_inside])[0]
    residual = abs(current - design @ gain_and_offset)
    deviation = abs(current[is_inside] - current[is_inside].mean())
    samples = residual[is_inside], residual[~is_inside], deviation
    return _RegionChange(*(float(np.percentile(values, percentile)) for values in samples))
