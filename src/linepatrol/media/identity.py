"""Hashing the coded image data of a photo or video, without its metadata."""

import hashlib
import struct
from collections.abc import Buffer, Iterator
from pathlib import Path
from typing import NamedTuple

from PIL import Image, TiffImagePlugin
from PIL.ExifTags import Base

from linepatrol.media.discovery import is_video_file
from linepatrol.media.image_io import open_image, parse_header
from linepatrol.media.jpeg import split_jpeg_segments
from linepatrol.media.video_io import read_coded_data, read_orientation

_PNG_IMAGE_CHUNKS = (b"IHDR", b"PLTE", b"tRNS", b"IDAT")
_WEBP_IMAGE_CHUNKS = (b"VP8 ", b"VP8L", b"ALPH", b"ANMF")
_TIFF_DECODING_TAGS = (Base.ImageWidth, Base.ImageLength, Base.ColorMap, Base.JPEGTables)


class ImageIdentity(NamedTuple):
    digest: str  # SHA-256 of the coded image data. Stored in runs, so it must never change.
    orientation: int  # EXIF orientation, 1 to 8.


def compute_image_identity(path: Path, content: bytes | None = None) -> ImageIdentity:
    """Hash the video or photo at `path`, or a photo's `content`. Raise `PhotoError` on an error."""
    digest = hashlib.sha256()
    if is_video_file(path):
        for packet in read_coded_data(path):
            digest.update(packet)
        return ImageIdentity(digest.hexdigest(), read_orientation(path))
    with open_image(path, content) as image:
        header = parse_header(image)
        for segment in _split_image_data(image, memoryview(content or path.read_bytes())):
            digest.update(segment)
    return ImageIdentity(
        digest.hexdigest(), header.orientation if header.has_orientation_transform else 1
    )


def _split_image_data(image: Image.Image, content: memoryview) -> Iterator[Buffer]:
    if isinstance(image, TiffImagePlugin.TiffImageFile):
        return _split_tiff(image, content)
    splitters = {"JPEG": _split_jpeg, "MPO": _split_jpeg, "PNG": _split_png, "WEBP": _split_webp}
    return splitters[image.format](content) if image.format in splitters else iter([content])


def _split_jpeg(content: memoryview) -> Iterator[Buffer]:
    """Yield the tables, frame header and scans of the first image, and no trailer."""
    for segment in split_jpeg_segments(content):
        if not segment.is_metadata:
            yield from (segment.header, segment.coded_data)


def _split_png(content: memoryview) -> Iterator[Buffer]:
    offset = 8
    while offset + 8 <= len(content):
        length, chunk_type = struct.unpack_from(">I4s", content, offset)
        if chunk_type == b"IEND":
            return
        if chunk_type in _PNG_IMAGE_CHUNKS:
            yield content[offset + 8 : offset + 8 + length]
        offset += length + 12


def _split_webp(content: memoryview) -> Iterator[Buffer]:
    offset = 12
    while offset + 8 <= len(content):
        chunk_type, length = struct.unpack_from("<4sI", content, offset)
        if chunk_type in _WEBP_IMAGE_CHUNKS:
            yield content[offset + 8 : offset + 8 + length]
        offset += 8 + length + length % 2


def _split_tiff(image: TiffImagePlugin.TiffImageFile, content: memoryview) -> Iterator[Buffer]:
    tags = image.tag_v2
    offsets = tags.get(Base.StripOffsets) or tags.get(Base.TileOffsets)
    lengths = tags.get(Base.StripByteCounts) or tags.get(Base.TileByteCounts)
    if not offsets or not lengths:
        yield content
        return
    yield repr([tags.get(tag) for tag in _TIFF_DECODING_TAGS]).encode()
    for offset, length in zip(offsets, lengths, strict=False):
        yield content[offset : offset + length]
