"""The scene: an image under construction, with its annotations."""

from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from linepatrol.data.annotations import LabeledPhoto
from linepatrol.media.image_io import read_photo

type Floats = NDArray[Any]  # OpenCV's stubs do not preserve the element type.


@dataclass
class Scene:
    pixels: Floats  # (H, W, 3), RGB, from 0 to 1.
    labels: list[str] = field(default_factory=list)
    boxes: list[Floats] = field(default_factory=list)  # In xyxy pixels.
    annotated_classes: set[str] = field(default_factory=set)  # Absent wherever they have no box.

    @property
    def size_wh(self) -> Floats:
        return np.array(self.pixels.shape[1::-1], np.float32)

    def add_box(self, label: str, box: Floats) -> None:
        self.labels.append(label)
        self.boxes.append(box)

    def overlaps_box(self, box: Floats) -> bool:
        return any(
            (np.minimum(box[2:], other[2:]) > np.maximum(box[:2], other[:2])).all()
            for other in self.boxes
        )


def load_scene(photo: LabeledPhoto, long_side: int | None = None) -> Scene:
    """Return `photo` and its annotations, resized to `long_side` pixels if that is given."""
    scale = long_side / max(photo.size_wh) if long_side else 1.0
    interpolation = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
    pixels = cv2.resize(
        read_photo(photo.path).pixels, None, fx=scale, fy=scale, interpolation=interpolation
    )
    return Scene(
        pixels.astype(np.float32) / 255,
        photo.ground_truth.labels.tolist(),
        [*photo.ground_truth.xyxy.astype(float) * scale],
        {*photo.annotated_classes},
    )
