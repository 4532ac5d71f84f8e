"""The CPU backends by runtime name, and the loading of an ONNX file into one of them."""

from collections.abc import Callable, Sequence
from pathlib import Path

from linepatrol.inference.backends.base import OUTPUT_NAMES, ModelFileBackend
from linepatrol.inference.backends.onnxruntime import OnnxRuntimeBackend
from linepatrol.inference.backends.openvino import OpenVinoBackend
from linepatrol.utils.errors import RefusedError

BACKEND_BY_RUNTIME: dict[str, Callable[[bytes, Sequence[str]], ModelFileBackend]] = {
    "openvino": OpenVinoBackend,
    "onnxruntime": OnnxRuntimeBackend,
}


def create_backend(
    path: Path, runtime: str, onnx_bytes: bytes, output_names: Sequence[str] = OUTPUT_NAMES
) -> ModelFileBackend:
    """Load `onnx_bytes` into `runtime`. `path` only names the file in errors."""
    try:
        return BACKEND_BY_RUNTIME[runtime](onnx_bytes, output_names)
    except ImportError as error:
        raise RefusedError(
            f"Runtime '{runtime}' cannot be imported ({error}). Pass another --runtime."
        ) from error
    except Exception as error:  # The errors of ONNX Runtime have no common base class.
        raise RefusedError(
            f"Runtime '{runtime}' cannot read '{path}' as an ONNX model. "
            "Copy the file again, or pass another --runtime."
        ) from error
