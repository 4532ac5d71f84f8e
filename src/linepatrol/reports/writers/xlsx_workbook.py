"""`ReportWorkbook`: tables, thumbnails and an overview as the sheets of an XLSX file."""

import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from PIL import Image
from xlsxwriter import Workbook

from linepatrol.reports.content import (
    TONE_COLORS,
    CardImage,
    CellValue,
    Highlight,
    Overview,
    TableData,
    compute_display_width,
    format_cell,
    get_plain_value,
)
from linepatrol.reports.i18n import Translator
from linepatrol.reports.splitting import abridge_overview_tables
from linepatrol.utils.concurrency import map_in_order
from linepatrol.utils.text import sanitize_text

_THUMBNAIL_SIDE_PX = 180  # Half of a close-up, a scale at which a JPEG decodes directly.
_THUMBNAIL_JPEG_QUALITY = 85
_DISPLAY_SIDE_PX = 120
_MAX_COLUMN_WIDTH = 48  # In characters.
_OVERVIEW_COLUMN_WIDTHS = (26, 20, 20, 12, 12, 16, 44)
_LINE_HEIGHT_PT = 15
_CELL_STYLE = {
    "align": "left",
    "valign": "vcenter",
    "text_wrap": True,
    "bottom": 1,
    "bottom_color": "#DBE0E6",
}
_STYLES: dict[str, dict[str, object]] = {
    "cell": _CELL_STYLE,
    "header": _CELL_STYLE | {"bold": True, "bg_color": "#E8ECF1"},
    "title": {"bold": True, "font_size": 14},
    "warning": _CELL_STYLE | {"bold": True, "font_color": "#8A5200"},
    **{
        tone: _CELL_STYLE | {"font_color": f"#{color}", "bg_color": f"#{background}"}
        for tone, (color, background) in TONE_COLORS.items()
    },
}


@contextmanager
def open_workbook(path: Path) -> Iterator[ReportWorkbook]:
    buffer = io.BytesIO()
    # In memory, or confidential images would pass through the system's temporary directory.
    with Workbook(buffer, {"in_memory": True}) as workbook:
        yield ReportWorkbook(workbook)
    path.write_bytes(buffer.getvalue())


