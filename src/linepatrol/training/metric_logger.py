"""Logging of loss and AP curves to TensorBoard and to curves.png."""

import time
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.summary.writer.record_writer import RecordWriter

from linepatrol.training.checkpoint import TrainingState

_PANEL_TITLES = {"loss": "Training loss", "held_out": "Mean AP on the calibration split"}


class MetricLogger:
    def __init__(self, run_directory: Path, state: TrainingState) -> None:
        self.history = {tag: list(points) for tag, points in state.curves.items()}
        self._run_directory = run_directory
        self._event_file = run_directory / "tensorboard" / f"events.out.tfevents.{time.time_ns()}"
        self._first_step = state.step + 1

    def log_scalars(self, step: int, values: dict[str, float]) -> None:
        if not self._event_file.exists():  # Created lazily, so it never precedes the checkpoint.
            self._event_file.parent.mkdir(exist_ok=True)
            self._write_event(file_version="brain.Event:2")
            # Makes TensorBoard discard what a killed run logged after its last checkpoint.
            self._write_event(step=self._first_step, session_log={"status": "START"})
        for tag, value in values.items():
            self.history.setdefault(tag, []).append((step, value))
            self._write_event(step=step, summary={"value": [{"tag": tag, "simple_value": value}]})

    def plot_curves(self) -> None:
        figure = Figure(figsize=(10, 3.8), layout="constrained")
        for axes, (group, title) in zip(figure.subplots(1, 2), _PANEL_TITLES.items(), strict=True):
            for tag, points in self.history.items():
                if tag.startswith(f"{group}/"):
                    marker = "o" if len(points) < 30 else None
                    axes.plot(*zip(*points, strict=True), label=tag.split("/")[1], marker=marker)
            axes.set(title=title, xlabel="step", xlim=(0, None), ylim=(0, None))
            axes.grid(alpha=0.3)
            if axes.lines:
                axes.legend()
        figure.savefig(self._run_directory / "curves.png", dpi=110)

    def _write_event(self, **fields: Any) -> None:
        """Append an event. `SummaryWriter`'s thread would print a traceback on a full disk."""
        with self._event_file.open("ab") as file:
            RecordWriter(file).write(Event(wall_time=time.time(), **fields).SerializeToString())
