"""The OpenVINO backend for CPUs."""

import hashlib
import threading
from collections import deque
from collections.abc import Sequence
from pathlib import Path
from queue import SimpleQueue
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from linepatrol.inference.backends.base import OUTPUT_NAMES, PREFERS_LOW_LATENCY
from linepatrol.media.image_io import ImageArray
from linepatrol.structures.box_ops import FloatArray
from linepatrol.utils.concurrency import get_core_count
from linepatrol.utils.disk_cache import DiskCache

if TYPE_CHECKING:
    from openvino import CompiledModel, InferRequest

# A network is up to 25% faster when compiled for a static shape. All other shapes share one
# dynamic network, because each compilation takes 0.5 s.
_STATIC_SIZES_HW = {
    *((480, 640), (448, 640), (384, 640)),  # 4:3, 3:2 and 16:9 photos.
    *((1216, 896), (1088, 896), (928, 896)),  # Their tiles.
    *((256, 256), (480, 480), (768, 768)),  # The canvases of proposals and close-ups.
}
_RECENT_CALL_COUNT = 64  # A compilation that none of these calls used may be freed.
_NETWORK_CACHE = DiskCache("networks", max_bytes=2**30)
_DEVICE_PROPERTY_NAMES = "FULL_DEVICE_NAME", "OPTIMIZATION_CAPABILITIES"

type _InputShape = tuple[int, ...] | None  # None is the dynamic shape.


class _Compilation(NamedTuple):
    input_shape: _InputShape
    stream_count: int


class OpenVinoBackend:
    """Runs one single-threaded stream per core, which is faster than parallelizing each layer.

    With `PREFERS_LOW_LATENCY`, one stream uses all cores instead.
    """

    def __init__(
        self,
        model_source: bytes | Path,
        output_names: Sequence[str] = OUTPUT_NAMES,
        *,
        use_cache: bool = True,
    ) -> None:
        """Read `model_source`, which is the content of an ONNX file or the path of an IR file."""
        import openvino

        # OpenVINO binds to NumPy on first use, and deadlocks if two threads do that concurrently.
        openvino.Tensor(np.zeros(1, np.uint8), shared_memory=True)
        self._output_names = output_names
        self._core = openvino.Core()
        self._model = model = self._core.read_model(model_source)
        framework_info = (
            model.get_rt_info("framework").astype(dict) if model.has_rt_info("framework") else {}
        )
        self.metadata = {key: value.astype(str) for key, value in framework_info.items()}
        self._model_digest = None
        if use_cache and isinstance(model_source, bytes):
            self._model_digest = hashlib.sha256(model_source).hexdigest()
        self._idle_requests: dict[_Compilation, SimpleQueue[InferRequest]] = {}
        self._recent_compilations = deque[_Compilation](maxlen=_RECENT_CALL_COUNT)
        self._core_count = get_core_count()
        self._compile_lock = threading.Lock()

    def __call__(self, image: ImageArray) -> tuple[FloatArray, FloatArray]:
        boxes, scores = self.run_graph(image)
        return boxes, scores

    def run_graph(self, image: ImageArray) -> list[FloatArray]:
        compilation = _Compilation(
            input_shape=image.shape if image.shape[:2] in _STATIC_SIZES_HW else None,
            stream_count=1 if PREFERS_LOW_LATENCY.get() else self._core_count,
        )
        self._recent_compilations.append(compilation)
        requests = self._idle_requests.get(compilation) or self._create_requests(compilation)
        request = requests.get()
        try:
            outputs = request.infer([image[None]], share_inputs=True)
            return [outputs[name][0] for name in self._output_names]
        finally:
            requests.put(request)

    def _create_requests(self, compilation: _Compilation) -> SimpleQueue[InferRequest]:
        with self._compile_lock:
            if compilation in self._idle_requests:
                return self._idle_requests[compilation]
            # Each compilation holds about 40 MB, and a flight may go on with another aspect ratio.
            for unused in self._idle_requests.keys() - self._recent_compilations.copy():
                del self._idle_requests[unused]
            config = {
                "NUM_STREAMS": compilation.stream_count,
                "INFERENCE_NUM_THREADS": self._core_count,
                "ENABLE_CPU_PINNING": False,
                # The default on some CPUs is bfloat16, whose 8 bits are too few for coordinates.
                "INFERENCE_PRECISION_HINT": "f32",
            }
            load_model = self._load_cached_model if self._model_digest else self._compile_model
            compiled_model = load_model(compilation.input_shape, config)
            requests: SimpleQueue[InferRequest] = SimpleQueue()
            for _ in range(compilation.stream_count):
                requests.put(compiled_model.create_infer_request())
            self._idle_requests[compilation] = requests
            return requests

    def _load_cached_model(self, input_shape: _InputShape, config: object) -> CompiledModel:
        """OpenVINO's own cache has no size limit, and is slower: it hashes the reshaped graph."""
        version = self._core.get_versions("CPU")["CPU"].build_number
        device = [self._core.get_property("CPU", name) for name in _DEVICE_PROPERTY_NAMES]
        key = repr((self._model_digest, input_shape, config, version, device))
        file_name = hashlib.sha256(key.encode()).hexdigest()
        if content := _NETWORK_CACHE.read_file(file_name):
            return self._core.import_model(content, "CPU", config)
        compiled_model = self._compile_model(input_shape, config)
        _NETWORK_CACHE.write_file(file_name, compiled_model.export_model().getvalue())
        _NETWORK_CACHE.evict_files()
        return compiled_model

    def _compile_model(self, input_shape: _InputShape, config: object) -> CompiledModel:
        model = self._model.clone()
        if input_shape:
            model.reshape([1, *input_shape])
        return self._core.compile_model(model, "CPU", config)
