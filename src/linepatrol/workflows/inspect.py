"""The `inspect` workflow: from a flight's photos and videos to a run and its reports."""

import logging
import math
import platform
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from dataclasses import replace
from functools import cache, partial
from itertools import count
from pathlib import Path
from typing import NamedTuple, Unpack

from linepatrol.geo.geodesy import GeoPosition
from linepatrol.geo.tower_list import parse_tower_options
from linepatrol.inference.config import (
    DEFAULT_MODEL,
    DetectorConfig,
    InspectOptions,
    check_min_score,
)
from linepatrol.inference.detector import Detector, load_detector
from linepatrol.inspection.file_registry import make_absolute
from linepatrol.inspection.ingest import Ingestor, JobExecutor
from linepatrol.inspection.processor import (
    JobFunction,
    MediaJob,
    MediaProcessor,
    MediaResult,
    ProcessedMediaIndex,
    process_locally,
)
from linepatrol.inspection.recorded_detector import RecordedDetector, load_recorded_detector
from linepatrol.inspection.run_config import build_run_config, compute_config_digest
from linepatrol.media.discovery import (
    UNSUPPORTED_SUFFIXES,
    find_files_by_source,
    is_photo_file,
    is_video_file,
)
from linepatrol.media.exif import read_capture_metadata
from linepatrol.media.identity import compute_image_identity
from linepatrol.media.srt_telemetry import read_video_telemetry
from linepatrol.model_io.registry import get_portable_model_reference
from linepatrol.reports.generation import DEFAULT_REPORT_FORMATS, ReportDirectory
from linepatrol.reports.i18n import Translator
from linepatrol.reports.image_renderer import ReportImageCache
from linepatrol.reviewing.grading import GradingRules, install_grading_rules
from linepatrol.reviewing.run_summary import InspectionSummary
from linepatrol.storage.migrations.legacy_photos import upgrade_legacy_photos
from linepatrol.storage.records import FileRecord, ImageRecord
from linepatrol.storage.run_store import RUN_FILENAME, lock_run, open_run
from linepatrol.structures.class_metadata import read_class_entries
from linepatrol.utils.concurrency import map_in_order
from linepatrol.utils.errors import FileError, PhotoError, RefusedError, require_extra
from linepatrol.utils.filesystem import (
    PathLike,
    compute_file_digest,
    read_stat_signature,
    to_path_list,
    validate_output_directory,
)
from linepatrol.utils.progress import ProgressCallback, ignore_progress
from linepatrol.workflows.output_directories import DEFAULT_REPORT_DIRECTORY
from linepatrol.workflows.register import Register
from linepatrol.workflows.run_reports import write_run_reports

_MAX_POSITION_SAMPLE_COUNT = 400
_MAX_HASHED_SAMPLE_COUNT = 64  # Files hashed although no file of the run has their size.

log = logging.getLogger(__name__)


def inspect(
    paths: PathLike | Iterable[PathLike],
    out: PathLike | None = None,
    model: PathLike = DEFAULT_MODEL,
    *,
    predictions: PathLike | None = None,
    coco: PathLike | None = None,
    min_score: float | None = None,
    towers: PathLike | None = None,
    datum: str | None = None,
    tower_reach: float | None = None,
    rules: PathLike | None = None,
    lang: str | None = None,
    ray: str | None = None,
    workspace: PathLike | Register | None = None,
    progress: ProgressCallback = ignore_progress,
    **options: Unpack[InspectOptions],
) -> InspectionSummary:
    """Inspect the files under `paths` that the run in `out` lacks, and write the run's reports.

    Without `out`, a flight continues the default run with which it shares a photo or directory,
    or else gets a new run. Omitted `towers`, `rules` and `lang` keep the run's values. `ray` is
    the address of a cluster that runs the inference. The run is added to the defect register in
    `workspace`, which is created if needed. `options` are those of `load`.

    `predictions` is a detector's saved output, which replaces the model. Only it takes `coco`, the
    COCO file whose IDs it uses, and `min_score`.
    """
    config = DetectorConfig.from_options(model, options, InspectOptions)
    sources = to_path_list(paths)
    files = find_files_by_source(sources, lambda path: is_photo_file(path) or is_video_file(path))
    run_directory = _choose_default_run(files) if out is None else Path(out)
    validate_output_directory(run_directory)
    file_paths = [path for group in files.values() for path in group]
    sample_positions = partial(_sample_positions, file_paths)
    tower_changes = parse_tower_options(towers, datum, tower_reach, sample_positions)
    config_changes = {"language": Translator(lang).language} if lang else {}
    if rules is not None:
        GradingRules.from_toml(Path(rules))  # Refuse an invalid file before the run is changed.
    if ray is not None and config.device != "cpu":
        raise RefusedError(f"--ray uses only CPUs, but --device is '{config.device}'. Omit one.")
    detector = _load_detection_source(config, file_paths, predictions, coco, min_score, ray)
    register = workspace if isinstance(workspace, Register | None) else Register(workspace)
    if register and rules is None:
        rules = register.find_initial_rules(run_directory)

    run_directory.mkdir(parents=True, exist_ok=True)
    config_digest = compute_config_digest(config, detector)
    process_job = _add_rendering(MediaProcessor(detector, config_digest, run_directory, progress))
    executor: AbstractContextManager[JobExecutor] = (
        nullcontext(partial(process_locally, process_job))
        if ray is None
        else _connect_to_cluster(ray, config, config_digest, run_directory.absolute(), sources)
    )
    with (
        executor as process_jobs,
        lock_run(run_directory),
        open_run(run_directory, create=True) as store,
    ):
        install_grading_rules(run_directory, Path(rules) if rules else None)
        run_config = build_run_config(store, sources, config, detector)
        ingestor = Ingestor(
            store, run_config.model_copy(update=config_changes), process_jobs, progress
        )
        ingestor.ingest_files(files, tower_changes, upgrade_legacy_photos(store, detector))
        formats = {*DEFAULT_REPORT_FORMATS, *ReportDirectory(store).get_written_formats()}
        return write_run_reports(store, formats, progress, register)


