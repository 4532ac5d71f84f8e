"""Decoding and sanitizing users' text."""

import json
import re
from collections.abc import Sequence
from pathlib import Path

from linepatrol.utils.errors import FileError
from linepatrol.utils.legacy_encodings import identify_legacy_encoding

_MAX_LISTED_NAMES = 5
_MAX_FILE_NAME_LENGTH = 60
_WINDOWS_RESERVED_NAME_PATTERN = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)


def read_text(path: Path, max_size_mb: int) -> str:
    """Read a text file of at most `max_size_mb`, in an encoding that `decode_text` accepts."""
    validate_file_size(path, max_size_mb)
    return decode_text(path.read_bytes(), path)


def validate_file_size(path: Path, max_size_mb: int) -> None:
    if (size_mb := path.stat().st_size / 1e6) > max_size_mb:
        raise FileError(
            path,
            f"File size of {size_mb:.1f} MB exceeds the limit of {max_size_mb} MB. "
            "Split or remove the file.",
        )


def decode_text(content: bytes, path: Path) -> str:
    """Decode UTF-8, UTF-16 or an identified legacy encoding. `path` only appears in the error."""
    encoding: str = json.detect_encoding(content)  # By a byte-order mark or by zero bytes.
    if encoding == "utf-8":
        encoding = identify_legacy_encoding(content) or encoding
    try:
        return content.decode(encoding)
    except UnicodeError as error:
        raise FileError(
            path, "File is not UTF-8, UTF-16 or unambiguous GBK text. Save it as UTF-8."
        ) from error


def format_name_list(names: Sequence[object]) -> str:
    """Join the first few of `names`, and count the others."""
    listed_names, other_count = names[:_MAX_LISTED_NAMES], len(names) - _MAX_LISTED_NAMES
    return ", ".join(map(str, listed_names)) + (
        f" and {other_count} more" if other_count > 0 else ""
    )


def sanitize_text(text: object) -> str:
    """Replace what XML cannot hold, such as control characters and surrogates, with U+FFFD."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]", "\ufffd", str(text))


def sanitize_file_name(text: str) -> str:
    """Convert `text` to a single path component that is also valid on Windows."""
    name = re.sub(r'[<>:"/\\|?*\t\n]', "_", sanitize_text(text))[:_MAX_FILE_NAME_LENGTH].strip(" .")
    return f"_{name}" if not name or _WINDOWS_RESERVED_NAME_PATTERN.fullmatch(name) else name
