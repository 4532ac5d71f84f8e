from itertools import chain
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from linepatrol.geo.tower import Tower
from linepatrol.reports import splitting
from linepatrol.reports.content import CardGroup, Chapter, Overview, TableData
from linepatrol.reports.i18n import ENGLISH_TRANSLATOR

MEGABYTE = 1_000_000


def build_entries(locations):
    """Return a stub entry for each (line, tower, photo number)."""
    return [
        SimpleNamespace(
            tower=Tower(line, tower, None) if tower else None,
            photo=SimpleNamespace(number=photo_number),
            finding=SimpleNamespace(number=index),
        )
        for index, (line, tower, photo_number) in enumerate(locations)
    ]


def get_image_sizes(entry):
    return {f"photo {entry.photo.number}": 2 * MEGABYTE, entry.finding.number: MEGABYTE}


@pytest.mark.parametrize(
    ("locations", "expected_lengths"),
    [
        ([], [0]),
        ([("A", "1", 1), ("A", "2", 2), ("B", "1", 3)], [3]),
        ([("A", "1", 1), ("A", "2", 2), ("B", "1", 3), ("B", "2", 4)], [2, 2]),
        ([("A", "1", 1), ("A", "1", 2), ("A", "2", 3), ("A", "2", 4)], [2, 2]),
        ([("A", "1", 0), *(("", "", number) for number in range(1, 6))], [1, 3, 2]),
        ([("A", "1", 1)] * 9, [8, 1]),
    ],
    ids=["empty", "within limits", "by line", "by tower", "unassigned", "one photo"],
)
def test_findings_are_split_at_the_coarsest_boundary(locations, expected_lengths):
    parts = splitting.split_findings(build_entries(locations), get_image_sizes, 100)
    assert [len(part) for part in parts] == expected_lengths


@given(st.lists(st.tuples(st.sampled_from("AB"), st.sampled_from("123"), st.integers(0, 5))))
def test_parts_keep_every_finding_in_order_and_within_the_size_limit(locations):
    entries = build_entries(sorted(locations))

    parts = splitting.split_findings(entries, get_image_sizes, 100)

    assert list(chain.from_iterable(parts)) == entries
    for part in parts:
        sizes = dict(item for entry in part for item in get_image_sizes(entry).items())
        assert sum(sizes.values()) <= splitting.MAX_IMAGE_BYTES


def test_chapters_keep_every_card_and_split_only_large_groups():
    groups = [
        CardGroup(title, "", range(count))
        for title, count in zip("abcd", (2, 2, 0, 4), strict=True)
    ]

    parts = splitting.split_chapters(
        [Chapter("1", "", groups[:1]), Chapter("2", "", groups[1:])], 3
    )

    assert [
        [(c.title, g.title, len(g.cards)) for c in part for g in c.groups] for part in parts
    ] == [
        [("1", "a", 2)],
        [("2", "b", 2), ("2", "c", 0)],
        [("2", "d", 3)],
        [("2", "d", 1)],
    ]


def test_parts_contain_all_rows_of_a_long_table_in_order():
    table = TableData("Ranking", "", ["Tower"], [[index] for index in range(4500)])
    overview = Overview({}, {}, {}, [], [table], [])

    parts = splitting.assemble_parts("Report", overview, [], [[]], ENGLISH_TRANSLATOR)

    tables = [table for part in parts for table in (*part.overview.tables, *part.tables)]
    assert [row for table in tables for row in table.rows] == table.rows
    assert (len(tables[0].rows), parts[-1].title) == (10, "Report, part 3 of 3")
