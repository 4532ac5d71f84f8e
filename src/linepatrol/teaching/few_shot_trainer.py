"""One round of teaching within a time limit: encoding, training and cross-validation."""

import math
import threading
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import onnx
import torch

from linepatrol.data.annotations import LabeledPhoto
from linepatrol.data.deduplication import scan_photos
from linepatrol.data.validation import raise_on_blocking_issues
from linepatrol.evaluation.matching import ClassMatches
from linepatrol.evaluation.photo_hashes import find_photo_uses
from linepatrol.media.perceptual_hash import PerceptualHash
from linepatrol.modeling.detectors.taught import TaughtBranch, TaughtNetwork
from linepatrol.structures.detections import Detections
from linepatrol.teaching.branch_export import build_model_graph, load_graph_template
from linepatrol.teaching.branch_fitting import BranchFitter
from linepatrol.teaching.cross_validation import Folds, plan_folds
from linepatrol.teaching.encoding import EncodedPhoto, EncodedView, PhotoEncoder
from linepatrol.teaching.examples import MAX_PHOTO_COUNT, Example, UnlabeledPhoto
from linepatrol.teaching.feature_cache import TEACHING_CACHE
from linepatrol.teaching.head_training import Schedule
from linepatrol.teaching.proposals import Candidates, encode_candidates
from linepatrol.teaching.starting_model import StartingModel
from linepatrol.utils.allocator import retain_freed_tensors
from linepatrol.utils.concurrency import get_core_count
from linepatrol.utils.errors import RefusedError
from linepatrol.utils.progress import ProgressCallback

# Each stage's limit, as a fraction of the time that remains when it starts.
_ENCODING_TIME_FRACTION = 0.3
_CANDIDATE_TIME_FRACTION = 0.15
_TRAINING_TIME_FRACTION = 0.85
_EXPORT_SECONDS = 3

_STEPS_AT_TEN_PHOTOS = 400
_MIN_CONTINUED_STEP_FRACTION = 0.15


class TeachingOutcome(NamedTuple):
    network: TaughtNetwork
    graph: onnx.ModelProto
    sample_count: int
    photos: dict[Example, EncodedPhoto]  # The examples that there was time for.
    rejected_counts: Counter[str]  # By class, with the starting model's false positives.
    fingerprints: Mapping[Path, PerceptualHash]
    candidates: Candidates
    matches: dict[str, ClassMatches]  # Cross-validated, for the classes with enough photos.
    matches_before: dict[str, ClassMatches]  # Of the starting model, on the same photos.


@dataclass(frozen=True)
class FewShotTrainer:
    start: StartingModel
    encoder: PhotoEncoder
    minutes: float
    deadline: float  # A monotonic time.
    progress: ProgressCallback

    def teach_examples(
        self, examples: Sequence[Example], unlabeled_photos: Sequence[UnlabeledPhoto]
    ) -> TeachingOutcome:
        scan = scan_photos(examples[:MAX_PHOTO_COUNT], self.progress)
        raise_on_blocking_issues(scan.issues)
        views = self.encoder.encode_examples(
            examples, self._get_stage_deadline(_ENCODING_TIME_FRACTION), self.progress
        )
        photos = {view.example: view.whole_photo for view in views if view.whole_photo}
        fitter, previous = BranchFitter(self.start, views), self.start.network
        rejected_counts = Counter(
            label for v in views if v.whole_photo for label in v.view.rejected.labels.tolist()
        )
        if not fitter.head_classes and not rejected_counts:
            raise RefusedError(
                f"The {len(photos)} labelled photos have no box, and model '{self.start.name}' "
                "reports nothing false on them. Label objects or reject findings first."
            )
        self.progress("Preparing the model file", 0, 1)
        template = load_graph_template(previous.extractor, fitter.spec)
        self.progress("Preparing the model file", 1, 1)
        candidates = encode_candidates(
            unlabeled_photos,
            self.encoder,
            self.minutes,
            self._get_stage_deadline(_CANDIDATE_TIME_FRACTION),
            self.progress,
        )
        TEACHING_CACHE.evict_files()

        uses = find_photo_uses(self.start.photo_history, scan.fingerprints)
        seen_paths = {path for path, use in uses.items() if use != "validation"}
        folds = plan_folds([*photos], scan.fingerprints, seen_paths, previous.branch.spec.classes)
        step_count = self._compute_step_count(fitter, [*photos], seen_paths)
        branch, sample_count, held_out = self._fit_branches(fitter, views, folds, step_count)
        before = {e.path: self.encoder.detect_objects(previous.branch, photos[e]) for e in photos}
        return TeachingOutcome(
            TaughtNetwork(previous.base, previous.extractor, branch),
            build_model_graph(self.start.read_base_graph(), template, previous.extractor, branch),
            sample_count,
            photos,
            rejected_counts,
            scan.fingerprints,
            candidates,
            folds.match_detections(held_out),
            folds.match_detections(before),
        )

    def _compute_step_count(
        self, fitter: BranchFitter, examples: Sequence[Example], seen_paths: set[Path]
    ) -> int:
        """Grow with the photos. A head that continues needs steps only for the new ones."""
        step_count = _STEPS_AT_TEN_PHOTOS * math.sqrt(len(examples) / 10)
        if fitter.is_continued:
            new_fraction = sum(e.path not in seen_paths for e in examples) / len(examples)
            step_count *= max(new_fraction, _MIN_CONTINUED_STEP_FRACTION)
        return math.ceil(step_count)

    def _fit_branches(
        self, fitter: BranchFitter, views: Sequence[EncodedView], folds: Folds, step_count: int
    ) -> tuple[TaughtBranch, int, dict[Path, Detections]]:
        """Fit the final branch in this thread, and one branch per fold on the other cores.

        Return the final branch, its sample count, and the detections on the held-out photos.
        """
        seconds = self._get_stage_deadline(_TRAINING_TIME_FRACTION) - time.monotonic()
        worker_count = max(get_core_count() - 1, 1)
        wave_count = math.ceil(len(folds.photos) / worker_count)
        is_cancelled = threading.Event()

        def check_cancellation(_fraction: float) -> None:
            if is_cancelled.is_set():
                raise CancelledError

        def detect_held_out(fold: Sequence[LabeledPhoto]) -> dict[Path, Detections]:
            paths = {photo.path for photo in fold}
            training_views = [view for view in views if view.example.path not in paths]
            schedule = Schedule(math.ceil(step_count / len(folds.photos)), seconds / wave_count)
            branch, _ = fitter.fit_branch(training_views, schedule, check_cancellation)
            return {
                view.example.path: self.encoder.detect_objects(branch, view.whole_photo)
                for view in views
                if view.whole_photo and view.example.path in paths
            }

        with ThreadPoolExecutor(worker_count) as pool:
            try:
                fold_results = pool.map(detect_held_out, folds.photos)
                branch, sample_count = fitter.fit_branch(
                    views,
                    Schedule(step_count, seconds),
                    lambda fraction: self.progress("Teaching", fraction, 1),
                )
                held_out = {path: d for result in fold_results for path, d in result.items()}
            finally:
                is_cancelled.set()
        return branch, sample_count, held_out

    def _get_stage_deadline(self, fraction: float) -> float:
        now = time.monotonic()
        return now + fraction * (self.deadline - _EXPORT_SECONDS - now)


@contextmanager
def use_single_threaded_torch() -> Iterator[None]:
    """Run each torch call on one thread, because views and folds run in parallel instead."""
    retain_freed_tensors()
    thread_count = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(thread_count)
