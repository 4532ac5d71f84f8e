"""The upgrade removes the values that `merge` copied to the lead in formats 1 and 2."""

import json
import shutil
import sqlite3
from contextlib import closing
from itertools import pairwise
from pathlib import Path

import pytest

from linepatrol import Review
from support.label_writers import write_text_file
from support.review_helpers import read_findings_csv
from support.run_helpers import load_findings

SIGNATURE = {"state": "confirmed", "reviewer": "a", "reviewed": "2026-01-01T00:00:00Z"}
LATER = {"reviewed": "2026-01-02T00:00:00Z"}
COPIED = {"grade": "critical", "is_regraded": True, "note": "cracked", "phase": "B"}
COLUMNS = "grade", "note", "phase"


@pytest.fixture
def run_directory(flight_directory, tmp_path):
    """A run of format 2 in which P2-1 is merged into P1-1."""
    shutil.copytree(flight_directory, tmp_path / "flight")
    return shutil.copytree(Path(__file__).parents[2] / "fixtures/runs/fa4e9ec", tmp_path / "run")


def store_history(run_directory, *states):
    """Store the last (lead, member) fields of `states`, and one undo step for each transition."""
    with closing(sqlite3.connect(run_directory / "run.sqlite")) as database, database:
        rows = database.execute("SELECT json FROM findings WHERE photo_number <= 2 ORDER BY 1")
        keys = "photo_number", "mark", "label", "box", "by_model", "component"
        bases = [{k: v for k, v in json.loads(text).items() if k in keys} for (text,) in rows]
        history = [
            [base | fields for base, fields in zip(bases, state, strict=True)] for state in states
        ]
        database.execute("DELETE FROM steps")
        for before, after in pairwise(history):
            text = json.dumps({"before": before, "after": after})
            database.execute("INSERT INTO steps (reviewer, json) VALUES ('a', ?)", (text,))
        for finding in history[-1]:
            database.execute(
                "UPDATE findings SET json = ?, merged_into = ? WHERE photo_number = ?",
                (json.dumps(finding), finding.get("merged_into"), finding["photo_number"]),
            )


def store_merge(run_directory, lead_edits, member_edits, own_fields=None, copied=COPIED):
    """Store a merge that copied the member's fields to the lead, and then a step with the edits."""
    lead, member = SIGNATURE | copied, SIGNATURE | copied | {"merged_into": "P1-1"}
    before = own_fields or {}, copied
    store_history(run_directory, before, (lead, member), (lead | lead_edits, member | member_edits))


@pytest.mark.parametrize(
    ("lead_edits", "expected_merged", "expected_lead"),
    [
        ({}, ["critical", "cracked", "B"], ["general", "", ""]),
        ({"note": "mine"}, ["critical", "mine\ncracked", "B"], ["general", "mine", ""]),
        ({"grade": "serious"} | LATER, ["serious", "cracked", "B"], ["serious", "", ""]),
    ],
    ids=["unedited", "edited note", "edited grade"],
)
def test_separate_leaves_no_unedited_copy(
    run_directory, lead_edits, expected_merged, expected_lead
):
    store_merge(run_directory, lead_edits, {})
    assert read_findings_csv(run_directory, *COLUMNS)["P1-1"] == expected_merged
    Review(run_directory, "a").separate("P2-1")
    assert read_findings_csv(run_directory, *COLUMNS)["P1-1"] == expected_lead


@pytest.mark.parametrize(
    "member_edits",
    [{"merged_into": None}, {"state": "rejected"}, {"grade": "general", "note": "", "phase": ""}],
    ids=["separated", "rejected", "edited"],
)
def test_copy_is_kept_if_no_member_supplies_it(run_directory, member_edits):
    store_merge(run_directory, {}, member_edits)
    assert read_findings_csv(run_directory, *COLUMNS)["P1-1"] == ["critical", "cracked", "B"]


@pytest.mark.parametrize("lead_edits", [{}, LATER], ids=["unedited", "signed later"])
def test_restored_chosen_grade_does_not_lower_the_defect(run_directory, lead_edits):
    store_merge(run_directory, lead_edits, {}, own_fields={"grade": "general", "is_regraded": True})
    assert read_findings_csv(run_directory, "grade")["P1-1"] == ["critical"]


def test_edited_rules_do_not_raise_the_defect(run_directory):
    store_merge(run_directory, {}, {}, copied={"grade": "serious", "is_regraded": True})
    write_text_file(run_directory / "grades.toml", 'default = "critical"')
    assert read_findings_csv(run_directory, "grade")["P1-1"] == ["serious"]


def test_merge_can_still_be_undone(run_directory):
    store_merge(run_directory, {"side": "left"}, {})
    for _ in range(2):
        Review(run_directory, "a").undo()
    lead, member = (load_findings(run_directory)[number] for number in ("P1-1", "P2-1"))
    assert (lead.state, lead.grade, lead.note, member.note) == ("open", None, "", "cracked")
