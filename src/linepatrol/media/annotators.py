"""Rendering of boxes, text labels, close-up crops and image grids."""

import logging
import math
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from linepatrol.media.image_io import (
    ImageArray,
    Photo,
    crop_and_resize,
    resize_image,
    scale_size_to_long_side,
)
from linepatrol.media.tag_placement import place_tags
from linepatrol.structures.box_ops import Box, FloatArray, compute_centered_window
from linepatrol.structures.detections import Detections

type Color = tuple[int, int, int]  # RGB

# Bundled, because servers and OpenCV have no font with Chinese characters.
FONT_PATH = Path(__file__).with_name("font") / "labels.ttf"

_CLASS_PALETTE = (
    *((255, 221, 0), (0, 229, 255), (255, 110, 199), (118, 255, 3), (255, 145, 0)),
    *((179, 157, 255), (255, 255, 255), (29, 233, 182), (255, 112, 97), (130, 177, 255)),
)
_MAX_LABEL_LENGTH = 40
_REFERENCE_SIDE_PX = 900  # Lines and text scale up in proportion on larger images.
_BOX_COLOR = (255, 221, 0)
_OUTLINE_COLOR = (20, 20, 20)
_OUTLINE_PADDING_PX = np.array([-6, -6, 6, 6])  # To the outer edge of what `_draw_box` draws.
_CLOSE_UP_CONTEXT_RATIO = 2.6
_MIN_CLOSE_UP_FRACTION = 0.1  # Of the photo's long side, so that a tiny box still has context.
_UNASSIGNED_CHARACTER = "\U0010ffff"

log = logging.getLogger(__name__)


def render_annotated_photo(photo: Photo, boxes: Mapping[int, Box], long_side: int) -> ImageArray:
    """Resize `photo` to `long_side` and draw the numbered `boxes` (full-size xyxy pixels)."""
    image = resize_image(photo.pixels, scale_size_to_long_side(photo.size_wh, long_side))
    line_scale = _compute_line_scale(long_side)
    scaled_boxes = {
        number: np.array(box) * long_side / max(photo.size_wh) for number, box in boxes.items()
    }
    for scaled_box in scaled_boxes.values():
        _draw_box(image, scaled_box, line_scale)
    tags = [_render_text_label(str(number), 20 * line_scale, _BOX_COLOR) for number in boxes]
    outlines = np.reshape([*scaled_boxes.values()], (-1, 4)) + line_scale * _OUTLINE_PADDING_PX
    positions = place_tags(outlines, [tag.shape[1::-1] for tag in tags], image.shape[1::-1])
    for outline, tag_box in zip(outlines, positions, strict=True):
        _draw_leader_line(image, outline, tag_box, line_scale)
    for tag, (x, y, _, _) in zip(tags, positions, strict=True):
        _paste_patch(image, tag, round(x), round(y))
    return image


def assign_class_colors(class_names: Sequence[str]) -> dict[str, Color]:
    return {
        name: _CLASS_PALETTE[index % len(_CLASS_PALETTE)] for index, name in enumerate(class_names)
    }


def draw_labels(
    pixels: ImageArray,
    photo_wh: tuple[int, int],
    detections: Detections,
    colors: Mapping[str, Color],
) -> None:
    """Draw `detections`, given in the coordinates of `photo_wh`, on `pixels` in place.

    Boxes are not padded. Each class name is drawn once, so that text does not cover the image.
    """
    boxes = detections.scale_boxes(*np.divide(pixels.shape[1::-1], photo_wh))
    anchors_by_label, line_scale = {}, _compute_line_scale(max(pixels.shape))
    for label, _, box in boxes:
        x0, y0, x1, y1 = map(round, box)
        cv2.rectangle(pixels, (x0, y0), (x1, y1), colors[label], 2 * line_scale)
        if is_drawable(label):
            anchors_by_label[label] = x0 - 1, y0
    for label, (x, y) in anchors_by_label.items():
        label_image = _render_text_label(label, 13 * line_scale, colors[label])
        _paste_patch(pixels, label_image, x, y - len(label_image))


@cache
def is_drawable(text: str) -> bool:
    """Return whether the bundled font has every letter of `text`, and warn once if it does not."""
    font = ImageFont.truetype(FONT_PATH, 16, layout_engine=ImageFont.Layout.BASIC)
    letters = "".join(text.split())  # A space is as blank as a missing glyph.
    placeholder, *glyphs = (bytes(font.getmask(c)) for c in _UNASSIGNED_CHARACTER + letters)
    if placeholder in glyphs:
        log.warning("The font lacks letters of %r, so its boxes are drawn without a name.", text)
    return placeholder not in glyphs


