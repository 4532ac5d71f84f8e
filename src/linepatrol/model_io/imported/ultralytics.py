"""The layouts of Ultralytics' exports, from YOLOv5u to YOLO26."""

import ast
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, PositiveInt

from linepatrol.model_io.imported.layout import (
    GraphLayout,
    GraphSignature,
    HeadFormat,
    UnsupportedLayoutError,
)
from linepatrol.utils.bounded_parsers import ExternalSchema

# The defaults of Ultralytics' `predict`.
SCORE_THRESHOLD = 0.25
_NMS_IOU_THRESHOLD = 0.7

_TASKS_WITH_BOXES = ("detect", "segment", "pose")
_MAX_UNDECLARED_ROW_COUNT = 1000  # More rows are the anchors of a one-class YOLOv5 or YOLOv7.


def _parse_python_literal(text: str) -> Any:
    try:
        return ast.literal_eval(text)
    except (SyntaxError, TypeError, MemoryError, RecursionError) as error:
        raise ValueError("Expected a Python literal") from error


_PythonLiteral = BeforeValidator(_parse_python_literal)
_Side = Annotated[int, Field(gt=0, le=8192)]


class _Metadata(ExternalSchema):
    task: str = "detect"
    head: str = ""
    description: str = ""
    stride: Annotated[PositiveInt, Field(le=256)] = 32
    imgsz: Annotated[tuple[_Side, _Side], _PythonLiteral] = (640, 640)  # Height and width.
    names: Annotated[dict[int, str], _PythonLiteral] = {}
    args: Annotated[dict[str, Any], _PythonLiteral] = {}
    end2end: bool = False


def parse_ultralytics_layout(signature: GraphSignature) -> GraphLayout | None:
    """Return None for another framework's graph. An optimizer may have removed the metadata."""
    output = signature.outputs[0]
    if signature.metadata.get("author") != "Ultralytics" and output.name != "output0":
        return None
    metadata = _Metadata.model_validate(signature.metadata)
    if metadata.task not in _TASKS_WITH_BOXES:
        raise UnsupportedLayoutError(
            f"an Ultralytics model for the task '{metadata.task}', which has no axis-aligned boxes"
        )
    # Its boxes are fractions, in a layout that can have the same shape as an end-to-end head's.
    if "rtdetr" in f"{metadata.head} {metadata.description}".lower().replace("-", ""):
        raise UnsupportedLayoutError("an Ultralytics RT-DETR model, which is not supported")
    if len(output.shape) != 3 or not (head_format := _infer_head_format(signature, metadata)):
        return None
    is_raw = head_format == "anchors"
    return GraphLayout(
        framework="Ultralytics",
        head_format=head_format,
        output_names=(output.name,),
        input_wh=signature.fixed_size_wh or metadata.imgsz[::-1],
        class_names=metadata.names,
        class_id_count=len(metadata.names) or ((output.shape[1] or 4) - 4 if is_raw else None),
        score_threshold=SCORE_THRESHOLD,
        stride=None if signature.fixed_size_wh else metadata.stride,
        nms_iou_threshold=_NMS_IOU_THRESHOLD if is_raw else 1,
    )


def _infer_head_format(signature: GraphSignature, metadata: _Metadata) -> HeadFormat | None:
    _, row_count, column_count = signature.outputs[0].shape
    if metadata.end2end or metadata.args.get("nms"):
        return "rows"
    if metadata.task != "detect":  # Mask coefficients or keypoints follow the scores.
        return "anchors"
    if len(signature.outputs) > 1:
        return None
    if column_count == 6 and row_count and row_count <= _MAX_UNDECLARED_ROW_COUNT:
        return "rows"
    if metadata.names:
        is_declared = row_count is None and "task" in signature.metadata
        return "anchors" if is_declared or row_count == 4 + len(metadata.names) else None
    return "anchors" if row_count and 4 < row_count < (column_count or row_count + 1) else None
