import pytest

from linepatrol.utils.spreadsheet import escape_cell_text, unescape_cell_text


@pytest.mark.parametrize(
    "text",
    ["007", "1E3", "Mar-1", "1-Mar", "SEPT2", "12-1", "1-2-3", "2.10", "1" * 16, "=A1", "1 A"],
)
def test_convertible_text_is_escaped_reversibly(text):
    assert escape_cell_text(text) == f"'{text}"
    assert unescape_cell_text(f"'{text}") == unescape_cell_text(f'="{text}"') == text


@pytest.mark.parametrize(
    "text",
    ["", "0", "70", "12A", "P12-3", "Marsh 1", "2026-05-09", "0:04.0", "0.50", "'s-Hertogenbosch"],
)
def test_other_text_is_unchanged(text):
    assert escape_cell_text(text) == unescape_cell_text(text) == text