def _load_detection_source(
    config: DetectorConfig,
    file_paths: Sequence[Path],
    predictions: PathLike | None,
    coco: PathLike | None,
    min_score: float | None,
    ray: str | None,
) -> Detector | RecordedDetector:
    detector: Detector | RecordedDetector
    if predictions is None:
        if coco is not None or min_score is not None:
            raise RefusedError(
                "Options --coco and --min-score apply only to --predictions. Remove them, and set "
                "a model's thresholds in the --classes file."
            )
        detector = load_detector(config)
    else:
        if ray is not None or config != DetectorConfig(classes=config.classes):
            raise RefusedError(
                "Option --predictions excludes --model, --ray and the inference options. "
                "Remove either --predictions or those options."
            )
        check_min_score(min_score)
        photo_paths = [
            path
            for path in file_paths
            if not is_video_file(path) and path.suffix.lower() not in UNSUPPORTED_SUFFIXES
        ]
        entries, coco_path = read_class_entries(config.classes), Path(coco) if coco else None
        detector = load_recorded_detector(
            Path(predictions), photo_paths, entries, coco_path, min_score
        )
    unassigned = [name for name, entry in detector.card.class_metadata.items() if not entry.role]
    if detector.card.is_imported and unassigned:
        log.warning(
            "These classes have no role, so each of their boxes is a finding: %s. "
            "Pass --classes to mark the components.",
            ", ".join(unassigned),
        )
    return detector


def _add_rendering(processor: MediaProcessor) -> JobFunction:
    """Return a job function that runs `processor`, and then renders the report's images.

    Both steps run in the same worker, so the decoded photo is reused and never transferred.
    """
    image_cache = ReportImageCache(processor.run_directory)

    def process_and_render(job: MediaJob, index: ProcessedMediaIndex) -> MediaResult:
        result = processor.process_job(job, index)
        for record, _, sightings in result.processed_photos:
            if sightings and result.decoded_still:
                with suppress(PhotoError):  # The report writer retries, and logs the error.
                    image_cache.prerender_images(record, sightings, result.decoded_still)
        return result._replace(decoded_still=None)

    return process_and_render


@contextmanager
def _connect_to_cluster(
    address: str,
    config: DetectorConfig,
    config_digest: str,
    run_directory: Path,
    sources: Sequence[Path],
) -> Iterator[JobExecutor]:
    with require_extra("ray"):
        from linepatrol.inspection.ray_cluster import connect_to_cluster, process_on_cluster
    # Workers have another working directory, so no path may be relative.
    worker_config = replace(
        config,
        model=get_portable_model_reference(config.model),
        defect_model=config.defect_model and get_portable_model_reference(config.defect_model),
        classes=config.classes and Path(config.classes).absolute(),
    )
    load_job_function = partial(_load_job_function, worker_config, config_digest, run_directory)
    shared_paths = [run_directory / RUN_FILENAME, *(source.absolute() for source in sources)]
    with connect_to_cluster(address):
        yield partial(process_on_cluster, load_job_function, shared_paths)


