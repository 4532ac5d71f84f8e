"""The `RunConfig` of an inspection or a watch, and the digest of its inference options."""

import hashlib
import secrets
from collections.abc import Sequence

from linepatrol.inference.config import DetectorConfig
from linepatrol.inference.detector import Detector
from linepatrol.inspection.recorded_detector import RecordedDetector
from linepatrol.model_io.registry import resolve_model_path
from linepatrol.storage.records import RunConfig
from linepatrol.storage.run_store import RunStore
from linepatrol.utils.filesystem import PathLike, compute_file_digest
from linepatrol.utils.text import sanitize_text

# Increase it when the same detections give other findings, so stored photos are reprocessed.
_FINDINGS_VERSION = 3


def compute_config_digest(config: DetectorConfig, detector: Detector | RecordedDetector) -> str:
    """Return a digest of everything that affects a photo's result. Runs store it."""
    if isinstance(detector, RecordedDetector):
        return _hash_options((detector.digest, detector.card.classes, _FINDINGS_VERSION))
    model_digests = [
        compute_file_digest(resolve_model_path(model))
        for model in (config.model, config.defect_model)
        if model
    ]
    backend_name = config.runtime if config.device == "cpu" else config.device
    suppression = detector.pipeline.predictor.suppression
    options = (model_digests, config.effort, suppression, backend_name, _FINDINGS_VERSION)
    if config.classes:
        return _hash_options((options, detector.card.classes))
    return _hash_options(options)


def _hash_options(options: object) -> str:
    return hashlib.sha256(repr(options).encode()).hexdigest()[:16]


def build_run_config(
    store: RunStore,
    sources: Sequence[PathLike],
    detector_config: DetectorConfig,
    detector: Detector | RecordedDetector,
) -> RunConfig:
    """Return a configuration that keeps the run's ID, language and earlier classes."""
    earlier = store.config.find_run_config()
    model = detector.path if isinstance(detector, RecordedDetector) else detector_config.model
    defect_model = detector_config.defect_model
    experimental = earlier.experimental_classes if earlier else set()
    return RunConfig(
        id=earlier.id if earlier else secrets.token_hex(8),
        sources=[*map(sanitize_text, sources)],
        model=sanitize_text(model),
        defect_model=sanitize_text(defect_model) if defect_model else None,
        effort=detector_config.effort,
        search=compute_config_digest(detector_config, detector),
        card=detector.card,
        classes=(earlier.classes if earlier else {}) | detector.card.class_metadata,
        language=earlier.language if earlier else "en",
        added_classes=earlier.added_classes if earlier else [],
        retained_experimental=sorted(experimental - detector.card.class_metadata.keys()),
    )
