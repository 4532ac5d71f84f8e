"""Detector options, with their defaults and validation.

This module imports neither NumPy nor pydantic, so that `--help` starts quickly.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike
from typing import Any, Literal, Self, TypedDict, get_args

from linepatrol.utils.errors import RefusedError

Effort = Literal["fast", "standard", "thorough"]
Suppression = Literal["voting", "nms", "soft-linear", "soft-gaussian"]
Runtime = Literal["openvino", "onnxruntime"]
Device = Literal["cpu", "cuda"]

EFFORTS: tuple[Effort, ...] = get_args(Effort)
OPTION_CHOICES = {
    "effort": EFFORTS,
    "suppression": get_args(Suppression),
    "runtime": get_args(Runtime),
    "device": get_args(Device),
}

DEFAULT_MODEL = "hardware"
DEFAULT_WATCH_MODEL = "corridor"
DEFAULT_EFFORT: Effort = "standard"
DEFAULT_SCORE_THRESHOLD = 0.3


class WatchOptions(TypedDict, total=False):
    """The fields of `DetectorConfig` that `watch` accepts as keywords."""

    classes: str | PathLike[str] | None
    effort: Effort
    runtime: Runtime


class ServeOptions(WatchOptions, total=False):
    """The fields of `DetectorConfig` that `serve` accepts as keywords."""

    defect_model: str | PathLike[str] | None
    device: Device


class InspectOptions(ServeOptions, total=False):
    """The fields of `DetectorConfig` that `inspect` accepts as keywords."""

    suppression: Suppression | None


class DetectorOptions(InspectOptions, total=False):
    """The fields of `DetectorConfig` that `load`, `detect` and `evaluate` accept as keywords."""

    min_score: float | None


@dataclass(frozen=True)
class DetectorConfig:
    """The validated models and options of a detector.

    Attributes:
        model: The name of a bundled model, an `.onnx` file or a training directory.
        defect_model: A second model, which detects the defects on the components of `model`.
        classes: A TOML file of class roles and thresholds, which also names unnamed classes.
        effort: The name of the sequence of inference stages.
        min_score: A score threshold that replaces the calibrated threshold of every class.
        suppression: An NMS method that replaces the one in the model card.
        runtime: The inference runtime. It applies only to the device "cpu".
        device: The device that decodes JPEG files and runs the network.
    """

    model: str | PathLike[str] = DEFAULT_MODEL
    defect_model: str | PathLike[str] | None = None
    classes: str | PathLike[str] | None = None
    effort: Effort = DEFAULT_EFFORT
    min_score: float | None = None
    suppression: Suppression | None = None
    runtime: Runtime = "openvino"
    device: Device = "cpu"

    def __post_init__(self) -> None:
        check_min_score(self.min_score)
        for name, choices in OPTION_CHOICES.items():
            value = getattr(self, name)
            if value not in (*choices, getattr(DetectorConfig, name)):  # The default can be None.
                raise RefusedError(
                    f"Unknown --{name} '{value}'. Pass one of: {', '.join(choices)}."
                )

    @classmethod
    def from_options(
        cls, model: str | PathLike[str], options: Mapping[str, Any], option_type: type
    ) -> Self:
        """Build a config from the `**options` of a function, whose TypedDict is `option_type`.

        Python does not enforce `Unpack`, so this raises the `TypeError` for an unexpected keyword.
        """
        accepted_names = option_type.__annotations__
        for name in options.keys() - accepted_names:
            raise TypeError(
                f"Got an unexpected keyword argument '{name}'. "
                f"The detector options are: {', '.join(accepted_names)}."
            )
        return cls(model, **options)


def check_min_score(min_score: float | None) -> None:
    if min_score is not None and not 0 <= min_score <= 1:
        raise RefusedError(f"Option --min-score is {min_score}. Pass a number from 0 to 1.")
