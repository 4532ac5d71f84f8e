"""Store the large weights of a float32 model as float16, to keep a bundled file under 10 MB.

Usage: python compress_weights.py MODEL.onnx OUT.onnx

The runtimes convert the weights back when they load the model, and compute in float32.
"""

import sys
from pathlib import Path

import numpy as np
import onnx

from linepatrol.exporting.composition import read_graph
from linepatrol.exporting.onnx_export import serialize_model
from linepatrol.model_io.onnx_file import read_model_card

MIN_TENSOR_BYTES = 100_000

if __name__ == "__main__":
    input_path, output_path = map(Path, sys.argv[1:])
    model = read_graph(input_path)
    for tensor in model.graph.initializer:
        # The encoder's tensors are external, so they have no `raw_data`.
        if tensor.data_type == tensor.FLOAT and len(tensor.raw_data) >= MIN_TENSOR_BYTES:
            name, values = tensor.name, onnx.numpy_helper.to_array(tensor).astype(np.float16)
            tensor.CopyFrom(onnx.numpy_helper.from_array(values, f"{name}.float16"))
            cast_node = onnx.helper.make_node("Cast", [tensor.name], [name], to=tensor.FLOAT)
            model.graph.node.insert(0, cast_node)
    output_path.write_bytes(serialize_model(model, read_model_card(input_path)))
