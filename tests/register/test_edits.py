import json
from dataclasses import asdict
from datetime import date

import pytest
from typer.testing import CliRunner

import linepatrol
from linepatrol.cli.app import app
from linepatrol.register.edits import UnknownRecordError, VersionConflictError
from support.register_flights import get_statuses


def test_change_is_audited_and_a_stale_version_is_refused(register):
    version = register.list_defects()[0].version
    changed = register.change_defect(
        "d1", expected_version=version, work_order=" WO-1 ", grade="serious"
    )
    assert (changed.work_order, changed.version, changed.due_date) == (
        "WO-1",
        version + 1,
        date(2026, 10, 1),
    )
    with pytest.raises(VersionConflictError, match=f"version {version + 1}"):
        register.change_defect("D0000001", expected_version=version, status="repaired")
    entries = register.list_audit_entries("D0000001", limit=2)
    assert [(e.actor, e.field, e.old_value, e.new_value) for e in entries] == [
        ("tester", "work_order", "", "WO-1"),
        ("tester", "grade", "general", "serious"),
    ]


def test_repair_can_be_retracted(register):
    assert register.change_defect("D0000003", repaired_on=date(2026, 7, 1)).status == "repaired"
    observations = register.get_defect_history("D0000003").observations
    assert [observation.status for observation in observations] == ["new", "repaired"]
    assert register.change_defect("D0000003", status="open").status == "not_seen"


def test_invalid_change_is_refused(register):
    with pytest.raises(UnknownRecordError, match="'D9'"):
        register.change_defect("D9", note="")
    with pytest.raises(linepatrol.RefusedError, match="status"):
        register.change_defect("D1", status="worse")


def test_undoing_and_accepting_a_link_restores_the_same_ids(register):
    [link] = register.list_defect_links("D0000002")
    for _ in range(2):
        register.undo_link(link.id)
        assert [(d.id, d.status) for d in register.list_defects(label="flashover")] == [
            ("D0000002", "not_seen"),
            ("D0000005", "new"),
        ]
        register.change_defect("D0000005", work_order="WO-5")
        register.accept_link(link.id)
        [defect] = register.list_defects(label="flashover")
        assert (defect.id, defect.status, defect.work_order) == ("D0000002", "persisting", "WO-5")
    with pytest.raises(UnknownRecordError, match="linked to D0000002"):
        register.get_defect_history("D0000005")
    assert (register.count_links(), register.count_links("accepted", flight_id=2)) == (2, 1)


def test_manual_link_joins_two_defects_and_can_be_undone(register):
    expected = get_statuses(register)
    register.link_defects("D0000003", "D0000002")
    assert [defect.id[-1] for defect in register.list_defects()] == ["1", "2", "4"]
    register.undo_link(register.list_links("accepted")[0].id)
    assert get_statuses(register) == expected


def test_edited_rules_change_due_dates_and_remedies_at_once(register):
    rules = '[due_days]\n"一般" = 30000\n[remedies]\n"Bird nest" = "Call the warden."\n'
    (register.workspace / "grades.toml").write_text(rules, encoding="utf-8")
    assert [defect.label for defect in register.list_defects(overdue=True)] == ["missing_disc"]
    assert register.load_rules().get_remedy("nest", "general", "zh") == "Call the warden."
    (register.workspace / "grades.toml").write_text(
        'default = "general"'
    )  # As older releases wrote.
    assert register.list_defects()[0].due_date == date(2026, 11, 28)
    assert register.load_rules().get_remedy("broken", "critical", "zh").startswith("更换")


@pytest.mark.parametrize(
    ("options", "expected_numbers"),
    [
        ({"order": "urgency"}, "4231"),
        ({"status": "open", "offset": 1, "limit": 1}, "3"),
        ({"status": ["Not seen", "已消缺"]}, "13"),
        ({"line": "east", "tower": "2", "grade": "general"}, "23"),
        ({"search": "a-3"}, "4"),
        ({"label": "Bird nest"}, "3"),
        ({"line": "x' OR 1 --"}, ""),
    ],
)
def test_list_is_filtered_ordered_and_paged(register, options, expected_numbers):
    register.change_defect("D0000001", status="repaired")
    assert "".join(d.id[-1] for d in register.list_defects(**options)) == expected_numbers


def test_counts_and_tower_history(register):
    register.change_defect("D0000002", status="repaired")
    [line] = register.count_defects_by("line")
    assert (line.line, line.general, line.serious, line.repaired) == ("East", 2, 1, 1)
    tower = register.count_defects_by("tower")[1]
    history = register.get_tower_history(tower.tower_id)
    assert (history.tower.name, len(history.flights)) == ("2", 2)
    assert [entry.defect.label for entry in history.defects] == ["nest", "flashover"]


def test_commands_mirror_the_python_api(register, flights, tmp_path):
    def run_command(name, *arguments):
        return CliRunner().invoke(
            app, ["register", name, *map(str, (register.workspace, *arguments))]
        )

    expected = json.loads(json.dumps([*map(asdict, register.list_defects())], default=str))
    assert [*map(json.loads, run_command("list", "--json").stdout.splitlines())] == expected
    assert "D0000004  East 3" in run_command("list", "--grade", "serious").stdout
    assert (
        "2 persisting, 1 not_seen, 1 not_photo" in run_command("add", flights / "september").stdout
    )
    run_command("export", path := tmp_path / "orders.csv")
    path.write_bytes(path.read_bytes().replace(b"D0000002", b"D0000077"))
    result = run_command("import", path)
    assert (result.exit_code, "row 3: Defect ID 'D0000077'" in result.stderr) == (1, True)
