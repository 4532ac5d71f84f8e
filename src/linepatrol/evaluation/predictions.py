"""Reading of predictions files: the JSON Lines output of `detect`, or a list of results."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec

from linepatrol.data.annotations import LabeledPhoto
from linepatrol.evaluation.path_matching import match_paths, normalize_stem
from linepatrol.evaluation.result_lists import (
    BoundedNumber,
    BoxValues,
    ClassNames,
    CocoIndex,
    ResultList,
    stack_box_values,
)
from linepatrol.structures.class_metadata import read_class_entries
from linepatrol.structures.detections import Detections
from linepatrol.utils.errors import PhotoError, RefusedError
from linepatrol.utils.filesystem import PathLike
from linepatrol.utils.text import read_text

_MAX_FILE_SIZE_MB = 2000


class _PredictedBox(msgspec.Struct, gc=False):
    label: str
    score: BoundedNumber
    box: BoxValues


class _PredictionLine(msgspec.Struct):
    image: str
    width: int | None = None
    height: int | None = None
    detections: list[_PredictedBox] | None = None
    error: str | None = None


class PredictionRecord(NamedTuple):
    image: str
    width: int | None
    height: int | None
    detections: Detections | None
    error: str | None

    def to_result(self, photo_path: Path) -> Detections | PhotoError | None:
        if self.detections is None and self.error:
            return PhotoError(photo_path, self.error)
        return self.detections


def read_predictions(
    path: Path,
    photos: Sequence[LabeledPhoto],
    declared_classes: Sequence[str | None] = (),
    classes: PathLike | None = None,
) -> list[Detections | PhotoError | None]:
    """Return each photo's detections, its recorded read error, or None if the file omits it.

    `declared_classes` are the dataset's by class index, and `classes` is the `--classes` file.
    """
    text, photo_paths = read_predictions_text(path), [photo.path for photo in photos]
    if not is_result_list(text):
        records = read_records(text, path, photo_paths)
        return [records[p].to_result(p) if p in records else None for p in photo_paths]

    result_list = ResultList.from_text(text, path)
    del text  # It is larger than all that is built from it.
    if _uses_coco_ids(result_list, photos):
        return [*_match_coco_ids(result_list, photos)]
    dataset_names = _index_dataset_classes(photos, declared_classes)
    if (names := result_list.name_categories(read_class_entries(classes), dataset_names)) is None:
        raise RefusedError(
            f"Predictions file '{path}' has only category IDs, and the dataset has no single class "
            "list. Pass a --classes file that lists the classes in the detector's order."
        )
    detections = result_list.match_photos(photo_paths, names)
    return [detections.get(p, Detections.from_lists()) for p in photo_paths]


def read_predictions_text(path: Path) -> str:
    return read_text(path, _MAX_FILE_SIZE_MB)


def is_result_list(text: str) -> bool:
    return text.lstrip().startswith("[")


def read_records(
    text: str, path: Path, photo_paths: Collection[Path]
) -> dict[Path, PredictionRecord]:
    """Return the record of each photo that has one in `text`, the output of `detect`."""
    records = [
        _parse_record(line, line_number, path)
        for line_number, match in enumerate(re.finditer(r".*\n?", text), start=1)
        if (line := match[0].strip())
    ]
    if not (index_by_photo := match_paths([r.image for r in records], photo_paths, path)):
        raise RefusedError(
            f"No 'image' in predictions file '{path}' matches a photo, such as "
            f"'{min(photo_paths, default='')}'. Check the paths of the predictions and the photos."
        )
    return {photo_path: records[index] for photo_path, index in index_by_photo.items()}


def _parse_record(text: str, line_number: int, path: Path) -> PredictionRecord:
    try:
        line = msgspec.json.decode(text, type=_PredictionLine, strict=False)
    except (msgspec.DecodeError, RecursionError) as error:
        raise RefusedError(
            f"Predictions file '{path}' is invalid at line {line_number} ({error}). Pass the "
            "output of `detect`, COCO results or Ultralytics' predictions.json."
        ) from error
    detections = None
    if (boxes := line.detections) is not None:
        xyxy = stack_box_values([box.box for box in boxes])
        detections = Detections.from_lists([b.label for b in boxes], xyxy, [b.score for b in boxes])
    return PredictionRecord(line.image, line.width, line.height, detections, line.error)


def _match_coco_ids(result_list: ResultList, photos: Sequence[LabeledPhoto]) -> list[Detections]:
    label_file, *other_files = {photo.label_file for photo in photos}
    if other_files or label_file is None:
        raise RefusedError(
            f"The COCO results in '{result_list.path}' need the one COCO label file whose IDs they "
            "use. Pass that file as DATA."
        )
    resolved = result_list.resolve_coco_ids(CocoIndex.from_file(label_file), label_file)
    image_ids = [image_id for image_id, _ in resolved.images]
    detections = resolved.group_detections(image_ids, resolved.category_names)
    return [detections.get(photo.coco_id, Detections.from_lists()) for photo in photos]


def _uses_coco_ids(result_list: ResultList, photos: Sequence[LabeledPhoto]) -> bool:
    """Return whether `image_id` is an ID of the photos' COCO file, rather than a file stem."""
    if not photos[0].coco_id or result_list.has_ultralytics_file_names:
        return False
    ids = result_list.image_ids
    stems = {normalize_stem(photo.path.stem) for photo in photos}
    coco_id_count = len(ids & {photo.coco_id for photo in photos})
    return coco_id_count >= len({*map(normalize_stem, ids)} & stems)


def _index_dataset_classes(
    photos: Sequence[LabeledPhoto], declared_classes: Sequence[str | None]
) -> ClassNames:
    """Return the class names by the index that they have after a conversion to YOLO."""
    if not (declared_classes and photos[0].coco_id and photos[0].label_file):
        return dict(enumerate(declared_classes))
    categories = CocoIndex.from_file(photos[0].label_file).categories
    # Roboflow's category 0 is the parent of the others, and has no YOLO index.
    parents = {category.supercategory for category in categories if category.id}
    names = {
        category.id: name
        for category, name in zip(categories, declared_classes, strict=True)
        if category.id or category.name not in parents
    }
    first_id = 0 if 0 in names else 1
    return {category_id - first_id: name for category_id, name in names.items()}
