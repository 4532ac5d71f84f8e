"""Writing the report of a register. Each report has its own directory, so none is overwritten."""

from collections.abc import Collection
from datetime import date
from itertools import chain, count, filterfalse
from pathlib import Path

from linepatrol.reports.content import ReportPart
from linepatrol.reports.register_summary import RegisterSummary
from linepatrol.reports.splitting import (
    assemble_parts,
    build_part_filename,
    list_report_files,
    split_chapters,
)
from linepatrol.reports.templating import write_page
from linepatrol.reports.writers.docx_document import write_document
from linepatrol.reports.writers.xlsx_workbook import open_workbook
from linepatrol.utils.filesystem import create_directory_atomically
from linepatrol.utils.progress import ProgressCallback, track_progress

REGISTER_REPORT_FORMATS = ("html", "docx", "xlsx")
REPORTS_DIRECTORY_NAME = "reports"

_STEM = "register-report"
_MAX_CARD_COUNT = 200  # Per part. Their 400 close-ups have about 10 MB.


def choose_output_directory(workspace: Path) -> Path:
    """Return an unused directory in `workspace` that is named after today's date."""
    path = workspace / REPORTS_DIRECTORY_NAME / date.today().isoformat()
    alternatives = (path.with_name(f"{path.name}-{index}") for index in count(2))
    return next(filterfalse(Path.exists, chain([path], alternatives)))


def write_register_report(
    summary: RegisterSummary,
    formats: Collection[str],
    output_directory: Path,
    progress: ProgressCallback,
) -> list[Path]:
    """Write `formats` to the new or empty `output_directory`, and return the files."""
    writers = {"html": _write_html, "docx": _write_docx, "xlsx": _write_xlsx}
    with create_directory_atomically(output_directory) as staging_directory:
        for name in track_progress(formats, len(formats), "Writing reports", progress):
            writers[name](summary, staging_directory)
    return [path for name in formats for path in list_report_files(output_directory, f"*.{name}")]


def _build_parts(summary: RegisterSummary) -> list[ReportPart]:
    translate = summary.tables.translate
    return assemble_parts(
        translate("Defect register report"),
        summary.overview,
        [summary.build_flight_table()],
        split_chapters(summary.chapters, _MAX_CARD_COUNT),
        translate,
    )


def _write_html(summary: RegisterSummary, output_directory: Path) -> None:
    parts = _build_parts(summary)
    filenames = [build_part_filename(i + 1, ".html", _STEM) for i in range(len(parts))]
    for part, filename in zip(parts, filenames, strict=True):
        write_page(
            output_directory / filename,
            "register-report.html",
            part=part,
            filenames=filenames,
            translate=summary.tables.translate,
        )


def _write_docx(summary: RegisterSummary, output_directory: Path) -> None:
    for number, part in enumerate(_build_parts(summary), start=1):
        path = output_directory / build_part_filename(number, ".docx", _STEM)
        write_document(path, part, summary.tables.translate)


def _write_xlsx(summary: RegisterSummary, output_directory: Path) -> None:
    tables, translate = summary.tables, summary.tables.translate
    with open_workbook(output_directory / f"{_STEM}.xlsx") as workbook:
        workbook.add_overview(translate("Defect register report"), summary.overview, translate)
        workbook.add_image_table(
            tables.build_change_table(summary.changes),
            [translate("Before"), translate("Now")],
            [*map(tables.build_change_images, summary.changes)],
        )
        workbook.add_tables(
            summary.build_defect_table(),
            tables.build_history_table(summary.histories),
            summary.build_flight_table(),
        )
