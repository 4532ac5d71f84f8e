"""Review decisions are validated, can be undone, and reach the report."""

import random
from dataclasses import dataclass, field, replace

import pytest

from linepatrol import RefusedError, Review
from linepatrol.reviewing.run_summary import InspectionSummary
from linepatrol.storage.records import GRADES
from linepatrol.storage.run_store import open_run
from support.review_helpers import read_tower_1_rows
from support.run_helpers import load_findings


@pytest.fixture
def review(run_directory):
    return Review(run_directory, "a")


def test_undo_reverts_steps_unless_another_reviewer_changed_them(run_directory):
    review, states = Review(run_directory, "a"), []
    for step in (
        lambda: review.change("P1-1", label="nest", grade="critical"),
        lambda: review.draw(2, "nest", (-5, 0, 50, 50)),
        lambda: review.merge("P2-1", ["P1-1"]),
        lambda: review.check_photo(7),
    ):
        states.append(load_findings(run_directory))
        step()
    while states:
        Review(run_directory, "a").undo()
        assert load_findings(run_directory) == states.pop()
    assert review.draw(2, "nest", (0, 0, 9, 9)).findings[0].number == "P2-2"

    Review(run_directory, "b").change("P2-2", note="mine")
    with pytest.raises(RefusedError, match="another reviewer"):
        review.undo()
    assert load_findings(run_directory)["P2-2"].note == "mine"


def test_undo_cannot_withdraw_the_lead_of_another_reviewers_merge(run_directory, review):
    review.draw(2, "broken", (0, 0, 50, 50))
    Review(run_directory, "b").merge("P2-1", ["P1-1", "P3-1"])
    with pytest.raises(RefusedError, match="another reviewer has since changed P2-1"):
        review.undo()
    assert read_tower_1_rows(run_directory, "merged") == {"P2-1": ("P1-1 P3-1",)}


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (lambda r: r.change("P9-1", state="confirmed"), "no finding P9-1"),
        (lambda r: r.change("P1-1", label="insulator"), "not a finding class"),
        (lambda r: r.change("P1-1", grade="bad"), "grade"),
        (lambda r: r.draw(1, "nest", (9, 9, 5, 5)), "empty or outside"),
        (lambda r: r.draw(99, "nest", (0, 0, 5, 5)), "no photo P99"),
        (lambda r: r.merge("P1-1", ["P4-1"]), "different classes"),
        (lambda r: r.undo(), "nothing to undo"),
        (lambda r: Review(r.folder, " "), "Reviewer name"),
    ],
)
def test_invalid_decision_changes_nothing(run_directory, step, message):
    before = load_findings(run_directory)
    with pytest.raises(RefusedError, match=message):
        step(Review(run_directory, "a"))
    assert load_findings(run_directory) == before


@dataclass(frozen=True)
class ExpectedRow:
    """What the accepted decisions require of the row that contains one sighting."""

    fields: dict = field(default_factory=dict)
    grade: str | None = None
    is_grade_capped: bool = False  # Otherwise an accepted grade of another sighting may exceed it.
    note: str = ""
    box: tuple | None = None


def load_rows(run):
    """Return the report entry, rejected or not, that contains each sighting."""
    with open_run(run) as store:
        inspection = InspectionSummary.from_store(store)
    pairs = [
        (sighting.number, entry)
        for entry in inspection.findings + inspection.rejected
        for sighting in (entry.finding, *entry.merged)
    ]
    assert len(pairs) == len(dict(pairs)), "A sighting is in two rows."
    return dict(pairs)


def apply_random_decision(rng, review, rows, expected):
    """Make one decision. Return the sightings that it addressed, and the new expectations."""
    number = rng.choice(sorted(expected))
    group = [other for other in expected if rows[other] is rows[number]]
    expected = dict(expected)

    def expect_fields(numbers, **fields):
        for other in numbers:
            expected[other] = replace(expected[other], fields=expected[other].fields | fields)

    def forget_inherited_values(numbers):
        for other in numbers:
            fields = {k: v for k, v in expected[other].fields.items() if k != "phase"}
            expected[other] = replace(expected[other], fields=fields, grade=None)

    action = rng.choice(["merge"] * 3 + ["separate", "draw", "note", "grade", "box", "shared"] * 2)
    if action == "draw":
        number = review.draw(rng.choice([1, 3]), "broken", (0, 0, 40, 40)).findings[0].number
        expected[number] = ExpectedRow({"state": "confirmed", "label": "broken"})
        group = [number]
    elif action == "merge":
        other = rng.choice(sorted(expected))
        review.merge(number, [other])
        other_group = [n for n in expected if rows[n] is rows[other]]
        moved = other_group if rows[other].finding.number == other else [other]
        new_rows = load_rows(review.folder)
        assert {new_rows[n].finding.number for n in group + moved} == {number}
        assert GRADES.index(new_rows[number].grade) >= GRADES.index(
            expected[number].grade or "general"
        )
        forget_inherited_values(group + other_group)
        expect_fields(group + moved, state="confirmed")
        group += other_group
    elif action == "separate":
        review.separate(number)
        assert not load_rows(review.folder)[number].merged
        forget_inherited_values(group)
    elif action == "note":
        expected[number] = replace(expected[number], note=f"note {rng.random()}")
        review.change(number, note=expected[number].note)
    elif action == "grade":
        grade = rng.choice(GRADES)
        review.change(number, grade=grade)
        assert load_rows(review.folder)[number].grade == grade
        is_lowered = GRADES.index(grade) < GRADES.index(rows[number].grade)
        fields = {"grade": grade, "is_grade_capped": is_lowered or len(group) == 1}
        expected |= {other: replace(expected[other], **fields) for other in group}
    elif action == "box":
        expected[number] = replace(expected[number], box=(0, 0, rng.randint(9, 99), 50))
        review.change(number, box=expected[number].box)
    else:
        name, value = rng.choice(
            [
                *(("state", state) for state in ("open", "confirmed", "rejected")),
                *(("label", label) for label in ("broken", "broken", "nest")),
                ("phase", f"phase {rng.random()}"),
            ]
        )
        review.change(number, **{name: value})
        expect_fields(group, **{name: value})
    return group, expected


@pytest.mark.parametrize("seed", range(3))
def test_random_decisions_all_reach_the_report(run_directory, seed):
    rng = random.Random(seed)
    undo_stacks = {Review(run_directory, name): [] for name in "ab"}
    expected = {number: ExpectedRow() for number in ("P1-1", "P3-1", "P4-1")}
    rows = load_rows(run_directory)
    for _ in range(150):
        review, undo_stack = rng.choice(list(undo_stacks.items()))
        try:
            if undo_stack and rng.random() < 0.25:
                previous = undo_stack.pop()
                review.undo()
                expected = {n: row for n, row in (expected | previous).items() if row}
            else:
                numbers, updated = apply_random_decision(rng, review, rows, expected)
                undo_stack.append({number: expected.get(number) for number in numbers})
                expected = updated
        except RefusedError:
            assert load_rows(run_directory) == rows
        rows = load_rows(run_directory)

        assert rows.keys() == {*expected, "P5-1", "P6-1"}
        for number, row in expected.items():
            finding = rows[number].finding
            assert finding.model_dump(include=set(row.fields)) == row.fields
            if row.grade and row.is_grade_capped:
                assert rows[number].grade == row.grade
            assert GRADES.index(rows[number].grade) >= GRADES.index(row.grade or "general")
            assert row.note in finding.note
            assert finding.number != number or row.box in (None, finding.box)
