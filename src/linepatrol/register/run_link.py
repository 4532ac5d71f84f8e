"""The pointer from a run to the workspace that it was last added to."""

import os
from contextlib import suppress
from pathlib import Path

from linepatrol.storage.register.store import REGISTER_FILENAME
from linepatrol.utils.filesystem import write_bytes_atomically

_POINTER_FILENAME = ".workspace"


def link_run(run_directory: Path, workspace: Path) -> None:
    with suppress(OSError):  # A read-only run gets no new reports either.
        pointer = os.fsencode(workspace.resolve())
        write_bytes_atomically(run_directory / _POINTER_FILENAME, pointer, sync=False)


def list_candidate_workspaces(run_directory: Path) -> list[Path]:
    """Return the workspaces that may hold the run: the linked one, then those above it."""
    directories = [*run_directory.resolve().parents]
    with suppress(OSError):
        directories.insert(0, Path(os.fsdecode((run_directory / _POINTER_FILENAME).read_bytes())))
    return [path for path in dict.fromkeys(directories) if (path / REGISTER_FILENAME).is_file()]