class ReportWorkbook:
    def __init__(self, workbook: Workbook) -> None:
        self._workbook = workbook
        self._formats = {name: workbook.add_format(style) for name, style in _STYLES.items()}

    def add_overview(self, title: str, overview: Overview, translate: Translator) -> None:
        """Add the summary sheet, and a sheet for each whole table of `overview`."""
        sheet = self._add_sheet(translate("Summary"))
        sheet.hide_gridlines(2)
        for index, width in enumerate(_OVERVIEW_COLUMN_WIDTHS):
            sheet.set_column(index, index, width)
        self._write_row(sheet, 0, [title], "title")
        row_index = 1
        for heading, text in overview.facts.items():
            self._write_row(sheet, row_index, [heading], "header")
            self._write_paragraph(sheet, row_index, 1, text, "cell")
            row_index += 1
        for warning in overview.warnings:
            self._write_paragraph(sheet, row_index, 0, warning, "warning")
            row_index += 1
        for heading, count in (overview.totals | overview.counts).items():
            self._write_row(sheet, row_index := row_index + 1, [heading, count])
        for table in abridge_overview_tables(overview, translate)[0]:
            self._write_row(sheet, row_index := row_index + 2, [table.title], "title")
            self._write_row(sheet, row_index := row_index + 1, table.headers, "header")
            for row in table.rows:
                self._write_row(sheet, row_index := row_index + 1, row)
            if table.description:
                text = translate("The sheet “{}” has all rows.", table.title)
                self._write_paragraph(sheet, row_index := row_index + 1, 0, text, "cell")
        for caveat_index, caveat in enumerate(overview.caveats, start=row_index + 2):
            self._write_paragraph(sheet, caveat_index, 0, caveat, "cell")
        self.add_tables(*overview.tables)

    def add_tables(self, *tables: TableData) -> None:
        """Add a sheet for each table that has rows."""
        for table in tables:
            if table.rows:
                self.add_image_table(table, [], [])

    def add_image_table(
        self, table: TableData, image_headers: list[str], images: Sequence[Sequence[CardImage]]
    ) -> None:
        """Add `table`, after one column of thumbnails per header. `images` is by row."""
        sheet, offset = self._add_sheet(table.title), len(image_headers)
        self._write_row(sheet, 0, [*image_headers, *table.headers], "header")
        for row_index, row in enumerate(table.rows, start=1):
            self._write_row(sheet, row_index, row, offset=offset)
        columns = zip(table.headers, *table.rows, strict=True)
        for index, (header, *cells) in enumerate(columns, start=offset):
            # A header also needs room for its filter button.
            width = max(map(compute_display_width, {f"{header}   ", *map(format_cell, cells)}))
            sheet.set_column(index, index, min(width + 2, _MAX_COLUMN_WIDTH))
        sheet.autofilter(0, 0, len(table.rows), offset + len(table.headers) - 1)
        sheet.freeze_panes(1, offset and offset + 1)
        sheet.repeat_rows(0)
        if image_headers:
            sheet.set_column_pixels(0, offset - 1, _DISPLAY_SIDE_PX + 6)
        # The files are read in this thread, which a register's connection belongs to.
        jpegs = ([image.read_jpeg() if image.read_jpeg else None for image in r] for r in images)
        thumbnails = map_in_order(
            lambda row: [_render_thumbnail(jpeg) if jpeg else None for jpeg in row], jpegs
        )
        for row_index, row_options in enumerate(thumbnails, start=1):
            sheet.set_row_pixels(row_index, _DISPLAY_SIDE_PX + 6)
            for index, options in enumerate(row_options):
                if options:
                    options["description"] = images[row_index - 1][index].caption
                    sheet.insert_image(row_index, index, "close-up.jpg", options)

    def _add_sheet(self, title: str) -> Any:
        sheet = self._workbook.add_worksheet(title)
        sheet.set_landscape()
        sheet.set_margins(0.4, 0.4, 0.5, 0.5)
        sheet.set_paper(9)  # A4
        sheet.fit_to_pages(1, 0)
        return sheet

    def _write_row(
        self,
        sheet: Any,
        row_index: int,
        cells: Sequence[CellValue],
        style: str = "cell",
        offset: int = 0,
    ) -> None:
        for index, cell in enumerate(cells, start=offset):
            cell_format = self._formats[cell.tone if isinstance(cell, Highlight) else style]
            match get_plain_value(cell):
                case None | "":
                    sheet.write_blank(row_index, index, None, cell_format)
                case str() as text:  # `write` would store "=..." as a formula.
                    sheet.write_string(row_index, index, sanitize_text(text), cell_format)
                case number:
                    sheet.write_number(row_index, index, number, cell_format)

    def _write_paragraph(
        self, sheet: Any, row_index: int, offset: int, text: str, style: str
    ) -> None:
        """Write `text` across the overview's columns. Excel does not auto-fit merged cells."""
        last_index = len(_OVERVIEW_COLUMN_WIDTHS) - 1
        sheet.merge_range(row_index, offset, row_index, last_index, "", self._formats[style])
        self._write_row(sheet, row_index, [text], style, offset)
        line_count = 1 + compute_display_width(text) // sum(_OVERVIEW_COLUMN_WIDTHS[offset:])
        sheet.set_row(row_index, _LINE_HEIGHT_PT * line_count)


def _render_thumbnail(jpeg: bytes) -> dict[str, Any]:
    """Return the options of `insert_image`."""
    thumbnail, buffer = Image.open(io.BytesIO(jpeg)), io.BytesIO()
    thumbnail.thumbnail((_THUMBNAIL_SIDE_PX, _THUMBNAIL_SIDE_PX), reducing_gap=1)
    thumbnail.save(buffer, "JPEG", quality=_THUMBNAIL_JPEG_QUALITY)
    return {
        "image_data": buffer,
        "object_position": 1,  # The image is hidden when a filter hides its row.
        **dict.fromkeys(("x_scale", "y_scale"), _DISPLAY_SIDE_PX / max(thumbnail.size)),
        **dict.fromkeys(("x_offset", "y_offset"), 3),
    }
