"""The ONNX Runtime backend. On a GPU it runs only imported models."""

from collections.abc import Sequence

from linepatrol.inference.backends.base import OUTPUT_NAMES
from linepatrol.media.image_io import ImageArray
from linepatrol.structures.box_ops import FloatArray
from linepatrol.utils.errors import RefusedError

_CUDA_PROVIDER = "CUDAExecutionProvider"


class OnnxRuntimeBackend:
    """Runs each call on one thread, because callers process photos in parallel."""

    def __init__(
        self,
        onnx_bytes: bytes,
        output_names: Sequence[str] = OUTPUT_NAMES,
        *,
        use_cuda: bool = False,
    ) -> None:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        has_cuda = use_cuda and _CUDA_PROVIDER in onnxruntime.get_available_providers()
        self._session = onnxruntime.InferenceSession(
            onnx_bytes, options, providers=[_CUDA_PROVIDER if has_cuda else "CPUExecutionProvider"]
        )
        # ONNX Runtime falls back to the CPU if the CUDA libraries fail to load.
        if use_cuda and _CUDA_PROVIDER not in self._session.get_providers():
            raise RefusedError(
                "--device cuda needs ONNX Runtime's CUDA provider for an imported model, but it is "
                "not available. Replace onnxruntime with onnxruntime-gpu, or pass --device cpu."
            )
        self._input_name, self._output_names = self._session.get_inputs()[0].name, [*output_names]
        self.metadata = dict(self._session.get_modelmeta().custom_metadata_map)

    def __call__(self, image: ImageArray) -> tuple[FloatArray, FloatArray]:
        boxes, scores = self.run_graph(image)
        return boxes, scores

    def run_graph(self, image: ImageArray) -> list[FloatArray]:
        outputs = self._session.run(self._output_names, {self._input_name: image[None]})
        return [output[0] for output in outputs]
