"""The photos that teaching learns from, their selection, and their reading from datasets."""

import logging
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, zip_longest
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from linepatrol.data.annotations import LabeledPhoto, collect_class_names
from linepatrol.data.loader import read_datasets
from linepatrol.data.manifest import DatasetManifest
from linepatrol.data.validation import IssueKind, log_warnings, raise_on_blocking_issues
from linepatrol.structures.class_metadata import ClassMetadata, canonicalize_class_names
from linepatrol.structures.detections import Detections
from linepatrol.utils.errors import RefusedError

MAX_PHOTO_COUNT = 200  # The features of this many photos take about 1.5 GB.

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Example(LabeledPhoto):
    """A labelled photo. Its `crowd_regions` are neither objects nor background."""

    # Boxes that are known not to show their class, even if the photo is not annotated for it.
    rejected: Detections = field(default_factory=Detections.from_lists)

    def select_classes(self, classes: Sequence[str]) -> Self:
        """Return a copy with only the labels of `classes`, spelt as there."""

        def select_boxes(boxes: Detections) -> Detections:
            boxes = boxes.canonicalize_labels(classes).clip_to_image(self.size_wh)
            return boxes[np.isin(boxes.labels, classes)]

        annotated_classes = canonicalize_class_names(self.annotated_classes, classes)
        return replace(
            self,
            ground_truth=select_boxes(self.ground_truth),
            crowd_regions=select_boxes(self.crowd_regions),
            rejected=select_boxes(self.rejected),
            annotated_classes=frozenset(annotated_classes).intersection(classes),
            mask_areas=(),
        )


class UnlabeledPhoto(NamedTuple):
    path: Path
    photo_number: int | None = None
    has_open_findings: bool = False


class ExampleSource(NamedTuple):
    """A dataset or a run."""

    name: str
    manifest: DatasetManifest
    examples: list[Example]
    unlabeled_photos: list[UnlabeledPhoto]
    class_metadata: Mapping[str, ClassMetadata] = {}


def read_dataset_examples(
    paths: Sequence[Path], rename: Mapping[str, str] | None, canonical_names: Iterable[str]
) -> list[ExampleSource]:
    """Return the training split of each dataset, and its photos without labels."""
    sources = []
    for dataset in read_datasets(paths, rename, canonical_names, skip_unlabeled=True):
        raise_on_blocking_issues(dataset.issues)
        log_warnings([i for i in dataset.issues if i.kind != IssueKind.UNLABELLED_PHOTO])
        examples = [Example(**vars(photo)) for photo in dataset.photos if photo.split == "train"]
        if held_out_count := len(dataset.photos) - len(examples):
            log.info(
                "Dataset '%s' has %d val and test photos, which are left for `evaluate`.",
                dataset.name,
                held_out_count,
            )
        unlabeled_photos = [
            UnlabeledPhoto(issue.photo)
            for issue in dataset.issues
            if issue.kind == IssueKind.UNLABELLED_PHOTO and issue.photo
        ]
        sources.append(ExampleSource(dataset.name, dataset.manifest, examples, unlabeled_photos))
    return sources


def resolve_taught_classes(
    examples: Sequence[Example], known_classes: Collection[str], only: Sequence[str]
) -> list[str]:
    """Return the classes in `only`, or else all that `examples` teach something about."""
    negative_classes = (
        name for e in examples for name in (*e.rejected.labels.tolist(), *e.annotated_classes)
    )
    labeled_classes = collect_class_names(examples)
    canonical_names = [*known_classes, *labeled_classes]
    classes = {*canonicalize_class_names(labeled_classes, canonical_names)} | {
        *canonicalize_class_names(negative_classes, canonical_names)
    }.intersection(known_classes)
    if not classes:
        raise RefusedError(
            "The data has no box and no review decision to learn from. Pass labelled photos "
            "that are outside the val and test directories, or a reviewed run."
        )
    selected = {*canonicalize_class_names(only, classes)}
    if unknown := sorted(selected - classes):
        raise RefusedError(
            f"Option --only names '{unknown[0]}', which the data does not label. "
            f"Pass one of: {', '.join(sorted(classes))}."
        )
    return sorted(selected or classes)


def order_examples(examples: Iterable[Example], classes: Sequence[str]) -> list[Example]:
    """Return the examples of `classes` in an order in which every prefix serves every class."""
    examples = [example.select_classes(classes) for example in examples]
    examples = [examples[i] for i in np.random.default_rng(0).permutation(len(examples))]
    queues = [
        *([e for e in examples if name in e.ground_truth.labels] for name in classes),
        [e for e in examples if len(e.rejected)],
        [e for e in examples if e.annotated_classes and not len(e.ground_truth)],
    ]
    return [*dict.fromkeys(filter(None, chain.from_iterable(zip_longest(*queues))))]
