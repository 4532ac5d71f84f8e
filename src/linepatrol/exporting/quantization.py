"""Post-training INT8 quantization, and the parity check between two networks."""

import io
import logging
import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import redirect_stdout
from pathlib import Path

import nncf
import numpy as np
import onnx
from nncf.quantization.range_estimator import RangeEstimatorParametersSet
from onnx.numpy_helper import from_array, to_array

from linepatrol.exporting.equalization import equalize_channel_ranges
from linepatrol.exporting.weight_rounding import round_convolution_weights
from linepatrol.inference.backends.base import InferenceBackend
from linepatrol.inference.predictor import preprocess_photo
from linepatrol.media.image_io import ImageArray, read_photo
from linepatrol.model_io.model_card import ParityMetrics
from linepatrol.structures.box_ops import FloatArray, compute_box_iou
from linepatrol.utils.concurrency import map_in_order
from linepatrol.utils.errors import PhotoError

MIN_PARITY_SCORE = 0.2
MIN_PARITY_BOX_COUNT = 20

_MAX_BOXES_PER_PHOTO = 300
_MIN_MEAN_IOU = 0.93
_MAX_MEAN_SCORE_DIFFERENCE = 0.04
_MIN_FLOAT_IOU = 0.99
_MAX_FLOAT_SCORE_DIFFERENCE = 0.001

log = logging.getLogger(__name__)


def sample_network_inputs(
    photo_paths: Sequence[Path],
    max_count: int,
    input_size: int,
    size_wh: tuple[int, int] | None = None,
) -> list[ImageArray]:
    """Return preprocessed inputs for at most `max_count` evenly spaced `photo_paths`.

    Even spacing samples every dataset. Unreadable photos are skipped, unless all are unreadable.
    """

    def load_input(path: Path) -> ImageArray | PhotoError:
        try:
            return preprocess_photo(read_photo(path, input_size), input_size, size_wh)
        except PhotoError as error:
            return error

    stride = math.ceil(len(photo_paths) / max_count) or 1
    results = list(map_in_order(load_input, photo_paths[::stride]))
    errors = [result for result in results if isinstance(result, PhotoError)]
    if errors and len(errors) == len(results):
        raise errors[0]
    for error in errors:
        log.warning("Skipped an unreadable photo: %s", error)
    return [result for result in results if not isinstance(result, PhotoError)]


def quantize_model(
    model: onnx.ModelProto, calibration_images: Sequence[ImageArray], float_depth: int = 1
) -> onnx.ModelProto:
    """Return an INT8 copy of `model`, with activation ranges from `calibration_images`.

    The last `float_depth` convolutions before each output stay in float32.
    """
    float_nodes = _find_sensitive_nodes(model.graph, float_depth)
    int8_nodes = [node.name for node in model.graph.node if node.name not in float_nodes]
    equalized = equalize_channel_ranges(model, calibration_images)
    # `nncf.set_log_level` would also silence the handlers that callers attach to this logger.
    logging.getLogger("nncf").setLevel(logging.ERROR)
    logging.getLogger("torch.utils.cpp_extension").setLevel(logging.ERROR)  # NNCF looks for CUDA.
    with redirect_stdout(io.StringIO()):  # NNCF prints its own progress bars.
        quantized: onnx.ModelProto = nncf.quantize(
            round_convolution_weights(equalized, calibration_images, int8_nodes),
            nncf.Dataset(
                [{"image": _add_white_pixel(image)[None]} for image in calibration_images]
            ),
            preset=nncf.QuantizationPreset.MIXED,
            ignored_scope=nncf.Scope(names=float_nodes, validate=False),
            # Use 7-bit weights where channels are summed: 8 bits saturate on CPUs without VNNI.
            advanced_parameters=nncf.AdvancedQuantizationParameters(
                overflow_fix=nncf.OverflowFix.ENABLE,
                # The default, a mean over the images, clips the activations of unusual scenes.
                activations_range_estimator_params=RangeEstimatorParametersSet.MINMAX,
            ),
        )
    _keep_input_in_int8(quantized)
    return quantized


def _keep_input_in_int8(model: onnx.ModelProto) -> None:
    """Replace an input scale of exactly 1 with the next float, which gives the same results.

    OpenVINO drops a scale of 1 and then runs the first layer in float, which takes twice as long.
    """
    first_node = next(node for node in model.graph.node if node.op_type == "QuantizeLinear")
    scale = next(tensor for tensor in model.graph.initializer if tensor.name == first_node.input[1])
    if (value := to_array(scale)).tolist() == 1:
        scale.CopyFrom(from_array(np.asarray(np.nextafter(value, value + 1)), scale.name))


def _add_white_pixel(image: ImageArray) -> ImageArray:
    """Return `image` with one white pixel, so the input range reaches 255 and no sky is clipped."""
    result = image.copy()
    result[-1, -1] = 255
    return result


def _find_sensitive_nodes(graph: onnx.GraphProto, float_depth: int) -> list[str]:
    """Return the names of the nodes that fewer than `float_depth` convolutions follow."""
    names = []
    depths: defaultdict[str, int] = defaultdict(int)  # By tensor, along its longest path.
    for node in reversed(graph.node):
        depth = max(depths[tensor] for tensor in node.output)
        if depth < float_depth:
            names.append(node.name)
        for tensor in node.input:
            depths[tensor] = max(depths[tensor], depth + (node.op_type == "Conv"))
    return names


def measure_parity(
    reference: InferenceBackend,
    candidate: InferenceBackend,
    images: Iterable[ImageArray],
    min_score: float = MIN_PARITY_SCORE,
) -> ParityMetrics:
    """Compare two networks on the cells and classes that either scores at least `min_score`."""

    def compare_outputs(image: ImageArray) -> FloatArray:
        (boxes, scores), (candidate_boxes, candidate_scores) = reference(image), candidate(image)
        cells, classes = np.nonzero(np.maximum(scores, candidate_scores) >= min_score)
        subsample = slice(None, None, 1 + len(cells) // _MAX_BOXES_PER_PHOTO)
        cells, classes = cells[subsample], classes[subsample]
        iou = compute_box_iou(boxes[cells], candidate_boxes[cells]).diagonal()
        return np.column_stack([iou, np.abs(scores - candidate_scores)[cells, classes]])

    pairs = np.concatenate(list(map_in_order(compare_outputs, images)))
    iou, difference = pairs.mean(axis=0).tolist() if len(pairs) else (0, 0)
    return ParityMetrics(
        boxes=len(pairs), mean_iou=round(iou, 4), mean_score_difference=round(difference, 4)
    )


def is_within_int8_tolerance(parity: ParityMetrics) -> bool:
    return (
        parity.boxes >= MIN_PARITY_BOX_COUNT
        and parity.mean_iou >= _MIN_MEAN_IOU
        and parity.mean_score_difference <= _MAX_MEAN_SCORE_DIFFERENCE
    )


def is_within_float_tolerance(parity: ParityMetrics) -> bool:
    return (
        parity.mean_iou >= _MIN_FLOAT_IOU
        and parity.mean_score_difference <= _MAX_FLOAT_SCORE_DIFFERENCE
    )
