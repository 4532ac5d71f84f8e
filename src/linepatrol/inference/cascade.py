"""The two-model cascade: a second model detects defects on the components of the first."""

import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple, override

import numpy as np

from linepatrol.inference.nms import MAX_CANDIDATES, apply_nms
from linepatrol.inference.pipeline import (
    CLOSE_UP_DECODE_SCALE,
    MIN_DETECTION_SCORE,
    InferencePipeline,
    PipelineState,
    Stage,
)
from linepatrol.inference.predictor import Canvas, Predictor
from linepatrol.inference.tiling import (
    plan_packed_component_crops,
    plan_single_component_crops,
    select_component_boxes,
)
from linepatrol.model_io.model_card import ModelCard, ModelCardClass
from linepatrol.structures.box_ops import FloatArray
from linepatrol.structures.class_metadata import (
    ClassMetadata,
    canonicalize_class_names,
    resolve_class_metadata,
)
from linepatrol.structures.detections import Detections
from linepatrol.utils.errors import RefusedError


class CropLayout(NamedTuple):
    """The way in which components are presented to a defect model."""

    plan_canvases: Callable[[FloatArray, int, tuple[int, int]], list[Canvas]]
    decode_scale: float  # The decoded long side of the photo over the defect model's input size.


PACKED_CROP_LAYOUT = CropLayout(plan_packed_component_crops, CLOSE_UP_DECODE_SCALE)
SINGLE_CROP_LAYOUT = CropLayout(plan_single_component_crops, math.inf)


@dataclass(frozen=True)
class DefectStage(Stage):
    """Replaces the detections of `defect_labels` with those of `predictor` on component crops."""

    predictor: Predictor
    defect_labels: Collection[str]
    component_labels: Collection[str]
    layout: CropLayout
    min_input_score: float | None = MIN_DETECTION_SCORE

    @override
    def get_min_long_side(self, input_size: int) -> float:
        return self.predictor.input_size * self.layout.decode_scale

    @override
    def __call__(self, state: PipelineState, min_score: float) -> PipelineState:
        component_xyxy = select_component_boxes(state.detections, self.component_labels)
        canvases = self.layout.plan_canvases(
            component_xyxy, self.predictor.input_size, state.photo.size_wh
        )
        regions = self.predictor.predict_canvases(state.photo, canvases, min_score)
        candidates = Detections.concatenate([region.detections for region in regions])
        # The crops of two components can overlap, and then both contain the same defect.
        defects = apply_nms(candidates.sort_by_score()[:MAX_CANDIDATES], "nms", min_score)
        detections = Detections.concatenate(
            [
                state.detections[~np.isin(state.detections.labels, [*self.defect_labels])],
                defects[np.isin(defects.labels, [*self.defect_labels])],
            ]
        )
        return replace(state, detections=detections.sort_by_score())


def build_cascade(
    pipeline: InferencePipeline,
    card: ModelCard,
    defect_predictor: Predictor,
    defect_card: ModelCard,
) -> tuple[InferencePipeline, ModelCard]:
    """Return `pipeline` with a `DefectStage` appended, and the joint card of both models."""
    base_classes = card.class_metadata
    column_classes = _resolve_defect_model_classes(base_classes, defect_card)
    # A class of the first model that has no parent, such as a nest, stays with that model.
    defect_classes = {
        name: metadata
        for name, metadata in column_classes
        if metadata.parent or (metadata.is_finding and name not in base_classes)
    }
    predictor = replace(defect_predictor, class_metadata=dict(column_classes), supports_flip=False)
    stage = DefectStage(
        predictor,
        defect_labels=tuple(defect_classes),
        component_labels=_select_component_labels(base_classes, defect_classes),
        layout=SINGLE_CROP_LAYOUT if defect_card.learnt_on_cut_outs else PACKED_CROP_LAYOUT,
    )

    # The defect model's scores are not fused, so its `fast` calibration applies at every effort.
    defect_entries = [
        ModelCardClass(name=name, meaning=metadata, fast=entry.fast, standard=entry.fast)
        for (name, metadata), entry in zip(column_classes, defect_card.classes, strict=True)
        if name in defect_classes
    ]
    base_entries = [entry for entry in card.classes if entry.name not in defect_classes]
    joint_card = card.model_copy(
        update={
            "classes": base_entries + defect_entries,
            "acceptance": {},
            "unseen": [],
            "data": [*dict.fromkeys([*card.data, *defect_card.data])],
        }
    )
    return replace(pipeline, extra_stages=(*pipeline.extra_stages, stage)), joint_card


def _resolve_defect_model_classes(
    base_classes: Mapping[str, ClassMetadata], defect_card: ModelCard
) -> list[tuple[str, ClassMetadata]]:
    """Return the name and metadata of each score column, completed from `base_classes`."""
    names = canonicalize_class_names(defect_card.class_metadata, base_classes)
    overrides = {
        name: ClassMetadata(**metadata.model_dump(exclude_defaults=True))
        for name, metadata in defect_card.class_metadata.items()
    }
    resolved = resolve_class_metadata([*names, *base_classes], base_classes, overrides)
    return [(name, resolved[name]) for name in names]


def _select_component_labels(
    base_classes: Mapping[str, ClassMetadata], defect_classes: Mapping[str, ClassMetadata]
) -> set[str]:
    """Return the classes to crop. A defect without a parent can lie on any component.

    A defect that no crop can contain is refused, because every photo would look free of it.
    """
    if not defect_classes:
        raise RefusedError(
            "The --defect-model has no class that is a defect of a component. "
            "Train it with a --classes file that gives its defects a parent."
        )
    all_components = {name for name, metadata in base_classes.items() if not metadata.is_finding}
    labels: set[str] = set()
    for name, metadata in defect_classes.items():
        parents = {metadata.parent} & base_classes.keys() if metadata.parent else all_components
        if not parents:
            raise RefusedError(
                f"The --defect-model detects {name} on {metadata.parent or 'a component'}, "
                "which --model does not detect. Pass a --model that detects it."
            )
        labels |= parents
    return labels
