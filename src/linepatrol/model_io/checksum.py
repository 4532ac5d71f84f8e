"""The SHA-256 checksum of an ONNX file. Damaged weights would still run, and miss objects."""

import hashlib
from pathlib import Path

from linepatrol.utils.errors import RefusedError

CHECKSUM_KEY = "linepatrol_sha256"

# The protobuf encoding of one more `metadata_props` entry (field 14), up to its value.
_PROTOBUF_ENTRY_PREFIX = b"\x72\x55\x0a\x11" + CHECKSUM_KEY.encode() + b"\x12\x40"
_HEX_DIGEST_LENGTH = 64


def append_checksum(onnx_bytes: bytes) -> bytes:
    return onnx_bytes + _PROTOBUF_ENTRY_PREFIX + hashlib.sha256(onnx_bytes).hexdigest().encode()


def verify_checksum(onnx_bytes: bytes, path: Path) -> None:
    """Raise `RefusedError` on a checksum mismatch. A file without a checksum is accepted."""
    content = onnx_bytes[: -len(_PROTOBUF_ENTRY_PREFIX) - _HEX_DIGEST_LENGTH]
    has_checksum = onnx_bytes.startswith(_PROTOBUF_ENTRY_PREFIX, len(content))
    if has_checksum and append_checksum(content) != onnx_bytes:
        raise RefusedError(
            f"Model file '{path}' is damaged: its checksum does not match. Copy it again or, if "
            f"you edited it on purpose, remove {CHECKSUM_KEY} from its metadata."
        )
