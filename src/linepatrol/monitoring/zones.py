"""Detection zones and ignore masks of a camera."""

from functools import cached_property
from typing import Annotated

import cv2
import numpy as np
from pydantic import AfterValidator, Field

from linepatrol.structures.detections import Detections
from linepatrol.utils.config import StrictModel

_MASK_SIDE_PX = 400
_MAX_IGNORED_FRACTION = 0.5
_MIN_POLYGON_AREA = 1e-5  # As a fraction of the frame: about 20 pixels of 1080p.
_MIN_POLYGON_WIDTH = 0.001  # Twice the area over the perimeter.

_Fraction = Annotated[float, Field(ge=0, le=1)]
Polygon = Annotated[list[tuple[_Fraction, _Fraction]], Field(min_length=3, max_length=200)]


def require_area(polygon: Polygon) -> Polygon:
    """Return `polygon`, unless it is degenerate. A zone without area hides every hazard."""
    points = np.array(polygon)
    edges = np.roll(points, -1, axis=0) - points
    (x, y), (dx, dy) = points.T, edges.T
    area = abs(np.sum(x * dy - y * dx)) / 2
    if area < max(_MIN_POLYGON_AREA, _MIN_POLYGON_WIDTH * np.hypot(dx, dy).sum() / 2):
        raise ValueError(
            f"Polygon with {len(polygon)} points encloses an area of {area:.6f} of the frame, "
            "because its points lie on a line or its edges cross. Move the points apart."
        )
    return polygon


NondegeneratePolygon = Annotated[Polygon, AfterValidator(require_area)]


class CameraZones(StrictModel):
    """Polygons whose (x, y) vertices are fractions of the frame's width and height."""

    zones: list[Polygon] = []  # An empty list means the whole frame.
    ignore: list[Polygon] = []

    @property
    def polygons(self) -> list[Polygon]:
        return [*self.zones, *self.ignore]

    def compute_inclusion_mask(
        self, detections: Detections, size_wh: tuple[int, int]
    ) -> np.ndarray:
        """Return whether each box touches a zone and is not mostly ignored, shape (N,).

        Touching is enough, because only the boom of a crane may reach into a zone.
        """
        if not self.polygons:
            return np.ones(len(detections), bool)
        zone_mask, ignore_mask = self._masks
        mask_xyxy = detections.scale_boxes(*np.divide(_MASK_SIDE_PX, size_wh)).xyxy.astype(int)
        windows = [
            np.s_[y0 : y1 + 1, x0 : x1 + 1]
            for x0, y0, x1, y1 in mask_xyxy.clip(0, _MASK_SIDE_PX - 1)
        ]
        return np.array(
            [zone_mask[w].any() and ignore_mask[w].mean() < _MAX_IGNORED_FRACTION for w in windows],
            bool,
        )

    @cached_property
    def _masks(self) -> np.ndarray:
        """The rasterized `zones` and `ignore`, shape (2, side, side)."""
        masks = np.zeros((2, _MASK_SIDE_PX, _MASK_SIDE_PX), np.uint8)
        masks[0] = not self.zones
        for mask, polygons in zip(masks, (self.zones, self.ignore), strict=True):
            for polygon in polygons:  # In a single call, overlapping polygons would cancel out.
                cv2.fillPoly(mask, [(np.array(polygon) * _MASK_SIDE_PX).astype(np.int32)], 1)
        return masks
