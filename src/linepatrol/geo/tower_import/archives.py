"""Access to the ZIP archives that XLSX and KMZ files are."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from zipfile import ZipFile

from linepatrol.utils.errors import FileError

_MAX_UNCOMPRESSED_SIZE_MB = 200


@contextmanager
def open_archive(path: Path, format_name: str) -> Iterator[ZipFile]:
    """Open an archive of bounded size. Any error in the block becomes a `FileError`."""
    try:
        with ZipFile(path) as archive:
            size_mb = sum(member.file_size for member in archive.infolist()) / 1e6
            if size_mb > _MAX_UNCOMPRESSED_SIZE_MB:
                raise FileError(
                    path,
                    f"Uncompressed size of {size_mb:.1f} MB exceeds the limit of "
                    f"{_MAX_UNCOMPRESSED_SIZE_MB} MB. Save the list as CSV.",
                )
            yield archive
    except FileError:
        raise
    except Exception as error:  # Neither zipfile nor openpyxl has one exception for a corrupt file.
        cause = str(error).partition("\n")[0]
        raise FileError(
            path, f"File is not valid {format_name} ({cause}). Export it again."
        ) from error
