"""The CUDA backend for NVIDIA GPUs. All other steps run as on the CPU."""

import threading
from typing import NamedTuple

import torch
from torch import Tensor

from linepatrol.media.image_io import ImageArray
from linepatrol.modeling.detectors.base import DetectionNetwork
from linepatrol.modeling.devices import translate_out_of_memory_error
from linepatrol.modeling.export_wrapper import ExportWrapper
from linepatrol.structures.box_ops import FloatArray
from linepatrol.utils.concurrency import CORE_COUNT_ENV_VAR

_WARMUP_ITERATIONS = 3
_OUT_OF_MEMORY_HINT = f"Set {CORE_COUNT_ENV_VAR} to fewer cores, or pass --device cpu."

_gpu_lock = threading.Lock()  # No other work may run on the GPU while a graph is captured.


class _CapturedGraph(NamedTuple):
    cuda_graph: torch.cuda.CUDAGraph
    static_input: Tensor
    static_outputs: tuple[Tensor, Tensor]


class CudaBackend:
    """Runs one image at a time, so that no result depends on the other images of a batch.

    Kernel launches would then dominate the time, so each shape is captured as a CUDA graph.
    """

    def __init__(self, network: DetectionNetwork, device: torch.device) -> None:
        self._network = ExportWrapper(network).to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._device = device
        self._graphs: dict[torch.Size, _CapturedGraph] = {}

    def __call__(self, image: ImageArray) -> tuple[FloatArray, FloatArray]:
        run_network = self._replay_graph if self._device.type == "cuda" else self._run_network
        with _gpu_lock, translate_out_of_memory_error(_OUT_OF_MEMORY_HINT), torch.inference_mode():
            boxes, scores = run_network(torch.from_numpy(image[None]))
            return boxes[0].cpu().numpy(), scores[0].cpu().numpy()

    def _run_network(self, image: Tensor) -> tuple[Tensor, Tensor]:
        # The heads decode boxes in float32. A graph would outlive autocast's cached weights.
        with torch.autocast(self._device.type, torch.float16, cache_enabled=False):
            outputs: tuple[Tensor, Tensor] = self._network(image)
        return outputs

    def _replay_graph(self, image: Tensor) -> tuple[Tensor, Tensor]:
        if image.shape not in self._graphs:
            self._graphs[image.shape] = self._capture_graph(image.to(self._device))
        graph = self._graphs[image.shape]
        graph.static_input.copy_(image)
        graph.cuda_graph.replay()
        return graph.static_outputs

    def _capture_graph(self, image: Tensor) -> _CapturedGraph:
        stream, cuda_graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()  # type: ignore[no-untyped-call]
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            for _ in range(_WARMUP_ITERATIONS):
                self._run_network(image)
        with torch.cuda.graph(cuda_graph, stream=stream):
            outputs = self._run_network(image)
        return _CapturedGraph(cuda_graph, image, outputs)
