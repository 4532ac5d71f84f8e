"""One DOCX file, rendered from the WordprocessingML templates in templates/docx.

An object model such as python-docx searches the document for each image and deflates the JPEG
files, which takes many times longer than the rest of a report.
"""

import io
from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from typing import NamedTuple
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

from markupsafe import Markup
from PIL import Image

from linepatrol.reports.content import CardImage, Highlight, ReportPart, TableData, format_cell
from linepatrol.reports.i18n import Translator
from linepatrol.reports.table_layout import compute_column_fractions
from linepatrol.reports.templating import create_environment
from linepatrol.utils.text import sanitize_text

_TEXT_WIDTH_TWIPS = 10_206  # 18 cm: A4 without its margins.
_CHARACTER_WIDTH_TWIPS = 114  # In a table's font, with a reserve for a wider substitute font.
_CELL_PADDING = 2  # In characters.
_EMU_PER_CM = 360_000
# In the order of rendering: the relationships list the images that the document has added.
_TEMPLATES_BY_MEMBER = {
    "[Content_Types].xml": "content_types.xml",
    "_rels/.rels": "package_relationships.xml",
    "docProps/core.xml": "core.xml",
    "word/document.xml": "document.xml",
    "word/styles.xml": "styles.xml",
    "word/settings.xml": "settings.xml",
    "word/footer.xml": "footer.xml",
    "word/_rels/document.xml.rels": "document_relationships.xml",
}

_ENVIRONMENT = create_environment(
    lambda value: value if isinstance(value, Markup | int) else sanitize_text(value)
)


class _Drawing(NamedTuple):
    id: int
    image_index: int
    width_emu: int
    height_emu: int


def write_document(
    path: Path, part: ReportPart, translate: Translator, reviewers: Sequence[str] = ()
) -> None:
    indices_by_jpeg: dict[bytes, int] = {}  # An image that is shown twice is stored once.
    drawing_ids = count(1)

    def add_image(image: CardImage, max_width_cm: float, max_height_cm: float) -> _Drawing | None:
        if image.read_jpeg is None:
            return None
        jpeg = image.read_jpeg()
        width, height = Image.open(io.BytesIO(jpeg), formats=["JPEG"]).size
        scale = _EMU_PER_CM * min(max_width_cm / width, max_height_cm / height)
        index = indices_by_jpeg.setdefault(jpeg, len(indices_by_jpeg))
        return _Drawing(next(drawing_ids), index, round(scale * width), round(scale * height))

    context = {
        "part": part,
        "translate": translate,
        "reviewers": reviewers,
        "timestamp": datetime.now(UTC),
        "images": indices_by_jpeg,
        "add_image": add_image,
        "compute_widths": _compute_widths_twips,
        "format_cell": format_cell,
        "get_tone": lambda cell: cell.tone if isinstance(cell, Highlight) else None,
        "text_width": _TEXT_WIDTH_TWIPS,
    }
    with ZipFile(path, "w", ZIP_DEFLATED) as archive:
        for member, name in _TEMPLATES_BY_MEMBER.items():
            archive.writestr(member, _ENVIRONMENT.get_template(f"docx/{name}").render(context))
        for jpeg, index in indices_by_jpeg.items():
            archive.writestr(f"word/media/image{index}.jpg", jpeg, ZIP_STORED)


def _compute_widths_twips(table: TableData, width_twips: int = _TEXT_WIDTH_TWIPS) -> list[int]:
    total_width = width_twips / _CHARACTER_WIDTH_TWIPS
    fractions = compute_column_fractions(table, total_width, _CELL_PADDING)
    return [int(width_twips * fraction) for fraction in fractions]
