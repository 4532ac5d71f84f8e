"""Resuming the earliest format 1 checkpoints, whose data was split by file name order."""

from dataclasses import replace

from linepatrol.data.annotations import collect_class_names
from linepatrol.data.merged_dataset import DatasetSplits
from linepatrol.training.checkpoint import TrainingState, compute_data_digest

_BLOCKS_PER_DATASET = 80
_BLOCK_PERIOD, _CALIBRATION_BLOCK, _VALIDATION_BLOCK = 10, 4, 9


def restore_legacy_split(
    splits: DatasetSplits, state: TrainingState
) -> tuple[DatasetSplits, TrainingState]:
    """Return the split that `state` was trained on, and `state` with that split's current digest.

    Both are returned unchanged unless the checkpoint's digest is that of the split by name.
    """
    if compute_data_digest(splits) == state.plan.data_digest:
        return splits, state
    legacy = _split_by_name(splits)
    # The earliest digest includes covered classes that the model does not learn.
    annotated_classes = sorted(
        {name for photo in legacy.train_split for name in photo.annotated_classes}
    )
    digests = (
        compute_data_digest(legacy),
        compute_data_digest(replace(legacy, classes=annotated_classes)),
    )
    if state.plan.data_digest not in digests:
        return splits, state
    run_config = state.plan.model_copy(update={"data_digest": digests[0]})
    return legacy, state.model_copy(update={"plan": run_config})


def _split_by_name(splits: DatasetSplits) -> DatasetSplits:
    result = replace(splits, train_split=[], calibration_split=[], validation_split=[])
    for dataset in splits.datasets:
        train_photos = [photo for photo in dataset.photos if photo.split == "train"]
        if dataset.manifest.synthetic:
            result.train_split.extend(train_photos)
            continue
        validation = [photo for photo in dataset.photos if photo.split == "val"]
        result.validation_split.extend(validation)
        block_length = max(1, len(train_photos) // _BLOCKS_PER_DATASET)
        for index, photo in enumerate(train_photos):
            block = index // block_length % _BLOCK_PERIOD
            if block == _CALIBRATION_BLOCK:
                result.calibration_split.append(photo)
            elif block == _VALIDATION_BLOCK and not validation:
                result.validation_split.append(photo)
            else:
                result.train_split.append(photo)
    return replace(result, classes=sorted(collect_class_names(result.train_split)))
