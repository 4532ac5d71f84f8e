import numpy as np
import pytest

from linepatrol import RefusedError
from linepatrol.inference.pipeline import InferencePipeline
from linepatrol.inference.predictor import Predictor
from support.stub_backend import (
    CLASSES,
    FakeBlockBackend,
    assert_detections_match,
    make_block_photo,
)


@pytest.mark.parametrize("supports_flip", [True, False])
def test_canvas_is_flipped_only_if_the_model_supports_it(supports_flip):
    images = []

    def record_input(image):
        images.append(image)
        return FakeBlockBackend()(image)

    objects = [("string", (100, 100, 300, 160)), ("chip", (110, 120, 130, 140))]
    predictor = Predictor(record_input, CLASSES, 640, supports_flip=supports_flip)
    detections = InferencePipeline(predictor, "standard")(make_block_photo((640, 480), objects))
    assert_detections_match(detections, objects, tolerance_px=1)
    string_x, chip_x = (np.nonzero(images[1][..., channel] > 128)[1].mean() for channel in (0, 1))
    assert (chip_x > string_x) == supports_flip


def test_nan_scores_are_refused():
    predictor = Predictor(lambda _: (None, np.full((9, len(CLASSES)), np.nan)), CLASSES, 640)
    with pytest.raises(RefusedError, match="scores are NaN"):
        InferencePipeline(predictor, "fast")(make_block_photo((640, 480), []))
