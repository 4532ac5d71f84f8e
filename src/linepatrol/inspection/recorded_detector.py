"""A detector whose results are those of a predictions file, for `inspect --predictions`."""

import logging
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from linepatrol.evaluation.predictions import (
    is_result_list,
    read_predictions_text,
    read_records,
)
from linepatrol.evaluation.result_lists import CocoIndex, ResultList
from linepatrol.inference.pipeline import MIN_DETECTION_SCORE
from linepatrol.inspection.file_registry import make_absolute
from linepatrol.media.image_io import Photo, read_header, read_photo
from linepatrol.model_io.imported import ultralytics
from linepatrol.model_io.imported.card import (
    apply_class_entries,
    build_imported_card,
    create_placeholder_names,
)
from linepatrol.model_io.model_card import ModelCard
from linepatrol.structures.class_metadata import ClassEntry, canonicalize_class_names
from linepatrol.structures.detections import Detections
from linepatrol.utils.errors import PhotoError, RefusedError
from linepatrol.utils.filesystem import compute_file_digest

_DECODED_LONG_SIDE_PX = 960  # As at the default effort, so that the quality checks agree.

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class RecordedDetector:
    path: Path
    digest: str  # Of the predictions file and its COCO file.
    card: ModelCard
    results: Mapping[Path, Detections | PhotoError]  # By absolute path.
    sizes_wh: Mapping[Path, tuple[int, int]] = field(default_factory=dict)  # Where recorded.

    def detect_path(self, path: Path) -> Detections:
        """Raise `PhotoError` without a valid result, so that the photo does not count as sound."""
        path = make_absolute(path)
        if (result := self.results.get(path)) is None:
            raise PhotoError(path, f"'{self.path}' has no result for this file. Detect in it too.")
        if isinstance(result, PhotoError):
            raise result
        size_wh = read_header(path).size_wh
        if (recorded_wh := self.sizes_wh.get(path, size_wh)) != size_wh:
            raise PhotoError(
                path,
                f"The photo's size is {size_wh}, but '{self.path}' records {recorded_wh}. "
                "Detect in this copy of the photo.",
            )
        thresholds = {entry.name: entry.standard.threshold for entry in self.card.classes}
        detections = result.canonicalize_labels(thresholds).filter_by_score(thresholds)
        detections = detections.clip_to_image(size_wh).sort_by_score()
        return detections.link_components(self.card.class_metadata)

    def read_photo(self, path: Path, content: bytes | None = None) -> Photo:
        return read_photo(path, _DECODED_LONG_SIDE_PX, content)


def load_recorded_detector(
    path: Path,
    photo_paths: Collection[Path],
    entries: Mapping[str, ClassEntry],
    coco_path: Path | None,
    min_score: float | None,
) -> RecordedDetector:
    """Match the predictions file at `path` to `photo_paths`. `entries` are those of `--classes`."""
    photo_paths = {*map(make_absolute, photo_paths)}
    text, sizes_wh = read_predictions_text(path), {}
    results: Mapping[Path, Detections | PhotoError]
    if is_result_list(text):
        results, labels = _read_result_list(text, path, photo_paths, entries, coco_path)
        threshold = ultralytics.SCORE_THRESHOLD  # These files hold scores down to 0.001, for AP.
    else:
        records = read_records(text, path, photo_paths)
        results = {p: r for p in records if (r := records[p].to_result(p)) is not None}
        sizes_wh = {p: (r.width, r.height) for p, r in records.items() if r.width and r.height}
        labels = sorted({box.label for r in records.values() for box in r.detections or ()})
        threshold = MIN_DETECTION_SCORE  # `detect` has applied its thresholds.
    _check_scores(results.values(), path)

    names = canonicalize_class_names(labels, [*entries, *labels])
    card = build_imported_card(
        path.name,
        [*dict.fromkeys([*entries, *names])],
        threshold if min_score is None else min_score,
        _DECODED_LONG_SIDE_PX,
    )
    if min_score is not None:
        entries = {name: e.model_copy(update={"threshold": None}) for name, e in entries.items()}
    digest = " ".join(compute_file_digest(file) for file in (path, coco_path) if file)
    return RecordedDetector(path, digest, apply_class_entries(card, entries), results, sizes_wh)


def _read_result_list(
    text: str,
    path: Path,
    photo_paths: Collection[Path],
    entries: Mapping[str, ClassEntry],
    coco_path: Path | None,
) -> tuple[dict[Path, Detections], list[str]]:
    """Return the detections of every photo, and the class names."""
    result_list = ResultList.from_text(text, path)
    if not result_list.images:
        raise RefusedError(f"Predictions file '{path}' has no boxes. Check the detector's output.")
    if coco_path:
        result_list = result_list.resolve_coco_ids(CocoIndex.from_file(coco_path), coco_path)
    names = result_list.name_categories(entries, {}) or create_placeholder_names(
        sorted(result_list.category_ids), path
    )
    results = result_list.match_photos(photo_paths, names)
    if missing_count := len(photo_paths) - len(results):
        log.warning(
            "'%s' has no box for %d of the %d photos, which count as having no findings. "
            "Check that the detector ran on them.",
            path,
            missing_count,
            len(photo_paths),
        )
    empty_results = dict.fromkeys(photo_paths, Detections.from_lists())
    return empty_results | results, [*filter(None, names.values())]


def _check_scores(results: Collection[Detections | PhotoError], path: Path) -> None:
    for result in results:
        if isinstance(result, Detections) and (score := result.scores.max(initial=0)) > 1:
            raise RefusedError(
                f"Predictions file '{path}' has the score {score:g}. Write scores from 0 to 1."
            )
