"""Motion-gated inference, with a stub backend that detects colored rectangles."""

from typing import NamedTuple

import av
import pytest

from linepatrol.inference.pipeline import InferencePipeline
from linepatrol.inference.predictor import Predictor
from linepatrol.media.video_io import DecodedFrame
from linepatrol.monitoring.motion import MotionGatedDetector
from linepatrol.structures.detections import Detections
from support.stub_backend import (
    CLASSES,
    FakeBlockBackend,
    assert_detections_match,
    make_block_photo,
)

FRAME_SIZE_WH = (1280, 768)
FULL_PASS_PIXELS = 640 * 384
CROP_PASS_PIXELS = 256 * 256
STATIC_OBJECT = ("string", (900, 500, 1000, 700))
SMALL_OBJECT = ("chip", (200, 200, 240, 230))


class FrameResult(NamedTuple):
    input_pixel_count: int
    detections: Detections
    new_labels: list[str]


class Camera:
    """Passes frames through a `MotionGatedDetector`, 10 ms apart unless `timestamp` is changed."""

    def __init__(self, min_score=0.3):
        self.timestamp = 0.0
        self.backend = FakeBlockBackend()
        self.detector = MotionGatedDetector(
            InferencePipeline(Predictor(self.backend, CLASSES, 640), "fast"), min_score
        )

    def process_pixels(self, pixels):
        frame = DecodedFrame(round(1000 * self.timestamp), av.VideoFrame.from_ndarray(pixels))
        self.backend.processed_pixel_count = 0
        plan = self.detector.plan_frame(frame, self.timestamp)
        detections, is_new = self.detector.merge_detections(plan, self.detector.run_inference(plan))
        self.timestamp += 0.01
        return FrameResult(
            self.backend.processed_pixel_count, detections, detections.labels[is_new].tolist()
        )

    def process_objects(self, *objects):
        return self.process_pixels(render_frame(*objects))


def render_frame(*objects, size_wh=FRAME_SIZE_WH):
    return make_block_photo(size_wh, objects).pixels.copy()


@pytest.fixture
def camera():
    """A camera whose initial full passes over `STATIC_OBJECT` are done."""
    camera = Camera()
    for _ in range(3):
        camera.process_objects(STATIC_OBJECT)
    return camera


def test_static_frames_reuse_detections_after_three_full_passes():
    camera = Camera()
    results = [camera.process_objects(STATIC_OBJECT) for _ in range(5)]
    assert [result.input_pixel_count for result in results] == [FULL_PASS_PIXELS] * 3 + [0] * 2
    assert [result.new_labels for result in results] == [["string"]] * 3 + [[]] * 2
    for result in results:
        assert_detections_match(result.detections, [STATIC_OBJECT], tolerance_px=2)


@pytest.mark.parametrize(
    ("timestamp", "expected_pixel_count"),
    [(0.95, 0), (1.05, FULL_PASS_PIXELS), (-60, FULL_PASS_PIXELS)],
)
def test_full_pass_runs_each_second_and_after_a_clock_reset(
    camera, timestamp, expected_pixel_count
):
    camera.timestamp = timestamp
    assert camera.process_objects(STATIC_OBJECT).input_pixel_count == expected_pixel_count
    assert camera.process_objects(STATIC_OBJECT).input_pixel_count == 0


def test_small_moving_object_is_detected_in_a_crop_without_stale_boxes(camera):
    for x in (200, 230, 260):
        moving_object = ("chip", (x, 200, x + 40, 230))
        result = camera.process_objects(STATIC_OBJECT, moving_object)
        assert (result.input_pixel_count, result.new_labels) == (CROP_PASS_PIXELS, ["chip"])
        assert_detections_match(result.detections, [STATIC_OBJECT, moving_object], tolerance_px=2)
    assert_detections_match(
        camera.process_objects(STATIC_OBJECT).detections, [STATIC_OBJECT], tolerance_px=2
    )


def test_full_pass_and_crop_report_the_same_object_once(camera):
    camera.timestamp = 2
    result = camera.process_objects(STATIC_OBJECT, SMALL_OBJECT)
    assert result.input_pixel_count == FULL_PASS_PIXELS + CROP_PASS_PIXELS
    assert_detections_match(result.detections, [STATIC_OBJECT, SMALL_OBJECT], tolerance_px=2)


def test_large_change_triggers_three_full_passes(camera):
    large_object = ("damper", (100, 100, 500, 400))
    results = [camera.process_objects(large_object) for _ in range(4)]
    assert [result.input_pixel_count for result in results] == [FULL_PASS_PIXELS] * 3 + [0]
    assert_detections_match(results[0].detections, [large_object], tolerance_px=2)


def test_many_moving_objects_get_a_full_pass_and_no_crops(camera):
    objects = [("chip", (x, 100, x + 20, 120)) for x in range(40, 1200, 80)]
    result = camera.process_objects(STATIC_OBJECT, *objects)
    assert result.input_pixel_count == FULL_PASS_PIXELS
    assert result.new_labels.count("chip") == len(objects)


def test_gradual_change_accumulates_until_it_exceeds_the_noise_threshold(camera):
    pixel_counts = []
    for gray_level in (4, 8, 16, 20):
        pixels = render_frame(STATIC_OBJECT)
        pixels[200:240, 200:240] = gray_level
        pixel_counts.append(camera.process_pixels(pixels).input_pixel_count)
    assert pixel_counts == [0, 0, CROP_PASS_PIXELS, 0]


def test_changed_aspect_ratio_triggers_a_full_pass(camera):
    result = camera.process_pixels(render_frame(SMALL_OBJECT, size_wh=(640, 640)))
    assert result.input_pixel_count == 640 * 640
    assert_detections_match(result.detections, [SMALL_OBJECT], tolerance_px=2)


def test_detections_below_min_score_are_dropped():
    result = Camera(min_score=0.95).process_objects(STATIC_OBJECT)
    assert (result.input_pixel_count, len(result.detections)) == (FULL_PASS_PIXELS, 0)


def test_moving_view_gets_only_the_full_pass():
    camera = Camera()
    camera.process_objects()
    pixels = render_frame(SMALL_OBJECT)
    pixels[-40:] = pixels[:, -40:] = 255 - pixels[0, 0] // 4
    assert camera.process_pixels(pixels).input_pixel_count == FULL_PASS_PIXELS
