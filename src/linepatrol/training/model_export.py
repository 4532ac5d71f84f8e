"""Export of a finished run: precision selection, threshold calibration and the model card."""

import copy
import logging
from collections.abc import Iterator, Sequence
from pathlib import Path

import onnx

from linepatrol.data.merged_dataset import DatasetSplits
from linepatrol.evaluation.calibration import calibrate_thresholds, count_validation_findings
from linepatrol.evaluation.evaluator import predict_readable_photos
from linepatrol.evaluation.unseen_sources import UnseenSource
from linepatrol.exporting.onnx_export import TrainedModel, serialize_model
from linepatrol.exporting.quantization import (
    MIN_PARITY_BOX_COUNT,
    is_within_int8_tolerance,
    measure_parity,
    quantize_model,
    sample_network_inputs,
)
from linepatrol.inference.backends.openvino import OpenVinoBackend
from linepatrol.inference.pipeline import InferencePipeline
from linepatrol.inference.predictor import Predictor
from linepatrol.model_io.model_card import (
    DatasetAttribution,
    ModelCard,
    ModelCardClass,
    ParityMetrics,
    PhotoHistory,
)
from linepatrol.model_io.onnx_file import externalize_encoder, inline_encoder
from linepatrol.model_io.weights import save_weights
from linepatrol.modeling.detectors.base import DetectionNetwork
from linepatrol.modeling.export_wrapper import ExportWrapper
from linepatrol.training.checkpoint import TrainingState
from linepatrol.training.provenance import merge_attributions
from linepatrol.training.retained_model import attach_retained_model
from linepatrol.utils.filesystem import write_bytes_atomically
from linepatrol.utils.progress import ProgressCallback

# The second attempt leaves the default network's neck and head in float32.
_FLOAT_DEPTHS = 1, 10
_CALIBRATION_PHOTO_COUNT = 64
_PARITY_PHOTO_COUNT = 100

log = logging.getLogger(__name__)


def export_model(
    network: DetectionNetwork,
    splits: DatasetSplits,
    state: TrainingState,
    photo_history: PhotoHistory,
    output_path: Path,
    progress_callback: ProgressCallback,
    unseen_sources: Sequence[UnseenSource] = (),
) -> TrainedModel:
    """Write the model file to `output_path` and its weights beside it."""
    recipe = state.plan.recipe
    progress_callback("Exporting", 0, 3, "to ONNX")
    float_model = ExportWrapper(network).to_onnx()

    model, parity = float_model, None
    if recipe.try_int8 and not recipe.network.frozen_encoder:
        progress_callback("Exporting", 1, 3, "trying INT8")
        model, parity = _quantize_if_accurate(float_model, splits, recipe.input_size)

    progress_callback("Exporting", 2, 3, "choosing thresholds and validating")
    supports_flip = recipe.augmentation.mirror > 0
    predictor = Predictor(
        _compile_model(model),
        state.plan.classes,
        recipe.input_size,
        recipe.suppression,
        supports_flip,
    )
    (fast_calibration, fast_metrics), (standard_calibration, standard_metrics) = (
        calibrate_thresholds(
            InferencePipeline(predictor, effort),
            splits,
            state.plan.inherited_thresholds.get(effort, {}),
        )
        for effort in ("fast", "standard")
    )
    thresholds = {name: entry.threshold for name, entry in standard_calibration.items()}
    card = ModelCard(
        classes=[
            ModelCardClass(
                name=name,
                meaning=metadata,
                fast=fast_calibration[name],
                standard=standard_calibration[name],
            )
            for name, metadata in predictor.class_metadata.items()
        ],
        acceptance={"fast": fast_metrics, "standard": standard_metrics},
        unseen=[
            source.measure_metrics(InferencePipeline(predictor, "standard"), thresholds)
            for source in unseen_sources
        ],
        input_size=recipe.input_size,
        learnt_mirrored=predictor.supports_flip,
        learnt_on_cut_outs=splits.is_crop_dataset,
        suppression=recipe.suppression,
        precision="float32" if model is float_model else "int8",
        int8_agreement=parity,
        start=state.plan.start,
        encoder=recipe.network.frozen_encoder,
        training_samples=state.samples,
        data=merge_attributions([[*_iter_dataset_attributions(splits)], state.plan.inherited_data]),
        photo_history=photo_history,
    )
    if card.encoder:
        externalize_encoder(model, card.encoder)
    network, model, card = attach_retained_model(network, model, card, output_path.parent)
    if len(card.classes) > len(state.plan.classes):
        card = _recount_findings(model, card, splits)
    save_weights(network, card, output_path)
    write_bytes_atomically(output_path, serialize_model(model, card))
    progress_callback("Exporting", 3, 3)
    return TrainedModel(output_path, card)


def _recount_findings(model: onnx.ModelProto, card: ModelCard, splits: DatasetSplits) -> ModelCard:
    """Return `card` with image-level metrics that include the findings of retained classes."""
    if card.encoder:
        inline_encoder(model := copy.deepcopy(model), card.encoder)
    metadata, acceptance = card.class_metadata, {}
    predictor = Predictor(
        _compile_model(model), metadata, card.input_size, card.suppression, card.learnt_mirrored
    )
    for effort in card.acceptance:
        pipeline = InferencePipeline(predictor, effort)
        predictions = predict_readable_photos(pipeline, splits.validation_split)
        thresholds = {entry.name: entry.get_calibration(effort).threshold for entry in card.classes}
        acceptance[effort] = count_validation_findings(predictions, splits, thresholds, metadata)
    return card.model_copy(update={"acceptance": acceptance})


def _quantize_if_accurate(
    float_model: onnx.ModelProto, splits: DatasetSplits, input_size: int
) -> tuple[onnx.ModelProto, ParityMetrics]:
    # Background photos would widen the activation ranges with irrelevant content.
    calibration_paths = [photo.path for photo in splits.train_split if not photo.is_background]
    images = sample_network_inputs(calibration_paths, _CALIBRATION_PHOTO_COUNT, input_size)
    parity_paths = [photo.path for photo in splits.calibration_split or splits.train_split]
    parity_images = sample_network_inputs(parity_paths, _PARITY_PHOTO_COUNT, input_size)
    reference = _compile_model(float_model)
    for float_depth in _FLOAT_DEPTHS:
        int8_model = quantize_model(float_model, images, float_depth)
        parity = measure_parity(reference, _compile_model(int8_model), parity_images)
        if is_within_int8_tolerance(parity):
            return int8_model, parity
        if parity.boxes < MIN_PARITY_BOX_COUNT:  # No quantization can pass.
            break
    log.info("The INT8 model failed the parity check (%s), so float32 is kept.", parity)
    return float_model, parity


def _compile_model(model: onnx.ModelProto) -> OpenVinoBackend:
    return OpenVinoBackend(model.SerializeToString(), use_cache=False)


def _iter_dataset_attributions(splits: DatasetSplits) -> Iterator[DatasetAttribution]:
    train_paths = {photo.path for photo in splits.train_split}
    for dataset in splits.datasets:
        if photo_count := sum(photo.path in train_paths for photo in dataset.photos):
            yield DatasetAttribution(
                name=dataset.name,
                source=dataset.manifest.source,
                terms=dataset.manifest.terms,
                synthetic=dataset.manifest.synthetic,
                background=dataset.photos[0].is_background,
                training_photos=photo_count,
            )
