"""Photos of colored ellipses, whose boxes can be recovered from the pixels after augmentation."""

import cv2
import numpy as np
from PIL import Image

from linepatrol.data.annotations import LabeledPhoto
from linepatrol.data.merged_dataset import DatasetSplits
from linepatrol.structures.detections import Detections

ELLIPSE_XYXY = np.array([900, 200, 1250, 400])


def write_ellipse_dataset(directory):
    """Return three red photos and one green photo. Each annotates only its own class."""
    photos = []
    for name, color in {"red": (255, 0, 0), "green": (0, 255, 0)}.items():
        pixels = np.zeros((900, 1500, 3), np.uint8)
        cv2.ellipse(pixels, ((1074.5, 299.5), (349, 199), 0), color, -1)
        path = directory / f"{name}.png"
        Image.fromarray(pixels).save(path)
        ground_truth = Detections.from_lists([name], [ELLIPSE_XYXY])
        photos.append(LabeledPhoto(path, (1500, 900), ground_truth, frozenset([name])))
    return DatasetSplits(["red", "green"], train_split=[photos[0]] * 3 + [photos[1]])
