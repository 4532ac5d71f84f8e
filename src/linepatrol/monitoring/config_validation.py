"""Checks a configuration against the file system and the model, and builds its transports."""

import logging
from collections.abc import Container, Mapping
from pathlib import Path
from typing import NamedTuple

from linepatrol.media.video_io import require_video_extra
from linepatrol.monitoring.config import MonitoringConfig, SourceKind, detect_source_kind
from linepatrol.monitoring.delivery.transport import Transport, create_tls_context
from linepatrol.monitoring.delivery.webhook import WebhookTransport
from linepatrol.monitoring.sources.camera_pattern import CameraPattern
from linepatrol.storage.camera_records import MessageDestination
from linepatrol.structures.class_metadata import ClassMetadata
from linepatrol.utils.errors import RefusedError

log = logging.getLogger(__name__)


class WatchPlan(NamedTuple):
    config: MonitoringConfig
    source_kinds: dict[str, SourceKind]  # Of the cameras that have their own source.
    camera_names: set[str]  # These and the cameras that are discovered at present.
    transports: dict[MessageDestination, Transport]


def build_watch_plan(
    config: MonitoringConfig,
    previous: MonitoringConfig | None = None,
    known_sources: Container[Path] = (),
) -> WatchPlan:
    """Raise `RefusedError` if `config` cannot run.

    The sources of `previous`, and the directories and patterns in `known_sources`, need not be
    reachable, so that an outage blocks no other change and no other camera.
    """
    source_kinds: dict[str, SourceKind] = {}
    for name, camera in config.cameras.items():
        if not camera.source:
            continue
        is_new = not previous or previous.get_camera_config(name).source != camera.source
        must_exist = is_new and Path(camera.source).absolute() not in known_sources
        source_kinds[name] = detect_source_kind(name, camera.source, must_exist=must_exist)
        if ca_file := config.get_camera_config(name).ca_file:
            create_tls_context(ca_file)
    if {*source_kinds.values()} - {"stills"}:
        require_video_extra()
    pattern_by_camera: dict[str, str] = {}
    for pattern in config.discover:
        camera_names = CameraPattern(pattern).discover_directories()
        is_known = Path(pattern).absolute() in known_sources
        if not (camera_names or is_known or (previous and pattern in previous.discover)):
            raise RefusedError(f"No directory matches the pattern '{pattern}'. Check the path.")
        for name in camera_names:
            if pattern_by_camera.setdefault(name, pattern) != pattern:
                raise RefusedError(
                    f"The patterns '{pattern_by_camera[name]}' and '{pattern}' both match a camera "
                    f"named '{name}'. Rename one of the directories."
                )
    all_names = source_kinds.keys() | pattern_by_camera.keys()
    return WatchPlan(config, source_kinds, all_names, _create_transports(config))


def _create_transports(config: MonitoringConfig) -> dict[MessageDestination, Transport]:
    transports: dict[MessageDestination, Transport] = {}
    if config.webhook:
        transports["webhook"] = WebhookTransport(config.webhook, config.proxy, config.ca_file)
    if config.mqtt:
        from linepatrol.monitoring.delivery.mqtt import MqttTransport

        transports["mqtt"] = MqttTransport(config.mqtt, config.ca_file)
    return transports


def list_watched_labels(
    config: MonitoringConfig, classes: Mapping[str, ClassMetadata]
) -> list[str]:
    """Return the labels that any camera monitors. Raise `RefusedError` for an unknown class."""
    labels: dict[str, float | None] = {}
    cameras = ((name, config.get_camera_config(name)) for name in config.cameras)
    for name, settings in (("defaults", config.defaults), *cameras):
        labels |= settings.resolve_classes(name, classes)
        settings.resolve_labels("transient", name, classes)
        settings.resolve_labels("moving", name, classes)
    return [*labels]


def log_watch_plan(plan: WatchPlan, classes: Mapping[str, ClassMetadata]) -> None:
    """Raise `RefusedError` if the plan names a class that is not in `classes`."""
    labels = list_watched_labels(plan.config, classes)
    if inactive_names := sorted(plan.config.cameras.keys() - plan.camera_names):
        log.warning("Cameras with no source or directory yet: %s.", ", ".join(inactive_names))
    log.info("Cameras: %d", len(plan.camera_names))
    log.info("Detecting only these classes: %s.", ", ".join(labels))
