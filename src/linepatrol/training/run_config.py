"""Resolution of a new run's recipe, budget, classes and initial weights."""

import logging
import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self, cast

import torch

from linepatrol.data.anchors import compute_input_box_sizes, fit_anchors
from linepatrol.data.annotations import collect_class_names
from linepatrol.data.merged_dataset import DatasetSplits
from linepatrol.model_io.model_card import ModelCard
from linepatrol.model_io.registry import resolve_model_path
from linepatrol.model_io.weights import load_weights
from linepatrol.modeling.detectors.base import DetectionNetwork, remap_network_classes
from linepatrol.modeling.detectors.composite import CompositeNetwork, CompositeSpec
from linepatrol.modeling.detectors.efficientdet import EfficientDetSpec
from linepatrol.modeling.detectors.yolo import YoloSpec
from linepatrol.modeling.weight_transfer import (
    find_added_backbone_parameters,
    has_same_backbone,
    has_same_layers,
    is_variant_of,
    transfer_weights,
)
from linepatrol.structures.class_metadata import (
    ClassMetadata,
    normalize_class_name,
    resolve_class_metadata,
)
from linepatrol.training.checkpoint import TrainingRunConfig, compute_data_digest
from linepatrol.training.provenance import merge_attributions, merge_photo_histories
from linepatrol.training.recipe import Recipe
from linepatrol.training.samplers import validate_dataset_weights
from linepatrol.training.schedule import TrainingBudget, compute_step_count
from linepatrol.training.teacher import Teacher
from linepatrol.utils.errors import RefusedError
from linepatrol.utils.filesystem import PathLike

CORRECTION_LEARNING_RATE = 1e-4

type ClassMetadataByName = Mapping[str, ClassMetadata]

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class TrainingDuration:
    """The requested training length. If neither field is set, the recipe's epochs apply."""

    minutes: float | None = None
    epochs: int | None = None

    def __post_init__(self) -> None:
        if self.minutes is not None and self.epochs is not None:
            raise RefusedError(
                "--minutes and --epochs both set the training length. Pass only one."
            )
        for option, value in (("--minutes", self.minutes), ("--epochs", self.epochs)):
            if value is not None and not 0 < value < math.inf:
                raise RefusedError(f"{option} is {value}. Pass a finite number above 0.")

    def __bool__(self) -> bool:
        return bool(self.minutes or self.epochs)

    def to_budget(self, splits: DatasetSplits, recipe: Recipe) -> TrainingBudget:
        if self.minutes is None:
            return TrainingBudget(
                steps=compute_step_count(recipe, len(splits.train_split), self.epochs)
            )
        scored_count = len(splits.calibration_split) + len(splits.validation_split)
        return TrainingBudget(
            minutes=self.minutes, scored_photos=scored_count * recipe.network.relative_cost
        )


class BaseModelSource(NamedTuple):
    """A trained model to fine-tune."""

    name: str
    path: Path
    network: DetectionNetwork
    card: ModelCard
    network_classes: list[str]  # The classes of `network`. A composite model's card has more.

    @classmethod
    def load(cls, model: PathLike) -> Self:
        """Load `model`. Of a composite model, the innermost network is the one to fine-tune."""
        path = resolve_model_path(model)
        network, card = load_weights(path)
        classes = [*card.class_metadata]
        while isinstance(network.spec, CompositeSpec):
            classes, network = network.spec.base_classes, cast(CompositeNetwork, network).base
        return cls(Path(model).name, path, network, card, classes)


def collect_source_cards(
    base_model: BaseModelSource | None, teacher: Teacher | None
) -> list[ModelCard]:
    """Return the cards of the models from which a run inherits, the base model's first."""
    return [source.card for source in (base_model, teacher) if source and source.card]


def build_run_config(
    recipe: Recipe,
    splits: DatasetSplits,
    duration: TrainingDuration,
    class_metadata: ClassMetadataByName,
    base_model: BaseModelSource | None = None,
    teacher: Teacher | None = None,
) -> TrainingRunConfig:
    validate_dataset_weights(splits.datasets)
    thresholds, added_parameters = {}, []
    if base_model:
        recipe = _adopt_base_network(base_model, recipe)
        if recipe.network != base_model.network.spec:
            recipe = _fit_recipe_anchors(recipe, splits)
        added_parameters = find_added_backbone_parameters(base_model.network, recipe.network)
        if absent_classes := sorted(
            {*splits.classes}.difference(collect_class_names(splits.train_split))
        ):
            log.info(
                "No training photo has a box of %s, so training uses correction mode.",
                ", ".join(absent_classes),
            )
            recipe, thresholds = _build_correction_recipe(recipe), _get_thresholds(base_model.card)
        start = base_model.card.format_origin(base_model.name)
        if _needs_imagenet_backbone(base_model, recipe):
            start += f", with a backbone from ImageNet ({recipe.network.imagenet_weights})"
    else:
        recipe = _fit_recipe_anchors(_disable_unavailable_pretraining(recipe), splits)
        weights_name = recipe.network.imagenet_weights
        start = f"ImageNet ({weights_name})" if recipe.pretrained else "random weights"
        if encoder := recipe.network.frozen_encoder:
            start += f" and the frozen encoder {encoder.name}"
    if teacher:
        start += f", distilled from {teacher.format_credit()}"
    elif unlabeled_count := sum(not photo.annotated_classes for photo in splits.train_split):
        log.warning("%d training photos cover no class, so they need a --teacher.", unlabeled_count)
    cards = collect_source_cards(base_model, teacher)
    return TrainingRunConfig(
        recipe=recipe,
        budget=duration.to_budget(splits, recipe),
        classes=resolve_class_metadata(splits.classes, class_metadata),
        data_digest=compute_data_digest(splits),
        start=start,
        freeze_stem=recipe.freeze_stem and (base_model is not None or recipe.pretrained),
        inherited_data=merge_attributions(card.data for card in cards),
        inherited_thresholds=thresholds,
        inherited_photo_history=merge_photo_histories(cards),
        teacher_name=teacher.name if teacher else None,
        added_backbone_parameters=added_parameters,
    )


