"""The splitting of a JPEG file into segments."""

import numpy as np
import pytest

from linepatrol.media import jpeg
from linepatrol.media.image_io import encode_jpeg


@pytest.mark.parametrize("chunk_bytes", [1, 2, 7])
def test_markers_across_chunk_boundaries_are_found(chunk_bytes, monkeypatch):
    pixels = np.random.default_rng(0).integers(256, size=(16, 16, 3), dtype=np.uint8)
    content = memoryview(encode_jpeg(pixels))
    expected = [*jpeg.split_jpeg_segments(content)]
    assert [segment.code for segment in expected[-2:]] == [0xDA, 0xD9]
    monkeypatch.setattr(jpeg, "_SEARCH_CHUNK_BYTES", chunk_bytes)
    assert [*jpeg.split_jpeg_segments(content)] == expected
