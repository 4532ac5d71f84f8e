"""Merges that are refused."""

import pytest

from linepatrol import RefusedError, Review
from support.review_helpers import read_tower_1_rows


@pytest.fixture
def review(run_directory):
    return Review(run_directory, "a")


def test_merge_across_towers_is_refused(review):
    review.change("P4-1", label="broken")
    with pytest.raises(RefusedError, match="different towers, 'tower-1' and 'tower-2'"):
        review.merge("P1-1", ["P4-1"])


@pytest.mark.parametrize("field_name", ["phase", "side"])
def test_merge_across_phases_or_sides_is_refused(run_directory, review, field_name):
    review.change("P1-1", **{field_name: "A"})
    review.change("P3-1", **{field_name: "B"})
    with pytest.raises(RefusedError, match=f"different {field_name}s, 'A' and 'B'"):
        review.merge("P1-1", ["P3-1"])
    review.change("P3-1", **{field_name: "a "})
    review.merge("P1-1", ["P3-1"])
    assert read_tower_1_rows(run_directory, field_name) == {"P1-1": ("A",)}
