"""Rendering Jinja templates, for HTML pages that need no network, script or other file."""

import re
from base64 import b64encode
from collections.abc import Callable
from datetime import datetime
from importlib.metadata import version
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from linepatrol.media.image_io import ImageArray, encode_jpeg
from linepatrol.reports.content import TONE_COLORS, CellValue, Highlight, format_cell
from linepatrol.reports.table_layout import get_wrapping, list_numeric_flags
from linepatrol.utils.filesystem import write_atomically

_PATH_SEPARATOR_PATTERN = re.compile(r"(?<=[/\\])(?=[^/\\])")


def create_environment(finalize: Callable[[object], object] | None = None) -> Environment:
    """`finalize` converts each value before it is escaped."""
    environment = Environment(
        loader=PackageLoader("linepatrol.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=finalize,
    )
    environment.globals["TONE_COLORS"] = TONE_COLORS
    environment.filters["numeric_flags"] = list_numeric_flags
    return environment


def write_page(path: Path, template_name: str | None = None, /, **context: object) -> None:
    """Render a template to `path`. `template_name` defaults to the name of `path`."""
    template = _ENVIRONMENT.get_template(template_name or path.name)
    defaults = {"timestamp": datetime.now(), "version": version("linepatrol")}
    with (
        write_atomically(path) as temporary_path,
        temporary_path.open("w", encoding="utf-8", errors="backslashreplace") as file,
    ):
        file.writelines(template.generate(defaults | context))


def encode_data_uri(image: ImageArray | Path | bytes) -> str:
    """Return an RGB array, or a JPEG file or its content, as a data URI."""
    if isinstance(image, Path):
        image = image.read_bytes()
    jpeg = image if isinstance(image, bytes) else encode_jpeg(image)
    return f"data:image/jpeg;base64,{b64encode(jpeg).decode()}"


def _render_cell_content(cell: CellValue) -> Markup:
    """Escape `cell`, and let its lines break only between words and after path separators."""
    text = format_cell(cell)
    wrapping = get_wrapping(text)
    segments = [text] if wrapping == "none" else _PATH_SEPARATOR_PATTERN.split(text)
    content = "<wbr>".join(map(escape, segments))
    classes = f"badge {cell.tone} " if isinstance(cell, Highlight) else ""
    return Markup(f'<span class="{classes}wrap-{wrapping}">{content}</span>')


_ENVIRONMENT = create_environment()
_ENVIRONMENT.filters |= {
    "data_uri": lambda image: Markup(encode_data_uri(image)),
    "cell_content": _render_cell_content,
}