def _load_job_function(
    config: DetectorConfig, expected_digest: str, run_directory: Path
) -> JobFunction:
    """Load the detector on a worker of the cluster."""
    detector = load_detector(config)
    if compute_config_digest(config, detector) != expected_digest:
        raise RefusedError(
            f"Machine '{platform.node()}' has another version of model '{config.model}'. "
            "Install the same version of linepatrol on every machine."
        )
    return _add_rendering(MediaProcessor(detector, expected_digest, run_directory))


def _sample_positions(paths: Sequence[Path]) -> list[GeoPosition]:
    """Return enough camera positions to validate a tower list before any inference."""
    metadata = []
    for path in paths[:: math.ceil(len(paths) / _MAX_POSITION_SAMPLE_COUNT)]:
        with suppress(FileError):
            if not is_video_file(path):
                metadata.append(read_capture_metadata(path))
            else:
                metadata += read_video_telemetry(path).sample_capture_metadata()
    return [position for entry in metadata if (position := entry.subject_position)]


class _RunContents(NamedTuple):
    directory: Path
    files: list[FileRecord]
    images: list[ImageRecord]


def _choose_default_run(files_by_source: Mapping[Path, Sequence[Path]]) -> Path:
    """Return the default run that shares a directory or a photo with the flight, or a new one."""
    runs = [run for run in map(_read_run_contents, _find_default_runs()) if run.files or run.images]
    sources = [make_absolute(source) for source in files_by_source]
    paths = [path for group in files_by_source.values() for path in group]
    same_directory_runs = (run for run in runs if _shares_directory(run, sources))
    if run := next(same_directory_runs, None) or _find_run_with_shared_photo(runs, paths):
        if run.directory.name != DEFAULT_REPORT_DIRECTORY:
            log.info("Continuing this flight's run in '%s'.", run.directory)
        return run.directory
    used_names = {run.directory.name for run in runs}
    if DEFAULT_REPORT_DIRECTORY not in used_names:
        return Path(DEFAULT_REPORT_DIRECTORY)
    names = (f"{DEFAULT_REPORT_DIRECTORY}-{suffix}" for suffix in count(2))
    name = next(name for name in names if name not in used_names)
    log.warning(
        "This flight shares no photo or directory with '%s', so its run is '%s'. "
        "Pass --out to add it to an existing run.",
        DEFAULT_REPORT_DIRECTORY,
        name,
    )
    return Path(name)


def _find_default_runs() -> list[Path]:
    """Return the default run directories in the working directory, in numerical order."""
    pattern = re.compile(rf"{re.escape(DEFAULT_REPORT_DIRECTORY)}(-\d+)?")
    databases = Path().glob(f"{DEFAULT_REPORT_DIRECTORY}*/{RUN_FILENAME}")
    directories = (path.parent for path in databases if pattern.fullmatch(path.parent.name))
    return sorted(directories, key=lambda path: (len(path.name), path.name))


def _read_run_contents(directory: Path) -> _RunContents:
    with open_run(directory, create=True) as store, store.begin_read():
        return _RunContents(
            directory, store.files.list_files(), store.images.list_images(current_only=False)
        )


def _shares_directory(run: _RunContents, sources: Sequence[Path]) -> bool:
    locations = [image.file for image in run.images]
    run_directory = run.directory.absolute()
    stored_directories = {file.location.parent for file in run.files} | {
        path.parent for file in locations for path in file.get_candidate_paths(run_directory)
    }
    stored_roots = {f.source_directory for f in locations if len(f.relative_directory.parts) > 1}
    return any(
        any(directory.is_relative_to(source) for directory in stored_directories)
        if source.is_dir()
        else source.parent in stored_directories
        for source in sources
    ) or any(not stored_roots.isdisjoint(source.parents) for source in sources)


def _find_run_with_shared_photo(
    runs: Sequence[_RunContents], paths: Sequence[Path]
) -> _RunContents | None:
    """Hash the files of a stored size and a sample of the others, not the whole flight twice."""

    @cache
    def compute_digests(path: Path) -> set[str]:
        try:
            return {compute_image_identity(path).digest, compute_file_digest(path)}
        except OSError, PhotoError:
            return set()

    sample = paths[:: math.ceil(len(paths) / _MAX_HASHED_SAMPLE_COUNT)]
    for run in runs:
        sizes = {file.size for file in run.files}
        candidates = [p for p in paths if read_stat_signature(p).partition(" ")[0] in sizes]
        stored_digests = {image.image_digest or image.digest for image in run.images}
        with closing(map_in_order(compute_digests, [*candidates, *sample])) as results:
            if any(digests & stored_digests for digests in results):
                return run
    return None
