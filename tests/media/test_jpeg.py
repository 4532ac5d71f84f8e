import io
import random
import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from linepatrol import PhotoError
from linepatrol.media.image_io import read_photo

ENCODINGS = [{}, {"progressive": True}, {"restart_marker_blocks": 2}, {"optimize": True}]


def encode_noise(options):
    pixels = np.random.default_rng(0).integers(0, 256, (48, 64, 3), np.uint8)
    Image.fromarray(pixels).save(buffer := io.BytesIO(), "JPEG", **options)
    return buffer.getvalue()


def decode_pixels(content):
    return read_photo(Path("a.jpg"), content=content).pixels


def find_marker_offsets(content):
    return [match.start() for match in re.finditer(rb"\xff[\xc0-\xfe]", content)][1:]


@pytest.mark.parametrize("options", ENCODINGS)
@pytest.mark.parametrize("stray_bytes", [b"\0", bytes(300), b"stray bytes" * 3, b"ab\xff\x13cd"])
def test_stray_bytes_before_any_marker_are_ignored(options, stray_bytes):
    content = encode_noise(options)
    expected = decode_pixels(content)
    for offset in find_marker_offsets(content):
        padded = content[:offset] + stray_bytes + content[offset:]
        assert np.array_equal(decode_pixels(padded), expected), offset


@pytest.mark.parametrize("options", ENCODINGS)
@pytest.mark.parametrize("ending", [b"", b"\xff", bytes(500)])
def test_missing_end_marker_is_ignored(options, ending):
    content = encode_noise(options)
    assert np.array_equal(decode_pixels(content[:-2] + ending), decode_pixels(content))


@pytest.mark.parametrize("options", ENCODINGS)
@pytest.mark.parametrize("ending", [b"", b"\xff\xd9", bytes(9000)])
def test_missing_data_is_rejected_behind_another_warning(options, ending):
    content = encode_noise(options).replace(b"\xff\xdb", b"ab\xff\xdb")
    # Two zero bytes are valid data for the last chroma blocks.
    max_offset = len(content) - (100 if ending.startswith(b"\0") else 4)
    random_offsets = random.Random(0).sample(range(max_offset), 20)
    for offset in [*find_marker_offsets(content)[:-1], *random_offsets, max_offset]:
        with pytest.raises(PhotoError):
            decode_pixels(content[:offset] + ending)


def test_missing_restart_interval_is_rejected():
    content = encode_noise({"restart_marker_blocks": 2})
    with pytest.raises(PhotoError):
        decode_pixels(
            content[: content.index(b"\xff\xd1")] + content[content.index(b"\xff\xd2") : -2]
        )
