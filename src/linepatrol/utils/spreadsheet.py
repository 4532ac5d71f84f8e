"""Protection of text in CSV files from the automatic conversions of spreadsheets."""

import re

_MONTH = (
    "(jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?"
    "|oct(ober)?|(nov|dec)(ember)?)"
)
_CONVERTED_TEXT_PATTERN = re.compile(
    rf"""\s*[=+\-@].*  # A formula.
    | 0\d+ | \d{{12,}} | [1-9]\d*\.\d*0 | \d+(\.\d+)?e[-+]?\d+ | \(\d+\)  # A number.
    | \d\d?[-/]\d\d?([-/]\d{{1,4}})? | \d\d?[-/]\d{{4}} | \d{{4}}[-/]\d\d?  # A date, such as 12-1.
    | {_MONTH}[-/\ ]?\d{{1,4}} | \d\d?[-/\ ]?{_MONTH}([-/\ ]\d{{2,4}})?
    | \d\d?\ [ap]m? | \d\d?[ap]m  # A time.
    """,
    re.IGNORECASE | re.VERBOSE | re.DOTALL,
)


def escape_cell_text(text: str) -> str:
    """Prefix an apostrophe to text that would become a formula, a date or a different number."""
    return f"'{text}" if _CONVERTED_TEXT_PATTERN.fullmatch(text) else text


def unescape_cell_text(text: str) -> str:
    """Return the text of a cell that is protected as `'007` or as `="007"`."""
    if text.startswith("'") and _CONVERTED_TEXT_PATTERN.fullmatch(text, 1):
        return text[1:]
    return text[2:-1] if text.startswith('="') and text.endswith('"') else text
