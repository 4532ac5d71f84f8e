"""The second search for a known defect that a flight has no finding for.

The defect persists if its box looks unchanged, or if the model detects it there at full resolution
and below its threshold.
"""

import logging
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, cast

import numpy as np

from linepatrol.inference.config import DetectorConfig, Effort
from linepatrol.inference.detector import Detector, load_detector
from linepatrol.inference.pipeline import MIN_DETECTION_SCORE
from linepatrol.media.image_io import Photo
from linepatrol.model_io.registry import list_bundled_models
from linepatrol.register.linking import Node
from linepatrol.register.matching import Projection
from linepatrol.storage.records import RunConfig
from linepatrol.structures.box_ops import Box, compute_centered_window, round_box
from linepatrol.structures.detections import Detections
from linepatrol.utils.errors import RefusedError

_THRESHOLD_FRACTION = 0.5  # Of the class's calibrated threshold.
_MIN_UNCHANGED_BOX_SIMILARITY = 0.92
_WINDOW_RATIOS = (np.inf, 12, 6)  # To the box's long side. The first window is the whole photo.

log = logging.getLogger(__name__)


class RecheckedBox(NamedTuple):
    box: Box
    score: float | None  # None if the box is unchanged, and the model was not asked.


class Rechecker:
    def __init__(self, run_config: RunConfig, run_directory: Path) -> None:
        self._run_config = run_config
        self._run_directory = run_directory

    @cached_property
    def detector(self) -> Detector | None:
        """The run's model, or None if it is no longer available."""
        config = self._run_config
        effort = cast(Effort, config.effort)
        model = self._locate_model(config.model)
        defect_model = config.defect_model and self._locate_model(config.defect_model)
        try:
            detector_config = DetectorConfig(model, defect_model, effort=effort)
            detector = load_detector(detector_config, config.card.class_metadata)
        except RefusedError as error:
            log.warning(
                "The model of run '%s' is not available to recheck known defects. %s",
                self._run_directory,
                error,
            )
            return None
        return Detector(detector.pipeline, config.card)  # It has the thresholds of `--classes`.

    def _locate_model(self, model: str) -> str | Path:
        """A run stores a path as typed, most likely in a directory above the run."""
        if model.lower() in list_bundled_models():
            return model
        candidates = (directory / model for directory in self._run_directory.absolute().parents)
        return next(filter(Path.exists, candidates), model)

    def find_defect(
        self, photo: Photo, projection: Projection[Node], is_repaired: bool
    ) -> RecheckedBox | None:
        """Search the full-size `photo`. Only a detection can contradict a recorded repair."""
        if (projection.box_similarity or 0) >= _MIN_UNCHANGED_BOX_SIMILARITY and not is_repaired:
            return RecheckedBox(round_box(projection.xyxy.tolist()), None)
        return None if projection.has_box_changed else self._detect_defect(photo, projection)

    def _detect_defect(self, photo: Photo, projection: Projection[Node]) -> RecheckedBox | None:
        if (detector := self.detector) is None:
            return None
        thresholds = {
            label: max(_THRESHOLD_FRACTION * threshold, MIN_DETECTION_SCORE)
            for label, threshold in detector.thresholds.items()
            if label in projection.key.labels
        }
        if not thresholds:
            return None
        for detections in _detect_in_windows(detector, photo, projection, min(thresholds.values())):
            for label, score, box in detections:
                if score >= thresholds.get(label, np.inf) and projection.score_box(box):
                    return RecheckedBox(round_box(box), round(score, 4))
        return None


def _detect_in_windows(
    detector: Detector, photo: Photo, projection: Projection[Node], min_score: float
) -> Iterator[Detections]:
    long_side = max((projection.xyxy[2:] - projection.xyxy[:2]).max(), 1)
    windows = (
        compute_centered_window(projection.xyxy, ratio * long_side, photo.size_wh)
        for ratio in _WINDOW_RATIOS
    )
    for x0, y0, x1, y1 in dict.fromkeys(tuple(map(int, window)) for window in windows):
        crop = Photo.from_array(np.ascontiguousarray(photo.pixels[y0:y1, x0:x1]))
        yield detector.pipeline(crop, min_score).translate_boxes(x0, y0)
