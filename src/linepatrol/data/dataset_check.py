"""The analysis behind `data check`: issues, leakage between splits and per-class box sizes."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from linepatrol.data.anchors import compute_input_box_sizes, compute_mean_best_iou, fit_anchors
from linepatrol.data.annotations import LabeledPhoto, Split
from linepatrol.data.deduplication import Duplicate, scan_photos
from linepatrol.data.leakage_groups import parse_roboflow_source
from linepatrol.data.loader import DetectionDataset
from linepatrol.data.validation import DatasetIssue, IssueKind
from linepatrol.structures.box_ops import FloatArray, compute_box_area, compute_box_ioa
from linepatrol.utils.progress import ProgressCallback

REFERENCE_INPUT_SIZE = 640
TINY_BOX_SIDE_PX = 8  # The finest stride of a network.

_ANCHOR_COUNT = 9
_MIN_NESTED_IOA = 0.7  # A box with this IoA is nested in the other box.
_MIN_NESTED_BOX_FRACTION = 0.7  # The fraction of a class's boxes that implies a parent.


@dataclass(frozen=True)
class ClassBoxStatistics:
    photo_count: int
    box_count_by_split: Counter[Split]
    sizes_wh: FloatArray  # (N, 2), with the photo's long side scaled to `REFERENCE_INPUT_SIZE`.
    photo_area_fractions: FloatArray  # (N,), box area over photo area.
    component: str | None
    component_area_fractions: FloatArray  # Box area over component area, for nested boxes.

    @property
    def box_count(self) -> int:
        return len(self.sizes_wh)

    @property
    def tiny_box_count(self) -> int:
        return int((self.sizes_wh.min(axis=1) < TINY_BOX_SIDE_PX).sum())


@dataclass(frozen=True)
class FittedAnchors:
    sizes_wh: tuple[tuple[float, float], ...]
    mean_iou: float  # The mean IoU of each box with its best anchor.


@dataclass(frozen=True)
class DatasetValidationResult:
    photos: list[LabeledPhoto]
    formats: list[str]
    classes: dict[str, ClassBoxStatistics]
    anchors: FittedAnchors
    copies: list[Duplicate]
    problems: list[DatasetIssue]  # The most severe kind first.
    class_names: list[str]  # In declared order, including the classes without boxes.

    @property
    def boxes(self) -> int:
        return sum(statistics.box_count for statistics in self.classes.values())

    @property
    def backgrounds(self) -> int:
        return sum(not len(photo.ground_truth) for photo in self.photos)

    @property
    def parts(self) -> dict[Split, int]:
        counts = Counter(photo.split for photo in self.photos)
        return {split: counts[split] for split in ("train", "val", "test") if counts[split]}

    @property
    def errors(self) -> int:
        return sum(issue.kind.is_error for issue in self.problems)

    def to_json(self) -> str:
        return json.dumps(
            {
                "images": len(self.photos),
                "boxes": self.boxes,
                "classes": {
                    name: statistics.box_count for name, statistics in self.classes.items()
                },
                "class_names": self.class_names,
                "problems": [_serialize_issue(issue) for issue in self.problems],
                "formats": self.formats,
                "parts": self.parts,
                "sizes": {
                    name: _serialize_box_statistics(statistics)
                    for name, statistics in self.classes.items()
                },
                "anchors": self.anchors.sizes_wh,
            }
        )


def validate_datasets(
    datasets: Sequence[DetectionDataset],
    parent_by_class: Mapping[str, str | None],
    progress: ProgressCallback,
) -> DatasetValidationResult:
    """Scan every photo, and return all issues with the box statistics of each class."""
    photos = [photo for dataset in datasets for photo in dataset.photos]
    scan_result = scan_photos(photos, progress, with_keypoints=len({p.split for p in photos}) > 1)
    duplicates = [*scan_result.find_cross_split_duplicates(photos)]
    issues = [
        *(issue for dataset in datasets for issue in dataset.issues),
        *scan_result.issues,
        *map(_build_leakage_issue, duplicates),
        *_find_shared_source_issues(photos, {duplicate.photo for duplicate in duplicates}),
    ]
    statistics_by_class = _compute_box_statistics(photos, parent_by_class)
    return DatasetValidationResult(
        photos,
        [*dict.fromkeys(name for dataset in datasets for name in dataset.formats)],
        statistics_by_class,
        _fit_dataset_anchors(statistics_by_class),
        duplicates,
        sorted(issues, key=lambda issue: (issue.kind.severity_rank, issue.file.parts)),
        [*dict.fromkeys(name for dataset in datasets for name in dataset.classes)],
    )


def compute_median(fractions: FloatArray) -> float | None:
    return float(np.median(fractions)) if len(fractions) else None


def _build_leakage_issue(duplicate: Duplicate) -> DatasetIssue:
    message = (
        f"This {duplicate.photo.split} photo is {duplicate.format_description()} in the "
        f"{duplicate.original.split} split. Remove one of them, or split the dataset again with "
        "`linepatrol data split`."
    )
    return DatasetIssue(
        duplicate.photo.path, IssueKind.COPY_ACROSS_PARTS, message, duplicate.photo.path
    )


def _find_shared_source_issues(
    photos: Sequence[LabeledPhoto], known_duplicates: set[LabeledPhoto]
) -> Iterator[DatasetIssue]:
    """Yield a warning for each held-out photo that shares a Roboflow source with a training photo.

    This is not an error, because cameras reuse file names.
    """
    train_photo_by_source = {
        parse_roboflow_source(photo.path): photo for photo in photos if photo.split == "train"
    }
    for photo in photos:
        source = parse_roboflow_source(photo.path)
        if (
            source
            and source in train_photo_by_source
            and photo.split != "train"
            and photo not in known_duplicates
        ):
            message = (
                "The file name indicates that Roboflow generated this photo from the same source "
                f"as training photo '{train_photo_by_source[source].path}'."
            )
            yield DatasetIssue(photo.path, IssueKind.SOURCE_ACROSS_PARTS, message, photo.path)


def _serialize_issue(issue: DatasetIssue) -> dict[str, str | None]:
    return {
        "file": str(issue.file),
        "photo": str(issue.photo) if issue.photo else None,
        "kind": issue.kind,
        "severity": issue.severity,
        "message": issue.message,
    }


def _serialize_box_statistics(statistics: ClassBoxStatistics) -> dict[str, object]:
    return {
        "share_of_photo": compute_median(statistics.photo_area_fractions),
        "component": statistics.component,
        "share_of_component": compute_median(statistics.component_area_fractions),
        "tiny": statistics.tiny_box_count,
    }


def _compute_box_statistics(
    photos: Sequence[LabeledPhoto], parent_by_class: Mapping[str, str | None]
) -> dict[str, ClassBoxStatistics]:
    """Return the statistics of each class, the most frequent class first.

    For a class that is not in `parent_by_class`, the component is the class whose boxes usually
    contain it.
    """
    labels = np.concatenate(
        [np.array([], np.str_), *(photo.ground_truth.labels for photo in photos)]
    )
    if not len(labels):
        return {}
    names, class_ids = np.unique(labels, return_inverse=True)
    box_counts = [len(photo.ground_truth) for photo in photos]
    photo_indices = np.repeat(np.arange(len(photos)), box_counts)
    splits = np.repeat([photo.split for photo in photos], box_counts)
    areas = compute_box_area(np.concatenate([photo.ground_truth.xyxy for photo in photos]))
    photo_areas = np.repeat([photo.size_wh[0] * photo.size_wh[1] for photo in photos], box_counts)
    sizes_wh = compute_input_box_sizes(photos, REFERENCE_INPUT_SIZE)
    inner_indices, outer_indices = _find_nested_box_indices(photos)

    statistics_by_class = {}
    for class_id in np.argsort(-np.bincount(class_ids), kind="stable"):
        name, class_mask = str(names[class_id]), class_ids == class_id
        fractions_by_parent = {
            str(names[parent]): _compute_area_fractions(
                inner_indices,
                outer_indices,
                class_mask[inner_indices] & (class_ids[outer_indices] == parent),
                areas,
            )
            for parent in np.unique(class_ids[outer_indices[class_mask[inner_indices]]])
            if parent != class_id
        }
        likely_parents = [
            parent
            for parent, fractions in fractions_by_parent.items()
            if len(fractions) >= _MIN_NESTED_BOX_FRACTION * class_mask.sum()
        ]
        component = parent_by_class.get(
            name,
            max(likely_parents, key=lambda parent: len(fractions_by_parent[parent]), default=None),
        )
        statistics_by_class[name] = ClassBoxStatistics(
            len(np.unique(photo_indices[class_mask])),
            Counter(splits[class_mask].tolist()),
            sizes_wh[class_mask],
            (areas / photo_areas)[class_mask],
            component,
            fractions_by_parent.get(component or "", np.zeros(0)),
        )
    return statistics_by_class


def _fit_dataset_anchors(statistics_by_class: Mapping[str, ClassBoxStatistics]) -> FittedAnchors:
    if not statistics_by_class:
        return FittedAnchors((), 0)
    sizes_wh = np.concatenate([statistics.sizes_wh for statistics in statistics_by_class.values()])
    anchors = tuple(dict.fromkeys(fit_anchors(sizes_wh, _ANCHOR_COUNT)))
    return FittedAnchors(anchors, compute_mean_best_iou(sizes_wh, np.array(anchors)))


def _find_nested_box_indices(photos: Sequence[LabeledPhoto]) -> tuple[np.ndarray, np.ndarray]:
    """Return (inner, outer) indices into all boxes, for boxes nested in an equal or larger one."""
    pairs, start = [np.zeros((0, 2), np.intp)], 0
    for ground_truth in (photo.ground_truth for photo in photos):
        if len({*ground_truth.labels.tolist()}) > 1:
            areas = compute_box_area(ground_truth.xyxy)
            ioa = compute_box_ioa(ground_truth.xyxy, ground_truth.xyxy)
            pairs.append(np.argwhere((ioa >= _MIN_NESTED_IOA) & (areas[:, None] <= areas)) + start)
        start += len(ground_truth)
    inner_indices, outer_indices = np.concatenate(pairs).T
    return inner_indices, outer_indices


def _compute_area_fractions(
    inner_indices: np.ndarray, outer_indices: np.ndarray, pair_mask: np.ndarray, areas: FloatArray
) -> FloatArray:
    """Return each inner box's area as a fraction of the smallest box that contains it."""
    fractions = np.zeros(len(areas))
    np.maximum.at(
        fractions,
        inner_indices[pair_mask],
        areas[inner_indices[pair_mask]] / areas[outer_indices[pair_mask]],
    )
    return fractions[fractions > 0]
