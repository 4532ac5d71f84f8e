"""The `watch` workflow: monitoring of tower cameras, with one event per hazard."""

import logging
import os
import threading
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple, Unpack

from linepatrol.inference.config import DEFAULT_WATCH_MODEL, DetectorConfig, WatchOptions
from linepatrol.inference.detector import Detector, load_detector
from linepatrol.inspection.run_config import build_run_config
from linepatrol.monitoring.config import CameraConfig, MonitoringConfig, is_config_file
from linepatrol.monitoring.config_reloader import ConfigReloader
from linepatrol.monitoring.config_validation import (
    WatchPlan,
    build_watch_plan,
    log_watch_plan,
)
from linepatrol.monitoring.context import MonitoringContext
from linepatrol.monitoring.health import CAMERA_FAULT_CLASSES
from linepatrol.monitoring.messages import EVENTS_FILE_NAME
from linepatrol.monitoring.runner import CameraRunner, stop_threads
from linepatrol.monitoring.snapshots import SnapshotStore
from linepatrol.monitoring.storage_worker import StorageWorker
from linepatrol.reviewing.grading import install_grading_rules
from linepatrol.storage.run_store import RUN_FILENAME, lock_run, open_run
from linepatrol.utils.errors import RefusedError
from linepatrol.utils.filesystem import PathLike, read_stat_signature, validate_output_directory
from linepatrol.utils.text import sanitize_text
from linepatrol.workflows.output_directories import DEFAULT_WATCH_DIRECTORY

_FINAL_DELIVERY_TIMEOUT_SECONDS = 15

log = logging.getLogger(__name__)


class WatchResult(NamedTuple):
    events_file: Path
    events: int  # The number of events that started during this call.
    unread: list[Path]
    has_undelivered_events: bool  # Some are still queued, or were refused during this call.


def watch(
    source: PathLike,
    out: PathLike = DEFAULT_WATCH_DIRECTORY,
    model: PathLike = DEFAULT_WATCH_MODEL,
    *,
    webhook: str | None = None,
    mqtt: str | None = None,
    ca_file: PathLike | None = None,
    metrics_port: int | None = None,
    fps: float | None = None,
    save_video: bool = False,
    once: bool = False,
    stop: threading.Event | None = None,
    **options: Unpack[WatchOptions],
) -> WatchResult:
    """Watch a video file, an RTSP URL, a directory, a directory pattern or a cameras.toml.

    Return on Ctrl-C, when `stop` is set, or when all sources have ended. A video file ends with
    its last frame, and a directory ends only with `once`, after its existing stills.
    `ca_file` verifies rtsps:// cameras. `options` are `effort` and `runtime`, as for `load`.
    """
    detector_config = DetectorConfig.from_options(model, options, WatchOptions)
    run_directory, source = Path(out), os.fspath(source)
    if fps is not None and not 0 <= fps <= 1000:
        raise RefusedError(f"Option --fps is {fps}. Pass up to 1000, or 0 for every frame.")
    if metrics_port is not None and not 0 < metrics_port < 2**16:
        raise RefusedError(f"Option --metrics-port is {metrics_port}. Pass 1 to 65535.")

    known_sources = set() if once else _read_known_sources(run_directory)

    def load_plan(previous: MonitoringConfig | None = None) -> WatchPlan:
        config = _override_settings(
            MonitoringConfig.from_source(source),
            {"webhook": webhook or None, "mqtt": mqtt or None},
            {"fps": fps, "ca_file": ca_file and os.fspath(ca_file)},
        )
        plan = build_watch_plan(config, previous, known_sources)
        if once and "stream" in plan.source_kinds.values():
            raise RefusedError(
                "Option --once cannot apply to a stream, which never ends. Remove it."
            )
        return plan

    config_path = Path(source).absolute() if is_config_file(source) else None
    config_signature = read_stat_signature(config_path) if config_path else ""
    plan = load_plan()
    validate_output_directory(run_directory)
    detector = load_detector(detector_config)
    log_watch_plan(plan, detector.card.class_metadata)
    # A synthetic dataset lists the terms of all its sources, so clauses repeat.
    clauses = (clause for credit in detector.card.data for clause in credit.terms.split("; "))
    if terms := dict.fromkeys(filter(None, clauses)):
        log.info("Terms of the model's data: %s.", "; ".join(terms))

    run_directory.mkdir(parents=True, exist_ok=True)
    with lock_run(run_directory, wait=False, lock_name="watch"), ExitStack() as stack:
        context = _open_context(run_directory, plan, detector_config, detector)
        storage, runner = context.storage, CameraRunner(context, save_video, once)
        storage.update_state(
            config_path=config_path and sanitize_text(config_path), config_error=None
        )
        stack.callback(stop_threads, [runner.start_thread(storage.run_until_stopped)])
        if metrics_port:
            from linepatrol.monitoring.metrics import serve_metrics

            stack.enter_context(serve_metrics(run_directory, metrics_port))
        stack.callback(runner.stop_sources)
        reloader = ConfigReloader(config_path, config_signature, plan, load_plan, runner, context)
        stop_event = stop or threading.Event()
        with suppress(KeyboardInterrupt):
            runner.apply_plan(plan)
            while runner.is_running() and not (runner.errors or stop_event.wait(0.05)):
                reloader.reload_if_changed()
            deadline = time.monotonic() + _FINAL_DELIVERY_TIMEOUT_SECONDS
            while storage.has_pending_work() and time.monotonic() < deadline:
                if runner.errors or stop_event.wait(0.01):
                    break
    if runner.errors:
        raise runner.errors[0]
    if storage.write_queue and storage.error:
        raise storage.error
    return WatchResult(
        run_directory / EVENTS_FILE_NAME,
        len(context.event_writer.started_event_ids),
        runner.unreadable_paths,
        storage.outbox.has_pending_messages() or bool(storage.outbox.refused_keys),
    )


