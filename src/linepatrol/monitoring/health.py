"""Camera fault detection: black, frozen and turned views, with debouncing."""

from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

import cv2
import numpy as np

from linepatrol.media.image_io import ImageArray
from linepatrol.media.perceptual_hash import compute_perceptual_hash
from linepatrol.storage.camera_records import CameraCheckpoint, ReferenceView
from linepatrol.structures.class_metadata import ClassMetadata

CAMERA_FAULT_CLASSES = {
    label: ClassMetadata(role="hazard", display={"en": english, "zh": chinese})
    for label, english, chinese in (
        ("camera_silent", "Camera silent", "相机无信号"),
        ("camera_frozen", "Picture frozen", "画面冻结"),
        ("camera_black", "Picture black", "画面全黑"),
        ("camera_turned", "Camera turned", "相机偏转"),
        ("camera_unreadable", "Picture unreadable", "图片无法读取"),
    )
}
CAMERA_SILENT, CAMERA_FROZEN, CAMERA_BLACK, CAMERA_TURNED, CAMERA_UNREADABLE = CAMERA_FAULT_CLASSES

_BLACK_LEVEL = 28  # Black is 16 in limited-range video.
_BRIGHTNESS_QUANTILE = 0.97  # A timestamp overlay stays white.
_MIN_SAME_VIEW_CORRELATION = 0.25
_MIN_KNOWN_VIEW_CORRELATION = 0.75
_BRIGHTNESS_TOLERANCE = 0.25  # Relative to the reference view.
_MIN_HASH_STD = 12  # A view with less contrast, as in fog, cannot be compared.
_MAX_REFERENCE_VIEW_COUNT = 12


class DebounceConfig(NamedTuple):
    """How long a symptom must persist to become a fault."""

    min_frame_count: int
    min_duration_seconds: float


DEBOUNCE_BY_SOURCE_KIND = {
    "stills": {
        CAMERA_BLACK: DebounceConfig(1, 0),
        CAMERA_TURNED: DebounceConfig(2, 0),
        CAMERA_FROZEN: DebounceConfig(3, 0),
    },
    "file": {CAMERA_BLACK: DebounceConfig(2, 5), CAMERA_TURNED: DebounceConfig(2, 5)},
    "stream": {
        CAMERA_BLACK: DebounceConfig(2, 5),
        CAMERA_TURNED: DebounceConfig(2, 5),
        CAMERA_FROZEN: DebounceConfig(3, 30),
    },
}


class CameraHealthMonitor:
    def __init__(
        self,
        debounce_by_fault: dict[str, DebounceConfig],
        checkpoint: CameraCheckpoint,
        active_faults: Iterable[str] = (),
    ) -> None:
        self.debounce_by_fault = debounce_by_fault
        self.symptom_streaks = dict(checkpoint.symptom_streaks)
        self.reference_views = deque(checkpoint.reference_views, _MAX_REFERENCE_VIEW_COUNT)
        self._active_faults = debounce_by_fault.keys() & active_faults
        self._previous_thumbnail: ImageArray | None = None

    @property
    def may_be_turned(self) -> bool:
        """Whether the view has changed, even if not yet for long enough to be a fault."""
        return CAMERA_TURNED in self._active_faults | self.symptom_streaks.keys()

    def accept_view(self) -> None:
        """Make the next frame the reference view."""
        self.reference_views.clear()
        self.symptom_streaks.pop(CAMERA_TURNED, None)
        self._active_faults.discard(CAMERA_TURNED)

    def detect_faults(self, gray_thumbnail: ImageArray, timestamp: float) -> set[str]:
        """Return the labels of the faults that are active after this frame."""
        is_black = bool(np.quantile(gray_thumbnail[::4, ::4], _BRIGHTNESS_QUANTILE) < _BLACK_LEVEL)
        symptoms = {  # None if this frame is inconclusive.
            CAMERA_BLACK: is_black,
            CAMERA_TURNED: None if is_black else self._has_view_changed(gray_thumbnail),
            CAMERA_FROZEN: None
            if self._previous_thumbnail is None
            else not is_black and np.array_equal(gray_thumbnail, self._previous_thumbnail),
        }
        self._previous_thumbnail = gray_thumbnail
        for fault, (min_frame_count, min_duration_seconds) in self.debounce_by_fault.items():
            frame_count, start = self.symptom_streaks.pop(fault, (0, timestamp))
            if symptoms[fault]:
                self.symptom_streaks[fault] = frame_count + 1, start
                if frame_count + 1 >= min_frame_count and timestamp - start >= min_duration_seconds:
                    self._active_faults.add(fault)
            elif symptoms[fault] is not None:
                self._active_faults.discard(fault)
        return set(self._active_faults)

    def _has_view_changed(self, gray_thumbnail: ImageArray) -> bool | None:
        """Return whether the view matches no reference view, or None if it lacks contrast.

        Each new brightness adds a reference view, so that dusk does not count as a change.
        """
        rgb = np.asarray(cv2.cvtColor(gray_thumbnail[::2, ::2], cv2.COLOR_GRAY2RGB), np.uint8)
        view_hash, brightness = compute_perceptual_hash(rgb)[0], float(gray_thumbnail.mean())
        if view_hash.std() < _MIN_HASH_STD:
            return None
        max_correlation = max(
            (
                np.corrcoef(view_hash.ravel(), np.frombuffer(view.perceptual_hash, np.int8))[0, 1]
                for view in self.reference_views
            ),
            default=0,
        )
        is_comparable = CAMERA_TURNED in self._active_faults or any(
            abs(brightness - view.brightness) < _BRIGHTNESS_TOLERANCE * view.brightness
            for view in self.reference_views
        )
        if is_comparable and max_correlation < _MIN_SAME_VIEW_CORRELATION:
            return True
        if max_correlation < _MIN_KNOWN_VIEW_CORRELATION:
            self.reference_views.append(
                ReferenceView(perceptual_hash=view_hash.tobytes(), brightness=brightness)
            )
        return False
