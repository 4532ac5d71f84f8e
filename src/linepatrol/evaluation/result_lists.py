"""Predictions that are one JSON list of boxes: COCO results and Ultralytics' predictions.json."""

import logging
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import batched, chain
from pathlib import Path, PureWindowsPath
from typing import Annotated, Self

import msgspec
import numpy as np
from numpy.typing import NDArray

from linepatrol.data.formats.coco import CocoId, normalize_id
from linepatrol.evaluation.path_matching import match_paths, match_stems, normalize_stem
from linepatrol.model_io.imported.card import get_explicit_class_names
from linepatrol.structures.box_ops import FloatArray
from linepatrol.structures.class_metadata import ClassEntry
from linepatrol.structures.detections import Detections
from linepatrol.utils.bounded_parsers import (
    ExternalSchema,
    parse_json,
    validate_schema,
)
from linepatrol.utils.errors import RefusedError

type ClassNames = Mapping[int, str | None]  # None is a class that was dropped by a rename.

BoundedNumber = Annotated[float, msgspec.Meta(ge=-1e12, le=1e12)]  # Areas must fit in float32.

_BATCH_SIZE = 1000

log = logging.getLogger(__name__)


class BoxValues(msgspec.Struct, array_like=True, forbid_unknown_fields=True, gc=False):
    """A JSON array of four numbers. Unlike a tuple, it triggers no garbage collection."""

    first: BoundedNumber
    second: BoundedNumber
    third: BoundedNumber
    fourth: BoundedNumber


def stack_box_values(boxes: Sequence[BoxValues]) -> FloatArray:
    """Return `boxes` as an array of shape (N, 4)."""
    values = chain.from_iterable(map(msgspec.structs.astuple, boxes))
    return np.fromiter(values, float, 4 * len(boxes)).reshape(-1, 4)


class _Result(msgspec.Struct, gc=False):
    image_id: int | float | str
    category_id: Annotated[int, msgspec.Meta(ge=-(2**62), le=2**62)]
    bbox: BoxValues
    score: BoundedNumber
    file_name: str | None = None
    category_name: str | None = None  # SAHI writes it.


class _IndexedImage(ExternalSchema):
    id: CocoId
    file_name: str


class _IndexedCategory(ExternalSchema):
    id: int
    name: str
    supercategory: str | None = None


class CocoIndex(ExternalSchema):
    """The part of a COCO file that gives the IDs their meaning."""

    images: list[_IndexedImage]
    categories: list[_IndexedCategory]

    @classmethod
    def from_file(cls, path: Path) -> Self:
        return validate_schema(cls, parse_json(path), path)


