"""Monitoring configuration, from cameras.toml or from a single source."""

import os
import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import BeforeValidator, Field, NonNegativeFloat, PositiveFloat

from linepatrol.monitoring.zones import CameraZones, NondegeneratePolygon
from linepatrol.structures.class_metadata import (
    ClassMetadata,
    build_class_name_lookup,
    normalize_class_name,
)
from linepatrol.utils.config import StrictModel
from linepatrol.utils.errors import RefusedError
from linepatrol.utils.text import sanitize_text

type SourceKind = Literal["stream", "file", "stills"]

CAMERA_PLACEHOLDER = "{camera}"

_BUNDLED_DEFAULTS_PATH = Path(__file__).parents[1] / "bundled" / "watch.toml"


class CameraConfig(CameraZones):
    zones: list[NondegeneratePolygon] = []
    ignore: list[NondegeneratePolygon] = []
    source: str | None = Field(default=None, repr=False)  # None for a discovered camera.
    ca_file: str | None = None  # For rtsps://. None for the system's certificates.
    classes: list[str] | None = None  # None for all classes that are not components.
    transient: list[str] | None = None  # None for the bundled list, as for the next.
    moving: list[str] | None = None
    thresholds: dict[str, Annotated[float, Field(gt=0, le=1)]] = {}
    dwell: NonNegativeFloat = 0  # In seconds, as are `cooldown` and `silence`.
    cooldown: NonNegativeFloat = 30
    silence: PositiveFloat | None = None
    fps: NonNegativeFloat | None = None  # 0 for every frame.

    def merge_defaults(self, defaults: CameraConfig) -> CameraConfig:
        """Return `defaults`, overridden by the fields that were set explicitly on this instance."""
        return defaults.model_copy(
            update={name: getattr(self, name) for name in self.model_fields_set}
        )

    def resolve_classes(
        self, camera_name: str, classes: Mapping[str, ClassMetadata]
    ) -> dict[str, float | None]:
        """Return the labels to monitor, each with its threshold, or None for the model's."""
        labels = (
            [label for label, metadata in classes.items() if metadata.is_finding]
            if self.classes is None
            else [_resolve_label(name, camera_name, classes) for name in self.classes]
        )
        thresholds = {
            _resolve_label(name, camera_name, classes): threshold
            for name, threshold in self.thresholds.items()
        }
        if not labels:
            raise RefusedError(
                f"The settings of '{camera_name}' select no class to detect. "
                "List some in 'classes'."
            )
        return {label: thresholds.get(label) for label in labels}

    def resolve_labels(
        self,
        key: Literal["transient", "moving"],
        camera_name: str,
        classes: Mapping[str, ClassMetadata],
    ) -> set[str]:
        """Return the labels that the setting `key` lists, or else those of its default."""
        if (names := getattr(self, key)) is not None:
            return {_resolve_label(name, camera_name, classes) for name in names}
        label_by_name = build_class_name_lookup(classes)
        names = getattr(_read_bundled_defaults(), key)
        return {label_by_name[name] for name in names if name in label_by_name}


class MonitoringConfig(StrictModel):
    webhook: str | None = Field(default=None, repr=False)
    proxy: str | None = Field(default=None, repr=False)  # For the webhook.
    mqtt: str | None = Field(default=None, repr=False)
    ca_file: str | None = None  # For the webhook and MQTT.
    quota_mb: PositiveFloat = 2000
    discover: Annotated[
        list[str], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
    ] = []
    defaults: CameraConfig = CameraConfig()
    cameras: dict[str, CameraConfig] = {}

    @classmethod
    def from_source(cls, source: str) -> Self:
        """Build the configuration for a TOML file, a directory pattern or one camera's source."""
        if is_config_file(source):
            (config := cls.from_toml(path := Path(source))).require_sources(path)
            return config.resolve_paths(path)
        if CAMERA_PLACEHOLDER in source and not is_url(source):
            return cls(discover=[source])
        return cls(cameras={_derive_camera_name(source): CameraConfig(source=source)})

    def require_sources(self, config_path: Path) -> None:
        if not self.discover and not self.cameras:
            raise RefusedError(
                f"File '{config_path}' defines no camera. Add a [cameras.NAME] table or 'discover'."
            )
        for name, camera in self.cameras.items():
            if not camera.source and not self.discover:
                raise RefusedError(
                    f"Camera '{name}' in '{config_path}' has no source. Set 'source'."
                )

    def resolve_paths(self, config_path: Path) -> Self:
        """Return the configuration with its paths resolved against the directory of its file."""

        def resolve_fields[ModelT: StrictModel](model: ModelT) -> ModelT:
            paths = {key: getattr(model, key, None) for key in ("source", "ca_file")}
            return model.model_copy(
                update={
                    key: str(config_path.parent / path)
                    for key, path in paths.items()
                    if path and not is_url(path)
                }
            )

        return resolve_fields(self).model_copy(
            update={
                "defaults": resolve_fields(self.defaults),
                "cameras": {name: resolve_fields(c) for name, c in self.cameras.items()},
                "discover": [str(config_path.parent / pattern) for pattern in self.discover],
            }
        )

    def get_camera_config(self, camera_name: str) -> CameraConfig:
        return self.cameras.get(camera_name, CameraConfig()).merge_defaults(self.defaults)


def is_config_file(source: str) -> bool:
    return source.lower().endswith(".toml") and not is_url(source)


def is_url(source: str) -> bool:
    """Return whether `source` is a URL, even a mistyped one, whose password must not be shown."""
    # Unlike `Path.exists`, `os.path.exists` never raises.
    return bool(re.search(r"^\s*[A-Za-z]{2,}:|://|..:.*@", source)) and not os.path.exists(source)  # noqa: PTH110


def detect_source_kind(camera_name: str, source: str, must_exist: bool) -> SourceKind:
    if source.lower().startswith(("rtsp://", "rtsps://")):
        return "stream"
    if is_url(source):
        raise RefusedError(
            f"The URL of camera '{camera_name}' must start with rtsp:// or rtsps://. Correct it."
        )
    if must_exist and not Path(source).exists():
        raise RefusedError(f"Cannot watch '{source}': no such file or directory. Check the path.")
    return "file" if Path(source).exists() and not Path(source).is_dir() else "stills"


def parse_host(url: str) -> str | None:
    try:  # The host follows the last "@", because a password may contain any character.
        return urlsplit(f"//{url.rpartition('@')[2].split('://')[-1]}").hostname
    except ValueError:
        return None


def _derive_camera_name(source: str) -> str:
    if is_url(source):
        return parse_host(source) or "camera"
    path = Path(source).resolve()
    return sanitize_text(path.name if path.is_dir() else path.stem)


def _resolve_label(name: str, camera_name: str, classes: Mapping[str, ClassMetadata]) -> str:
    """Return the label of the class that has the label or display name `name`."""
    if label := build_class_name_lookup(classes).get(normalize_class_name(name)):
        return label
    raise RefusedError(
        f"The model has no class '{name}', which the settings of '{camera_name}' name. "
        f"Choose from {', '.join(classes)}."
    )


@cache
def _read_bundled_defaults() -> CameraConfig:
    return CameraConfig.from_toml(_BUNDLED_DEFAULTS_PATH)
