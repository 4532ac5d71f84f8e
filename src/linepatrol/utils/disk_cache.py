"""A size-limited directory of files in the user's cache directory."""

import zlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_cache_path

from linepatrol.utils.filesystem import write_bytes_atomically

_CHECKSUM_BYTES = 4


@dataclass(frozen=True)
class DiskCache:
    """Ignores I/O errors, because a full or unwritable cache only costs time."""

    name: str
    max_bytes: int

    @property
    def directory(self) -> Path:
        return user_cache_path("linepatrol", appauthor=False) / self.name

    def read_file(self, file_name: str) -> bytes | None:
        """Return None if the file is missing, or damaged, as a power failure can leave it."""
        path, stored = self.directory / file_name, b""
        with suppress(OSError):
            stored = path.read_bytes()
            path.touch()  # Eviction goes by modification time.
        content, checksum = stored[:-_CHECKSUM_BYTES], stored[-_CHECKSUM_BYTES:]
        return content if checksum == _compute_checksum(content) else None

    def write_file(self, file_name: str, content: bytes) -> None:
        with suppress(OSError):
            self.directory.mkdir(mode=0o700, parents=True, exist_ok=True)
            stored = content + _compute_checksum(content)
            write_bytes_atomically(self.directory / file_name, stored, sync=False)

    def evict_files(self) -> None:
        """Delete the least recently used files that exceed `max_bytes`."""
        with suppress(OSError):  # Another process may be evicting too.
            statuses = {path: path.stat() for path in self.directory.iterdir()}
            total_bytes = 0
            for path in sorted(statuses, key=lambda path: -statuses[path].st_mtime):
                total_bytes += statuses[path].st_size
                if total_bytes > self.max_bytes:
                    path.unlink()


def _compute_checksum(content: bytes) -> bytes:
    return zlib.crc32(content).to_bytes(_CHECKSUM_BYTES)
