"""Checks that fine-tuning loses no class of the starting model unless the user allows it."""

import logging

from linepatrol.data.annotations import collect_class_names
from linepatrol.data.merged_dataset import DatasetSplits
from linepatrol.training.recipe import Recipe
from linepatrol.training.run_config import CORRECTION_LEARNING_RATE, BaseModelSource
from linepatrol.utils.errors import RefusedError

log = logging.getLogger(__name__)


def select_retained_classes(
    base_model: BaseModelSource, splits: DatasetSplits, recipe: Recipe, drop_classes: bool
) -> list[str]:
    """Return the classes that the starting model goes on detecting, or refuse to harm a class."""
    _check_trained_classes(base_model, splits, recipe, drop_classes)
    untrained = sorted(base_model.card.class_metadata.keys() - {*splits.classes})
    if not untrained:
        return []
    names = ", ".join(untrained)
    if drop_classes:
        log.warning("The new model drops these classes of '%s': %s.", base_model.name, names)
        return []
    if recipe.input_size != base_model.card.input_size:
        raise RefusedError(
            f"The recipe's input_size is {recipe.input_size}, but '{base_model.name}' needs "
            f"{base_model.card.input_size} to keep {names}. Set that input_size, or pass "
            "--drop-classes."
        )
    log.info(
        "No training photo has a box of %s, so the new model also runs '%s' for them. "
        "Pass --drop-classes for a faster model without them.",
        names,
        base_model.name,
    )
    return untrained


def _check_trained_classes(
    base_model: BaseModelSource, splits: DatasetSplits, recipe: Recipe, drop_classes: bool
) -> None:
    negative_only = sorted({*splits.classes} - {*collect_class_names(splits.train_split)})
    learning_rate = max(phase.learning_rate for phase in recipe.phases)
    if negative_only and learning_rate > CORRECTION_LEARNING_RATE:
        cause = (
            f"No training photo has a box of {', '.join(negative_only)}, which the model "
            f"'{base_model.name}' would unlearn at the recipe's learning_rate of {learning_rate:g}."
        )
        if not drop_classes:
            raise RefusedError(
                f"{cause} Add a dataset that labels them, lower learning_rate to "
                f"{CORRECTION_LEARNING_RATE:g}, or pass --drop-classes."
            )
        log.warning("%s", cause)

    known = base_model.card.class_metadata.keys() & {*splits.classes}
    if unscored := sorted(known - {*collect_class_names(splits.validation_split)}):
        log.warning(
            "No validation photo has a box of %s, so the new model card has no AP for them and "
            "marks them as experimental.",
            ", ".join(unscored),
        )
