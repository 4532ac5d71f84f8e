import io
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image
from PIL.ExifTags import IFD, Base

from linepatrol import PhotoError
from linepatrol.media.image_io import read_photo
from linepatrol.media.partial_decoding import read_photo_windows
from support.mpf_files import embed_previews

PREVIEW_WH, MAIN_SHAPE = (400, 300), (450, 600, 3)  # The main image is decoded at half scale.
MIN_LONG_SIDE = 360


def create_scene(seed=0):
    rng = np.random.default_rng(seed)
    colors = rng.integers(60, 200, (30, 40, 3), np.uint8)
    pixels = cv2.resize(colors, (1200, 900), interpolation=cv2.INTER_CUBIC)
    return cv2.add(pixels, rng.integers(0, 16, pixels.shape, np.uint8))


def encode(pixels, size_wh=None, **options):
    if size_wh:
        pixels = cv2.resize(pixels, size_wh, interpolation=cv2.INTER_AREA)
    Image.fromarray(pixels).save(buffer := io.BytesIO(), "JPEG", quality=90, **options)
    return buffer.getvalue()


def build_exif(tags):
    exif = Image.Exif()
    exif.update(tags)
    return exif


def decode(content, min_long_side=MIN_LONG_SIDE):
    return read_photo(Path("a.jpg"), min_long_side, content, allow_preview=True)


def paint_rectangle(pixels):
    return cv2.rectangle(pixels.copy(), (500, 380), (600, 520), (20, 20, 20), cv2.FILLED)


SCENE = create_scene()
MAIN_IMAGE, PREVIEW = encode(SCENE), encode(SCENE, PREVIEW_WH)
CONTENT = embed_previews(MAIN_IMAGE, PREVIEW)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"subsampling": "4:2:2"},
        {"subsampling": "4:4:4", "optimize": True},
        {"restart_marker_rows": 1},
        {"restart_marker_blocks": 7},
        {"exif": build_exif({Base.Model: "ILCE-7RM3", Base.Software: "ILCE-7RM3 Version 1.0"})},
    ],
)
def test_matching_preview_replaces_main_image(options):
    photo = decode(embed_previews(encode(SCENE, **options), PREVIEW))
    assert photo.size_wh == (1200, 900)
    assert np.array_equal(photo.pixels, decode(PREVIEW).pixels)


def test_preview_needs_permission_and_enough_pixels():
    assert read_photo(Path("a.jpg"), MIN_LONG_SIDE, CONTENT).pixels.shape == MAIN_SHAPE
    assert decode(CONTENT, 402).pixels.shape == MAIN_SHAPE
    assert decode(CONTENT, None).pixels.shape == SCENE.shape


def test_smallest_sufficient_preview_is_used():
    larger, smaller = encode(SCENE, (560, 420)), encode(SCENE, (160, 120))
    assert decode(embed_previews(MAIN_IMAGE, larger, PREVIEW, smaller)).pixels.shape[1] == 400


def test_preview_gets_orientation_of_main_image():
    photo = decode(embed_previews(encode(SCENE, exif=build_exif({Base.Orientation: 6})), PREVIEW))
    assert photo.size_wh == (900, 1200)
    assert np.array_equal(photo.pixels, np.rot90(decode(PREVIEW).pixels, -1))


def test_preview_of_another_aspect_ratio_is_mapped_or_ignored():
    small = cv2.resize(SCENE, PREVIEW_WH, interpolation=cv2.INTER_AREA)
    with_bars = decode(embed_previews(MAIN_IMAGE, encode(np.pad(small, ((0,), (66,), (0,))))))
    assert cv2.absdiff(with_bars.pixels, small).mean() < 4
    stretched = decode(embed_previews(MAIN_IMAGE, encode(SCENE, (532, 300))))
    assert stretched.pixels.shape == (300, 532, 3)
    cropped = decode(embed_previews(MAIN_IMAGE, encode(SCENE[112:-112], (532, 300))))
    assert cropped.pixels.shape == MAIN_SHAPE


