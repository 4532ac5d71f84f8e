"""A stub backend that detects colored rectangles, so that the expected boxes are known."""

import cv2
import numpy as np
import pytest

from linepatrol.media.image_io import Photo
from linepatrol.structures.class_metadata import ClassMetadata

CLASSES = {  # Red, green and blue.
    "string": ClassMetadata(role="component"),
    "chip": ClassMetadata(role="defect", parent="string"),
    "damper": ClassMetadata(role="component"),
}


class FakeBlockBackend:
    def __init__(self, min_side=0, channels=(0, 1, 2), score=0.9):
        self.min_side = min_side
        self.channels = channels
        self.score = score
        self.processed_pixel_count = 0

    def __call__(self, image):
        assert image.shape[0] % 32 == image.shape[1] % 32 == 0
        self.processed_pixel_count += image.shape[0] * image.shape[1]
        boxes, scores = [], []
        for channel in self.channels:
            stats = cv2.connectedComponentsWithStats(np.uint8(image[..., channel] > 128))[2]
            for x, y, width, height, _ in stats[1:]:
                if min(width, height) >= self.min_side:
                    boxes.append((x, y, x + width, y + height))
                    scores.append(self.score * np.equal(self.channels, channel))
        return np.float32(boxes).reshape(-1, 4), np.float32(scores).reshape(-1, len(self.channels))


def make_block_photo(size_wh, objects):
    pixels = np.zeros((size_wh[1], size_wh[0], 3), np.uint8)
    for label, (x0, y0, x1, y1) in objects:
        pixels[y0:y1, x0:x1, [*CLASSES].index(label)] = 255
    return Photo.from_array(pixels)


def assert_detections_match(detections, expected_objects, tolerance_px):
    def get_sort_key(item):
        return item[0], sum(item[1])

    pairs = sorted(((label, box) for label, _, box in detections), key=get_sort_key)
    assert [label for label, _ in pairs] == sorted(label for label, _ in expected_objects)
    for (_, box), (_, expected) in zip(
        pairs, sorted(expected_objects, key=get_sort_key), strict=True
    ):
        assert box == pytest.approx(expected, abs=tolerance_px)