def render_image_grid(images_by_caption: Mapping[str, ImageArray], column_count: int) -> ImageArray:
    """Arrange images of equal size in a grid, each below its caption."""
    height, width = next(iter(images_by_caption.values())).shape[:2]
    white, gap, caption_height = (255, 255, 255), 6, 30
    cell_width, cell_height = width + gap, height + caption_height
    row_count = math.ceil(len(images_by_caption) / column_count)
    grid = np.full((row_count * cell_height, column_count * cell_width, 3), white, np.uint8)
    for index, (caption, image) in enumerate(images_by_caption.items()):
        x, y = index % column_count * cell_width + gap // 2, index // column_count * cell_height
        _paste_patch(grid, _render_text_label(caption, 18, white), x, y + 4)
        _paste_patch(grid, image, x, y + caption_height)
    return grid


def compute_close_up_window(box: Box, photo_wh: tuple[int, int]) -> FloatArray:
    """Return a square xyxy window around `box`, limited to the bounds of the photo."""
    long_side = max(box[2] - box[0], box[3] - box[1])
    side = max(_CLOSE_UP_CONTEXT_RATIO * long_side, _MIN_CLOSE_UP_FRACTION * max(photo_wh))
    return compute_centered_window(box, side, photo_wh)


def compute_close_up_decode_side(box: Box, photo_wh: tuple[int, int], long_side: int) -> float:
    """Return the photo's long side at which a close-up of `long_side` needs no upsampling."""
    window = compute_close_up_window(box, photo_wh)
    return float(max(photo_wh) * min(1, long_side / (window[2:] - window[:2]).max()))


def render_close_up(photo: Photo, box: Box, long_side: int) -> ImageArray:
    window = compute_close_up_window(box, photo.size_wh)
    width, height = window[2:] - window[:2]
    image = crop_and_resize(photo, window, scale_size_to_long_side((width, height), long_side))
    _draw_box(image, (box - np.tile(window[:2], 2)) * long_side / max(width, height))
    return image


def _compute_line_scale(long_side: int) -> int:
    return max(1, round(long_side / _REFERENCE_SIDE_PX))


def _draw_box(image: ImageArray, box: FloatArray, line_scale: int = 1) -> None:
    """Draw a rectangle just outside `box`, so that it does not cover the defect."""
    x0, y0, x1, y1 = (round(side) for side in box + line_scale * np.array([-4, -4, 4, 4]))
    for color, thickness in ((_OUTLINE_COLOR, 5), (_BOX_COLOR, 3)):
        cv2.rectangle(image, (x0, y0), (x1, y1), color, line_scale * thickness)


def _draw_leader_line(
    image: ImageArray, outline: FloatArray, tag_box: FloatArray, line_scale: int
) -> None:
    """Connect a tag to the nearest point of its box. The tag covers the line if they touch."""
    center = (tag_box[:2] + tag_box[2:]) / 2
    start, end = (p.round().astype(int) for p in (center, center.clip(outline[:2], outline[2:])))
    cv2.line(image, start.tolist(), end.tolist(), _BOX_COLOR, 2 * line_scale)


@cache
def _render_text_label(text: str, font_size: int, background_color: Color) -> ImageArray:
    font = ImageFont.truetype(FONT_PATH, font_size)
    text, margin = text[:_MAX_LABEL_LENGTH], font_size // 5
    label_image = Image.new(
        "RGB", (round(font.getlength(text)) + 2 * margin, font_size + 2 * margin), background_color
    )
    ImageDraw.Draw(label_image).text(
        (margin, label_image.height / 2), text, _OUTLINE_COLOR, font, anchor="lm"
    )
    return np.asarray(label_image)


def _paste_patch(image: ImageArray, patch: ImageArray, x: int, y: int) -> None:
    """Copy `patch` to (`x`, `y`), shifted as needed to stay inside `image`."""
    patch = patch[: len(image), : image.shape[1]]
    y, x = np.clip((y, x), 0, np.subtract(image.shape[:2], patch.shape[:2]))
    image[y : y + len(patch), x : x + patch.shape[1]] = patch
