"""Knowledge distillation: losses on a teacher's feature maps and outputs, and its pseudo-labels."""

import copy
import logging
import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cosine_similarity, interpolate
from torchvision.ops import distance_box_iou_loss

from linepatrol.model_io.model_card import ModelCard
from linepatrol.modeling.backbones import Backbone
from linepatrol.modeling.detectors.base import DetectionNetwork
from linepatrol.modeling.detectors.composite import ColumnMapping, CompositeNetwork
from linepatrol.modeling.heads import DensePredictions, FeatureMaps
from linepatrol.training.batch_builder import TrainingSample
from linepatrol.training.losses import Losses
from linepatrol.training.pseudo_labels import add_pseudo_labels
from linepatrol.training.teacher import Teacher

_MIN_BOX_SCORE = 0.1  # The teacher's box is meaningless where it scores less.
_PROBE_SIDE_PX = 256
_ADAPTER_INIT_SCALE = 0.02
_MIN_DEVIATION_RATIO = 0.1  # To the mean deviation, so that a dead channel is not amplified.

log = logging.getLogger(__name__)


class TeacherOutputs(NamedTuple):
    features: FeatureMaps  # A teacher that is only a backbone has no neck maps.
    xyxy: Tensor | None = None  # (B, A, 4). None if the teacher is only a backbone.
    scores: Tensor | None = None  # (B, A, the student's classes)
    cell_xy: Tensor | None = None  # (A, 2). None unless there is one prediction per cell.


class FeatureAdapters(nn.ModuleList):
    """Projects each feature map of the student to the teacher's channels. It is not exported."""

    def forward(self, features: FeatureMaps) -> list[Tensor]:
        """Return the backbone's maps, and then the neck's if it has adapters."""
        feature_maps = [*features.backbone, *features.neck]
        return [adapter(x.float()) for adapter, x in zip(self, feature_maps, strict=False)]


class Distiller:
    """Runs a frozen teacher on training batches, and compares a student's outputs with its own."""

    def __init__(
        self,
        teacher: Teacher,
        student: DetectionNetwork,
        classes: Sequence[str],
        device: torch.device,
        includes_neck: bool = False,
    ) -> None:
        self._network = teacher.network.to(device).eval().requires_grad_(False)
        teacher_classes = [*teacher.card.class_metadata] if teacher.card else []
        self._select_classes = ColumnMapping(teacher_classes, classes).to(device)
        thresholds = _get_reliable_thresholds(teacher.card) if teacher.card else {}
        if teacher.card:
            names = ", ".join(name for name in classes if name in thresholds)
            log.info("The teacher labels these classes: %s.", names or "none")
        self._thresholds = torch.tensor(
            [thresholds.get(c, math.inf) for c in classes], device=device
        )
        probe = torch.zeros(1, 3, _PROBE_SIDE_PX, _PROBE_SIDE_PX, device=device)
        teacher_features = self.run_teacher(probe).features
        with torch.no_grad():
            features = copy.deepcopy(student).to(device).eval().extract_features(probe)
        pairs = [*zip(features.backbone, teacher_features.backbone, strict=True)]
        if includes_neck and teacher_features.neck:
            pairs += zip(
                features.neck, _match_maps(teacher_features.neck, features.neck), strict=True
            )
        self.adapters = FeatureAdapters(
            _build_adapter(student_map.shape[1], teacher_map.shape[1])
            for student_map, teacher_map in pairs
        ).to(device)

    @torch.no_grad()
    def run_teacher(self, pixels: Tensor) -> TeacherOutputs:
        network = self._network
        if isinstance(network, Backbone):
            return TeacherOutputs(FeatureMaps(network(pixels), []))
        if isinstance(network, CompositeNetwork):
            xyxy, scores = network.predict_boxes(pixels)
            features = network.extract_features(pixels)
            return TeacherOutputs(features, xyxy.float(), self._select_classes(scores.float()))
        predictions = network(pixels)
        return TeacherOutputs(
            predictions.features,
            predictions.xyxy,
            self._select_classes(predictions.scores),
            predictions.cell_xy if predictions.anchors is None else None,
        )

    def label_batch(
        self, batch: Sequence[TrainingSample], outputs: TeacherOutputs
    ) -> Sequence[TrainingSample]:
        if outputs.xyxy is None or outputs.scores is None:
            return batch
        return [
            add_pseudo_labels(sample, xyxy, scores, self._thresholds)
            for sample, xyxy, scores in zip(batch, outputs.xyxy, outputs.scores, strict=True)
        ]

    def compute_losses(
        self, predictions: DensePredictions, adapted_maps: Sequence[Tensor], outputs: TeacherOutputs
    ) -> Losses:
        """Return the feature terms, and two output terms if both networks are anchor-free.

        `adapted_maps` are the student's feature maps after `adapters`.
        """
        backbone, neck = outputs.features
        losses = {"teacher_features": compute_feature_loss(adapted_maps[: len(backbone)], backbone)}
        if neck_maps := adapted_maps[len(backbone) :]:
            losses["teacher_neck"] = compute_feature_loss(neck_maps, _match_maps(neck, neck_maps))
        if outputs.cell_xy is not None and predictions.anchors is None:
            losses |= compute_output_losses(predictions, outputs, self._thresholds.isfinite())
        return losses


