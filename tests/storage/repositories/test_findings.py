"""The findings of a merged defect refer to one row, whose ID is stable."""

import sqlite3
from contextlib import closing

import pytest

from linepatrol import RefusedError, Review


def get_defect_ids(run):
    with closing(sqlite3.connect(run / "run.sqlite")) as database:
        defect_ids = dict(database.execute("SELECT number, defect_id FROM findings"))
    return [defect_ids.get(number) for number in ("P1-1", "P2-1", "P2-2", "P3-1")]


@pytest.fixture
def review(run_directory):
    review = Review(run_directory, "a")
    for left in (0, 100):
        review.draw(2, "broken", (left, 0, left + 50, 50))
    return review


def test_defect_id_survives_merge_separate_and_undo(run_directory, review):
    history = [get_defect_ids(run_directory)]
    for decide, expected in (
        (lambda: review.merge("P1-1", ["P2-1"]), [1, 1, None, None]),
        (lambda: review.merge("P1-1", ["P3-1"]), [1, 1, None, 1]),
        (lambda: review.separate("P1-1"), [None, 1, None, 1]),
        (lambda: review.merge("P2-2", ["P2-1"]), [None, 1, 1, 1]),
        (lambda: review.separate("P3-1"), [None, 1, 1, None]),
        (lambda: review.separate("P2-1"), [None, None, 1, None]),
    ):
        decide()
        assert get_defect_ids(run_directory) == expected
        history.append(expected)
    for expected in reversed(history[1:-1]):
        review.undo()
        assert get_defect_ids(run_directory) == expected


def test_undoing_a_merge_of_two_defects_restores_both_ids(run_directory, review):
    review.merge("P1-1", ["P2-1"])
    review.merge("P3-1", ["P2-2"])
    review.merge("P1-1", ["P3-1"])
    assert get_defect_ids(run_directory) == [1, 1, 1, 1]
    review.undo()
    assert get_defect_ids(run_directory) == [1, 1, 2, 2]


def test_malformed_finding_numbers_are_refused(run_directory):
    for number in ("P1-\ud800", "P01-1", "", "P" + "9" * 30 + "-1"):
        with pytest.raises(RefusedError, match="has no finding"):
            Review(run_directory, "a").change(number, note="x")
