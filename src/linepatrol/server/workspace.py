"""`Workspace`: the directories in which the application keeps runs, uploads and models."""

import os
from collections.abc import Collection, Iterable
from itertools import count
from pathlib import Path
from urllib.parse import quote, unquote_to_bytes

from linepatrol.jobs.watch_service import WatchService
from linepatrol.media.discovery import create_output_directory
from linepatrol.storage.run_store import RUN_FILENAME
from linepatrol.utils.coded_errors import CodedError
from linepatrol.utils.confinement import require_inside_roots
from linepatrol.utils.errors import RefusedError
from linepatrol.utils.filesystem import validate_output_directory
from linepatrol.utils.text import sanitize_file_name


class Workspace:
    """`roots` are the directories whose files a client may list and inspect."""

    def __init__(self, directory: Path, roots: Iterable[Path]) -> None:
        validate_output_directory(directory)
        if (directory / RUN_FILENAME).exists():
            raise RefusedError(
                f"Directory '{directory}' is a run, not a workspace. "
                "Open it with `linepatrol review`, or pass another directory."
            )
        self.roots = resolve_roots(roots)
        self.directory = directory.resolve()
        self.runs_directory = self.directory / "runs"
        self.uploads_directory = self.directory / "uploads"
        self.models_directory = self.directory / "models"
        self.readable_directories = [*self.roots, self.uploads_directory]
        for path in (self.runs_directory, self.uploads_directory):
            create_output_directory(path)  # Inspecting a parent directory then skips them.

    def list_run_directories(self) -> list[Path]:
        paths = [*self.runs_directory.glob(f"*/{RUN_FILENAME}")]
        paths += WatchService(self.directory).run_directory.glob(RUN_FILENAME)
        return sorted(path.parent.resolve() for path in paths)

    def choose_run_directory(
        self, name: str, is_name_required: bool, reserved: Collection[Path]
    ) -> Path:
        """Return the directory for a new run. A used `name` that is not required gets a number."""
        name = sanitize_file_name(name)
        names = (name if index == 1 else f"{name}-{index}" for index in count(1))
        paths = (self.runs_directory / candidate for candidate in names)
        path = next(p for p in paths if p not in reserved and not (p / RUN_FILENAME).exists())
        if is_name_required and path.name != name:
            raise CodedError(
                "run_name_in_use",
                f"The workspace has a run '{name}'. Choose another name, or add to it.",
                name=name,
            )
        return path

    def resolve_path_id(self, path_id: str) -> Path:
        """Return the existing path that `encode_path_id` encoded, if a client may read it."""
        try:
            path = Path(os.fsdecode(unquote_to_bytes(path_id)))
            require_inside_roots(path, self.readable_directories)
        except ValueError:  # It holds a NUL character or a surrogate.
            raise CodedError(
                "invalid_request", f"Path {path_id!r} is invalid. Choose another.", field="path"
            ) from None
        if not path.exists():
            raise CodedError(
                "path_not_found", f"Path '{path}' does not exist. Choose another.", path=str(path)
            )
        return path.resolve()


def resolve_roots(roots: Iterable[Path]) -> list[Path]:
    resolved_roots = list(dict.fromkeys(root.resolve() for root in roots))
    for root in resolved_roots:
        if not root.is_dir():
            raise RefusedError(f"Option --root is '{root}', which is no directory. Check it.")
    return resolved_roots


def encode_path_id(path: Path) -> str:
    """Percent-encode `path`, whose name need not be valid Unicode."""
    return quote(os.fsencode(path))
