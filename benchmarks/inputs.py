"""Generate flights, labelled datasets and videos of any size from a few real photos."""

import random
import sys
import time
from itertools import cycle, islice
from pathlib import Path

import av
import cv2
import numpy as np
import simplejpeg

from linepatrol.media.discovery import find_photos
from linepatrol.media.image_io import encode_jpeg, read_photo, scale_size_to_long_side
from linepatrol.utils.concurrency import map_in_order

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.mpf_files import embed_previews

FLIGHT_SIZES_WH = (4000, 2250), (5472, 3648), (6000, 4000)  # 9, 20 and 24 MP.
PHOTO_QUALITY, PREVIEW_QUALITY = 93, 92
PREVIEW_SIDE, LARGE_PREVIEW_SIDE = 960, 1616  # Of DJI's cameras, and of Sony's at 24 MP.
SAMPLE_WIDTH, SAMPLE_HEIGHT = 1152, 864
MAX_BOX_SIDE = 200
CLASSES = "insulator", "damper", "spacer", "broken", "flashover", "nest"
FPS = 25
CLIP_FRAME_COUNT = 100
# The DQT marker, a segment length of 67 bytes, and the ID of the 8-bit quantization table 3.
JPEG_DQT_HEADER = b"\xff\xdb\x00\x43\x03"


def make_unique_jpeg(jpeg, index):
    """Return a copy of `jpeg` with the same pixels and an image digest that depends on `index`.

    `inspect` processes each image digest once, and the digest ignores metadata and trailing bytes.
    The index therefore goes into a quantization table. That table comes first, so an image that
    does use table 3 overwrites it.
    """
    return jpeg[:2] + JPEG_DQT_HEADER + b"%064d" % index + jpeg[2:]


def encode_preview(pixels, long_side):
    """Encode a preview with the chroma subsampling of DJI's, and at about its size in bytes."""
    size_wh = scale_size_to_long_side(pixels.shape[1::-1], long_side)
    preview = cv2.resize(pixels, size_wh, interpolation=cv2.INTER_AREA)
    return simplejpeg.encode_jpeg(preview, quality=PREVIEW_QUALITY, colorsubsampling="422")


def enlarge_flight_sources(source_paths, output_directory):
    """Return `source_paths`, and new photos of the sizes in `FLIGHT_SIZES_WH`.

    These are cropped or extended by reflection. Resizing would change the detail per pixel, on
    which the decoding time depends.
    """
    output_directory.mkdir()
    new_paths = [output_directory / f"{index}.jpg" for index in range(len(FLIGHT_SIZES_WH))]
    for path, source_path, (width, height) in zip(new_paths, cycle(source_paths), FLIGHT_SIZES_WH):
        pixels = read_photo(source_path).pixels[:height, :width]
        margins = 0, height - pixels.shape[0], 0, width - pixels.shape[1]
        pixels = cv2.copyMakeBorder(pixels, *margins, cv2.BORDER_REFLECT)
        path.write_bytes(encode_jpeg(pixels, PHOTO_QUALITY))
    return [*source_paths, *new_paths]


def make_flight(source_paths, photo_count, output_directory, preview_fraction=0):
    """Write `photo_count` unique copies of the source JPEGs, in one subdirectory per resolution.

    `preview_fraction` of the copies of each source get an embedded preview.
    """
    for source_index, source_path in enumerate(source_paths):
        photo, jpeg = read_photo(source_path, LARGE_PREVIEW_SIDE), source_path.read_bytes()
        is_largest = photo.size_wh == FLIGHT_SIZES_WH[-1]
        preview = encode_preview(photo.pixels, LARGE_PREVIEW_SIDE if is_largest else PREVIEW_SIDE)
        directory = output_directory / "{}x{}".format(*photo.size_wh)
        for copy_index, index in enumerate(range(source_index, photo_count, len(source_paths))):
            content = make_unique_jpeg(jpeg, index)
            if int((copy_index + 1) * preview_fraction) > int(copy_index * preview_fraction):
                content = embed_previews(content, preview)
            directory.mkdir(parents=True, exist_ok=True)
            (directory / f"{index:05}.jpg").write_bytes(content)
    return output_directory


