"""Detection of truncation in the video containers that declare no duration."""

import os
import struct
from pathlib import Path

_SYNC_BYTE = 0x47
# The packet size of each transport stream variant, and the distance from its sync byte to its end.
_PACKET_LAYOUTS = (188, 188), (192, 188), (204, 204)
_TAIL_BYTE_COUNT = 2 * 204
_BOX_HEADER = struct.Struct(">I4s")


def is_container_truncated(path: Path, format_name: str) -> bool:
    """Return whether the file ends inside a packet or a box. `format_name` is FFmpeg's."""
    if format_name == "mpegts":
        return _ends_inside_packet(path)
    return "mp4" in format_name and _ends_inside_box(path)


def _ends_inside_packet(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(max(file.seek(0, os.SEEK_END) - _TAIL_BYTE_COUNT, 0))
        tail = file.read().rjust(_TAIL_BYTE_COUNT, b"\0")
    is_padding = not any(tail)  # Some recorders fill the last block of the file with zeros.
    return not is_padding and not any(
        tail[-sync_offset] == tail[-sync_offset - packet_size] == _SYNC_BYTE
        for packet_size, sync_offset in _PACKET_LAYOUTS
    )


def _ends_inside_box(path: Path) -> bool:
    """Only boxes with video count, because cameras append data that is not a box."""
    file_size, offset, box_type, is_fragmented = path.stat().st_size, 0, b"", False
    with path.open("rb") as file:
        while offset + _BOX_HEADER.size <= file_size:
            file.seek(offset)
            box_size, box_type = _BOX_HEADER.unpack(file.read(_BOX_HEADER.size))
            if box_size == 1:  # A 64-bit size follows.
                box_size = int.from_bytes(file.read(8))
            if box_size < _BOX_HEADER.size:  # A size of 0 extends the box to the end of the file.
                return False
            offset += box_size
            is_fragmented |= box_type == b"moof"
    if offset < file_size:  # Only part of a box header is left.
        return is_fragmented
    # A fragment is a `moof` box followed by an `mdat` box.
    return box_type == b"moof" or (box_type == b"mdat" and offset > file_size)
