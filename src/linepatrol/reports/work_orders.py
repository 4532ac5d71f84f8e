"""The work orders of a register as an XLSX or CSV file."""

import io
from datetime import date
from pathlib import Path

from xlsxwriter import Workbook

from linepatrol.register.work_orders.columns import DATE_COLUMNS, EDITABLE_COLUMNS
from linepatrol.register.work_orders.merge import find_pending_edit
from linepatrol.register.work_orders.reader import read_work_orders
from linepatrol.register.work_orders.table import WorkOrderTable, export_table
from linepatrol.reports.i18n import Translator
from linepatrol.reports.writers.csv_writer import write_csv_rows
from linepatrol.reviewing.grading import GradingRules
from linepatrol.storage.register.defect_list import DefectList
from linepatrol.storage.register.records import DefectFilter
from linepatrol.storage.register.store import RegisterStore
from linepatrol.utils.errors import FileError, RefusedError
from linepatrol.utils.filesystem import write_bytes_atomically
from linepatrol.utils.text import sanitize_text

_SHEET_TITLES = {"en": "Work orders", "zh": "工单"}
_CELL_STYLE = {"align": "left", "valign": "top", "text_wrap": True}
_EDITABLE_COLOR = "#FFF8DC"
_HEADER_COLOR = "#E8ECF1"
_DEFAULT_COLUMN_WIDTH = 14  # In characters.
_COLUMN_WIDTHS = {"status": 18, "work_order": 18, "note": 30, "review_note": 30, "remedy": 60}


def export_work_orders(
    store: RegisterStore, rules: GradingRules, defect_filter: DefectFilter, path: Path, lang: str
) -> int:
    """Write the defects that match `defect_filter` to `path`, and return their count."""
    language, suffix = Translator(lang).language, path.suffix.lower()
    if suffix not in (".xlsx", ".csv"):
        raise RefusedError(f"File '{path}' has suffix '{suffix}'. Pass an .xlsx or .csv file.")
    if path.exists() and path.stat().st_size:
        _require_replaceable(
            store, store.select_defects(rules.get_due_days(), {"rejected": None}), path
        )
    path.parent.mkdir(parents=True, exist_ok=True)
    defects = store.select_defects(rules.get_due_days(), defect_filter)
    table = export_table(store, defects, rules, language)
    if suffix == ".csv":
        write_csv_rows(path, table.headings, table.rows)
    else:
        write_bytes_atomically(path, _render_workbook(table, _SHEET_TITLES[language]))
    return len(table.rows)


def _require_replaceable(store: RegisterStore, defects: DefectList, path: Path) -> None:
    """Refuse to overwrite anything but work orders whose edits the register has."""
    try:
        rows = read_work_orders(path)
    except FileError as error:
        raise RefusedError(
            f"File '{path}' exists and holds no readable work orders. Pass another file name."
        ) from error
    with store.begin_read():
        if row := find_pending_edit(store, defects, rows):
            raise RefusedError(
                f"File '{path}' has an edit in {row.location} that was not imported. "
                "Import it first, or pass another file name."
            )


def _render_workbook(table: WorkOrderTable, title: str) -> bytes:
    buffer = io.BytesIO()
    with Workbook(buffer, {"in_memory": True}) as workbook:
        sheet = workbook.add_worksheet(title)
        header_format = workbook.add_format(_CELL_STYLE | {"bold": True, "bg_color": _HEADER_COLOR})
        for index, (column, heading) in enumerate(zip(table.columns, table.headings, strict=True)):
            # The Text format keeps a typed 007 or 12-1 from becoming a number or a date.
            style = _CELL_STYLE | {"num_format": "yyyy-mm-dd" if column in DATE_COLUMNS else "@"}
            if column in EDITABLE_COLUMNS:
                style |= {"bg_color": _EDITABLE_COLOR, "border": 1, "border_color": _HEADER_COLOR}
            cell_format = workbook.add_format(style)
            sheet.set_column(index, index, _COLUMN_WIDTHS.get(column or "", _DEFAULT_COLUMN_WIDTH))
            sheet.write_string(0, index, sanitize_text(heading), header_format)
            for row_index, row in enumerate(table.rows, start=1):
                match row[index]:
                    case None | "":
                        sheet.write_blank(row_index, index, None, cell_format)
                    case date() as value:
                        sheet.write_datetime(row_index, index, value, cell_format)
                    case float() as value:
                        sheet.write_number(row_index, index, value, cell_format)
                    case value:  # `write` would store "=..." as a formula.
                        sheet.write_string(row_index, index, sanitize_text(value), cell_format)
            if table.rows and (choices := table.choices.get(column or "")):
                options = {"validate": "list", "source": choices, "show_error": False}
                sheet.data_validation(1, index, len(table.rows), index, options)
        sheet.autofilter(0, 0, len(table.rows), len(table.columns) - 1)
        sheet.freeze_panes(1, 1)
        sheet.set_landscape()
        sheet.set_paper(9)  # A4
        sheet.repeat_rows(0)
    return buffer.getvalue()
