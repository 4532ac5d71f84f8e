"""The `teach` workflow: from a few labelled photos or review decisions to an extended model."""

import logging
import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from linepatrol.data.annotations import collect_class_names
from linepatrol.exporting.onnx_export import serialize_model
from linepatrol.inference.config import DEFAULT_MODEL
from linepatrol.media.discovery import find_photos
from linepatrol.model_io.registry import MODEL_FILE_NAME
from linepatrol.model_io.weights import save_weights
from linepatrol.reviewing.teaching_examples import read_run_examples
from linepatrol.storage.run_store import RUN_FILENAME
from linepatrol.structures.class_metadata import (
    ClassMetadata,
    read_class_metadata,
    resolve_class_metadata,
)
from linepatrol.teaching.config import DEFAULT_MINUTES
from linepatrol.teaching.encoding import PhotoEncoder
from linepatrol.teaching.examples import (
    ExampleSource,
    UnlabeledPhoto,
    order_examples,
    read_dataset_examples,
    resolve_taught_classes,
)
from linepatrol.teaching.few_shot_trainer import FewShotTrainer, use_single_threaded_torch
from linepatrol.teaching.proposals import propose_photos
from linepatrol.teaching.result import TeachingResult
from linepatrol.teaching.starting_model import StartingModel, read_teachable_card
from linepatrol.teaching.taught_card import build_taught_card, summarize_class
from linepatrol.training.run_config import TrainingDuration
from linepatrol.utils.filesystem import (
    PathLike,
    create_directory_atomically,
    require_empty_directory,
    to_path_list,
)
from linepatrol.utils.progress import ProgressCallback, ignore_progress

log = logging.getLogger(__name__)


def teach(
    data: PathLike | Iterable[PathLike],
    out: PathLike,
    *,
    start_from: PathLike = DEFAULT_MODEL,
    minutes: float | None = None,
    only: str | Iterable[str] = (),
    classes: PathLike | Mapping[str, ClassMetadata] | None = None,
    rename: Mapping[str, str] | None = None,
    unlabelled: PathLike | Iterable[PathLike] = (),
    progress: ProgressCallback = ignore_progress,
    start_time: float | None = None,
) -> TeachingResult:
    """Teach the model `start_from` the datasets and reviewed runs `data`, and write it to `out`.

    The classes that `data` does not label, or that `only` omits, stay as they are. `minutes` is
    counted from the monotonic time `start_time`, which is by default the time of the call.
    """
    start_time = time.monotonic() if start_time is None else start_time
    minutes = TrainingDuration(minutes).minutes or DEFAULT_MINUTES
    require_empty_directory(Path(out))
    known_metadata = read_teachable_card(start_from).class_metadata
    declared_metadata = classes if isinstance(classes, Mapping) else read_class_metadata(classes)
    sources = _read_sources(to_path_list(data), rename, [*known_metadata, *declared_metadata])
    all_examples = [example for source in sources for example in source.examples]
    taught_names = resolve_taught_classes(
        all_examples, known_metadata, [only] if isinstance(only, str) else [*only]
    )
    examples = order_examples(all_examples, taught_names)
    unlabeled_photos = _collect_unlabeled_photos(sources, to_path_list(unlabelled))

    with use_single_threaded_torch(), create_directory_atomically(Path(out)) as staging_directory:
        start = StartingModel.load(start_from)
        encoder = PhotoEncoder(start)
        teacher = FewShotTrainer(start, encoder, minutes, start_time + 60 * minutes, progress)
        outcome = teacher.teach_examples(examples, unlabeled_photos)
        branch = outcome.network.branch
        class_metadata = resolve_class_metadata(
            branch.spec.classes,
            *(source.class_metadata for source in sources),
            known_metadata,
            declared_metadata,
        )
        labeled_names = collect_class_names(outcome.photos)
        taught_classes = [
            summarize_class(name, class_metadata[name], start.card, outcome)
            for name in taught_names
            if outcome.rejected_counts[name] or name in labeled_names
        ]
        thresholds = {taught.name: taught.threshold for taught in taught_classes}
        proposals = propose_photos(
            outcome.candidates, [*outcome.photos.values()], encoder, branch, thresholds
        )
        card = build_taught_card(start, outcome, taught_classes, class_metadata, sources)
        model_path = staging_directory / MODEL_FILE_NAME
        save_weights(outcome.network, card, model_path)
        model_path.write_bytes(serialize_model(outcome.graph, card))
        result = TeachingResult(
            path=Path(out, MODEL_FILE_NAME),
            classes=taught_classes,
            proposals=proposals,
            seconds=round(time.monotonic() - start_time, 1),
        )
        result.write_result(staging_directory)
    if result.seconds > 60 * minutes:
        log.warning(
            "Teaching took %.0f s, so --minutes %g was too short. Pass more minutes.",
            result.seconds,
            minutes,
        )
    return result


def _read_sources(
    paths: Sequence[Path], rename: Mapping[str, str] | None, canonical_names: Sequence[str]
) -> list[ExampleSource]:
    run_paths = [path for path in paths if (path / RUN_FILENAME).is_file()]
    dataset_paths = [path for path in paths if path not in run_paths]
    return [
        *map(read_run_examples, run_paths),
        *read_dataset_examples(dataset_paths, rename, canonical_names),
    ]


def _collect_unlabeled_photos(
    sources: Sequence[ExampleSource], paths: Sequence[Path]
) -> list[UnlabeledPhoto]:
    photos = [
        *map(UnlabeledPhoto, find_photos(paths) if paths else ()),
        *(photo for source in sources for photo in source.unlabeled_photos),
    ]
    labeled_paths = {e.path.resolve() for source in sources for e in source.examples}
    photo_by_path = {photo.path.resolve(): photo for photo in photos}
    return [photo for path, photo in photo_by_path.items() if path not in labeled_paths]
