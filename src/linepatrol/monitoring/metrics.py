"""The metrics of a run's cameras, in Prometheus' format."""

import shutil
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import product
from pathlib import Path
from typing import get_args

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest, start_http_server
from prometheus_client.core import CollectorRegistry, CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from linepatrol.monitoring.console import CameraConsole, CameraState
from linepatrol.monitoring.storage_worker import STORAGE_FAULT_LABELS
from linepatrol.storage.run_store import open_run
from linepatrol.utils.errors import RefusedError

METRICS_CONTENT_TYPE = CONTENT_TYPE_PLAIN_0_0_4

type _Samples = dict[tuple[str, ...], float]  # By label values.


class _RunCollector(Collector):
    def __init__(self, run_directory: Path) -> None:
        self._console = CameraConsole(run_directory)

    def collect(self) -> Iterator[Metric]:
        console = self._console
        status, cameras = console.get_watch_status(), console.list_cameras()
        cameras = [camera for camera in cameras if camera.is_watched]
        delivery_counts = Counter[tuple[str, str]](
            (message.destination, "failed" if message.status == "failed" else "pending")
            for message in console.list_deliveries()
        )
        yield _build_gauge("watch_up", "Whether watch is running.", [], {(): status.is_running})
        yield _build_gauge(
            "camera_state",
            "1 for the state that the camera is in.",
            ["camera", "state"],
            {(c.name, s): c.state == s for c in cameras for s in get_args(CameraState.__value__)},
        )
        yield _build_gauge(
            "camera_image_timestamp_seconds",
            "The capture time of the camera's newest image.",
            ["camera"],
            {(c.name,): c.image_timestamp for c in cameras if c.image_timestamp},
        )
        yield _build_gauge(
            "open_events",
            "Hazards and camera faults that are going on.",
            ["camera", "label"],
            {**Counter((c.name, label) for c in cameras for label in c.hazards + c.faults)},
        )
        yield _build_gauge(
            "unacknowledged_alarms",
            "Alarms that are neither acknowledged nor reviewed.",
            ["camera"],
            {(camera.name,): camera.unacknowledged_count for camera in cameras},
        )
        yield _build_gauge(
            "undelivered_messages",
            "Messages that are waiting for a receiver, or that it has refused.",
            ["destination", "status"],
            {k: delivery_counts[k] for k in product(("webhook", "mqtt"), ("pending", "failed"))},
        )
        yield _build_gauge(
            "storage_fault",
            "Whether the storage alarm is open.",
            ["label"],
            {(label,): label in status.storage_faults for label in STORAGE_FAULT_LABELS},
        )
        free_bytes = shutil.disk_usage(console.run_directory).free
        yield _build_gauge("disk_free_bytes", "Free space on the run's disk.", [], {(): free_bytes})
        started_events = CounterMetricFamily(
            "linepatrol_events", "Events that have started.", labels=["camera", "label"]
        )
        with open_run(console.run_directory) as store:
            for label_values, count in store.events.count_events().items():
                started_events.add_metric(label_values, count)
        yield started_events


def render_metrics(run_directory: Path) -> bytes:
    """Return the body of a response to `/metrics`, of type `METRICS_CONTENT_TYPE`."""
    return generate_latest(_RunCollector(run_directory))


@contextmanager
def serve_metrics(run_directory: Path, port: int) -> Iterator[None]:
    """Serve the metrics on `port` of the loopback interface while the block runs."""
    registry = CollectorRegistry()
    registry.register(_RunCollector(run_directory))
    try:
        server, _ = start_http_server(port, "127.0.0.1", registry)
    except OSError as error:
        raise RefusedError(
            f"Cannot serve metrics on port {port}: {error.strerror}. Pass another --metrics-port."
        ) from error
    try:
        yield
    finally:
        server.shutdown()
        server.server_close()


def _build_gauge(name: str, description: str, label_names: list[str], samples: _Samples) -> Metric:
    gauge = GaugeMetricFamily(f"linepatrol_{name}", description, labels=label_names)
    for label_values, value in samples.items():
        gauge.add_metric(label_values, float(value))
    return gauge
