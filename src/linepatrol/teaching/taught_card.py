"""The thresholds, figures and model card of a taught model."""

from collections.abc import Mapping, Sequence

from linepatrol.data.merged_dataset import DatasetSplits
from linepatrol.evaluation.calibration import select_class_threshold
from linepatrol.evaluation.metrics import compute_class_metrics
from linepatrol.evaluation.photo_hashes import build_photo_history
from linepatrol.inference.config import DEFAULT_SCORE_THRESHOLD
from linepatrol.model_io.model_card import (
    ClassCalibration,
    ClassMetrics,
    DatasetAttribution,
    ModelCard,
    ModelCardClass,
)
from linepatrol.structures.class_metadata import ClassMetadata
from linepatrol.teaching.examples import ExampleSource
from linepatrol.teaching.few_shot_trainer import TeachingOutcome
from linepatrol.teaching.result import TaughtClass
from linepatrol.teaching.starting_model import StartingModel
from linepatrol.training.provenance import merge_attributions


def summarize_class(
    name: str, metadata: ClassMetadata, start_card: ModelCard, outcome: TeachingOutcome
) -> TaughtClass:
    """Choose the threshold of a class on its cross-validated detections, if it has enough."""
    known = next((entry for entry in start_card.classes if entry.name == name), None)
    threshold = known.standard.threshold if known else DEFAULT_SCORE_THRESHOLD
    metrics = before = None
    if matches := outcome.matches.get(name):
        threshold = select_class_threshold(matches, metadata) or threshold
        metrics = compute_class_metrics(matches, threshold)
        if known:
            before = compute_class_metrics(outcome.matches_before[name], known.fast.threshold)
    box_counts = [int((e.ground_truth.labels == name).sum()) for e in outcome.photos]
    return TaughtClass(
        name=name,
        is_new=known is None,
        role=metadata.role,
        training_photos=sum(map(bool, box_counts)),
        training_boxes=sum(box_counts),
        rejected_boxes=outcome.rejected_counts[name],
        threshold=threshold,
        cross_validation=metrics,
        before=before,
    )


def build_taught_card(
    start: StartingModel,
    outcome: TeachingOutcome,
    taught_classes: Sequence[TaughtClass],
    class_metadata: Mapping[str, ClassMetadata],
    sources: Sequence[ExampleSource],
) -> ModelCard:
    """Return the starting model's card, with the new classes and the new figures."""
    entries = {entry.name: entry for entry in start.card.classes}
    for taught in taught_classes:
        if taught.is_new or taught.cross_validation:
            matches = outcome.matches.get(taught.name)
            calibration = ClassCalibration(
                threshold=taught.threshold,
                threshold_is_default=not matches
                or select_class_threshold(matches, class_metadata[taught.name]) is None,
                validation=taught.cross_validation or ClassMetrics.create_empty(),
            )
            entries[taught.name] = ModelCardClass(
                name=taught.name, meaning=ClassMetadata(), fast=calibration, standard=calibration
            )
    used_paths = {example.path for example in outcome.photos}
    attributions = [
        DatasetAttribution(
            name=source.name,
            training_photos=photo_count,
            **source.manifest.model_dump(include={"source", "terms", "synthetic"}),
        )
        for source in sources
        if (photo_count := sum(example.path in used_paths for example in source.examples))
    ]
    splits = DatasetSplits([], train_split=[*outcome.photos], fingerprints=outcome.fingerprints)
    return start.card.model_copy(
        update={
            "format": ModelCard.model_fields["format"].default,
            "classes": [
                entries[name].model_copy(update={"meaning": metadata})
                for name, metadata in class_metadata.items()
            ],
            "added_classes": [
                *start.card.added_classes,
                *(c.name for c in taught_classes if c.is_new),
            ],
            "acceptance": {},  # The counts per photo would omit the findings of taught classes.
            "unseen": [],  # Teaching changes known classes, and may use these sources.
            "start": start.card.format_origin(start.name),
            "encoder": outcome.network.spec.frozen_encoder,
            "training_samples": outcome.sample_count,
            "data": merge_attributions(
                [attributions, start.card.data, start.head_source_card.data]
            ),
            "photo_history": build_photo_history(splits, start.photo_history),
        }
    )
