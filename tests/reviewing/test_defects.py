"""Merged defects report the decisions on all their sightings."""

from datetime import UTC, datetime, timedelta

import pytest

import linepatrol
from linepatrol import Review
from linepatrol.storage.run_store import open_run
from support.review_helpers import read_findings_csv, read_tower_1_rows
from support.run_helpers import load_findings

MERGE_TIME = datetime(2026, 1, 1, tzinfo=UTC)
LATER_TIME = MERGE_TIME + timedelta(minutes=1)


def store_merged_pair(run, lead_fields, member_fields):
    """Store P3-1 merged into P1-1 directly, in states that `Review` does not produce."""
    merged = {"state": "confirmed", "grade": "general", "reviewer": "a", "reviewed": MERGE_TIME}
    findings = load_findings(run)
    lead = findings["P1-1"].model_copy(update=merged | lead_fields)
    member = findings["P3-1"].model_copy(update=merged | {"merged_into": "P1-1"} | member_fields)
    with open_run(run) as store, store.begin_write():
        store.findings.save_findings([lead, member])


@pytest.fixture
def review(run_directory):
    return Review(run_directory, "a")


def test_merge_reports_one_defect(run_directory):
    [group, *_] = linepatrol.report(run_directory, formats=["csv"]).inspection.groups
    assert (str(group.tower), group.sighting_count, group.merged_defect_count) == ("tower-1", 2, 0)
    review = Review(run_directory, "a")

    review.change("P1-1", grade="critical", phase="B", note="cracked")
    review.merge("P3-1", ["P1-1"])
    Review(run_directory, "b").change("P3-1", side="left")
    assert read_findings_csv(run_directory, "grade", "phase", "note", "reviewer")["P3-1"] == [
        "critical",
        "B",
        "cracked",
        "a",
    ]
    rows = read_findings_csv(run_directory, "state", "sightings", "merged")
    assert (rows["P3-1"], "P1-1" in rows) == (["confirmed", "2", "P1-1"], False)

    review.change("P3-1", state="rejected")
    review.separate("P1-1")
    assert [*read_findings_csv(run_directory)] == ["P4-1", "P5-1", "P6-1"]


def test_grade_and_note_on_a_merged_sighting_are_reported(run_directory, review):
    review.change("P1-1", note="chipped")
    review.merge("P1-1", ["P3-1"])
    review.change("P3-1", grade="critical", note="cracked", phase="B")
    assert read_tower_1_rows(run_directory, "grade", "note", "phase") == {
        "P1-1": ("critical", "chipped\ncracked", "B")
    }


def test_confirming_a_sighting_of_a_rejected_defect_confirms_the_defect(run_directory, review):
    review.merge("P1-1", ["P3-1"])
    review.change("P1-1", state="rejected")
    review.change("P3-1", state="confirmed")
    assert read_tower_1_rows(run_directory, "state", "merged") == {"P1-1": ("confirmed", "P3-1")}


@pytest.mark.parametrize("separated_number", ["P3-1", "P1-1"])
def test_separate_leaves_no_copied_fields(run_directory, review, separated_number):
    review.change("P3-1", grade="critical", note="cracked", phase="B")
    review.merge("P1-1", ["P3-1"])
    review.separate(separated_number)
    assert read_tower_1_rows(run_directory, "grade", "note", "phase") == {
        "P1-1": ("general", "", ""),
        "P3-1": ("critical", "cracked", "B"),
    }


@pytest.mark.parametrize(
    ("lead_fields", "member_fields", "expected"),
    [
        pytest.param({"state": "rejected"}, {}, {"P3-1": ("general", "", "")}, id="rejected lead"),
        pytest.param({"is_withdrawn": True}, {}, {"P3-1": ("general", "", "")}, id="no lead"),
        pytest.param(
            {}, {"state": "rejected"}, {"P1-1": ("general", "", "")}, id="rejected member"
        ),
        pytest.param({"merged_into": "P3-1"}, {}, {"P1-1": ("general", "", "P3-1")}, id="cycle"),
        pytest.param(
            {},
            {"label": "nest"},
            {"P1-1": ("general", "", ""), "P3-1": ("general", "", "")},
            id="relabelled member",
        ),
        pytest.param(
            {"note": "chipped"},
            {"grade": "critical", "is_regraded": True, "note": "cracked", "reviewed": LATER_TIME},
            {"P1-1": ("critical", "chipped\ncracked", "P3-1")},
            id="grade and note on member",
        ),
        pytest.param(
            {"note": "chipped\ncracked"},
            {"note": "cracked"},
            {"P1-1": ("general", "chipped\ncracked", "P3-1")},
            id="copied note",
        ),
        pytest.param(
            {"is_regraded": True, "reviewed": LATER_TIME},
            {"grade": "critical", "is_regraded": True},
            {"P1-1": ("general", "", "P3-1")},
            id="grade lowered on lead",
        ),
    ],
)
def test_stored_inconsistent_merge_reports_every_decision(
    run_directory, review, lead_fields, member_fields, expected
):
    store_merged_pair(run_directory, lead_fields, member_fields)
    assert read_tower_1_rows(run_directory, "grade", "note", "merged") == expected
    review.change(next(iter(expected)), box=(0, 0, 50, 50))
    assert read_tower_1_rows(run_directory, "grade", "note", "merged") == expected


def test_stored_lead_grade_that_lowers_nothing_leaves_the_member_unchanged(run_directory, review):
    store_merged_pair(
        run_directory, {"grade": "critical", "is_regraded": True, "reviewed": LATER_TIME}, {}
    )
    separated = review.separate("P3-1").findings[0]
    assert (separated.grade, separated.is_regraded) == ("general", False)
