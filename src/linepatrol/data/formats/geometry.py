"""The axis-aligned bounding boxes of rotated shapes. Angles are clockwise, in radians."""

import math

from linepatrol.structures.box_ops import Box


def build_centered_box(x: float, y: float, width: float, height: float) -> Box:
    return x - width / 2, y - height / 2, x + width / 2, y + height / 2


def bound_rotated_box(box: Box, angle: float) -> Box:
    """Return the bounding box of the xyxy `box` after a rotation about its center."""
    if not angle:
        return box
    x0, y0, x1, y1 = box
    width, height, cos, sin = x1 - x0, y1 - y0, abs(math.cos(angle)), abs(math.sin(angle))
    return build_centered_box(
        (x0 + x1) / 2, (y0 + y1) / 2, width * cos + height * sin, width * sin + height * cos
    )


def bound_ellipse(x: float, y: float, radius_x: float, radius_y: float, angle: float) -> Box:
    cos, sin = math.cos(angle), math.sin(angle)
    half_width = math.hypot(radius_x * cos, radius_y * sin)
    half_height = math.hypot(radius_x * sin, radius_y * cos)
    return build_centered_box(x, y, 2 * half_width, 2 * half_height)
