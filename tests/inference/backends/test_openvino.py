import numpy as np
import pytest

import linepatrol
from linepatrol.inference.backends import openvino
from linepatrol.media.image_io import Photo
from linepatrol.utils.disk_cache import DiskCache

BROKEN_DISC_PHOTO = "tower-1/RENDER_0001.jpg"


def test_cold_warm_and_unwritable_caches_give_equal_results(
    flight_directory, tmp_path, monkeypatch
):
    def detect_with_cache(name):
        monkeypatch.setattr(openvino, "_NETWORK_CACHE", DiskCache(tmp_path / name, 2**30))
        return list(linepatrol.load()(flight_directory / BROKEN_DISC_PHOTO))

    (tmp_path / "file").touch()
    cold, unwritable = detect_with_cache("cache"), detect_with_cache("file")
    monkeypatch.setattr(openvino.OpenVinoBackend, "_compile_model", None)
    assert detect_with_cache("cache") == cold == unwritable != []


def test_single_photo_runs_in_one_stream_with_the_result_of_a_batch(flight_directory, monkeypatch):
    monkeypatch.setenv("LINEPATROL_CORES", "2")
    detector, path = linepatrol.load(effort="fast"), flight_directory / BROKEN_DISC_PHOTO
    single, [batched] = detector(path), detector([path])
    compilations = detector.pipeline.predictor.backend._idle_requests
    assert [compilation.stream_count for compilation in compilations] == [1, 2]
    assert list(single) == list(batched) != []


@pytest.mark.parametrize("photo_wh", [(4000, 3000), (5472, 3648), (4000, 2250)])
def test_common_photos_run_only_static_shapes(photo_wh, flight_directory):
    detector = linepatrol.load(effort="thorough")
    pixels = detector.pipeline.read_photo(flight_directory / BROKEN_DISC_PHOTO).pixels
    detector.detect_photo(Photo(pixels, photo_wh))
    shapes = [key.input_shape for key in detector.pipeline.predictor.backend._idle_requests]
    assert len(shapes) == 3
    assert None not in shapes


def test_new_shape_frees_the_compilations_that_recent_calls_did_not_use(monkeypatch):
    monkeypatch.setattr(openvino, "_RECENT_CALL_COUNT", 2)
    backend = linepatrol.load().pipeline.predictor.backend
    for height in (384, 448, 480):
        backend(np.zeros((height, 640, 3), np.uint8))
    assert [key.input_shape[0] for key in backend._idle_requests] == [448, 480]
