"""`ConfigReloader`: applies the edits of cameras.toml to a running `watch`."""

import logging
import time
from collections.abc import Callable
from pathlib import Path

from linepatrol.monitoring.config import MonitoringConfig
from linepatrol.monitoring.config_validation import WatchPlan, log_watch_plan
from linepatrol.monitoring.context import MonitoringContext
from linepatrol.monitoring.runner import CameraRunner
from linepatrol.utils.errors import RefusedError
from linepatrol.utils.filesystem import read_stat_signature
from linepatrol.utils.text import sanitize_text

_CONFIG_SETTLE_SECONDS = 0.5  # An editor may still be writing the file.

log = logging.getLogger(__name__)


class ConfigReloader:
    """After an invalid edit, the previous settings stay. `signature` is that of the loaded file."""

    def __init__(
        self,
        path: Path | None,
        signature: str,
        plan: WatchPlan,
        load_plan: Callable[[MonitoringConfig], WatchPlan],
        runner: CameraRunner,
        context: MonitoringContext,
    ) -> None:
        self._path = path
        self._applied_signature = self._seen_signature = signature
        self._change_time = 0.0
        self._plan = plan
        self._load_plan = load_plan
        self._runner = runner
        self._context = context

    def reload_if_changed(self) -> None:
        if self._path is None:
            return
        if (signature := read_stat_signature(self._path)) != self._seen_signature:
            self._seen_signature, self._change_time = signature, time.monotonic()
        is_settled = time.monotonic() - self._change_time >= _CONFIG_SETTLE_SECONDS
        if signature == self._applied_signature or not is_settled:
            return
        self._applied_signature = signature
        try:
            plan = self._load_plan(self._plan.config)
            log_watch_plan(plan, self._context.detector.card.class_metadata)
        except (RefusedError, OSError) as error:
            log.warning("%s The previous settings remain in effect.", error)
            self._context.storage.update_state(config_error=sanitize_text(error))
            return
        self._plan = plan
        self._runner.apply_plan(plan)
        self._context.storage.update_state(config_error=None)