def _read_known_sources(run_directory: Path) -> set[Path]:
    """Return the directories and patterns that the run has watched before."""
    if not (run_directory / RUN_FILENAME).is_file():
        return set()
    with open_run(run_directory, create=True) as store:
        return {*store.watch.get_history_timestamps()}


def _override_settings(
    config: MonitoringConfig, settings: dict[str, object], defaults: dict[str, object]
) -> MonitoringConfig:
    """Return `config` with those of the top-level `settings` and `defaults` that are not None."""
    settings, defaults = (
        {k: v for k, v in x.items() if v is not None} for x in (settings, defaults)
    )
    merged_defaults = CameraConfig.model_validate(defaults).merge_defaults(config.defaults)
    return config.model_copy(update=settings | {"defaults": merged_defaults})


def _open_context(
    run_directory: Path, plan: WatchPlan, detector_config: DetectorConfig, detector: Detector
) -> MonitoringContext:
    """Only read an existing run, so that `watch` also starts on a full disk."""
    with open_run(run_directory, create=True) as store, store.begin_read():
        sources = [*plan.source_kinds, *plan.config.discover]
        run_config = build_run_config(store, sources, detector_config, detector)
        run_config = run_config.model_copy(
            update={"classes": CAMERA_FAULT_CLASSES | run_config.classes}
        )
        install_grading_rules(run_directory, None)
        snapshots = SnapshotStore(run_directory, plan.config.quota_mb)
        storage = StorageWorker(store, snapshots, plan.transports)
        storage.write_queue.submit_write(
            "run config", lambda store: store.config.save_run_config(run_config)
        )
        if failed_count := len(store.messages.list_deliveries("failed")):
            log.warning("Failed deliveries to retry or dismiss in the console: %d.", failed_count)
        return MonitoringContext(store, storage, run_config, detector)
