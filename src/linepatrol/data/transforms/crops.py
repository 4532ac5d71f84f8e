"""Training data for a cascade: a component dataset, and a dataset of defects in component crops."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace
from hashlib import sha256
from pathlib import Path

import numpy as np

from linepatrol.data.annotations import LabeledPhoto, collect_class_names
from linepatrol.data.merged_dataset import DatasetSplits
from linepatrol.media.discovery import create_output_directory
from linepatrol.media.image_io import encode_jpeg, read_photo
from linepatrol.structures.box_ops import compute_box_ioa, compute_component_window
from linepatrol.structures.class_metadata import ClassMetadata
from linepatrol.utils.concurrency import map_in_order
from linepatrol.utils.filesystem import write_bytes_atomically

_MIN_DEFECT_IOA = 0.5


def build_component_splits(
    splits: DatasetSplits, class_metadata: Mapping[str, ClassMetadata]
) -> DatasetSplits:
    """Return `splits` without classes that have a parent. Others, such as nests, are kept."""
    root_classes = [name for name, metadata in class_metadata.items() if not metadata.parent]
    return select_split_classes(splits, root_classes)


def select_split_classes(splits: DatasetSplits, classes: Collection[str]) -> DatasetSplits:
    """Return `splits` with only the boxes and annotations of `classes`."""
    return _flat_map_photos(splits, lambda photo: [_filter_classes(photo, classes)])


def build_defect_crop_splits(
    splits: DatasetSplits, class_metadata: Mapping[str, ClassMetadata], output_directory: Path
) -> DatasetSplits:
    """Write a crop of each component that can have a defect, and return the crops as splits."""
    parent_by_class = {
        name: metadata.parent for name, metadata in class_metadata.items() if metadata.parent
    }
    create_output_directory(output_directory)
    crop_splits = _flat_map_photos(
        splits, lambda photo: list(_write_component_crops(photo, parent_by_class, output_directory))
    )
    return replace(crop_splits, is_crop_dataset=True)


def _write_component_crops(
    photo: LabeledPhoto, parent_by_class: Mapping[str, str], output_directory: Path
) -> Iterator[LabeledPhoto]:
    defects = _filter_classes(photo, parent_by_class)
    boxes = photo.ground_truth.xyxy[
        np.isin(
            photo.ground_truth.labels, [parent_by_class[name] for name in defects.annotated_classes]
        )
    ]
    if not len(boxes):
        return
    pixels = read_photo(photo.path).pixels
    for box in boxes:
        window = compute_component_window(box, photo.size_wh)
        x0, y0, x1, y1 = map(int, [*np.floor(window[:2]), *np.ceil(window[2:])])
        crop = np.ascontiguousarray(pixels[y0:y1, x0:x1])
        size_wh, jpeg = (crop.shape[1], crop.shape[0]), encode_jpeg(crop)
        path = output_directory / f"{photo.path.stem}-{sha256(jpeg).hexdigest()[:10]}.jpg"
        if not path.exists():
            write_bytes_atomically(path, jpeg)
        is_in_crop = (
            compute_box_ioa(defects.ground_truth.xyxy, window[None])[:, 0] >= _MIN_DEFECT_IOA
        )
        ground_truth = (
            defects.ground_truth[is_in_crop].translate_boxes(-x0, -y0).clip_to_image(size_wh)
        )
        yield LabeledPhoto(path, size_wh, ground_truth, defects.annotated_classes, photo.split)


def _filter_classes(photo: LabeledPhoto, classes: Collection[str]) -> LabeledPhoto:
    filtered = photo.replace_objects([obj for obj in photo.get_objects() if obj.label in classes])
    return replace(filtered, annotated_classes=photo.annotated_classes.intersection(classes))


def _flat_map_photos(
    splits: DatasetSplits, transform: Callable[[LabeledPhoto], list[LabeledPhoto]]
) -> DatasetSplits:
    """Replace each photo with the results of `transform`, in the same dataset and split."""
    results_by_photo = dict(zip(splits.photos, map_in_order(transform, splits.photos), strict=True))

    def get_transformed_photos(photos: list[LabeledPhoto]) -> list[LabeledPhoto]:
        return [result for photo in photos for result in results_by_photo.get(photo, ())]

    train = get_transformed_photos(splits.train_split)
    datasets = [
        replace(dataset, photos=get_transformed_photos(dataset.photos))
        for dataset in splits.datasets
    ]
    return DatasetSplits(
        sorted(collect_class_names(train)),
        datasets,
        train,
        get_transformed_photos(splits.calibration_split),
        get_transformed_photos(splits.validation_split),
        fingerprints=splits.fingerprints,
    )