def _build_adapter(in_channels: int, out_channels: int) -> nn.Conv2d:
    """The cosine loss ignores scale, so small initial weights converge in far fewer steps."""
    adapter = nn.Conv2d(in_channels, out_channels, 1)
    for parameter in adapter.parameters():
        parameter.data *= _ADAPTER_INIT_SCALE
    return adapter


def compute_feature_loss(student_maps: Sequence[Tensor], teacher_maps: Sequence[Tensor]) -> Tensor:
    """Return the mean cosine distance between the feature vectors of corresponding cells."""
    similarities = [
        cosine_similarity(
            student, interpolate(_standardize_channels(teacher), student.shape[2:], mode="area")
        )
        for student, teacher in zip(student_maps, teacher_maps, strict=True)
    ]
    return 1 - torch.stack([similarity.mean() for similarity in similarities]).mean()


def _standardize_channels(feature_map: Tensor) -> Tensor:
    """The channel means can be over 90% of a deep map's energy, and teach nothing."""
    deviations, means = torch.std_mean(feature_map.float(), (0, 2, 3), correction=0, keepdim=True)
    min_deviation = _MIN_DEVIATION_RATIO * deviations.mean() + 1e-6
    return (feature_map - means) / deviations.clamp(min=min_deviation)


def _match_maps(teacher_maps: Sequence[Tensor], student_maps: Sequence[Tensor]) -> list[Tensor]:
    """Return the teacher's map of the nearest width for each of `student_maps`."""
    return [min(teacher_maps, key=lambda t: abs(t.shape[-1] - s.shape[-1])) for s in student_maps]


def compute_output_losses(
    predictions: DensePredictions, outputs: TeacherOutputs, is_taught_class: Tensor
) -> Losses:
    """Return the losses of each cell's scores and box, with the teacher's as soft targets."""
    assert outputs.xyxy is not None
    assert outputs.scores is not None
    class_weights = is_taught_class.float()
    confident_scores = outputs.scores * class_weights * (outputs.scores > _MIN_BOX_SCORE)
    normalizer = confident_scores.sum().clamp(min=len(confident_scores))
    class_loss = binary_cross_entropy_with_logits(
        predictions.logits, outputs.scores, class_weights, reduction="sum"
    )
    box_weights = confident_scores.amax(dim=-1)
    has_box = box_weights > 0
    box_losses = distance_box_iou_loss(predictions.xyxy[has_box], outputs.xyxy[has_box])
    return {
        "teacher_classes": class_loss / normalizer,
        "teacher_boxes": box_losses @ box_weights[has_box] / normalizer,
    }


def _get_reliable_thresholds(card: ModelCard) -> dict[str, float]:
    """Return the threshold of each class, except those on which the model was measured to fail."""
    return {
        entry.name: entry.fast.threshold
        for entry in card.classes
        if entry.standard.validation.is_supported or not entry.standard.validation.is_conclusive
    }
