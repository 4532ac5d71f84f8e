"""The rules by which a camera's hazards are tracked, from its settings and the model."""

from collections.abc import Container, Mapping
from dataclasses import dataclass

import numpy as np

from linepatrol.inference.defect_groups import DefectGroups, build_defect_groups
from linepatrol.inference.detector import Detector
from linepatrol.monitoring.config import CameraConfig, SourceKind


@dataclass(frozen=True)
class ConfirmationPolicy:
    """The evidence that confirms and matches a hazard, which differs between video and stills."""

    min_sighting_count: int
    tentative_timeout_seconds: float  # How long an unconfirmed hazard may be missed.
    # How far a hazard may move between frames and still be matched by its position alone.
    max_displacement_fraction: float  # Relative to the frame width, as is the next.
    # How far away, and after how many misses, a hazard may be recognized by its appearance.
    max_reidentification_fraction: float
    max_reidentification_miss_count: float


VIDEO_CONFIRMATION = ConfirmationPolicy(
    min_sighting_count=3,
    tentative_timeout_seconds=2,
    max_displacement_fraction=0.25,
    max_reidentification_fraction=0.25,
    max_reidentification_miss_count=np.inf,
)
IMAGE_CONFIRMATION = ConfirmationPolicy(
    min_sighting_count=1,
    tentative_timeout_seconds=0,
    max_displacement_fraction=0,
    max_reidentification_fraction=np.inf,
    max_reidentification_miss_count=1,
)


@dataclass(frozen=True)
class TrackingRules:
    thresholds: Mapping[str, float]
    policy: ConfirmationPolicy
    dwell_seconds: float
    cooldown_seconds: float
    # These must differ from the view's history. The others may stand undetected for days.
    transient_labels: Container[str]
    moving_labels: Container[str]  # The transient ones that never keep still for minutes.
    defect_groups: DefectGroups


def build_tracking_rules(
    camera_name: str, source_kind: SourceKind, settings: CameraConfig, detector: Detector
) -> TrackingRules:
    classes = detector.card.class_metadata
    return TrackingRules(
        {
            label: threshold or detector.thresholds[label]
            for label, threshold in settings.resolve_classes(camera_name, classes).items()
        },
        IMAGE_CONFIRMATION if source_kind == "stills" else VIDEO_CONFIRMATION,
        settings.dwell,
        settings.cooldown,
        settings.resolve_labels("transient", camera_name, classes),
        settings.resolve_labels("moving", camera_name, classes),
        build_defect_groups(classes),
    )
