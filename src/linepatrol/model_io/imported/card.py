"""The class names and the model card of a detector that has no card of its own."""

import logging
from collections.abc import Collection, Mapping

from linepatrol.model_io.model_card import (
    ClassCalibration,
    ClassMetrics,
    ModelCard,
    ModelCardClass,
)
from linepatrol.structures.class_metadata import (
    ClassEntry,
    ClassMetadata,
    canonicalize_class_names,
    resolve_class_metadata,
)

log = logging.getLogger(__name__)


def get_explicit_class_names(entries: Mapping[str, ClassEntry]) -> dict[int, str]:
    """Return the names of the `--classes` entries that have an `id`, by that ID."""
    return {entry.id: name for name, entry in entries.items() if entry.id is not None}


def create_placeholder_names(class_ids: Collection[int], source: object) -> dict[int, str]:
    if class_ids:
        log.warning(
            "'%s' has no class names, so its classes are named by ID, such as 'class_%d'. "
            "Pass --classes to name them.",
            source,
            min(class_ids),
        )
    return {class_id: f"class_{class_id}" for class_id in class_ids}


def build_imported_card(
    origin: str, class_names: Collection[str], threshold: float, input_size: int
) -> ModelCard:
    """Return a card without roles, metrics or training data, which are all unknown."""
    calibration = _create_calibration(threshold)
    return ModelCard(
        classes=[
            ModelCardClass(
                name=name,
                meaning=ClassMetadata(),
                fast=calibration,
                standard=calibration,
                experimental=False,
            )
            for name in class_names
        ],
        input_size=input_size,
        learnt_mirrored=False,
        learnt_on_cut_outs=True,  # As a defect model, it gets one component at a time.
        suppression="nms",
        precision="float32",
        int8_agreement=None,
        start=origin,
        training_samples=0,
        data=[],
    )


def apply_class_entries(card: ModelCard, entries: Mapping[str, ClassEntry]) -> ModelCard:
    """Return `card` with the roles, parents, display names and thresholds of `--classes`."""
    names = [*card.class_metadata]
    overrides = {name: entry.to_metadata() for name, entry in entries.items()}
    metadata = resolve_class_metadata(names, card.class_metadata, overrides)
    entry_by_name = dict(
        zip(canonicalize_class_names(entries, names), entries.values(), strict=True)
    )

    def update_class(card_class: ModelCardClass) -> ModelCardClass:
        changes: dict[str, object] = {"meaning": metadata[card_class.name]}
        if (threshold := entry_by_name[card_class.name].threshold) is not None:
            # The card's metrics were measured at another threshold.
            changes |= dict.fromkeys(("fast", "standard"), _create_calibration(threshold))
        return card_class.model_copy(update=changes)

    classes = [update_class(c) if c.name in entry_by_name else c for c in card.classes]
    return card.model_copy(update={"classes": classes})


def warn_about_unknown_classes(entries: Collection[str], class_names: Collection[str]) -> None:
    if unknown := [
        n for n in canonicalize_class_names(entries, class_names) if n not in class_names
    ]:
        log.warning(
            "--classes lists classes that the detector lacks: %s. Its classes are: %s.",
            ", ".join(unknown),
            ", ".join(class_names),
        )


def _create_calibration(threshold: float) -> ClassCalibration:
    return ClassCalibration(
        threshold=threshold, threshold_is_default=True, validation=ClassMetrics.create_empty()
    )
