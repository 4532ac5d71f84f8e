"""The model card in every model file: classes, thresholds, metrics and training data."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Literal, Self, get_args

from pydantic import Field, PositiveInt, ValidationError, model_validator

from linepatrol.modeling.hub import EncoderReference
from linepatrol.structures.class_metadata import ClassMetadata
from linepatrol.utils.config import StrictModel, format_validation_error
from linepatrol.utils.errors import RefusedError

NmsMethod = Literal["voting", "nms", "soft-linear", "soft-gaussian"]

MODEL_CARD_KEY = "linepatrol_card"
MODEL_CARD_FORMAT_VERSION = 4
MIN_CONCLUSIVE_BOX_COUNT = 10  # With fewer boxes, a metric or a threshold is mostly noise.
MIN_SUPPORTED_AP50 = 0.35

PhotoUse = Literal["training", "calibration", "validation", "duplicate"]
PHOTO_USES: tuple[PhotoUse, ...] = get_args(PhotoUse)
PhotoHash = Annotated[str, Field(pattern="^[0-9a-f]{32}$")]


class ClassMetrics(StrictModel):
    """The metrics of one class on the validation photos that annotate it."""

    photos: int
    boxes: int
    found: int  # Boxes matched at IoU 0.5 by a detection at or above the class's threshold.
    false_alarms: int  # Detections at or above the threshold that match no box.
    ap50: float | None  # None without boxes.
    ap: float | None

    @classmethod
    def create_empty(cls) -> Self:
        """Return the metrics of a class that was not measured."""
        return cls(photos=0, boxes=0, found=0, false_alarms=0, ap50=None, ap=None)

    @property
    def is_conclusive(self) -> bool:
        return self.boxes >= MIN_CONCLUSIVE_BOX_COUNT

    @property
    def is_supported(self) -> bool:
        return self.is_conclusive and (self.ap50 or 0) >= MIN_SUPPORTED_AP50


class ClassCalibration(StrictModel):
    """The score threshold of one class at one effort, and its metrics."""

    threshold: float = Field(ge=0, le=1)
    threshold_is_default: bool
    validation: ClassMetrics


class ModelCardClass(StrictModel):
    name: str
    meaning: ClassMetadata
    fast: ClassCalibration
    standard: ClassCalibration
    experimental: bool = Field(
        default_factory=lambda fields: not fields["standard"].validation.is_supported
    )

    @model_validator(mode="before")
    @classmethod
    def _upgrade_single_calibration(cls, content: object) -> object:
        """Convert the earliest cards of format 1, which have one calibration for all efforts."""
        if not isinstance(content, dict) or "threshold" not in content:
            return content
        calibration = {k: v for k, v in content.items() if k in ClassCalibration.model_fields}
        other_fields = {k: v for k, v in content.items() if k not in calibration}
        return {"fast": calibration, "standard": calibration} | other_fields

    def get_calibration(self, effort: str) -> ClassCalibration:
        """Return the calibration for `effort`. `thorough` fuses scores as `standard` does."""
        return self.fast if effort == "fast" else self.standard

    def get_display_name(self, language: str = "en") -> str:
        return self.meaning.display.get(language, self.name)


class ImageLevelCount(StrictModel):
    count: int
    photos: int


class ImageLevelMetrics(StrictModel):
    """Counts per validation photo, at the model's thresholds."""

    # By dataset: the photos that got a finding, out of those that are annotated with one.
    flagged: dict[str, ImageLevelCount]
    # By component: the defects that were reported on photos in which it has none.
    false_on_healthy: dict[str, ImageLevelCount]
    false_on_backgrounds: ImageLevelCount  # The findings on background photos.


class UnseenSourceMetrics(StrictModel):
    """The metrics at `standard` effort on a dataset that took no part in training."""

    name: str
    classes: dict[str, ClassMetrics]


class DatasetAttribution(StrictModel):
    name: str
    source: str
    terms: str
    synthetic: bool
    background: bool = False
    training_photos: int


class PhotoHistory(StrictModel):
    """The photos given to a model and to the models it started from, without names or paths."""

    hashes: dict[PhotoUse, list[PhotoHash]] = Field(default={}, repr=False)
    unhashed_data: list[DatasetAttribution] = []  # From a starting model of card format 1.


class ParityMetrics(StrictModel):
    """The agreement of the INT8 model with the float model, over their confident boxes."""

    boxes: int
    mean_iou: float
    mean_score_difference: float


class ModelCard(StrictModel):
    format: int = MODEL_CARD_FORMAT_VERSION
    classes: list[ModelCardClass]  # In the order of the network's score columns.
    # The classes that teaching added. Absent before format 4, and written only if there are any.
    added_classes: list[str] = Field(default=[], exclude_if=lambda value: not value)
    acceptance: dict[str, ImageLevelMetrics] = {}  # By effort.
    # Absent before format 3, so a card without any is written without the key.
    unseen: list[UnseenSourceMetrics] = Field(default=[], exclude_if=lambda value: not value)
    input_size: PositiveInt  # The long side to which a photo is resized.
    learnt_mirrored: bool = True
    learnt_on_cut_outs: bool = False
    suppression: NmsMethod = "voting"
    precision: Literal["int8", "float32"]
    int8_agreement: ParityMetrics | None  # None if INT8 was not tried.
    start: str  # The backbone or model from which training began.
    # The encoder whose weights the ONNX file refers to. None if the file is self-contained.
    encoder: EncoderReference | None = Field(default=None, exclude_if=lambda value: value is None)
    training_samples: int
    data: list[DatasetAttribution]
    # None in format 1, which is written back without the key.
    photo_history: PhotoHistory | None = Field(default=None, exclude_if=lambda value: value is None)

    @property
    def class_metadata(self) -> dict[str, ClassMetadata]:
        return {entry.name: entry.meaning for entry in self.classes}

    @property
    def is_imported(self) -> bool:
        """Whether the card describes another framework's detector, whose training is unknown."""
        return not self.training_samples and not self.data

    def format_origin(self, name: str) -> str:
        """Describe this model, called `name`, for the card of a model that starts from it."""
        return f"the model {name}: {self.training_samples} samples from {self.start}"

    def get_photo_history(self) -> PhotoHistory:
        """Return `photo_history`, or for format 1 a history that only names the datasets."""
        return self.photo_history or PhotoHistory(unhashed_data=self.data)

    def get_image_level_metrics(self, effort: str) -> ImageLevelMetrics | None:
        return self.acceptance.get("standard" if effort == "thorough" else effort)

    @classmethod
    def from_metadata(cls, metadata: Mapping[str, str], path: Path) -> Self:
        """Parse the card in `metadata`, which was read from the model file at `path`."""
        try:
            content = json.loads(metadata[MODEL_CARD_KEY])
            check_format_version(path, content["format"], MODEL_CARD_FORMAT_VERSION)
            return cls.model_validate(content)
        except ValidationError as error:
            raise RefusedError(
                f"The model card in '{path}' is damaged ({format_validation_error(error)}). "
                "Copy the file again."
            ) from error
        except (KeyError, TypeError, ValueError) as error:
            raise RefusedError(
                f"File '{path}' has no linepatrol model card. Pass a model from `linepatrol train`."
            ) from error


def check_format_version(path: Path, actual_version: int, max_supported_version: int) -> None:
    if actual_version > max_supported_version:
        raise RefusedError(
            f"File '{path}' has format {actual_version}, but this release reads formats up to "
            f"{max_supported_version}. Upgrade linepatrol."
        )
