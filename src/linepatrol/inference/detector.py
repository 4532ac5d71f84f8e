"""`Detector`, which is a pipeline with its model card and class thresholds, and its loading."""

import threading
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Protocol, Unpack, overload

from PIL import Image

from linepatrol.inference.backends.base import PREFERS_LOW_LATENCY, InferenceBackend
from linepatrol.inference.backends.onnxruntime import OnnxRuntimeBackend
from linepatrol.inference.backends.registry import create_backend
from linepatrol.inference.cascade import build_cascade
from linepatrol.inference.config import DEFAULT_MODEL, DetectorConfig, DetectorOptions
from linepatrol.inference.imported.predictor import load_imported_predictor
from linepatrol.inference.pipeline import MIN_DETECTION_SCORE, InferencePipeline
from linepatrol.inference.predictor import Predictor
from linepatrol.inference.results import InspectedPhoto, PhotoResult, UnreadPhoto
from linepatrol.media.image_io import Photo
from linepatrol.media.image_sources import ImageSource, is_image_source, load_photo
from linepatrol.model_io.imported.card import apply_class_entries, warn_about_unknown_classes
from linepatrol.model_io.imported.reader import has_model_card
from linepatrol.model_io.model_card import ModelCard
from linepatrol.model_io.onnx_file import read_onnx_bytes
from linepatrol.model_io.registry import resolve_model_path
from linepatrol.structures.class_metadata import ClassEntry, read_class_entries
from linepatrol.structures.detections import Detections
from linepatrol.utils.concurrency import map_in_order
from linepatrol.utils.errors import PhotoError, require_extra
from linepatrol.utils.filesystem import PathLike

type _ModelLoader = Callable[[PathLike], tuple[InferenceBackend, ModelCard]]


class FileDetector(Protocol):
    """A source of detections for photo files: a `Detector`, or saved predictions."""

    @property
    def card(self) -> ModelCard: ...

    def detect_path(self, path: Path, /) -> Detections: ...


class Detector:
    """A thread-safe detector. The result for a photo depends on no other photo."""

    def __init__(
        self, pipeline: InferencePipeline, card: ModelCard, min_score: float | None = None
    ) -> None:
        self.card = card
        self.pipeline = pipeline
        calibrated_thresholds = {
            entry.name: entry.get_calibration(pipeline.effort).threshold for entry in card.classes
        }
        self.thresholds = (
            calibrated_thresholds
            if min_score is None
            else dict.fromkeys(calibrated_thresholds, min_score)
        )

    def __repr__(self) -> str:
        return f"Detector({len(self.card.classes)} classes, effort={self.pipeline.effort!r})"

    @overload
    def __call__(self, photo: ImageSource) -> Detections: ...  # type: ignore[overload-overlap]
    @overload
    def __call__(self, photo: Iterable[ImageSource]) -> list[Detections]: ...
    def __call__(self, photo: ImageSource | Iterable[ImageSource]) -> Detections | list[Detections]:
        """Detect in a path, the bytes of a file, a PIL image or an RGB uint8 array.

        All four give equal results. A batch of them runs on all cores, and gives a list in input
        order. An unreadable file raises `PhotoError`.
        """
        if is_image_source(photo) or not isinstance(photo, Iterable):
            # A caller's own threads need one stream each.
            with PREFERS_LOW_LATENCY.set(threading.current_thread() is threading.main_thread()):
                return self._detect_source(photo)
        return [*map_in_order(self._detect_source, map(_load_lazy_image, photo))]

    def detect_path(self, path: Path) -> Detections:
        """Detect as the commands do, in a reduced decoding. Raise `PhotoError` on a read error."""
        return self.detect_photo(self.pipeline.read_photo(path))

    def detect_file(self, path: Path, content: bytes | None = None) -> PhotoResult:
        """Detect in the file at `path`, or else in `content`. Return `UnreadPhoto` on an error."""
        try:
            photo = self.pipeline.read_photo(path, content)
        except PhotoError as error:
            return UnreadPhoto(path, error.cause)
        detections = replace(self.detect_photo(photo), source=content or path.absolute())
        return InspectedPhoto(path, photo.size_wh, detections)

    def detect_photo(self, photo: Photo) -> Detections:
        """Detect in a photo that is decoded at full size or to `pipeline.min_long_side`."""
        min_score = max(min(self.thresholds.values()), MIN_DETECTION_SCORE)
        detections = self.pipeline(photo, min_score).filter_by_score(self.thresholds)
        detections = replace(detections, class_names=tuple(self.thresholds))
        return detections.link_components(self.card.class_metadata)

    def _detect_source(self, source: ImageSource) -> Detections:
        # At full size: even a difference of one gray level can move a score across its threshold.
        return replace(self.detect_photo(load_photo(source)), source=source)


