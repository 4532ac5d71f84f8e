"""The layout of RF-DETR's exports."""

from typing import Literal

from pydantic import PositiveFloat

from linepatrol.model_io.imported.layout import (
    GraphLayout,
    GraphSignature,
    UnsupportedLayoutError,
)
from linepatrol.utils.bounded_parsers import ExternalSchema

_METADATA_KEY = "rfdetr_inference"
_OUTPUT_NAMES = ("dets", "labels")
_SCORE_THRESHOLD = 0.5  # The default of RF-DETR's `predict`.


class _Metadata(ExternalSchema):
    """Older exports have no metadata, and normalize with the statistics of ImageNet."""

    schema_version: Literal[1] = 1
    task: str = "detect"
    means: tuple[float, float, float] = (0.485, 0.456, 0.406)
    stds: tuple[PositiveFloat, PositiveFloat, PositiveFloat] = (0.229, 0.224, 0.225)
    class_id_to_name: dict[int, str] = {}


def parse_rf_detr_layout(signature: GraphSignature) -> GraphLayout | None:
    """Return None for another framework's graph."""
    shapes = {output.name: output.shape for output in signature.outputs}
    box_shape, logit_shape = (shapes.get(name, ()) for name in _OUTPUT_NAMES)
    if not (len(box_shape) == len(logit_shape) == 3 and box_shape[2] in (4, None)):
        return None
    if not (input_wh := signature.fixed_size_wh):
        return None
    metadata = _Metadata.model_validate_json(signature.metadata.get(_METADATA_KEY, "{}"))
    if metadata.task == "keypoints" or "keypoints" in shapes:
        raise UnsupportedLayoutError("an RF-DETR keypoint model, which is not supported")
    return GraphLayout(
        framework="RF-DETR",
        head_format="queries",
        output_names=_OUTPUT_NAMES,
        input_wh=input_wh,
        class_names=metadata.class_id_to_name,
        class_id_count=logit_shape[2],
        score_threshold=_SCORE_THRESHOLD,
        is_stretched=True,
        pixel_mean=metadata.means,
        pixel_std=metadata.stds,
    )
