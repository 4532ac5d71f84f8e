"""`CameraConfigFile`: cameras.toml as a page edits it, with confined paths and coded errors."""

import os
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from linepatrol.monitoring.config import CAMERA_PLACEHOLDER, is_url, parse_host
from linepatrol.monitoring.config_editor import ConfigEditor, RedactedConfig, Settings
from linepatrol.monitoring.delivery.transport import create_tls_context, parse_url
from linepatrol.monitoring.sources.camera_pattern import CameraPattern, get_literal_prefix
from linepatrol.server.schemas.camera_config import (
    CameraConfigView,
    CameraSettings,
    ConfiguredCamera,
    DetectionSettings,
    SiteSettings,
    WatchableClass,
)
from linepatrol.structures.class_metadata import (
    ClassMetadata,
    build_class_name_lookup,
    normalize_class_name,
)
from linepatrol.utils.coded_errors import CodedError
from linepatrol.utils.confinement import require_inside_roots
from linepatrol.utils.errors import RefusedError

_SCHEMES_BY_KEY = {
    "source": ("rtsp", "rtsps"),
    "webhook": ("http", "https"),
    "proxy": ("http",),
    "mqtt": ("mqtt", "mqtts"),
}


class CameraConfigFile:
    """A new path must lie under `roots`. No message quotes a URL, which may hold a password.

    The last camera can be removed only if `stop_watch` is given, because `watch` would keep it.
    """

    def __init__(
        self,
        path: Path,
        run_directory: Path,
        classes: Mapping[str, ClassMetadata],
        roots: Sequence[Path],
        stop_watch: Callable[[], None] | None = None,
    ) -> None:
        self._path = path
        self._classes = classes
        self._roots = roots
        self._stop_watch = stop_watch
        self._editor = ConfigEditor(path, run_directory, classes, may_be_empty=bool(stop_watch))

    def build_view(self) -> CameraConfigView:
        config = self._editor.read_config()
        return CameraConfigView(
            version=config.version,
            path=str(self._path),
            classes=[
                WatchableClass(name=name, display=metadata.display, is_default=metadata.is_finding)
                for name, metadata in self._classes.items()
            ],
            settings=SiteSettings(**config.settings),
            defaults=DetectionSettings(**self._resolve_labels(config.defaults)),
            cameras=[
                ConfiguredCamera(
                    name=name, settings=CameraSettings(**self._resolve_labels(settings))
                )
                for name, settings in config.cameras.items()
            ],
        )

    def add_camera(self, version: str, name: str, settings: Settings) -> None:
        if name in self._read_version(version).cameras:
            raise CodedError(
                "camera_name_in_use", f"Camera '{name}' exists. Pass another name.", name=name
            )
        self.update_camera(version, name, settings)

    def update_camera(self, version: str, name: str, changes: Settings) -> None:
        self._validate_changes(changes, self._read_version(version).cameras.get(name, {}))
        self._editor.update_camera(version, name, changes)

    def remove_camera(self, version: str, name: str) -> None:
        config = self._read_version(version)
        self._require_camera(config.cameras.keys() - {name}, config.settings.get("discover"))
        self._stop_watch_if_empty(self._editor.remove_camera(version, name))

    def update_defaults(self, version: str, changes: Settings) -> None:
        self._read_version(version)
        self._editor.update_defaults(version, changes)

    def update_settings(self, version: str, changes: Settings) -> None:
        config = self._read_version(version)
        self._require_camera(config.cameras, {**config.settings, **changes}.get("discover"))
        self._validate_changes(changes, config.settings)
        self._stop_watch_if_empty(self._editor.update_settings(version, changes))

    def _require_camera(self, camera_names: Collection[str], patterns: list[str] | None) -> None:
        if not (camera_names or patterns or self._stop_watch):
            raise CodedError(
                "camera_required", "The change would leave no camera. Add another first."
            )

    def _stop_watch_if_empty(self, config: RedactedConfig) -> None:
        if self._stop_watch and not (config.cameras or config.settings.get("discover")):
            self._stop_watch()

    def _read_version(self, version: str) -> RedactedConfig:
        if (config := self._editor.read_config()).version != version:
            raise CodedError(
                "camera_config_conflict",
                f"File '{self._path}' has changed since it was read. Reload the settings.",
            )
        return config

    def _resolve_labels(self, settings: dict[str, Any]) -> dict[str, Any]:
        """Replace display names, which a hand-written file may use, with labels."""
        label_by_name = build_class_name_lookup(self._classes)

        def get_label(name: str) -> str:
            return label_by_name.get(normalize_class_name(name), name)

        thresholds = settings.get("thresholds", {})
        return settings | {
            "classes": [*map(get_label, settings.get("classes", []))] or None,
            "thresholds": {get_label(name): value for name, value in thresholds.items()} or None,
        }

    def _validate_changes(self, changes: Settings, previous: Settings) -> None:
        for key, value in changes.items():
            if value is None or value == previous.get(key):
                continue
            if key == "discover":
                for pattern in {*value}.difference(previous.get(key, [])):
                    self._validate_pattern(pattern)
            elif key == "ca_file":
                self._validate_certificate(value)
            elif key == "source" and not is_url(value):
                self._resolve_path(value)
            elif key in _SCHEMES_BY_KEY:
                _validate_url(key, value)

    def _resolve_path(self, text: str | Path) -> Path:
        if not text or not str(text).isprintable():
            raise CodedError(
                "invalid_request", f"Path {text!r} is invalid. Correct it.", field="path"
            )
        require_inside_roots(path := self._path.parent / text, self._roots)
        if not os.path.exists(path):  # noqa: PTH110  # It never raises, even for a long name.
            raise CodedError(
                "path_not_found", f"Path '{path}' does not exist. Choose another.", path=str(path)
            )
        return path

    def _validate_certificate(self, text: str) -> None:
        path = self._resolve_path(text)
        try:
            create_tls_context(path)
        except RefusedError as error:
            raise CodedError("certificate_invalid", str(error), path=text) from error

    def _validate_pattern(self, pattern: str) -> None:
        prefix = get_literal_prefix(Path(pattern))
        self._resolve_path(prefix)
        directories: dict[str, list[Path]] = {}
        has_placeholder = pattern.count(CAMERA_PLACEHOLDER) == 1
        if has_placeholder and ".." not in Path(pattern).parts[len(prefix.parts) :]:
            directories = CameraPattern(str(self._path.parent / pattern)).discover_directories()
        if not directories:
            raise CodedError(
                "camera_pattern_invalid",
                f"No directory matches the pattern '{pattern}'. Check the path, and write "
                f"{CAMERA_PLACEHOLDER} once for the name of each camera's directory.",
                pattern=pattern,
            )
        for path in (path for paths in directories.values() for path in paths):
            require_inside_roots(path, self._roots)


def _validate_url(key: str, url: str) -> None:
    schemes = _SCHEMES_BY_KEY[key]
    if key == "source":  # The login and the path of a stream may contain any character.
        url = f"{url.partition('://')[0]}://{'camera' if parse_host(url) else ''}"
    try:
        parse_url(key, url, schemes)
    except RefusedError as error:
        raise CodedError(
            "url_invalid", str(error), schemes=", ".join(f"{name}://" for name in schemes)
        ) from None
