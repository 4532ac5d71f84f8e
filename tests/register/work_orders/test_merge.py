import csv
import re
from datetime import date

import openpyxl
import pytest

import linepatrol
from support.register_flights import get_statuses
from support.run_helpers import read_csv_rows


def export_rows(register, tmp_path, **options):
    register.export_work_orders(tmp_path / "export.csv", **options)
    return read_csv_rows(tmp_path / "export.csv")


def import_rows(register, tmp_path, rows, encoding="utf-8-sig", delimiter=",", title=""):
    with (tmp_path / "edited.csv").open("w", encoding=encoding, newline="") as file:
        file.write(title)
        writer = csv.DictWriter(file, rows[0], delimiter=delimiter)
        writer.writeheader()
        writer.writerows(rows)
    return register.import_work_orders(tmp_path / "edited.csv")


@pytest.mark.parametrize("language", ["en", "zh"])
def test_xlsx_round_trip_applies_edits_once(register, tmp_path, language):
    register.change_defect("D0000002", note="=HYPERLINK(1)\nsecond line", work_order="007")
    register.export_work_orders(path := tmp_path / "orders.xlsx", lang=language)
    workbook = openpyxl.load_workbook(path)
    sheet = workbook.active
    assert [(c.value, c.data_type) for c in sheet["U"][:3]] == [
        ("Asset ID", "s"),
        ("007", "s"),
        ("=1+1", "s"),
    ]
    sheet["F2"], sheet["G2"], sheet["I2"] = "Repaired", 4711, date(2026, 10, 5)
    sheet["E5"], sheet["H5"], sheet["K5"] = "危急", date(2026, 12, 24), "yes"
    sheet.insert_rows(1, 2)
    sheet["A1"] = "Autumn repairs"
    workbook.save(path)
    with pytest.raises(linepatrol.RefusedError, match="row 4 that was not imported"):
        register.export_work_orders(path)

    assert register.import_work_orders(path).changed_ids == ["D0000001", "D0000004"]
    first, _, _, last = register.list_defects()
    assert (first.status, first.work_order, first.repaired_on) == (
        "repaired",
        "4711",
        date(2026, 10, 5),
    )
    assert (last.grade, last.due_date, last.confirmed) == ("critical", date(2026, 12, 24), True)
    register.change_defect("D0000001", status="open", work_order="4712")
    revision = register.get_revision()
    result = register.import_work_orders(path)
    assert (result.unchanged_count, result.problems, register.get_revision()) == (4, [], revision)


@pytest.mark.parametrize(
    ("date_format", "options"),
    [
        (r"\2/\3/\1", {}),
        (r"\3/\2/\1", {"delimiter": ";", "title": "sep=;\r\n"}),
        (r"\3.\2.\1", {"delimiter": "\t", "encoding": "utf-16"}),
        (r"\1/\2/\3", {"encoding": "gbk", "title": "消缺工单,,\r\n\r\n"}),
    ],
)
def test_csv_saved_in_any_locale_gives_the_same_result(register, tmp_path, date_format, options):
    register.change_defect("D0000002", note="-2 discs", work_order="12-1")
    rows = export_rows(register, tmp_path)
    assert (rows[1]["note"], rows[1]["Asset ID"]) == ("'-2 discs", "'=1+1")
    rows[0] |= {"repaired_on": "2026-10-05", "note": "已更换, 两片", "id": "d0000001"}
    saved = [
        {
            name.upper().replace("_", " "): re.sub(r"^(\d{4})-0?(\d+)-0?(\d+)$", date_format, text)
            for name, text in reversed(row.items())
            if name not in ("tower", "grade")
        }
        for row in rows[2::-1]
    ]
    result = import_rows(register, tmp_path, saved, **options)
    assert (result.changed_ids, result.unchanged_count, result.problems) == (["D0000001"], 2, [])
    defect = register.list_defects(status="repaired")[0]
    assert (defect.repaired_on, defect.note) == (date(2026, 10, 5), "已更换, 两片")


@pytest.mark.parametrize("has_revision", [True, False])
def test_only_edits_of_the_same_field_conflict(register, tmp_path, has_revision):
    rows = export_rows(register, tmp_path)
    for row in [] if has_revision else rows:
        del row["revision"]
    for defect_id in ("D0000001", "D0000002", "D0000003"):
        register.change_defect(defect_id, work_order="ours")
    rows[0] |= {"work_order": "theirs", "status": "repaired"}
    rows[1]["note"] = "Needs a lift"
    result = import_rows(register, tmp_path, rows)
    [problem] = result.problems
    assert (problem.kind, problem.location, result.changed_ids) == (
        "conflict",
        "row 2",
        ["D0000002"],
    )
    assert re.match(r"D0000001.*work_order.*'theirs'.*'ours'", problem.message)
    assert [defect.work_order for defect in register.list_defects()] == ["ours"] * 3 + [""]
    assert not register.list_defects(status="repaired")


@pytest.mark.parametrize(
    ("edit", "kind", "cause"),
    [
        ({"id": "D0000099"}, "unknown_id", "D0000099"),
        ({"status": "worse"}, "invalid", "cannot be set"),
        ({"status": "maybe"}, "invalid", "Unknown status 'maybe'"),
        ({"due_date": "soon"}, "invalid", "not a date"),
        ({"work_order": "1.23457E+15"}, "invalid", "rounded"),
        ({"note": "x" * 3000}, "invalid", "note"),
        ({"revision": "r00000000"}, "conflict", "another register"),
    ],
)
def test_bad_row_is_named_and_the_others_are_imported(register, tmp_path, edit, kind, cause):
    rows = export_rows(register, tmp_path)
    rows[0] |= edit
    rows[1]["status"] = "repaired"
    result = import_rows(register, tmp_path, rows)
    [problem] = result.problems
    assert (problem.kind, cause in problem.message, result.changed_ids) == (
        kind,
        True,
        ["D0000002"],
    )


def test_repair_is_checked_against_a_flight_added_after_the_export(
    june_register, flights, tmp_path
):
    rows = export_rows(june_register, tmp_path)
    rows[0]["status"] = "repaired"
    import_rows(june_register, tmp_path, rows)
    june_register.add_runs(flights / "september")
    rows[1]["status"] = rows[2]["status"] = "repaired"
    [problem] = import_rows(june_register, tmp_path, rows).problems
    assert (problem.defect_id, "saw it on 2026-09-01" in problem.message) == ("D0000002", True)
    assert [*get_statuses(june_register).values()][:3] == ["persisting", "persisting", "repaired"]


def test_typed_file_needs_no_export(register, tmp_path):
    rows = [{"缺陷编号": "D3", "状态": "已消缺", "备注": "", "Remarks": "ignored"}]
    assert import_rows(register, tmp_path, rows).changed_ids == ["D0000003"]
    assert import_rows(register, tmp_path, rows).changed_ids == []


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", "tower,latitude\n1,34", "No header row"),
        ("a.csv", 'id,note\nD1,"open\nD2,x', "stray quote"),
        ("a.csv", "id,status,状态\n", "both mean status"),
        ("a.xlsx", "id,status", "not valid XLSX"),
    ],
)
def test_unusable_file_is_refused_and_never_overwritten(register, tmp_path, name, content, cause):
    (path := tmp_path / name).write_text(content, encoding="utf-8")
    with pytest.raises(linepatrol.RefusedError, match=cause):
        register.import_work_orders(path)
    with pytest.raises(linepatrol.RefusedError, match="another file name"):
        register.export_work_orders(path)
