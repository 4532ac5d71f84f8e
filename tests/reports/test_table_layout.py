import pytest

from linepatrol.reports.content import TableData
from linepatrol.reports.table_layout import compute_column_fractions, get_wrapping


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2026-06-01", "none"),
        ("绝缘子破损", "none"),
        ("/flights/june/tower-1/DJI_0001.JPG", "words"),
        ("更换破损的绝缘子。" * 5, "words"),
        ("0123456789abcdef" * 2, "anywhere"),
    ],
)
def test_only_overlong_words_may_break(text, expected):
    assert get_wrapping(text) == expected


def test_a_long_column_leaves_the_others_their_longest_word():
    table = TableData("", "", ["Unconfirmed", "Remedy"], [[1, "replace it " * 50]])
    fractions = compute_column_fractions(table, total_width=40, padding=2)
    assert sum(fractions) == pytest.approx(1)
    assert 40 * fractions[0] >= len("Unconfirmed") + 2
