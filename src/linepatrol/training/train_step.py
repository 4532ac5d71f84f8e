"""One optimization step, and the state that it updates: network, optimizer and EMA."""

import copy
from collections import defaultdict
from collections.abc import Sequence
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from linepatrol.modeling.detectors.base import DetectionNetwork
from linepatrol.modeling.devices import has_fast_bfloat16
from linepatrol.modeling.heads import DensePredictions
from linepatrol.training.batch_builder import TrainingSample
from linepatrol.training.distillation import Distiller
from linepatrol.training.ema import ModelEma
from linepatrol.training.losses import Losses, compute_detection_losses, sum_weighted_losses
from linepatrol.training.muon import Muon
from linepatrol.training.recipe import Recipe
from linepatrol.training.schedule import ScheduleState
from linepatrol.utils.errors import RefusedError

_MAX_GRADIENT_NORM = 10.0


class TrainStep:
    def __init__(
        self,
        network: DetectionNetwork,
        recipe: Recipe,
        class_weights: Sequence[float],
        device: torch.device,
        freeze_stem: bool,
        world_size: int = 1,
        distiller: Distiller | None = None,
        added_backbone_parameters: Sequence[str] = (),
    ) -> None:
        self.network = network.to(device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
        self.ema = ModelEma(self.network, recipe.average_decay, world_size)
        self._freeze_stem = freeze_stem
        self._world_size = world_size
        self._added_backbone_parameters = added_backbone_parameters
        self._set_frozen_layers(freeze_backbone=False)
        self._distiller = distiller
        self._adapters: nn.Module = distiller.adapters if distiller else nn.Identity()
        self._ddp_adapters = self._wrap_distributed(self._adapters) if distiller else self._adapters
        self._best_network: DetectionNetwork | None = None
        self._recipe = recipe
        self.device = device
        self._class_weights = torch.tensor(class_weights, device=device)
        self._use_bfloat16 = has_fast_bfloat16(device)
        self._optimizer = _build_optimizer(
            [*network.named_parameters(), *self._adapters.named_parameters()], recipe
        )

    def train_on_batch(
        self,
        batch: Sequence[TrainingSample],
        step: int,
        schedule_state: ScheduleState,
        use_teacher: bool = True,
    ) -> Losses:
        """Take one step. A non-finite loss or gradient raises before any weight changes."""
        if schedule_state.is_backbone_frozen != self._is_backbone_frozen:
            self._set_frozen_layers(schedule_state.is_backbone_frozen)
        predictions, losses = self._compute_losses(batch, use_teacher)
        self._optimizer.zero_grad()
        total_loss = sum_weighted_losses(losses, self._recipe)
        torch.autograd.backward(total_loss)
        gradient_norm = nn.utils.clip_grad_norm_(
            [*self.network.parameters(), *self._adapters.parameters()],
            _MAX_GRADIENT_NORM,
            foreach=True,
        )
        if not (gradient_norm + total_loss).isfinite():
            raise self._build_divergence_error(losses, predictions.logits, batch, step)

        # Square-root scaling: averaged gradients are less noisy, and there are fewer updates.
        learning_rate = schedule_state.learning_rate * self._world_size**0.5
        for group in self._optimizer.param_groups:
            group["lr"] = group["rate_share"] * learning_rate
        self._optimizer.step()
        self.ema.update_weights(step)
        return {name: loss.detach() for name, loss in losses.items()}

    def store_best_weights(self) -> None:
        """Make the present EMA weights those that `get_final_network` returns."""
        self._best_network = copy.deepcopy(self.ema.network)

    def get_final_network(self) -> DetectionNetwork:
        return self._best_network or self.ema.network

    def get_state_dict(self) -> dict[str, Tensor]:
        optimizer_state = self._optimizer.state_dict()["state"]
        sections = {"network": self.network.state_dict(), "average": self.ema.network.state_dict()}
        sections["adapters"] = self._adapters.state_dict()
        if self._best_network:
            sections["best"] = self._best_network.state_dict()
        sections |= {str(index): values for index, values in optimizer_state.items()}
        return {
            f"{name}/{key}": value
            for name, section in sections.items()
            for key, value in section.items()
        }

    def load_state_dict(self, state_dict: dict[str, Tensor]) -> None:
        sections: dict[str, dict[str, Tensor]] = defaultdict(dict)
        for full_key, value in state_dict.items():
            name, key = full_key.split("/")
            sections[name][key] = value
        self.network.load_state_dict(sections.pop("network"))
        self.ema.network.load_state_dict(sections.pop("average"))
        self._adapters.load_state_dict(sections.pop("adapters", {}))
        if best_weights := sections.pop("best", None):
            self.store_best_weights()
            self.get_final_network().load_state_dict(best_weights)
        optimizer_state = {int(index): values for index, values in sections.items()}
        self._optimizer.load_state_dict(self._optimizer.state_dict() | {"state": optimizer_state})
        # The fused optimizer pairs elements by memory offset, but files store them row-major.
        for parameter, values in self._optimizer.state.items():
            for key in values.keys() - {"step"}:
                values[key] = torch.empty_like(parameter).copy_(values[key])

    def _compute_losses(
        self, batch: Sequence[TrainingSample], use_teacher: bool
    ) -> tuple[DensePredictions, Losses]:
        pixels = torch.stack([s.pixels.to(self.device, non_blocking=True) for s in batch])
        pixels = pixels.permute(0, 3, 1, 2).float()
        autocast = partial(torch.autocast, self.device.type, torch.bfloat16, self._use_bfloat16)
        with autocast():
            predictions = self._ddp_model(pixels)
        teacher_losses: Losses = {}
        if use_teacher and (distiller := self._distiller):
            with autocast():
                teacher_outputs = distiller.run_teacher(pixels)
            batch = distiller.label_batch(batch, teacher_outputs)
            adapted_maps = self._ddp_adapters(predictions.features)
            teacher_losses = distiller.compute_losses(predictions, adapted_maps, teacher_outputs)
        losses = compute_detection_losses(predictions, batch, self._class_weights, self._recipe)
        return predictions, losses | teacher_losses

    def _set_frozen_layers(self, freeze_backbone: bool) -> None:
        self._is_backbone_frozen = freeze_backbone
        # Added modules rescale the features, so the batch norm statistics after them must follow.
        has_fixed_statistics = freeze_backbone and not self._added_backbone_parameters
        self.network.backbone.train(not has_fixed_statistics).requires_grad_(not freeze_backbone)
        if self._freeze_stem:  # Its edge filters need no training, and take a third of a step.
            self.network.backbone.freeze_stem()
        for name in self._added_backbone_parameters:
            self.network.get_parameter(name).requires_grad_(True)
        # DDP synchronizes only what is trainable at its construction.
        self._ddp_model = self._wrap_distributed(self.network)

    def _wrap_distributed(self, module: nn.Module) -> nn.Module:
        return DistributedDataParallel(module) if self._world_size > 1 else module

    def _build_divergence_error(
        self, losses: Losses, logits: Tensor, batch: Sequence[TrainingSample], step: int
    ) -> RefusedError:
        if not logits.isfinite().all():
            cause = "the outputs overflowed. Start from another model, or lower learning_rate"
        else:
            non_finite = [name for name, loss in losses.items() if not loss.isfinite()]
            photo_names = sorted({path.name for sample in batch for path in sample.source_paths})
            subject = f"the loss on {' and '.join(non_finite)}" if non_finite else "a gradient"
            cause = f"{subject} is not finite. Check the labels of {', '.join(photo_names)}"
        return RefusedError(f"Training stopped at step {step + 1} on a non-finite loss: {cause}.")


def _build_optimizer(
    named_parameters: Sequence[tuple[str, nn.Parameter]], recipe: Recipe
) -> torch.optim.Optimizer:
    parameters_by_group = defaultdict(list)
    for name, parameter in named_parameters:
        if parameter.requires_grad:
            rate_factor = recipe.backbone_rate_share if name.startswith("backbone.") else 1
            parameters_by_group[
                rate_factor, recipe.weight_decay if parameter.ndim > 1 else 0
            ].append(parameter)
    groups = [
        {"params": parameters, "rate_share": rate_factor, "weight_decay": decay}
        for (rate_factor, decay), parameters in parameters_by_group.items()
    ]
    if recipe.optimiser == "sgd":
        return torch.optim.SGD(groups, momentum=recipe.momentum, nesterov=True, foreach=True)
    if recipe.optimiser == "muon":
        return Muon(groups, recipe.momentum)
    if recipe.optimiser == "adam":
        return torch.optim.Adam(groups, betas=(recipe.momentum, 0.999), fused=True)
    return torch.optim.AdamW(groups, betas=(recipe.momentum, 0.99), fused=True)