def build_initial_network(
    run_config: TrainingRunConfig, base_model: BaseModelSource | None = None
) -> DetectionNetwork:
    torch.manual_seed(run_config.recipe.seed)
    if base_model:
        classes, recipe = [*run_config.classes], run_config.recipe
        source = remap_network_classes(base_model.network, base_model.network_classes, classes)
        if source.spec == recipe.network:
            return source
        network = recipe.network.build_network(
            len(classes), _needs_imagenet_backbone(base_model, recipe)
        )
        transfer_weights(source, network)
        return network
    if not run_config.recipe.pretrained:
        log.info("Starting from random weights, so there is no frozen phase.")
    return run_config.recipe.network.build_network(
        len(run_config.classes), run_config.recipe.pretrained
    )


def resolve_training_class_metadata(
    splits: DatasetSplits, inherited: ClassMetadataByName, declared: ClassMetadataByName
) -> dict[str, ClassMetadata]:
    trained_names = {normalize_class_name(name) for name in splits.classes}
    declared_names = {
        *declared,
        *(metadata.parent for metadata in declared.values() if metadata.parent),
    }
    if unused := sorted(
        name for name in declared_names if normalize_class_name(name) not in trained_names
    ):
        log.warning("--classes names %s, which no training photo has a box of.", ", ".join(unused))
    class_metadata = resolve_class_metadata(splits.classes, inherited, declared)
    if without_role := [name for name, metadata in class_metadata.items() if metadata.role is None]:
        log.info(
            "These classes have no role in --classes, so they are reported as findings: %s.",
            ", ".join(without_role),
        )
    return class_metadata


def _adopt_base_network(base_model: BaseModelSource, recipe: Recipe) -> Recipe:
    """Return `recipe` with the base model's network, or with a variant that keeps its anchors."""
    base_spec = base_model.network.spec
    spec = recipe.network.inherit_options(base_spec)
    if has_same_layers(base_spec, spec) or spec == Recipe().network:
        return recipe.model_copy(update={"network": base_spec})
    if not is_variant_of(base_spec, spec):
        raise RefusedError(
            f"The network of '{base_model.name}' is not the recipe's or its baseline. Omit --from, "
            "or pass the recipe that the model was trained with."
        )
    recipe = recipe.model_copy(update={"network": spec})
    return (
        recipe if has_same_backbone(base_spec, spec) else _disable_unavailable_pretraining(recipe)
    )


def _needs_imagenet_backbone(base_model: BaseModelSource, recipe: Recipe) -> bool:
    return recipe.pretrained and not has_same_backbone(base_model.network.spec, recipe.network)


def _build_correction_recipe(recipe: Recipe) -> Recipe:
    """Lower the learning rate: the default unlearns a class without boxes within minutes."""
    if recipe.frozen or recipe.learning_rate != Recipe().learning_rate:
        return recipe  # The user's own schedule takes precedence.
    phase = {"epochs": recipe.epochs, "batch_size": recipe.batch_size}
    rate = {"learning_rate": CORRECTION_LEARNING_RATE}
    return recipe.apply_overrides(frozen=phase | rate, epochs=1, **rate)


def _get_thresholds(card: ModelCard) -> dict[str, dict[str, float]]:
    return {
        effort: {c.name: c.get_calibration(effort).threshold for c in card.classes}
        for effort in ("fast", "standard")
    }


def _disable_unavailable_pretraining(recipe: Recipe) -> Recipe:
    if recipe.pretrained and recipe.network.imagenet_weights:
        return recipe
    return recipe.apply_overrides(pretrained=False, frozen=None)


def _fit_recipe_anchors(recipe: Recipe, splits: DatasetSplits) -> Recipe:
    spec = recipe.network
    if isinstance(spec, EfficientDetSpec) and spec.anchor_scale is None:
        anchor_scale = spec.compute_anchor_scale(recipe.input_size)
        return recipe.apply_overrides(network={"anchor_scale": anchor_scale})
    if not isinstance(spec, YoloSpec) or spec.anchors != "k-means":
        return recipe
    anchors = fit_anchors(
        compute_input_box_sizes(splits.train_split, recipe.input_size), spec.anchor_count
    )
    return recipe.apply_overrides(network={"anchors": anchors})
