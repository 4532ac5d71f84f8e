"""Wrapper that gives a network the inputs and outputs of a model file, and exports ONNX."""

import logging
import warnings
from collections.abc import Callable, Collection, Mapping, Sequence

import onnx
import torch
from torch import Tensor, nn

from linepatrol.media.image_io import ImageArray
from linepatrol.modeling.detectors.base import DetectionNetwork
from linepatrol.modeling.frozen_vit import FrozenVit
from linepatrol.structures.box_ops import FloatArray

OUTPUT_NAMES = ("boxes", "scores")

_EXAMPLE_BOX_COUNT = 100

type DynamicShape = dict[int, object]  # A `torch.export.Dim` by axis.


class ExportWrapper(nn.Module):
    """Maps `image`, uint8 (1, H, W, 3), to `boxes` (1, A, 4) and `scores` (1, A, classes)."""

    def __init__(self, network: DetectionNetwork) -> None:
        super().__init__()
        self.network = network
        self.eval()

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        return self.network.predict_boxes(to_network_input(image))

    @torch.no_grad()
    def run_inference(self, image: ImageArray) -> tuple[FloatArray, FloatArray]:
        """Run the network in torch, with the call signature of `InferenceBackend`."""
        boxes, scores = self(torch.tensor(image[None], device=next(self.parameters()).device))
        return boxes[0].cpu().numpy(), scores[0].cpu().numpy()

    def to_onnx(self, size_wh: tuple[int, int] | None = None) -> onnx.ModelProto:
        """Return the float graph for `size_wh`, or if None for any multiple of 32 pixels."""
        image, image_shape = create_example_image(size_wh)
        return export_to_onnx(self.cpu(), {"image": image}, None if size_wh else [image_shape])


def to_network_input(image: Tensor) -> Tensor:
    """Convert `image`, uint8 (B, H, W, 3), to float (B, 3, H, W)."""
    return image.permute(0, 3, 1, 2).float()


def create_example_image(size_wh: tuple[int, int] | None = None) -> tuple[Tensor, DynamicShape]:
    """Return an input for tracing, and the shape that stands for any multiple of 32 pixels."""
    # The default is large enough that no map is one cell wide, which would export as static.
    width, height = size_wh or (576, 544)
    rows, columns = (32 * torch.export.Dim(name, max=256) for name in ("rows", "columns"))
    return torch.zeros(1, height, width, 3, dtype=torch.uint8), {1: rows, 2: columns}


def create_example_outputs(
    name: str, class_count: int
) -> tuple[dict[str, Tensor], list[DynamicShape]]:
    """Return boxes and scores of another network as inputs for tracing, and their shapes."""
    inputs = {
        f"{name}_boxes": torch.zeros(1, _EXAMPLE_BOX_COUNT, 4),
        f"{name}_scores": torch.zeros(1, _EXAMPLE_BOX_COUNT, class_count),
    }
    shape: DynamicShape = {1: torch.export.Dim(f"{name}_anchors")}
    return inputs, [shape, shape]


def export_to_onnx(
    module: nn.Module,
    inputs: Mapping[str, Tensor],
    dynamic_shapes: Sequence[DynamicShape] | None,
    unfolded_names: Collection[str] = (),
) -> onnx.ModelProto:
    """Return the graph of `module`, whose outputs are named `boxes` and `scores`.

    Constants are folded, except the tensors in `unfolded_names` and the weights of a frozen ViT,
    which must match their file.
    """
    for logger_name in ("torch.onnx", "onnx_ir"):
        logging.getLogger(logger_name).setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            module,
            tuple(inputs.values()),
            input_names=[*inputs],
            output_names=OUTPUT_NAMES,
            dynamic_shapes=tuple(dynamic_shapes) if dynamic_shapes else None,
            opset_version=18,
            optimize=False,
            verbose=False,
        )
    assert program is not None
    vit_prefixes = tuple(
        f"{name}.vit." for name, child in module.named_modules() if isinstance(child, FrozenVit)
    )
    _optimize_program(program, lambda name: name in unfolded_names or name.startswith(vit_prefixes))
    model: onnx.ModelProto = program.model_proto
    # The exporter's metadata holds stack traces, which contain local file paths.
    graph = model.graph
    for element in (graph, *graph.node, *graph.input, *graph.output, *graph.value_info):
        element.ClearField("metadata_props")
    return model


def _optimize_program(program: torch.onnx.ONNXProgram, is_unfolded: Callable[[str], bool]) -> None:
    graph = program.model.graph
    unfolded = [value for name, value in graph.initializers.items() if is_unfolded(name)]
    graph.inputs.extend(unfolded)  # The optimizer does not take an input for a constant.
    program.optimize()
    for value in unfolded:
        graph.inputs.remove(value)
