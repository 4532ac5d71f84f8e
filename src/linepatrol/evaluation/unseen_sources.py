"""The model card's metrics on unseen sources: datasets that take no part in training."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from linepatrol.data.annotations import LabeledPhoto, collect_class_names
from linepatrol.data.deduplication import scan_photos
from linepatrol.data.loader import read_datasets
from linepatrol.data.validation import raise_on_blocking_issues
from linepatrol.evaluation.evaluator import predict_readable_photos
from linepatrol.evaluation.matching import match_class_detections
from linepatrol.evaluation.metrics import compute_class_metrics
from linepatrol.evaluation.photo_hashes import find_photo_uses
from linepatrol.inference.pipeline import InferencePipeline
from linepatrol.model_io.model_card import PhotoHistory, UnseenSourceMetrics
from linepatrol.utils.errors import RefusedError
from linepatrol.utils.progress import ignore_progress

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class UnseenSource:
    name: str
    photos: Sequence[LabeledPhoto]

    @classmethod
    def load(
        cls,
        path: Path,
        classes: Iterable[str],
        history: PhotoHistory,
        rename: Mapping[str, str] | None = None,
    ) -> Self:
        """Read the validation photos at `path`, or else all, without those in `history`."""
        [dataset] = read_datasets([path], rename, classes := [*classes])
        photos = [photo for photo in dataset.photos if photo.split == "val"] or dataset.photos
        scan = scan_photos(photos, ignore_progress)
        raise_on_blocking_issues([*dataset.issues, *scan.issues])
        uses = find_photo_uses(history, scan.fingerprints)
        if seen_paths := {seen_path for seen_path, use in uses.items() if use != "validation"}:
            log.warning(
                "%d of the %d photos of --unseen '%s' were used in training and are not scored.",
                len(seen_paths),
                len(photos),
                path,
            )
        photos = [photo for photo in photos if photo.path not in seen_paths]
        if {*classes}.isdisjoint(collect_class_names(photos)):
            raise RefusedError(
                f"Dataset '{path}' of --unseen has no unseen photo with a box of the model's "
                f"classes ({', '.join(classes)}). Pass another dataset, or --rename its classes."
            )
        return cls(dataset.name, photos)

    def measure_metrics(
        self, pipeline: InferencePipeline, thresholds: Mapping[str, float]
    ) -> UnseenSourceMetrics:
        """Return the metrics of each class in `thresholds` that has a box."""
        predictions = predict_readable_photos(pipeline, self.photos)
        metrics = {
            name: compute_class_metrics(
                match_class_detections(name, self.photos, predictions), threshold
            )
            for name, threshold in thresholds.items()
        }
        return UnseenSourceMetrics(
            name=self.name, classes={name: m for name, m in metrics.items() if m.boxes}
        )
