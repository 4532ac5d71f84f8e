"""A training run in its directory, from the first step or a checkpoint to the model file."""

import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import cast

import torch
from torch import Tensor

from linepatrol.data.merged_dataset import DatasetSplits
from linepatrol.evaluation.photo_hashes import build_photo_history
from linepatrol.evaluation.unseen_sources import UnseenSource
from linepatrol.exporting.onnx_export import TrainedModel
from linepatrol.media.discovery import create_output_directory
from linepatrol.model_io.registry import MODEL_FILE_NAME
from linepatrol.modeling.detectors.base import DetectionNetwork
from linepatrol.modeling.pretrained import fetch_imagenet_weights
from linepatrol.training.checkpoint import (
    CHECKPOINT_FILE_NAME,
    TrainingRunConfig,
    TrainingState,
    load_checkpoint,
    load_training_state,
)
from linepatrol.training.distillation import Distiller
from linepatrol.training.distributed import DistributedContext
from linepatrol.training.model_export import export_model
from linepatrol.training.retained_model import store_retained_model
from linepatrol.training.run_config import BaseModelSource, build_initial_network
from linepatrol.training.samplers import compute_class_weights
from linepatrol.training.teacher import Teacher
from linepatrol.training.train_step import TrainStep
from linepatrol.training.trainer import Trainer
from linepatrol.utils.allocator import retain_freed_tensors
from linepatrol.utils.concurrency import get_torchrun_rank
from linepatrol.utils.errors import RefusedError
from linepatrol.utils.filesystem import validate_output_directory
from linepatrol.utils.progress import ProgressCallback

log = logging.getLogger(__name__)


def has_resumable_run(run_directory: Path) -> bool:
    """Return whether `run_directory` has a checkpoint. Refuse it if it has only other files."""
    validate_output_directory(run_directory)
    has_checkpoint = (run_directory / CHECKPOINT_FILE_NAME).exists()
    if not has_checkpoint and any(
        not path.name.startswith(".") for path in run_directory.glob("*")
    ):
        raise RefusedError(
            f"Output directory '{run_directory}' contains files but no run to resume. "
            "Choose another --out."
        )
    return has_checkpoint


@dataclass(frozen=True)
class TrainingRun:
    run_directory: Path
    splits: DatasetSplits
    device: torch.device
    progress_callback: ProgressCallback
    distributed_context: DistributedContext = field(default_factory=DistributedContext)
    source_splits: DatasetSplits | None = None  # The whole photos, if `splits` holds crops of them.
    unseen_sources: Sequence[UnseenSource] = ()

    def start_training(
        self,
        run_config: TrainingRunConfig,
        start_time: float,
        base_model: BaseModelSource | None = None,
        retained_model_path: Path | None = None,
        teacher: Teacher | None = None,
    ) -> TrainedModel:
        """Train from step 0. `start_time` is the monotonic time from which the minutes count."""
        network = build_initial_network(run_config, base_model)
        if self.distributed_context.is_main_process:
            create_output_directory(self.run_directory)
            store_retained_model(retained_model_path, self.run_directory)
            if teacher:
                teacher.store_weights(self.run_directory)
        return self._train_and_export_model(
            TrainingState(plan=run_config), network, teacher, None, start_time
        )

    def resume_training(
        self, state: TrainingState, tensors: dict[str, Tensor], start_time: float
    ) -> TrainedModel:
        log.info("Resuming from step %d", state.step)
        network = state.plan.recipe.network.build_network(len(state.plan.classes))
        teacher_name = state.plan.teacher_name
        teacher = Teacher.restore(teacher_name, self.run_directory) if teacher_name else None
        return self._train_and_export_model(state, network, teacher, tensors, start_time)

    def validate_config(self, run_config: TrainingRunConfig) -> None:
        """Raise now what `train_to_completion` would raise, possibly hours later."""
        if get_torchrun_rank() is not None:
            raise RefusedError("Only `train` runs under torchrun. Start this command directly.")
        if not has_resumable_run(self.run_directory):
            weights_name = run_config.recipe.network.imagenet_weights
            if run_config.recipe.pretrained and weights_name:
                fetch_imagenet_weights(weights_name)
        elif load_training_state(self.run_directory).plan != run_config:
            raise RefusedError(
                f"The run in '{self.run_directory}' had other data, classes, recipe or length. "
                "Pass the same options again, or choose another --out."
            )

    def train_to_completion(
        self,
        run_config: TrainingRunConfig,
        base_model: BaseModelSource | None = None,
        teacher: Teacher | None = None,
    ) -> Path:
        """Start, resume or reuse the run of `run_config`, and return the path of its model file."""
        start_time = time.monotonic()
        self.validate_config(run_config)
        try:
            if not has_resumable_run(self.run_directory):
                self.start_training(run_config, start_time, base_model, teacher=teacher)
            elif not (self.run_directory / MODEL_FILE_NAME).exists():
                self.resume_training(*load_checkpoint(self.run_directory), start_time)
        except RefusedError as error:  # The caller has many runs, so name this one.
            raise RefusedError(f"Run '{self.run_directory}' failed. {error}") from error
        return self.run_directory / MODEL_FILE_NAME

    def _train_and_export_model(
        self,
        state: TrainingState,
        network: DetectionNetwork,
        teacher: Teacher | None,
        tensors: dict[str, Tensor] | None,
        start_time: float,
    ) -> TrainedModel:
        retain_freed_tensors()
        run_config, splits, context = state.plan, self.splits, self.distributed_context
        if context.broadcast_value((run_config, state.step)) != (run_config, state.step):
            raise RefusedError(
                f"Rank {context.rank} has other data or another checkpoint than rank 0 in "
                f"'{self.run_directory}'. Use the same data on every machine, and put --out on "
                "shared storage."
            )
        class_weights = compute_class_weights(splits, run_config.recipe.rare_class_power)
        distiller = None
        if teacher:
            includes_neck = run_config.recipe.teacher_neck_weight > 0
            distiller = Distiller(teacher, network, splits.classes, self.device, includes_neck)
        train_step = TrainStep(
            network,
            run_config.recipe,
            class_weights,
            self.device,
            run_config.freeze_stem,
            context.world_size,
            distiller,
            run_config.added_backbone_parameters,
        )
        if tensors:
            train_step.load_state_dict(tensors)
        trainer = Trainer(train_step, splits, state, self.run_directory, start_time, context)
        if not context.is_main_process:
            trainer.run_worker_process()
            return cast(TrainedModel, context.broadcast_value(None))
        log.info(
            "%d classes; %d photos to train on, %d for calibration, %d for validation",
            len(splits.classes),
            len(splits.train_split),
            len(splits.calibration_split),
            len(splits.validation_split),
        )
        state = trainer.run_main_process(self.progress_callback)
        path = self.run_directory / MODEL_FILE_NAME
        history = build_photo_history(
            self.source_splits or splits, run_config.inherited_photo_history
        )
        model = export_model(
            train_step.get_final_network(),
            splits,
            state,
            history,
            path,
            self.progress_callback,
            self.unseen_sources,
        )
        return context.broadcast_value(model)
