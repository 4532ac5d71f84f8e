"""Writing of scenes as a YOLO dataset with a manifest."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from linepatrol.data.annotations import LabeledPhoto, Split, collect_class_names
from linepatrol.data.formats import yolo
from linepatrol.data.manifest import DatasetManifest
from linepatrol.media.image_io import encode_jpeg
from linepatrol.structures.detections import Detections
from linepatrol.utils.filesystem import create_directory_atomically, require_empty_directory
from synthetic.scene import Scene


class SceneFile(NamedTuple):
    scene: Scene
    name_prefix: str  # Files with one prefix are declared to cover the same classes.
    number: int
    jpeg_quality: int
    split: Split = "train"


def write_dataset(
    files: Iterable[SceneFile], manifest: DatasetManifest, output_directory: Path
) -> None:
    """Write `files`, and `manifest` extended by the classes that each of them covers."""
    require_empty_directory(output_directory)
    with create_directory_atomically(output_directory) as directory:
        photos = [_write_photo(file, directory) for file in files]
        classes = sorted(
            {*collect_class_names(photos)}.union(*(p.annotated_classes for p in photos))
        )
        yolo.write_annotations(photos, classes, directory)
        coverage = {"covers": classes, "does_not_cover": _find_uncovered_classes(photos, classes)}
        manifest.model_copy(update=coverage).write_manifest(directory)


def _write_photo(file: SceneFile, directory: Path) -> LabeledPhoto:
    scene = file.scene
    name = f"{file.name_prefix}.{file.number:05}.jpg"
    path = directory / yolo.IMAGE_DIRECTORY.format(split=file.split) / name
    path.parent.mkdir(parents=True, exist_ok=True)
    pixels = (255 * scene.pixels).round().clip(0, 255).astype(np.uint8, order="C")
    path.write_bytes(encode_jpeg(pixels, file.jpeg_quality))
    size_wh = pixels.shape[1], pixels.shape[0]
    ground_truth = Detections.from_lists(scene.labels, scene.boxes).clip_to_image(size_wh)
    return LabeledPhoto(path, size_wh, ground_truth, frozenset(scene.annotated_classes), file.split)


def _find_uncovered_classes(
    photos: Sequence[LabeledPhoto], classes: Sequence[str]
) -> dict[str, list[str]]:
    """Return the classes that some photo does not annotate, by the pattern of its name prefix."""
    names_by_pattern: dict[str, list[str]] = {}
    for photo in photos:
        if uncovered := {*classes} - photo.annotated_classes:
            pattern = f"{photo.path.stem.rpartition('.')[0]}.*"
            names_by_pattern[pattern] = sorted(uncovered.union(names_by_pattern.get(pattern, ())))
    return names_by_pattern
