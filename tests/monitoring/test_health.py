import numpy as np

from linepatrol.monitoring.health import (
    CAMERA_FROZEN,
    CAMERA_TURNED,
    DEBOUNCE_BY_SOURCE_KIND,
    CameraHealthMonitor,
)
from linepatrol.storage.camera_records import CameraCheckpoint
from support.watch_helpers import load_views


def test_frozen_and_turned_views_are_faults_unlike_dusk_or_new_object():
    thumbnails = {
        code: np.asarray(image.convert("L").resize((480, 360)))
        for code, image in load_views().items()
    }
    thumbnails["D"] = thumbnails["N"] // 2  # Dusk.
    monitor = CameraHealthMonitor(DEBOUNCE_BY_SOURCE_KIND["stills"], CameraCheckpoint())
    faults = [monitor.detect_faults(thumbnails[code], i) for i, code in enumerate("N-DNNNNTT-")]
    assert faults == [set()] * 6 + [{CAMERA_FROZEN}, set(), {CAMERA_TURNED}, set()]
