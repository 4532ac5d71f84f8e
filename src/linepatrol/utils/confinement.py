"""Confining paths to the directories that a user has allowed."""

from collections.abc import Iterable
from pathlib import Path

from linepatrol.utils.coded_errors import CodedError


def is_inside_roots(path: Path, roots: Iterable[Path]) -> bool:
    """Return whether `path`, after following symbolic links, is in one of the resolved `roots`."""
    return any(map(path.resolve().is_relative_to, roots))


def require_inside_roots(path: Path, roots: Iterable[Path]) -> None:
    if not is_inside_roots(path, roots):
        raise CodedError(
            "path_outside_roots",
            f"Path '{path}' is or links outside the allowed directories. "
            "Restart the application with a --root that contains its target.",
            path=str(path),
        )
