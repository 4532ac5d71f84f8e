"""The ONNX graph of a taught model: the base network's own graph, followed by the branch."""

import hashlib
import inspect
from importlib import metadata

import onnx
from onnx.numpy_helper import from_array
from torch import Tensor, nn

from linepatrol.exporting.composition import compose_graphs
from linepatrol.model_io.onnx_file import externalize_encoder
from linepatrol.modeling.detectors.taught import FeatureExtractor, TaughtBranch, TaughtSpec
from linepatrol.modeling.export_wrapper import (
    create_example_image,
    create_example_outputs,
    export_to_onnx,
    to_network_input,
)
from linepatrol.teaching.feature_cache import TEACHING_CACHE


class _BranchWrapper(nn.Module):
    def __init__(self, extractor: FeatureExtractor, branch: TaughtBranch) -> None:
        super().__init__()
        self.extractor = extractor
        self.branch = branch
        self.eval()

    def forward(self, image: Tensor, xyxy: Tensor, scores: Tensor) -> tuple[Tensor, Tensor]:
        features = self.extractor(to_network_input(image))
        outputs: tuple[Tensor, Tensor] = self.branch(features, xyxy, scores)
        return outputs


def load_graph_template(extractor: FeatureExtractor, spec: TaughtSpec) -> onnx.ModelProto:
    """Return the graph of a branch with `spec`, whose weights `build_model_graph` replaces.

    Tracing takes a quarter of a minute, so the result is cached for later rounds.
    """
    wrapper = _BranchWrapper(extractor, TaughtBranch(spec))
    file_name = f"{_compute_template_key(wrapper)}.onnx"
    if content := TEACHING_CACHE.read_file(file_name):
        return onnx.load_from_string(content)
    image, image_shape = create_example_image()
    inputs, shapes = create_example_outputs("base", len(spec.base_classes))
    template = export_to_onnx(
        wrapper, {"image": image} | inputs, [image_shape, *shapes], wrapper.state_dict().keys()
    )
    externalize_encoder(template, spec.frozen_encoder)
    TEACHING_CACHE.write_file(file_name, template.SerializeToString())
    return template


def build_model_graph(
    base_graph: onnx.ModelProto,
    template: onnx.ModelProto,
    extractor: FeatureExtractor,
    branch: TaughtBranch,
) -> onnx.ModelProto:
    graph = compose_graphs([base_graph], template)
    state = _BranchWrapper(extractor, branch).state_dict()
    for tensor in graph.graph.initializer:
        if tensor.name in state:
            tensor.CopyFrom(from_array(state[tensor.name].numpy(), tensor.name))
    return graph


def _compute_template_key(wrapper: _BranchWrapper) -> str:
    """Return a digest of the branch's structure and of the code that traces it."""
    modules = {inspect.getmodule(type(layer)) for layer in wrapper.modules()}
    parts = [
        wrapper.branch.spec.model_dump_json(exclude={"base"}),
        *map(metadata.version, ("linepatrol", "torch", "timm")),
        *sorted(inspect.getsource(m) for m in modules if m and m.__name__.startswith("linepatrol")),
    ]
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()