def make_voc_xml(rng):
    """Return a VOC annotation with five random boxes."""
    corners = [
        (rng.randrange(SAMPLE_WIDTH - MAX_BOX_SIDE), rng.randrange(SAMPLE_HEIGHT - MAX_BOX_SIDE))
        for _ in range(5)
    ]
    objects = "".join(
        f"<object><name>{rng.choice(CLASSES)}</name><pose>Unspecified</pose>"
        f"<truncated>0</truncated><difficult>0</difficult><bndbox><xmin>{x}</xmin><ymin>{y}</ymin>"
        f"<xmax>{x + rng.randrange(9, MAX_BOX_SIDE)}</xmax>"
        f"<ymax>{y + rng.randrange(9, MAX_BOX_SIDE)}</ymax></bndbox></object>\n"
        for x, y in corners
    )
    size = f"<width>{SAMPLE_WIDTH}</width><height>{SAMPLE_HEIGHT}</height><depth>3</depth>"
    return f"<annotation>\n<size>{size}</size>\n{objects}</annotation>\n"


def read_source_images(directory):
    """Return the RGB arrays of at most 100 photos that are larger than a dataset sample."""
    images = (read_photo(path).pixels for path in find_photos(directory))
    large_images = (i for i in images if i.shape[0] > SAMPLE_HEIGHT and i.shape[1] > SAMPLE_WIDTH)
    return list(islice(large_images, 100))


def crop_randomly(image, width, height, rng):
    y, x = rng.randrange(image.shape[0] - height), rng.randrange(image.shape[1] - width)
    return image[y : y + height, x : x + width]


def make_dataset(source_images, photo_count, output_directory):
    """Write a VOC dataset of 2x2 mosaics, so that no photo is a duplicate. 20% are validation."""

    def write_sample(index):
        rng = random.Random(index)
        crops = [
            crop_randomly(image, SAMPLE_WIDTH // 2, SAMPLE_HEIGHT // 2, rng)
            for image in rng.choices(source_images, k=4)
        ]
        mosaic = np.vstack([np.hstack(crops[:2]), np.hstack(crops[2:])])
        split_directory = output_directory / ("val" if index % 5 == 0 else "train")
        split_directory.mkdir(parents=True, exist_ok=True)
        (split_directory / f"{index:05}.jpg").write_bytes(encode_jpeg(mosaic, quality=90))
        (split_directory / f"{index:05}.xml").write_text(make_voc_xml(rng))

    list(map_in_order(write_sample, range(photo_count)))
    return output_directory


def make_clip(
    photo_path, output_path, size_wh, is_panning=False, motion_frame_count=CLIP_FRAME_COUNT
):
    """Write an H.264 clip of a photo with sensor noise.

    Two small objects move across its first `motion_frame_count` frames.
    """
    background = cv2.resize(read_photo(photo_path).pixels, size_wh, interpolation=cv2.INTER_AREA)
    noise = np.random.default_rng(0).integers(0, 5, (5, *background.shape), np.uint8)
    width, height = size_wh
    object_axes = width // 110, width // 300
    options = {"preset": "veryfast", "b": str(2 * width * height), "bf": "0", "g": str(2 * FPS)}
    with av.open(output_path, "w") as container:
        stream = container.add_stream("h264", FPS, options, width=width, height=height)
        for index in range(CLIP_FRAME_COUNT):
            pixels = cv2.add(np.roll(background, 8 * index * is_panning, axis=1), noise[index % 5])
            for y in (height // 8, height // 3) if index < motion_frame_count else ():
                center = y + index * width // 160, y
                cv2.ellipse(pixels, center, object_axes, 20, 0, 360, (20, 20, 20), cv2.FILLED)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, format="rgb24")))
        container.mux(stream.encode(None))
    return output_path


def loop_clip(clip_path, destination, frame_count, stop_event=None, **open_options):
    """Repeat the packets of a clip to the path or URL `destination`, without re-encoding.

    With `stop_event`, write in real time, as a camera does, and stop when the event is set.
    If `frame_count` is None, only the event stops it.
    """
    with av.open(clip_path) as source, av.open(destination, "w", **open_options) as output:
        stream = output.add_stream_from_template(source.streams.video[0])
        time_base = source.streams.video[0].time_base
        packets = [(bytes(p), p.is_keyframe) for p in source.demux() if p.size]
        start_time = time.monotonic()
        for index, (payload, is_keyframe) in enumerate(islice(cycle(packets), frame_count)):
            packet = av.Packet(payload)
            packet.stream, packet.time_base, packet.is_keyframe = stream, time_base, is_keyframe
            packet.pts = packet.dts = round(index / FPS / time_base)
            output.mux(packet)
            if stop_event and stop_event.wait(start_time + index / FPS - time.monotonic()):
                break
    return destination
