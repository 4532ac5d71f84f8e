"""The `report` workflow: a run's reports, annotated photos and reviewed dataset."""

import logging
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from linepatrol.data.writer import DatasetWriter, WrittenDataset
from linepatrol.geo.tower_list import parse_tower_options
from linepatrol.inspection.tower_assignment import update_run_lists
from linepatrol.reports.generation import parse_report_formats
from linepatrol.reports.i18n import Translator
from linepatrol.reports.image_renderer import export_annotated_photos
from linepatrol.reports.tables import ReportTables
from linepatrol.reviewing.dataset_export import build_reviewed_dataset
from linepatrol.reviewing.grading import install_grading_rules
from linepatrol.reviewing.run_summary import InspectionSummary
from linepatrol.storage.run_store import lock_run, open_run
from linepatrol.utils.filesystem import PathLike, require_empty_directory
from linepatrol.utils.progress import ProgressCallback, ignore_progress
from linepatrol.workflows.run_reports import write_run_reports

log = logging.getLogger(__name__)


class ReportResult(NamedTuple):
    inspection: InspectionSummary
    labels: WrittenDataset | None
    missing: list[Path]  # Photos that could not be read for copying or export.


def report(
    folder: PathLike,
    *,
    formats: Collection[str] = (),
    lang: str | None = None,
    towers: PathLike | None = None,
    datum: str | None = None,
    tower_reach: float | None = None,
    rules: PathLike | None = None,
    photos: PathLike | None = None,
    labels: PathLike | None = None,
    progress: ProgressCallback = ignore_progress,
) -> ReportResult:
    """Regenerate the reports of the run in `folder`, in `formats` or else in all formats.

    A run that is in a register is updated there, and its reports show changes and overdue defects.
    The directory `photos` receives the annotated photos by line and tower, and the directory
    `labels` a dataset for `train`.
    """
    run_directory = Path(folder)
    report_formats = parse_report_formats(formats)
    for directory in filter(None, (photos, labels)):
        require_empty_directory(Path(directory))
    with open_run(run_directory) as store, lock_run(run_directory):
        tower_changes = parse_tower_options(
            towers,
            datum,
            tower_reach,
            lambda: [
                position
                for photo in store.images.list_photos()
                if (position := photo.capture_metadata.subject_position)
            ],
        )
        language = Translator(lang).language if lang else None
        reviewed_dataset = build_reviewed_dataset(store) if labels else None
        install_grading_rules(run_directory, Path(rules) if rules else None)
        with store.begin_write():
            if tower_changes:
                update_run_lists(store, tower_changes)
            if language:
                store.config.save_run_config(
                    store.config.get_run_config().model_copy(update={"language": language})
                )
        inspection = write_run_reports(store, report_formats, progress)

    missing_paths = []
    if photos:
        tables = ReportTables(inspection, Translator(inspection.flight.run_config.language))
        for error in export_annotated_photos(tables, run_directory, Path(photos), progress):
            log.warning("Not copied: %s", error)
            missing_paths.append(error.file)
    if not (reviewed_dataset and labels):
        return ReportResult(inspection, None, missing_paths)
    writer = DatasetWriter(reviewed_dataset, None, progress)
    dataset = writer.copy_photos(writer.photos, Path(labels))
    return ReportResult(inspection, dataset, missing_paths + [p.file for p in dataset.left_out])
