"""Suggested, accepted and chosen grades, and the rules file."""

import pytest

import linepatrol
from linepatrol import Review
from support.label_writers import write_text_file
from support.review_helpers import read_findings_csv, read_tower_1_rows
from support.run_helpers import load_findings


@pytest.fixture
def review(run_directory):
    return Review(run_directory, "a")


def test_suggested_grade_follows_count_until_confirmed(run_directory):
    review, box = Review(run_directory, "a"), load_findings(run_directory)["P1-1"].box
    assert read_findings_csv(run_directory, "grade", "graded_by")["P1-1"] == ["general", "rules"]

    review.draw(1, "broken", [side + 10 for side in box])
    grades = read_findings_csv(run_directory, "grade", "graded_by")
    assert (grades["P1-1"], grades["P1-2"]) == (["serious", "rules"], ["serious", "reviewer"])

    write_text_file(run_directory / "grades.toml", '[classes]\n"绝缘子破损" = "危急"')
    grades = read_findings_csv(run_directory, "grade")
    assert [grades[n] for n in ("P1-1", "P1-2", "P6-1")] == [["critical"], ["serious"], ["general"]]


def test_recount_lowers_accepted_but_not_chosen_grade(run_directory):
    review, box = Review(run_directory, "a"), load_findings(run_directory)["P1-1"].box
    for shift in (10, 20):
        review.draw(1, "broken", [side + shift for side in box])
    review.change("P1-3", grade="critical")
    review.change("P1-1", state="rejected")
    review.change("P1-3", state="rejected")
    assert [load_findings(run_directory)[n].grade for n in ("P1-2", "P1-3")] == [
        "general",
        "critical",
    ]
    review.undo()
    assert load_findings(run_directory)["P1-2"].grade == "serious"


def test_install_rules_backs_up_edited_rules(run_directory):
    write_text_file(run_directory / "grades.toml", 'default = "serious"')
    write_text_file(run_directory / "other.toml", 'default = "critical"')
    linepatrol.report(run_directory, formats=["csv"], rules=run_directory / "other.toml")
    assert (run_directory / "grades-earlier-1.toml").read_text() == 'default = "serious"'
    assert read_findings_csv(run_directory, "grade")["P5-1"] == ["critical"]


def test_class_change_keeps_a_chosen_grade_and_updates_an_accepted_one(run_directory, review):
    review.change("P1-1", state="confirmed", grade="critical")
    review.change("P3-1", state="confirmed")
    for number in ("P1-1", "P3-1"):
        review.change(number, label="missing_disc")
    assert read_tower_1_rows(run_directory, "grade") == {
        "P1-1": ("critical",),
        "P3-1": ("serious",),
    }


@pytest.mark.parametrize("number", ["P1-1", "P3-1"])
def test_lowered_grade_of_a_merged_defect_survives_a_recount(run_directory, review, number):
    review.change("P1-1", grade="critical")
    review.merge("P1-1", ["P3-1"])
    review.change(number, grade="general")
    review.draw(3, "broken", [side + 10 for side in load_findings(run_directory)["P3-1"].box])
    assert read_tower_1_rows(run_directory, "grade") == {"P1-1": ("general",), "P3-2": ("serious",)}


def test_merged_boxes_on_one_photo_count_as_one_defect(run_directory, review):
    review.draw(3, "broken", [side + 10 for side in load_findings(run_directory)["P3-1"].box])
    review.merge("P1-1", ["P3-1", "P3-2"])
    assert {finding.grade for finding in load_findings(run_directory).values()} == {"general", None}


@pytest.mark.parametrize("grade", ["general", "critical"])
def test_grade_that_does_not_lower_the_defect_leaves_other_sightings_unchanged(
    run_directory, review, grade
):
    review.merge("P1-1", ["P3-1"])
    review.change("P3-1", grade=grade)
    review.separate("P3-1")
    review.change("P1-1", label="missing_disc")
    assert read_tower_1_rows(run_directory, "grade") == {"P1-1": ("serious",), "P3-1": (grade,)}


def test_grade_lowered_with_the_defect_survives_separation_but_not_undo(run_directory, review):
    review.change("P1-1", grade="critical")
    review.merge("P1-1", ["P3-1"])
    review.change("P3-1", grade="serious")
    review.separate("P3-1")
    assert read_tower_1_rows(run_directory, "grade") == {"P1-1": ("serious",), "P3-1": ("serious",)}
    review.undo()
    review.undo()
    assert [load_findings(run_directory)[n].grade for n in ("P1-1", "P3-1")] == [
        "critical",
        "general",
    ]


def test_grade_chosen_with_a_new_class_is_reported(run_directory, review):
    review.merge("P1-1", ["P3-1"])
    review.change("P1-1", label="missing_disc", grade="general")
    assert read_tower_1_rows(run_directory, "grade") == {"P1-1": ("general",)}
