"""The unions of network specs, as stored in recipes and weight files."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from linepatrol.modeling.detectors.composite import UnionSpec
from linepatrol.modeling.detectors.efficientdet import EfficientDetSpec
from linepatrol.modeling.detectors.patrolnet import PatrolNetSpec
from linepatrol.modeling.detectors.patrolvit import PatrolVitSpec
from linepatrol.modeling.detectors.taught import TaughtSpec
from linepatrol.modeling.detectors.yolo import (
    DarknetSpec,
    YoloV3TinySpec,
    YoloV4TinySpec,
    YoloV5Spec,
)


def _set_default_architecture(spec: Any) -> Any:
    return {"architecture": "patrolnet"} | spec if isinstance(spec, dict) else spec


TrainableNetworkSpec = Annotated[
    PatrolNetSpec
    | PatrolVitSpec
    | YoloV5Spec
    | YoloV3TinySpec
    | YoloV4TinySpec
    | DarknetSpec
    | EfficientDetSpec,
    Field(discriminator="architecture"),
    BeforeValidator(_set_default_architecture),
]
AnyNetworkSpec = TrainableNetworkSpec | TaughtSpec | UnionSpec

# A composite spec contains any other spec, so its fields can be resolved only here.
TaughtSpec.model_rebuild()
UnionSpec.model_rebuild()
