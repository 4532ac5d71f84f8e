"""Active learning: the unlabelled photos on which the model is unsure, without near repeats."""

import logging
import time
import zlib
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from linepatrol.modeling.detectors.taught import TaughtBranch
from linepatrol.structures.box_ops import round_box
from linepatrol.structures.detections import Detection
from linepatrol.teaching.encoding import EncodedPhoto, PhotoEncoder
from linepatrol.teaching.examples import UnlabeledPhoto
from linepatrol.teaching.result import Proposal
from linepatrol.utils.concurrency import get_core_count, map_in_order
from linepatrol.utils.errors import PhotoError, capture_photo_error
from linepatrol.utils.progress import ProgressCallback, track_progress

_CANDIDATES_PER_MINUTE = 12
_MAX_CANDIDATE_COUNT = 200
_MAX_PROPOSAL_COUNT = 10
_UNCERTAIN_BOX_COUNT = 3
_MIN_UNCERTAINTY = 0.05  # So that novelty alone ranks the photos without any detection.
_MIN_SHOWN_SCORE_RATIO = 0.5  # Relative to the class's threshold.
_MAX_SHOWN_BOX_COUNT = 30

type Candidates = Mapping[UnlabeledPhoto, EncodedPhoto]

log = logging.getLogger(__name__)


def encode_candidates(
    photos: Iterable[UnlabeledPhoto],
    encoder: PhotoEncoder,
    minutes: float,
    deadline: float,
    progress: ProgressCallback,
) -> Candidates:
    """Encode a sample of `photos` until `deadline`. Its order is stable, for the feature cache."""
    ordered = sorted(photos, key=lambda p: (not p.has_open_findings, zlib.crc32(bytes(p.path))))
    sample = ordered[: min(round(_CANDIDATES_PER_MINUTE * minutes) + 1, _MAX_CANDIDATE_COUNT)]
    encode_photo = capture_photo_error(encoder.encode_photo)
    candidates = {}
    with closing(map_in_order(encode_photo, (p.path for p in sample), get_core_count())) as results:
        tracked = track_progress(results, len(sample), "Reading unlabelled photos", progress)
        for result, photo in zip(tracked, sample, strict=True):
            if isinstance(result, PhotoError):
                log.warning("Skipped an unlabelled photo: %s", result)
            else:
                candidates[photo] = result
            if time.monotonic() > deadline:
                break
    if len(candidates) < len(ordered):
        log.info("Proposals come from %d of %d unlabelled photos.", len(candidates), len(ordered))
    return candidates


def propose_photos(
    candidates: Candidates,
    labeled_photos: Sequence[EncodedPhoto],
    encoder: PhotoEncoder,
    branch: TaughtBranch,
    thresholds: Mapping[str, float],
) -> list[Proposal]:
    """Select greedily by uncertainty times the distance to the labelled and selected photos."""
    proposals = []
    for photo, encoded in candidates.items():
        detections = encoder.detect_objects(branch, encoded)
        detections = detections[np.isin(detections.labels, [*thresholds])]
        ratios = detections.scores / np.array([thresholds[name] for name in detections.labels])
        # 1 for a score at the threshold, and less the further it is on either side.
        margins = np.sort(np.minimum(ratios, 1 / ratios) ** 2)[-_UNCERTAIN_BOX_COUNT:]
        shown = detections[ratios >= _MIN_SHOWN_SCORE_RATIO][:_MAX_SHOWN_BOX_COUNT]
        proposals.append(
            Proposal(
                path=photo.path.absolute(),
                photo_number=photo.photo_number,
                uncertainty=round(float(margins.sum()) / _UNCERTAIN_BOX_COUNT, 3),
                detections=[Detection(c, round(s, 4), round_box(box)) for c, s, box in shown],
            )
        )
    if not proposals:
        return []
    embeddings = _embed_photos(candidates.values())
    distances = torch.cdist(embeddings, _embed_photos(labeled_photos)).amin(dim=1)
    weights = torch.tensor([p.uncertainty + _MIN_UNCERTAINTY for p in proposals])
    selected: list[Proposal] = []
    while len(selected) < _MAX_PROPOSAL_COUNT and distances.max() > 1e-2:
        index = int((weights * distances).argmax())
        selected.append(proposals[index])
        distances = distances.minimum((embeddings - embeddings[index]).norm(dim=1))
    return selected


def _embed_photos(photos: Iterable[EncodedPhoto]) -> Tensor:
    return normalize(torch.cat([p.features.tokens.float().mean(dim=(2, 3)) for p in photos]))
