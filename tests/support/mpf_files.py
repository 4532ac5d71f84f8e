"""Writing JPEG files with embedded previews in the Multi-Picture Format, as DJI cameras do."""

import struct

_PRIMARY_IMAGE_ATTRIBUTES, _PREVIEW_ATTRIBUTES = 0xA0030000, 0x40010001
_INDEX_SIZE = 50  # The TIFF header and an IFD of three tags.


def embed_previews(main_image, *previews):
    """Return the JPEG `main_image` with an MPF index, followed by the JPEG `previews`."""
    offset = 2
    while main_image[offset + 1] in (0xE0, 0xE1):  # The index follows JFIF, EXIF and XMP.
        offset += 2 + int.from_bytes(main_image[offset + 2 : offset + 4])
    image_count = 1 + len(previews)
    segment_length = 6 + _INDEX_SIZE + 16 * image_count
    end = len(main_image) + 2 + segment_length
    entries = struct.pack("<III4x", _PRIMARY_IMAGE_ATTRIBUTES, end, 0)
    for preview in previews:
        entries += struct.pack("<III4x", _PREVIEW_ATTRIBUTES, len(preview), end - offset - 8)
        end += len(preview)
    index = b"".join(
        [
            struct.pack("<4sIH", b"II*\0", 8, 3),
            struct.pack("<HHI4s", 0xB000, 7, 4, b"0100"),
            struct.pack("<HHII", 0xB001, 4, 1, image_count),
            struct.pack("<HHII4x", 0xB002, 7, len(entries), _INDEX_SIZE),
        ]
    )
    segment = b"\xff\xe2" + segment_length.to_bytes(2) + b"MPF\0" + index + entries
    return b"".join([main_image[:offset], segment, main_image[offset:], *previews])
