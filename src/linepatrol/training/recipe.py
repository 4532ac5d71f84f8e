"""The recipe: all hyperparameters of a training run."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from linepatrol.model_io.model_card import NmsMethod
from linepatrol.modeling.detectors.patrolnet import PatrolNetSpec
from linepatrol.modeling.detectors.registry import TrainableNetworkSpec
from linepatrol.modeling.detectors.yolo import YoloSpec
from linepatrol.utils.config import StrictModel

type UnitInterval = Annotated[float, Field(ge=0, le=1)]
type ImageSide = Annotated[int, Field(gt=0, multiple_of=32)]


class AugmentationConfig(StrictModel):
    """The probability of each augmentation. 0 disables it."""

    # Per sample:
    mosaic: UnitInterval = 0.75
    dense_mosaic: UnitInterval = 0.4  # For a mosaic: nine patches instead of four.
    paste: UnitInterval = 0.6  # Paste an object of a rare class.
    occlude: UnitInterval = 0.25
    corrupt: UnitInterval = 0.25
    permute_channels: UnitInterval = 0
    greyscale: UnitInterval = 0
    # Per patch:
    aim: UnitInterval = 0.85  # Center on an object instead of on a random point of the photo.
    close_up: UnitInterval = 0.35
    mirror: UnitInterval = 0.5
    upside_down: UnitInterval = 0.15
    quarter_turn: UnitInterval = 0.2
    tilt: UnitInterval = 0.3
    lighting: UnitInterval = 0.9
    # Magnitudes, not probabilities:
    zoom: tuple[PositiveFloat, PositiveFloat] = (0.7, 1.3)  # Relative to the whole-photo pass.
    stretch: UnitInterval = 0.12

    def to_final_phase(self) -> AugmentationConfig:
        """Return settings closer to inference: larger patches, and no tilt, which loosens boxes."""
        overrides = {"mosaic": self.mosaic / 2, "dense_mosaic": 0, "tilt": 0}
        return self.model_copy(update=overrides)


class FrozenPhaseConfig(StrictModel):
    """An initial phase during which a pretrained backbone is frozen."""

    epochs: PositiveInt
    batch_size: PositiveInt
    learning_rate: PositiveFloat


class Recipe(StrictModel):
    network: TrainableNetworkSpec = PatrolNetSpec()
    pretrained: bool = True  # Start from ImageNet weights if there is no base model.
    input_size: ImageSide = 640  # The long side to which inference resizes a photo.
    suppression: NmsMethod = "voting"
    try_int8: bool = True  # Ignored with a frozen encoder, whose weights must stay as published.
    seed: int = Field(default=0, ge=0)

    frozen: FrozenPhaseConfig | None = None
    freeze_stem: bool = True  # Applies only to a pretrained stem.
    epochs: PositiveInt = 100  # After the frozen phase.
    batch_size: PositiveInt = 8
    optimiser: Literal["adamw", "adam", "muon", "sgd"] = "adamw"
    learning_rate: PositiveFloat = 1.5e-3
    momentum: float = Field(default=0.9, gt=0, lt=1)
    backbone_rate_share: UnitInterval = 0.5
    warm_up_share: float = Field(default=0.03, gt=0, le=1)
    final_rate_share: UnitInterval = 0.02
    weight_decay: UnitInterval = 0.05
    average_decay: UnitInterval = 0.998
    keep_best: bool = False  # Export the weights with the best calibration AP50, not the last.

    box_loss: Literal["ciou", "giou", "alpha-iou", "offsets"] = "ciou"
    box_loss_weight: PositiveFloat = 4.0
    iou_alpha: PositiveFloat = 3.0
    focal: bool = False  # For class scores and objectness.
    focal_gamma: float = Field(default=2.0, ge=1)
    rare_class_power: UnitInterval = 0.5  # A class with 1/n of the boxes has weight n**power.
    repeat_rare_photos: bool = True
    teacher_feature_weight: NonNegativeFloat = 4.0
    teacher_neck_weight: NonNegativeFloat = 0.0
    teacher_output_weight: NonNegativeFloat = 1.0

    # Small mosaics train fastest but rarely contain a whole insulator string, so the final phase
    # uses samples close to the inference size. None means a square of `input_size`.
    mosaic_wh: tuple[ImageSide, ImageSide] | None = (384, 384)
    finish_wh: tuple[ImageSide, ImageSide] | None = (608, 416)
    finish_share: UnitInterval = 0.25
    background_share: float = Field(default=0.1, gt=0, lt=1)  # The maximum fraction of patches.
    augmentation: AugmentationConfig = AugmentationConfig()

    @model_validator(mode="after")
    def _validate_box_loss(self) -> Self:
        if self.box_loss == "offsets" and self.network.assignment == "task-aligned":
            raise ValueError('box_loss "offsets" needs a network with anchors')
        return self

    @property
    def phases(self) -> list[Recipe | FrozenPhaseConfig]:
        """The epochs, batch size and learning rate of the main phase and of any frozen phase."""
        return [self, self.frozen] if self.frozen else [self]

    @property
    def loss_weights(self) -> dict[str, float]:
        """The weight of each loss term that has one, by name."""
        return {
            "boxes": self.box_loss_weight,
            "teacher_features": self.teacher_feature_weight,
            "teacher_neck": self.teacher_neck_weight,
            "teacher_classes": self.teacher_output_weight,
            "teacher_boxes": self.teacher_output_weight * self.box_loss_weight,
        }

    def apply_overrides(self, /, **overrides: Any) -> Self:
        """Return a validated copy with `overrides`. A mapping changes only the keys it contains."""
        content = self.model_dump()
        network, architecture = overrides.get("network"), self.network.architecture
        if (
            isinstance(network, Mapping)
            and network.get("architecture", architecture) != architecture
        ):
            del content["network"]  # The options of one architecture do not apply to another.
        for key, value in overrides.items():
            is_partial = isinstance(value, Mapping) and isinstance(content.get(key), dict)
            content[key] = {**content[key], **value} if is_partial else value
        return self.model_validate(content)

    def scale_to_input_size(self, input_size: int) -> Self:
        """Return a copy at `input_size`, with sample sizes and fixed anchors scaled to match."""
        factor = input_size / self.input_size
        overrides: dict[str, Any] = {
            name: [round_to_stride(side * factor) for side in size_wh]
            for name in ("mosaic_wh", "finish_wh")
            if (size_wh := getattr(self, name))
        }
        if isinstance(self.network, YoloSpec) and self.network.anchors != "k-means":
            anchors = [
                (width * factor, height * factor) for width, height in self.network.anchors_wh
            ]
            overrides["network"] = {"anchors": anchors}
        return self.apply_overrides(input_size=input_size, **overrides)


def round_to_stride(side_px: float) -> int:
    return 32 * max(1, round(side_px / 32))
