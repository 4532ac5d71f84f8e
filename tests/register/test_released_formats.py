"""Registers that earlier commits wrote open whole. See fixtures/README.md."""

import json
import shutil
from pathlib import Path

import pytest

import linepatrol

RELEASED_REGISTERS = sorted((Path(__file__).parents[1] / "fixtures" / "registers").iterdir())


@pytest.mark.parametrize("directory", RELEASED_REGISTERS, ids=lambda path: path.name)
def test_released_register_opens_whole(directory, tmp_path):
    workspace = shutil.copytree(directory, tmp_path / "workspace")
    register = linepatrol.Register(workspace)
    expected_lines = (workspace / "defects.jsonl").read_text("utf-8").splitlines()
    for line, expected_line in zip(register.list_json_lines(), expected_lines, strict=True):
        expected = json.loads(expected_line)
        del expected["overdue"]  # It depends on the current date.
        assert {name: json.loads(line)[name] for name in expected} == expected

    changes = register.get_flight_changes(2).changes
    assert {change.defect.label: change.current.status for change in changes} == {
        "broken": "persisting",
        "flashover": "persisting",
        "nest": "repaired",
        "missing_disc": "not_photographed",
    }
    assert all(register.read_close_up(c.previous.close_up_id)[:2] == b"\xff\xd8" for c in changes)
    assert register.count_links(state="accepted") == 1
    entries = register.list_audit_entries("D0000001")
    assert ("planner", "WO-7") in {(entry.actor, entry.new_value) for entry in entries}

    orders_path = workspace / "orders.csv"
    orders_path.write_bytes(orders_path.read_bytes().replace(b"WO-7", b"WO-8"))
    result = register.import_work_orders(orders_path)
    assert (result.changed_ids, result.problems) == (["D0000001"], [])
