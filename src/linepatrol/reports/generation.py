"""Writing the reports of a run, without overwriting a file that is edited or open."""

import logging
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, count
from pathlib import Path

from linepatrol.reports.i18n import Translator
from linepatrol.reports.image_renderer import ReportImageCache
from linepatrol.reports.run_tracking import RunTracking
from linepatrol.reports.splitting import list_report_files
from linepatrol.reports.tables import ReportTables
from linepatrol.reports.writers.csv_writer import write_detections_jsonl, write_findings_csv
from linepatrol.reports.writers.docx_writer import write_docx
from linepatrol.reports.writers.geo_writer import write_geojson, write_kml
from linepatrol.reports.writers.html_writer import write_html
from linepatrol.reports.writers.xlsx_writer import write_xlsx
from linepatrol.reviewing.grading import load_grading_rules, warn_about_unknown_classes
from linepatrol.reviewing.run_summary import InspectionSummary
from linepatrol.storage.run_store import RunStore
from linepatrol.utils.errors import RefusedError
from linepatrol.utils.filesystem import compute_file_digest, open_staging_directory
from linepatrol.utils.progress import ProgressCallback, track_progress

DEFAULT_REPORT_FORMATS = ("html", "csv", "jsonl", "xlsx")
REPORT_FORMATS = (*DEFAULT_REPORT_FORMATS, "docx", "geojson", "kml")
_STAGING_DIRECTORY_NAME = ".drafts"

log = logging.getLogger(__name__)


class ReportDirectory:
    def __init__(self, store: RunStore) -> None:
        self._store = store

    def get_written_formats(self) -> set[str]:
        """Return the formats that were ever written to this run."""
        return {report_format for _, _, report_format in self._store.reports.list_reports()}

    def write_format(self, report_format: str, write_files: Callable[[Path], None]) -> list[Path]:
        """Replace the files of `report_format`, and return the new paths.

        `write_files` is called with an empty staging directory.
        """
        with open_staging_directory(
            self._store.directory / _STAGING_DIRECTORY_NAME
        ) as staging_directory:
            write_files(staging_directory)
            staged_paths = list_report_files(staging_directory)
            paths = [self._commit_file(path, report_format) for path in staged_paths]
        recorded_paths = {
            self._store.directory / filename
            for filename, _, recorded_format in self._store.reports.list_reports()
            if recorded_format == report_format
        }
        for stale_path in filter(self._is_overwritable, recorded_paths.difference(paths)):
            with suppress(PermissionError):
                stale_path.unlink(missing_ok=True)
        return paths

    def resolve_filename(self, filename: str) -> str:
        """Return the name that the staged file `filename` will have in the run directory."""
        return next(self._iter_writable_paths(filename)).name

    def _iter_writable_paths(self, filename: str) -> Iterator[Path]:
        path = self._store.directory / filename
        alternatives = (path.with_stem(f"{path.stem}-{index}") for index in count(2))
        return filter(self._is_overwritable, chain([path], alternatives))

    def _commit_file(self, staged_path: Path, report_format: str) -> Path:
        digest = compute_file_digest(staged_path)
        for path in self._iter_writable_paths(staged_path.name):
            # Recorded before the move, so that after a crash neither version counts as edited.
            self._store.reports.add_report(path.name, digest, report_format)
            try:
                staged_path.replace(path)
                break
            except PermissionError:  # Windows raises it for a file that is open.
                if not path.exists():
                    raise
        self._store.reports.delete_report_records(path.name, excluded_digest=digest)
        if path.name != staged_path.name:
            log.warning(
                "Report '%s' is edited or open, so it is not overwritten. The new report is '%s'.",
                path.with_name(staged_path.name),
                path.name,
            )
        return path

    def _is_overwritable(self, path: Path) -> bool:
        if not path.exists():
            return True
        # The lock files of LibreOffice, Excel and Word. Word drops up to two leading characters.
        lock_names = f".~lock.{path.name}#", *(f"~${path.name[start:]}" for start in range(3))
        if any(path.with_name(name).exists() for name in lock_names):
            return False
        try:
            digest = compute_file_digest(path)
        except OSError:
            return False
        return any((path.name, digest) == row[:2] for row in self._store.reports.list_reports())


def parse_report_formats(
    names: Collection[str], known: Sequence[str] = REPORT_FORMATS
) -> list[str]:
    """Return the formats in `names`, which may be comma-separated, or all if `names` is empty."""
    texts = [names] if isinstance(names, str) else names
    requested = {name.strip(" .").lower() for text in texts for name in text.split(",")}
    if unknown := requested.difference(known):
        raise RefusedError(
            f"Unknown report format '{min(unknown)}'. Use one of {', '.join(known)}."
        )
    return [name for name in known if name in requested or not requested]


def write_reports(
    store: RunStore,
    formats: Collection[str],
    progress: ProgressCallback,
    tracking: RunTracking | None = None,
) -> InspectionSummary:
    """Write `formats` to the run directory. The caller must hold the run's lock."""
    with store.open_copy() as copy:
        inspection = InspectionSummary.from_store(copy)
    warn_about_unknown_classes(store)
    translate = Translator(inspection.flight.run_config.language)
    tables = ReportTables(inspection, translate, load_grading_rules(store), tracking)
    image_cache = ReportImageCache(store.directory)
    image_cache.render_missing_images(inspection.findings, progress)
    directory = ReportDirectory(store)
    writers: dict[str, Callable[[Path], None]] = {
        "html": partial(write_html, tables, image_cache, directory.resolve_filename),
        "csv": partial(write_findings_csv, tables),
        "jsonl": partial(write_detections_jsonl, inspection.flight, store),
        "xlsx": partial(write_xlsx, tables, image_cache),
        "docx": partial(write_docx, tables, image_cache),
        "geojson": partial(write_geojson, tables),
        "kml": partial(write_kml, tables),
    }
    ordered_formats = sorted(formats, key=REPORT_FORMATS.index)
    for name in track_progress(ordered_formats, len(formats), "Writing reports", progress):
        inspection.reports.extend(directory.write_format(name, writers[name]))
    return inspection