def load(model: PathLike = DEFAULT_MODEL, **options: Unpack[DetectorOptions]) -> Detector:
    """Load a bundled model, a training directory or an `.onnx` file, also of YOLO or RF-DETR.

    The `options` are `defect_model`, `classes`, `effort`, `min_score`, `suppression`, `runtime`
    and `device`. `linepatrol.inference.config.DetectorConfig` describes them.
    """
    return load_detector(DetectorConfig.from_options(model, options, DetectorOptions))


def load_detector(config: DetectorConfig, class_names: Iterable[str] = ()) -> Detector:
    """Without `config.classes`, `class_names` name the class IDs of a model that has no names."""
    entries = read_class_entries(config.classes) or dict.fromkeys(class_names, ClassEntry())
    load_predictor = partial(_load_predictor, config, entries, _create_model_loader(config))
    predictor, card = load_predictor(config.model)
    pipeline = InferencePipeline(predictor, config.effort)
    if config.defect_model is not None:
        pipeline, card = build_cascade(pipeline, card, *load_predictor(config.defect_model))
    warn_about_unknown_classes(entries, card.class_metadata)
    return Detector(pipeline, card, config.min_score)


def load_model(
    model: PathLike, runtime: str = DetectorConfig.runtime
) -> tuple[InferenceBackend, ModelCard]:
    """Return the CPU backend and the card of `model`."""
    path = resolve_model_path(model)
    backend = create_backend(path, runtime, read_onnx_bytes(path))
    return backend, ModelCard.from_metadata(backend.metadata, path)


def _load_predictor(
    config: DetectorConfig,
    entries: Mapping[str, ClassEntry],
    load_on_device: _ModelLoader,
    model: PathLike,
) -> tuple[Predictor, ModelCard]:
    if has_model_card(path := resolve_model_path(model)):
        backend, card = load_on_device(path)
        card = apply_class_entries(card, entries)
        predictor = Predictor(
            backend,
            card.class_metadata,
            card.input_size,
            supports_flip=card.learnt_mirrored,
            added_classes=card.added_classes,
        )
    elif config.device == "cpu":
        create_cpu_backend = partial(create_backend, path, config.runtime)
        predictor, card = load_imported_predictor(path, entries, create_cpu_backend)
    else:
        create_cuda_backend = partial(OnnxRuntimeBackend, use_cuda=True)
        predictor, card = load_imported_predictor(path, entries, create_cuda_backend)
    return replace(predictor, suppression=config.suppression or card.suppression), card


def _load_lazy_image(source: ImageSource) -> ImageSource:
    """Pillow decodes on first use, which is not thread-safe if a batch repeats an image."""
    if isinstance(source, Image.Image):
        source.load()
    return source


def _create_model_loader(config: DetectorConfig) -> _ModelLoader:
    """Return the function that loads a model on `config.device`."""
    if config.device == "cpu":
        return partial(load_model, runtime=config.runtime)

    with require_extra("cuda"):
        from linepatrol.inference.backends.cuda import CudaBackend
        from linepatrol.model_io.weights import load_weights
        from linepatrol.modeling.devices import select_device
    device = select_device("cuda")

    def load_cuda_model(model: PathLike) -> tuple[InferenceBackend, ModelCard]:
        network, card = load_weights(resolve_model_path(model))
        return CudaBackend(network, device), card

    return load_cuda_model
