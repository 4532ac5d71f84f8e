"""The training loop, with periodic logging, evaluation and checkpoints."""

import logging
import time
from collections import defaultdict
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from itertools import count
from pathlib import Path
from statistics import fmean

import numpy as np

from linepatrol.data.merged_dataset import DatasetSplits
from linepatrol.evaluation.evaluator import predict_and_match_photos
from linepatrol.evaluation.metrics import compute_average_precision
from linepatrol.inference.pipeline import InferencePipeline
from linepatrol.inference.predictor import Predictor
from linepatrol.modeling.devices import translate_out_of_memory_error
from linepatrol.modeling.export_wrapper import ExportWrapper
from linepatrol.training.checkpoint import TrainingState, save_checkpoint
from linepatrol.training.dataloader import BatchRequest, compute_worker_count, load_batches
from linepatrol.training.distributed import DistributedContext
from linepatrol.training.losses import Losses
from linepatrol.training.metric_logger import MetricLogger
from linepatrol.training.schedule import ScheduleState, compute_schedule_state
from linepatrol.training.train_step import TrainStep
from linepatrol.utils.progress import ProgressCallback

_CHECKPOINT_INTERVAL_SECONDS = 20
_LOG_INTERVAL_STEPS = 10
_EVALUATION_COUNT = 10
_MIN_EVALUATION_INTERVAL_STEPS = 50  # Keeps a short run from spending its budget on evaluation.
_OUT_OF_MEMORY_HINT = "Pass a recipe with a smaller batch_size, and a new --out."

log = logging.getLogger(__name__)


class Trainer:
    """Trains from `state` until the budget ends. `start_time` is the command's monotonic start.

    Each update advances the step by the world size, so a run can resume with any number of ranks.
    """

    def __init__(
        self,
        train_step: TrainStep,
        splits: DatasetSplits,
        state: TrainingState,
        run_directory: Path,
        start_time: float,
        distributed_context: DistributedContext,
    ) -> None:
        self._train_step = train_step
        self._splits = splits
        self._run_config = state.plan
        self._run_directory = run_directory
        self._distributed_context = distributed_context
        self._step = state.step
        self._sample_count = state.samples
        self._clock_origin = start_time - state.seconds
        self._metric_logger = MetricLogger(run_directory, state)
        self._recent_losses: dict[str, list[float]] = defaultdict(list)

    def run_main_process(self, progress_callback: ProgressCallback) -> TrainingState:
        evaluated_step, evaluated_progress = self._step, self._compute_progress(self._step)
        state = self._save_checkpoint()
        with closing(self._run_steps()) as steps:
            for progress, schedule_state, losses in steps:
                for name, loss in losses.items():
                    self._recent_losses[name].append(loss.item())
                if self._step // self._distributed_context.world_size % _LOG_INTERVAL_STEPS == 0:
                    self._log_losses(schedule_state)
                if (
                    int(progress * _EVALUATION_COUNT) > int(evaluated_progress * _EVALUATION_COUNT)
                    and self._step - evaluated_step >= _MIN_EVALUATION_INTERVAL_STEPS
                ):
                    self._evaluate_ema_model()
                    evaluated_step, evaluated_progress = self._step, progress
                if self._get_elapsed_seconds() - state.seconds > _CHECKPOINT_INTERVAL_SECONDS:
                    with _suppress_file_lock_error():
                        state = self._save_checkpoint()
                progress_callback(
                    "Training", self._compute_progress(self._step), 1, self._format_status()
                )
            if self._step > evaluated_step:
                self._log_losses(schedule_state)
                self._evaluate_ema_model()
            return self._save_checkpoint()

    def run_worker_process(self) -> None:
        for _ in self._run_steps():
            pass

    def _run_steps(self) -> Generator[tuple[float, ScheduleState, Losses]]:
        recipe, context = self._run_config.recipe, self._distributed_context
        worker_count = compute_worker_count(self._train_step.device, context)
        requests = self._iter_batch_requests()
        with closing(load_batches(self._splits, recipe, requests, worker_count)) as batches:
            while True:
                progress = context.broadcast_value(self._compute_progress(self._step))
                if progress >= 1 and self._step:  # Even the shortest budget gets one step.
                    return
                schedule_state, batch = compute_schedule_state(recipe, progress), next(batches)
                with translate_out_of_memory_error(_OUT_OF_MEMORY_HINT):
                    losses = self._train_step.train_on_batch(batch, self._step, schedule_state)
                self._step += context.world_size
                self._sample_count += len(batch) * context.world_size
                yield progress, schedule_state, losses

    def _iter_batch_requests(self) -> Iterator[BatchRequest]:
        context = self._distributed_context
        for step in count(self._step + context.rank, context.world_size):
            schedule_state = compute_schedule_state(
                self._run_config.recipe, self._compute_progress(step)
            )
            yield BatchRequest(step, schedule_state.batch_size, schedule_state.is_final_phase)

    def _get_elapsed_seconds(self) -> float:
        return time.monotonic() - self._clock_origin

    def _compute_progress(self, step: int) -> float:
        return self._run_config.budget.compute_progress(step, self._get_elapsed_seconds())

    def _log_losses(self, schedule_state: ScheduleState) -> None:
        if self._recent_losses:
            values = {f"loss/{name}": fmean(terms) for name, terms in self._recent_losses.items()}
            values["learning_rate"] = schedule_state.learning_rate
            self._metric_logger.log_scalars(self._step, values)
            self._recent_losses.clear()

    def _evaluate_ema_model(self) -> None:
        """Log the AP of the EMA weights on the calibration split."""
        backend = ExportWrapper(self._train_step.ema.network).run_inference
        recipe = self._run_config.recipe
        predictor = Predictor(
            backend, self._run_config.classes, recipe.input_size, recipe.suppression
        )
        matches = predict_and_match_photos(
            InferencePipeline(predictor, "fast"), self._splits.calibration_split, worker_count=1
        )
        if class_aps := [compute_average_precision(m) for m in matches.values() if m.box_count]:
            ap = np.mean(class_aps, axis=0)
            earlier_points = self._metric_logger.history.get("held_out/AP50", [])
            if recipe.keep_best and all(ap[0] >= value for _, value in earlier_points):
                self._train_step.store_best_weights()
            self._metric_logger.log_scalars(
                self._step, {"held_out/AP50": ap[0], "held_out/AP": ap.mean()}
            )
        with _suppress_file_lock_error():
            self._metric_logger.plot_curves()

    def _format_status(self) -> str:
        epoch = self._sample_count / len(self._splits.train_split)
        tags_by_label = {"loss": "loss/classes", "AP50": "held_out/AP50"}
        history = self._metric_logger.history
        metrics = [
            f"{name} {history[tag][-1][1]:.2f}"
            for name, tag in tags_by_label.items()
            if tag in history
        ]
        return ", ".join([f"epoch {epoch:.1f}", *metrics])

    def _save_checkpoint(self) -> TrainingState:
        state = TrainingState(
            plan=self._run_config,
            step=self._step,
            samples=self._sample_count,
            seconds=self._get_elapsed_seconds(),
            curves=self._metric_logger.history,
        )
        save_checkpoint(self._run_directory, state, self._train_step.get_state_dict())
        return state


@contextmanager
def _suppress_file_lock_error() -> Iterator[None]:
    """Log and skip a write to a file that a Windows virus scanner or viewer briefly locks."""
    try:
        yield
    except PermissionError as error:
        log.warning(
            "File '%s' is locked. It will be written later.", error.filename2 or error.filename
        )
