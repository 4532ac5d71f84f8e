"""The protocols of inference backends."""

from contextvars import ContextVar
from typing import Protocol

from linepatrol.media.image_io import ImageArray
from linepatrol.structures.box_ops import FloatArray

OUTPUT_NAMES = ("boxes", "scores")

# Set while a caller waits for one photo and runs no others, so a backend may use every core for it.
PREFERS_LOW_LATENCY = ContextVar("PREFERS_LOW_LATENCY", default=False)


class InferenceBackend(Protocol):
    def __call__(self, image: ImageArray, /) -> tuple[FloatArray, FloatArray]:
        """Return xyxy boxes (anchors, 4) in the pixels of `image`, and scores (anchors, classes).

        `image` is RGB uint8, and its sides are multiples of 32. The call must be thread-safe.
        """


class GraphBackend(Protocol):
    def run_graph(self, image: ImageArray, /) -> list[FloatArray]:
        """Return the outputs that were named at construction, without their batch dimension."""


class ModelFileBackend(InferenceBackend, GraphBackend, Protocol):
    """A backend that exposes the metadata of its model file."""

    metadata: dict[str, str]
