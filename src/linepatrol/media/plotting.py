"""The image that `Detections.plot` returns."""

from PIL import Image

from linepatrol.media.annotators import assign_class_colors, draw_labels
from linepatrol.media.image_io import resize_image, scale_size_to_long_side
from linepatrol.media.image_sources import ImageSource, load_photo
from linepatrol.structures.detections import Detections


def plot_detections(detections: Detections, source: ImageSource, max_side: int) -> Image.Image:
    photo = load_photo(source, max_side)
    size_wh = scale_size_to_long_side(photo.size_wh, min(max_side, max(photo.size_wh)))
    pixels = resize_image(photo.pixels, size_wh)  # A copy, so the caller's array is unchanged.
    colors = assign_class_colors(detections.list_class_names())
    # Reversed, so that each class's name is drawn at its best box.
    draw_labels(pixels, photo.size_wh, detections[::-1], colors)
    return Image.fromarray(pixels)