@pytest.mark.parametrize("options", [{}, {"restart_marker_rows": 1}])
@pytest.mark.parametrize(
    "edit",
    [
        np.fliplr,
        np.flipud,
        paint_rectangle,
        lambda pixels: np.rot90(pixels, 2),
        lambda pixels: cv2.resize(pixels[:-45, :-60], (1200, 900)),
        lambda pixels: pixels + 20,
        lambda pixels: create_scene(seed=1),
    ],
)
def test_stale_preview_is_ignored_although_index_is_valid(edit, options):
    assert (
        decode(embed_previews(encode(edit(SCENE), **options), PREVIEW)).pixels.shape == MAIN_SHAPE
    )


@pytest.mark.parametrize(
    "options",
    [
        {"exif": build_exif({Base.Software: "GIMP 3.0"})},
        {"exif": build_exif({IFD.Exif: {Base.ExifImageWidth: 4000}})},
        {"exif": build_exif({Base.DateTime: "2", IFD.Exif: {Base.DateTimeOriginal: "1"}})},
        {"xmp": b"<xmpMM:History/>"},
        {"progressive": True},
    ],
)
def test_preview_is_ignored_after_an_editor_saved_the_file(options):
    assert decode(embed_previews(encode(SCENE, **options), PREVIEW)).pixels.shape == MAIN_SHAPE


@pytest.mark.parametrize(
    "content",
    [
        CONTENT[:-100],
        CONTENT[: -len(PREVIEW)],
        CONTENT[: -len(PREVIEW)] + bytes(2) + PREVIEW,
        embed_previews(MAIN_IMAGE, PREVIEW[:-500]),
        embed_previews(MAIN_IMAGE, PREVIEW[:2] + PREVIEW[20:]),
        embed_previews(MAIN_IMAGE, encode(SCENE[..., 1], PREVIEW_WH)),
    ],
    ids=["truncated", "removed", "moved", "corrupt", "other encoder", "gray"],
)
def test_unusable_preview_leaves_main_image_readable(content):
    assert np.array_equal(decode(content).pixels, decode(MAIN_IMAGE).pixels)


@pytest.mark.parametrize(
    "content",
    [
        CONTENT[: len(MAIN_IMAGE) // 2],
        CONTENT[:20_000] + CONTENT[24_000:],
        embed_previews(MAIN_IMAGE[:-3000], PREVIEW),
        embed_previews(MAIN_IMAGE[:-3000] + b"\xff\xd9", PREVIEW),
        embed_previews(MAIN_IMAGE[:20_000] + bytes(8000) + MAIN_IMAGE[28_000:], PREVIEW),
    ],
    ids=["truncated", "gap", "no end marker", "early end marker", "zero fill"],
)
def test_damaged_main_image_is_refused_despite_preview(content):
    with pytest.raises(PhotoError, match="corrupt or truncated"):
        decode(content)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_corrupt_index_never_gives_other_pixels():
    expected = decode(CONTENT).pixels, decode(MAIN_IMAGE).pixels
    start = CONTENT.index(b"MPF\0") + 4
    for offset in range(start, start + 82, 2):
        pixels = decode(CONTENT[:offset] + b"\x7f" + CONTENT[offset + 1 :]).pixels
        assert any(np.array_equal(pixels, candidate) for candidate in expected), offset


def test_dji_photo_whose_preview_was_removed_is_read(shared_directory):
    path = shared_directory / "files/camera/DJI_0025.JPG"
    assert read_photo(path, 960, allow_preview=True).pixels.shape == (563, 1000, 3)


@pytest.mark.parametrize(("orientation", "factor"), [(1, 1), (1, 2), (3, 1), (6, 2), (8, 1)])
def test_windows_equal_those_of_a_complete_decoding(orientation, factor):
    content = encode(SCENE, exif=build_exif({Base.Orientation: orientation}))
    expected = read_photo(Path("a.jpg"), 1200 / factor, content).pixels
    windows = np.array([[100, 300, 300, 500], [400, 200, 500, 300]])
    pixels = read_photo_windows(Path("a.jpg"), 1200 / factor, [*windows], content).pixels
    assert not np.array_equal(pixels, expected)
    for x0, y0, x1, y1 in windows // factor:
        assert np.array_equal(pixels[y0:y1, x0:x1], expected[y0:y1, x0:x1])
