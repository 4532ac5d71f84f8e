"""The intermediate tensors of an ONNX graph, for calibration."""

import copy
from collections.abc import Iterable, Iterator

import onnx

from linepatrol.inference.backends.openvino import OpenVinoBackend
from linepatrol.media.image_io import ImageArray
from linepatrol.structures.box_ops import FloatArray


def iter_activations(
    model: onnx.ModelProto, tensor_names: Iterable[str], images: Iterable[ImageArray]
) -> Iterator[dict[str, FloatArray]]:
    """Yield the tensors for each image, without their batch dimension."""
    names = sorted({*tensor_names})
    probed = copy.deepcopy(model)
    probed.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    backend = OpenVinoBackend(probed.SerializeToString(), names, use_cache=False)
    for image in images:
        yield dict(zip(names, backend.run_graph(image), strict=True))
