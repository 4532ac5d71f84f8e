"""Discovery of the camera directories that match a path pattern."""

import glob
import re
from collections.abc import Iterable
from itertools import takewhile
from pathlib import Path

from linepatrol.media.discovery import is_system_name
from linepatrol.monitoring.config import CAMERA_PLACEHOLDER
from linepatrol.utils.errors import RefusedError
from linepatrol.utils.text import sanitize_text


class CameraPattern:
    """A path in which `*` matches any part of a directory name, and `{camera}` a camera's name."""

    def __init__(self, pattern: str) -> None:
        self._parts = parts = Path(pattern).absolute().parts
        camera_indices = [index for index, part in enumerate(parts) if CAMERA_PLACEHOLDER in part]
        if len(camera_indices) != 1 or "**" in pattern.rstrip("*/\\"):
            raise RefusedError(
                f"Pattern '{pattern}' must contain {CAMERA_PLACEHOLDER} once, and no '**'. "
                "Correct it. Subdirectories are always searched."
            )
        [self._camera_index] = camera_indices
        self._name_regex = (
            re.escape(parts[self._camera_index])
            .replace(r"\*", ".*?")
            .replace(re.escape(CAMERA_PLACEHOLDER), "(.+)")
        )
        self._glob = "/".join(
            glob.escape(part).replace("[*]", "*").replace(CAMERA_PLACEHOLDER, "*")
            for part in parts[1:]
            if part != "**"
        )

    def discover_directories(self) -> dict[str, list[Path]]:
        """Return the existing directories that match, by camera name."""
        directories_by_camera: dict[str, list[Path]] = {}
        for path in sorted(Path(self._parts[0]).glob(self._glob)):
            # The user may name a hidden directory, but no wildcard matches one.
            has_system_name = any(is_system_name(x) for x in path.parts if x not in self._parts)
            if (name := self._parse_name(path)) and not has_system_name and path.is_dir():
                directories_by_camera.setdefault(name, []).append(path)
        return directories_by_camera

    def match_camera_names(self, directories: Iterable[Path]) -> set[str]:
        """Return the cameras to which `directories` belong, whether or not they exist."""
        matches = (
            path
            for directory in directories
            for path in (directory, *directory.parents)
            if path.full_match(Path(self._parts[0], self._glob))
        )
        return {*filter(None, map(self._parse_name, matches))}

    def _parse_name(self, path: Path) -> str | None:
        match = re.fullmatch(self._name_regex, path.parts[self._camera_index])
        return sanitize_text(match[1]) if match else None


def get_literal_prefix(pattern: Path) -> Path:
    """Return the directories of `pattern` before its first wildcard."""
    return Path(*takewhile(lambda x: "*" not in x and CAMERA_PLACEHOLDER not in x, pattern.parts))
