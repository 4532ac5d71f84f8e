"""The reports of a register, and of the runs that it holds."""

import re
import shutil
from dataclasses import replace
from datetime import date
from importlib.metadata import version

import docx
import openpyxl
import pytest

import linepatrol
from linepatrol.storage.register.store import open_register
from linepatrol.utils.errors import RefusedError
from support.run_helpers import read_html_text


def test_report_has_changes_histories_and_remedies(register):
    register.change_defect("D0000001", grade="critical", due_date=date(2020, 1, 1), note="<b>=1")

    html_path, docx_path, xlsx_path = register.write_report()

    text = read_html_text(html_path)
    assert "Line East Flown 2026-09-01" in text
    assert "Classes East 1 critical" in text
    assert re.search("Overdue defects .*? D0000001 East 1 .*? 2020-01-01", text)
    assert re.search(r"Not seen \(1\).*? Before: 2026-06-01 Now: 2026-09-01 D0000003", text)
    assert "2026-06-01 new (general) → 2026-09-01 not seen (general)" in text
    assert "Replace the broken discs. Report it to dispatch at once." in text
    assert "Asset ID: 007" in text
    assert "&lt;b&gt;=1" in text
    assert "differed" not in text
    # Changes and sheets each show two close-ups of three defects, and one of the fourth.
    assert html_path.read_text(encoding="utf-8").count("<img ") == 14
    assert len(docx.Document(docx_path).inline_shapes) == 14
    workbook = openpyxl.load_workbook(xlsx_path)
    assert (workbook.active.title, len(workbook["Changes"]._images)) == ("Summary", 7)
    headers, first_row, *_ = workbook["Defects"].values
    assert dict(zip(headers, first_row, strict=True))["tower_Status"] == "in service"
    assert workbook["History"].max_row == 1 + 8


def test_chinese_report_names_a_model_difference_and_overwrites_nothing(register):
    with open_register(register.workspace) as store, store.begin_write():
        first = store.flights.get_row(1)
        store.flights.save_row(replace(first, config_digest="other", model="hardware (fast)"))
    register.add_runs(register.list_flights()[1].directory)

    [first_path], [path] = (register.write_report(formats=["html"], lang="zh") for _ in range(2))

    assert path.parent.name == f"{first_path.parent.name}-2"
    text = read_html_text(path).partition("缺陷台账报告 ")[2].rpartition("}")[2]
    assert "所用模型或选项不同" in text
    user_words = {"East", "Asset", "ID", "Status", "in", "service"}
    text = text.replace(version("linepatrol"), "")
    assert {*re.findall("[A-Za-z]{2,}", text)} - user_words == {"hardware", "linepatrol"}


def test_filters(register):
    [path] = register.write_report(formats=["html"], line="east", tower="2", flight=1)

    text = read_html_text(path)
    assert {*re.findall(r"D\d{7}", text)} == {"D0000002", "D0000003"}
    assert "New (2)" in text
    for options in ({"line": "West"}, {"tower": "9"}, {"flight": 9}, {"formats": ["csv"]}):
        with pytest.raises(RefusedError, match=r"'West'|'9'|flight 9|'csv'"):
            register.write_report(**options)
    with pytest.raises(RefusedError, match="not empty"):
        register.write_report(path.parent)


def test_empty_register_has_a_report(tmp_path):
    html_path, _, _ = linepatrol.Register.create(tmp_path).write_report()
    assert "0 Open defects" in read_html_text(html_path)


def test_report_of_a_run_shows_its_register_but_a_copy_does_not(june_register, copy_run, tmp_path):
    run_directory = copy_run("september")
    june_register.add_runs(run_directory)
    june_register.change_defect("D0000004", due_date=date(2020, 1, 1))
    linepatrol.Review(run_directory, "a").change("P1-1", state="confirmed", grade="critical")

    linepatrol.report(run_directory, formats=["html", "docx", "xlsx"])

    text = read_html_text(run_directory / "report.html")
    assert "East 3 serious 1 1 Missing disc" in text  # The flight left this tower out.
    assert re.search("Overdue defects .*? D0000004 East 3 .*? 2020-01-01", text)
    assert "Worse: 1 · Not seen: 1 · Persisting: 1 · Not photographed: 1" in text
    assert "Before: 2026-06-01 Now: 2026-09-01 D0000001" in text
    assert "Overdue defects" in docx.Document(run_directory / "report.docx").element.xml
    assert "Changes" in openpyxl.load_workbook(run_directory / "findings.xlsx").sheetnames

    revision = june_register.get_revision()
    copy_directory = shutil.copytree(run_directory, tmp_path / "copy")
    linepatrol.report(copy_directory, formats=["html"])
    assert "Overdue" not in read_html_text(copy_directory / "report.html")
    assert june_register.get_revision() == revision

    (june_register.workspace / "register.sqlite").write_bytes(b"corrupt" * 100)
    linepatrol.report(run_directory, formats=["html"])
    assert "Overdue" not in read_html_text(run_directory / "report.html")