@dataclass(frozen=True)
class ResultList:
    """The results as columns, because a file can hold millions."""

    path: Path
    images: list[tuple[str, str | None]]  # The distinct pairs of `image_id` and `file_name`.
    category_names: dict[int, str | None]  # By each `category_id` that occurs.
    image_indices: NDArray[np.intp]  # (N,), into `images`.
    box_category_ids: NDArray[np.intp]  # (N,)
    xyxy_scores: NDArray[np.float32]  # (N, 5)

    @classmethod
    def from_text(cls, text: str, path: Path) -> Self:
        index_by_image: dict[tuple[float | str, str | None], int] = {}
        category_names: dict[int, str | None] = {}
        keys, rows = [np.zeros((0, 2), np.intp)], [np.zeros((0, 5), np.float32)]
        for batch in _decode_batches(text, path):
            category_names |= {r.category_id: r.category_name for r in batch}
            image_indices = [
                index_by_image.setdefault((r.image_id, r.file_name), len(index_by_image))
                for r in batch
            ]
            keys.append(np.column_stack([image_indices, [r.category_id for r in batch]]))
            boxes = stack_box_values([r.bbox for r in batch])
            boxes[:, 2:] += boxes[:, :2]
            rows.append(np.column_stack([boxes, [r.score for r in batch]]).astype(np.float32))
        images = [(str(normalize_id(image_id)), name) for image_id, name in index_by_image]
        all_keys = np.concatenate(keys)
        return cls(
            path, images, category_names, all_keys[:, 0], all_keys[:, 1], np.concatenate(rows)
        )

    @property
    def image_ids(self) -> set[str]:
        return {image_id for image_id, _ in self.images}

    @property
    def category_ids(self) -> set[int]:
        return {*self.category_names}

    @property
    def has_ultralytics_file_names(self) -> bool:
        """The Ultralytics versions that write `file_name` all count categories from 1."""
        return all(
            name and normalize_stem(PureWindowsPath(name).stem) == normalize_stem(image_id)
            for image_id, name in self.images
        )

    def resolve_coco_ids(self, index: CocoIndex, index_path: Path) -> Self:
        """Return the list with the file and category names that `index` gives its IDs."""
        file_names = {image.id: image.file_name for image in index.images}
        names = {category.id: category.name for category in index.categories}
        for key, unknown_ids in (
            ("image_id", self.image_ids - file_names.keys()),
            ("category_id", {*map(str, self.category_ids - names.keys())}),
        ):
            if unknown_ids:
                raise RefusedError(
                    f"Predictions file '{self.path}' has the {key} {min(unknown_ids)}, which "
                    f"'{index_path}' does not list. Pass the COCO file whose IDs it uses."
                )
        return replace(
            self,
            images=[(image_id, file_names[image_id]) for image_id, _ in self.images],
            category_names={id_: names[id_] for id_ in self.category_names},
        )

    def group_detections(self, keys: Sequence[str], names: ClassNames) -> dict[str, Detections]:
        """Return the detections by key. `keys` has one for each of `images`."""
        index_by_key = {key: index for index, key in enumerate(dict.fromkeys(keys))}
        groups = np.array([index_by_key[key] for key in keys], np.intp)[self.image_indices]
        ids = sorted(self.category_names)
        labels = np.array([names[id_] or "" for id_ in ids], np.str_)
        label_indices = np.searchsorted(ids, self.box_category_ids)
        kept = np.flatnonzero((labels != "")[label_indices])
        kept = kept[np.argsort(groups[kept], kind="stable")]
        row_lists = np.split(kept, groups[kept].searchsorted(range(1, len(index_by_key))))
        return {
            key: Detections(
                self.xyxy_scores[rows, :4], self.xyxy_scores[rows, 4], labels[label_indices[rows]]
            )
            for key, rows in zip(index_by_key, row_lists, strict=False)
        }

    def name_categories(
        self, entries: Mapping[str, ClassEntry], dataset_names: ClassNames
    ) -> ClassNames | None:
        """Return the name of each `category_id`, or None if no source has names.

        The sources, in order, are the file itself, the IDs of `--classes`, `dataset_names` by
        class index, and the order of `--classes`.
        """
        if all(self.category_names.values()):
            return self.category_names
        if explicit_names := get_explicit_class_names(entries):
            # IDs from 0 are the model's class indices, which such a file has increased by 1.
            is_shifted = self.has_ultralytics_file_names and 0 in explicit_names
            return self._shift_names(explicit_names, (0, 1) if is_shifted else (0,), "--classes")
        if dataset_names:
            return self._shift_names(dataset_names, (0, 1), "the dataset")
        if not entries:
            return None
        names = self._shift_names(dict(enumerate(entries)), (0, 1), "--classes")
        log.info("Categories, in the order of --classes: %s.", names)
        return names

    def match_photos(
        self, photo_paths: Collection[Path], names: ClassNames
    ) -> dict[Path, Detections]:
        """Return the detections of each photo that the list mentions."""
        has_file_names = all(name for _, name in self.images)
        keys = [str(name) if has_file_names else image_id for image_id, name in self.images]
        detections = self.group_detections(keys, names)
        image_names = [*detections]
        match_names = match_paths if has_file_names else match_stems
        index_by_photo = match_names(image_names, photo_paths, self.path)
        if image_names and not index_by_photo:
            raise RefusedError(
                f"No image in predictions file '{self.path}', such as '{image_names[0]}', is the "
                "name of a given photo. Pass the photos that it describes or, for COCO results, "
                "the COCO file whose IDs they use (DATA for evaluate, --coco for inspect)."
            )
        return {path: detections[image_names[i]] for path, i in index_by_photo.items()}

    def _shift_names(self, names: ClassNames, offsets: Sequence[int], source: str) -> ClassNames:
        """Add to the keys of `names` the only one of `offsets` that names every category."""
        ids = self.category_ids
        offsets = [offset for offset in offsets if all(id_ - offset in names for id_ in ids)]
        prefix = f"Predictions file '{self.path}' has category IDs from {min(ids)} to {max(ids)}"
        fix = "Pass a --classes file in which each class has its category ID as `id`."
        if not offsets:
            raise RefusedError(
                f"{prefix}, which do not fit the {len(names)} classes of {source}. {fix}"
            )
        if len(offsets) > 1 and not self.has_ultralytics_file_names:
            raise RefusedError(
                f"{prefix}, which may count the {len(names)} classes of {source} from 0 or from 1. "
                f"{fix}"
            )
        return {index + max(offsets): name for index, name in names.items()}


def _decode_batches(text: str, path: Path) -> Iterator[list[_Result]]:
    """Yield the results in batches, so that few of them exist as objects at a time."""
    decode = msgspec.json.Decoder(_Result, strict=False).decode
    try:
        for batch in batched(
            msgspec.json.decode(text, type=list[msgspec.Raw]), _BATCH_SIZE, strict=False
        ):
            yield [*map(decode, batch)]
    except (msgspec.DecodeError, RecursionError) as error:
        raise RefusedError(
            f"Predictions file '{path}' is invalid ({error}). Pass the output of `detect`, COCO "
            "results or Ultralytics' predictions.json."
        ) from error
