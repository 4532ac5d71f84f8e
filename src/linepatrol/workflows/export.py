"""The `export` workflow: ONNX and OpenVINO IR files, each with a parity check against torch."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import openvino

from linepatrol.exporting.onnx_export import serialize_model
from linepatrol.exporting.quantization import (
    MIN_PARITY_SCORE,
    is_within_float_tolerance,
    is_within_int8_tolerance,
    measure_parity,
    quantize_model,
    sample_network_inputs,
)
from linepatrol.inference.backends.base import InferenceBackend
from linepatrol.inference.backends.onnxruntime import OnnxRuntimeBackend
from linepatrol.inference.backends.openvino import OpenVinoBackend
from linepatrol.inference.config import DEFAULT_MODEL
from linepatrol.inference.predictor import preprocess_photo
from linepatrol.media.discovery import find_photos
from linepatrol.media.image_io import ImageArray, Photo
from linepatrol.model_io.model_card import ParityMetrics
from linepatrol.model_io.registry import MODEL_FILE_NAME, resolve_model_path
from linepatrol.model_io.weights import load_weights
from linepatrol.modeling.export_wrapper import ExportWrapper
from linepatrol.utils.errors import RefusedError
from linepatrol.utils.filesystem import (
    PathLike,
    create_directory_atomically,
    require_empty_directory,
    to_path_list,
    write_text,
)
from linepatrol.utils.progress import ProgressCallback, ignore_progress

_MAX_PHOTO_COUNT = 128
_MAX_SIDE_PX = 8192


class ExportedFile(NamedTuple):
    path: Path
    agreement: ParityMetrics
    is_close: bool


def export(
    out: PathLike,
    model: PathLike = DEFAULT_MODEL,
    *,
    precision: str = "float32",
    photos: PathLike | Iterable[PathLike] = (),
    size: str | None = None,
    progress: ProgressCallback = ignore_progress,
) -> list[ExportedFile]:
    """Write the ONNX file, the OpenVINO IR and the model card to the directory `out`.

    A `size` such as "640x480" fixes the input shape. For INT8, half of `photos` calibrate the
    quantization ranges, and the other half are used for the parity check.
    """
    size_wh = _parse_size_wh(size)
    photo_paths = find_photos(sources) if (sources := to_path_list(photos)) else []
    if (precision := precision.lower()) not in ("float32", "int8"):
        raise RefusedError(f"Unknown --precision '{precision}'. Pass float32 or int8.")
    require_empty_directory(Path(out))
    network, card = load_weights(resolve_model_path(model))
    input_size = min(card.input_size, max(size_wh or [card.input_size]))
    images = sample_network_inputs(photo_paths, _MAX_PHOTO_COUNT, input_size, size_wh)
    is_int8 = precision == "int8"
    if is_int8 and len(images) < 2:
        raise RefusedError(
            "INT8 export requires at least 2 photos, for calibration and for the parity check, "
            f"but got {len(images)}. Pass more --photos."
        )
    images = images or [_build_noise_input(input_size, size_wh)]
    torch_model = ExportWrapper(network)

    progress("Exporting", 0, 3, "to ONNX")
    graph = torch_model.to_onnx(size_wh)
    if is_int8:
        progress("Exporting", 1, 3, "to INT8")
        graph, images = quantize_model(graph, images[::2]), images[1::2]
    card = card.model_copy(
        update={
            "precision": precision,
            "int8_agreement": None,
            "input_size": input_size,
            "encoder": None,  # The exported files contain the encoder's weights.
        }
    )
    # linepatrol cannot run a fixed-size graph, so such a file gets no embedded card.
    content = serialize_model(graph, None if size_wh else card)

    def check_parity(file_name: str, backend: InferenceBackend) -> ExportedFile:
        # In float32, every output cell must agree, whether or not it contains an object.
        min_score = MIN_PARITY_SCORE if is_int8 else 0
        parity = measure_parity(torch_model.run_inference, backend, images, min_score)
        is_within_tolerance = is_within_int8_tolerance if is_int8 else is_within_float_tolerance
        return ExportedFile(Path(out, file_name), parity, is_within_tolerance(parity))

    progress("Exporting", 2, 3, "checking")
    with create_directory_atomically(Path(out)) as staging_directory:
        (staging_directory / MODEL_FILE_NAME).write_bytes(content)
        ir_path = staging_directory / "model.xml"
        openvino.save_model(openvino.Core().read_model(content), ir_path, compress_to_fp16=False)
        write_text(staging_directory / "card.json", card.model_dump_json(indent=2))
        files = [
            check_parity(MODEL_FILE_NAME, OnnxRuntimeBackend(content)),
            check_parity(ir_path.name, OpenVinoBackend(ir_path, use_cache=False)),
        ]
    progress("Exporting", 3, 3)
    return files


def _parse_size_wh(size: str | None) -> tuple[int, int] | None:
    if size is None:
        return None
    if match := re.fullmatch(r"\s*(\d{1,5})\s*(?:[xX*,\u00d7]\s*(\d{1,5})\s*)?", size):
        size_wh = int(match[1]), int(match[2] or match[1])
        if all(side % 32 == 0 and 0 < side <= _MAX_SIDE_PX for side in size_wh):
            return size_wh
    raise RefusedError(
        f"Option --size is '{size}'. Pass a width and a height that are multiples of 32, up to "
        f"{_MAX_SIDE_PX}, such as 640x480."
    )


def _build_noise_input(input_size: int, size_wh: tuple[int, int] | None) -> ImageArray:
    noise = np.random.default_rng(0).integers(256, size=(48, 64, 3), dtype=np.uint8)
    return preprocess_photo(Photo.from_array(noise), input_size, size_wh)
