"""The description of an imported graph: its tensors, preprocessing and postprocessing."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, NamedTuple, Self

if TYPE_CHECKING:
    from onnx import ModelProto

type HeadFormat = Literal[
    "anchors",  # (4 + classes + extras, anchors): center and size in pixels, then scores.
    "rows",  # (boxes, 6 + extras): xyxy in pixels, score and class ID.
    "queries",  # (queries, 4): center and size as fractions, and (queries, classes) of logits.
]


class TensorSignature(NamedTuple):
    name: str
    dtype: str
    shape: tuple[int | None, ...]  # None is a dynamic dimension.

    def __str__(self) -> str:
        return f"'{self.name}' {self.dtype} ({', '.join(str(size or '?') for size in self.shape)})"


class GraphSignature(NamedTuple):
    inputs: list[TensorSignature]
    outputs: list[TensorSignature]
    metadata: dict[str, str]

    @classmethod
    def from_model(cls, model: ModelProto) -> Self:
        from onnx import TensorProto

        weight_names = {tensor.name for tensor in model.graph.initializer}
        inputs, outputs = (
            [
                TensorSignature(
                    value.name,
                    TensorProto.DataType.Name(value.type.tensor_type.elem_type).lower(),
                    tuple(max(d.dim_value, 0) or None for d in value.type.tensor_type.shape.dim),
                )
                for value in values
                if value.name not in weight_names
            ]
            for values in (model.graph.input, model.graph.output)
        )
        return cls(inputs, outputs, {entry.key: entry.value for entry in model.metadata_props})

    @property
    def has_single_image_input(self) -> bool:
        """Whether the only input is a batch of float RGB images in NCHW order."""
        match self.inputs:
            case [TensorSignature(_, "float" | "float16", (_, 3, _, _))]:
                return True
        return False

    @property
    def fixed_size_wh(self) -> tuple[int, int] | None:
        height, width = self.inputs[0].shape[2:]
        return (width, height) if width and height else None


@dataclass(frozen=True)
class GraphLayout:
    framework: str
    head_format: HeadFormat
    output_names: tuple[str, ...]
    input_wh: tuple[int, int]
    class_names: Mapping[int, str]  # By class ID. Empty if the file has no names.
    class_id_count: int | None  # The number of score columns, if the file shows it.
    score_threshold: float
    # A graph of dynamic size takes any multiple of this. None means exactly `input_wh`.
    stride: int | None = None
    nms_iou_threshold: float = 1  # 1 suppresses nothing, for a head that needs no NMS.
    is_stretched: bool = False  # A photo fills the input instead of keeping its aspect ratio.
    pixel_mean: tuple[float, float, float] = (0, 0, 0)  # Of RGB values from 0 to 1.
    pixel_std: tuple[float, float, float] = (1, 1, 1)


class UnsupportedLayoutError(Exception):
    """A framework's export that cannot be imported. The message completes "File 'x' is ..."."""
