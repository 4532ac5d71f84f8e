"""What leads the report of a run."""

import docx
import openpyxl
from PIL import Image

import linepatrol
from linepatrol import Review
from linepatrol.reports.content import Highlight, format_cell
from linepatrol.reports.i18n import ENGLISH_TRANSLATOR
from linepatrol.reports.ranking import TowerUrgency, build_ranking_table
from linepatrol.reports.run_overview import build_overview
from linepatrol.reports.tables import ReportTables
from support.run_helpers import read_csv_rows, read_html_text


def test_every_format_leads_with_the_critical_tower(run_directory):
    Review(run_directory, "a").change("P5-1", state="confirmed", grade="critical")

    inspection = linepatrol.report(run_directory, formats=["html", "docx", "xlsx"]).inspection

    text = read_html_text(run_directory / "report.html")
    assert "Reviewed 1 of 5 findings (20%)" in text
    assert "1 Critical 1 Serious 3 General" in text
    assert "Classes tower-2 critical" in text
    ranking = docx.Document(run_directory / "report.docx").tables[1]
    assert [cell.text for cell in ranking.columns[0].cells][1:] == ["tower-2", "tower-3", "tower-1"]
    workbook = openpyxl.load_workbook(run_directory / "findings.xlsx")
    sheet = workbook["Summary"]
    [result] = [row[1] for row in sheet.rows if row[0].value == "tower-2"]
    assert (workbook.active.title, result.value, result.fill.fgColor.rgb) == (
        "Findings",
        "critical",
        "FFB3261E",
    )

    tables = ReportTables(inspection, ENGLISH_TRANSLATOR)
    vars(tables)["experimental_classes"] = {"flashover", "nest"}  # Only the nest is confirmed.
    overview = build_overview(tables)
    assert "experimental classes in these totals: 1 (Flashover mark)" in overview.warnings[0]
    for table in (overview.tables[0], tables.group_table):
        cells = " ".join(format_cell(cell) for row in table.rows for cell in row)
        assert cells.count("(experimental)") == cells.count("Flashover mark (experimental)") == 1


def test_ranking_order():
    towers = [TowerUrgency(name) for name in ("clean", "unknown", "serious", "overdue", "critical")]
    towers[1].is_assessed, towers[3].overdue_count = False, 1
    for tower, grade in zip(towers[2:], ("serious", "general", "critical"), strict=True):
        tower.add_defect(grade, "Nest")

    towers.append(TowerUrgency("partial", unrecognized_count=1))

    rows = build_ranking_table(towers, True, ENGLISH_TRANSLATOR).rows

    assert [row[0] for row in rows] == [
        "critical",
        "serious",
        "overdue",
        "unknown",
        "partial",
        "clean",
    ]
    assert [row[1] for row in rows[3:]] == [
        Highlight("not assessed", "unknown"),
        Highlight("partly assessed", "unknown"),
        "no findings",
    ]


def test_photos_without_components_do_not_count_as_clean(tmp_path):
    (directory := tmp_path / "flight/tower-7").mkdir(parents=True)
    Image.new("RGB", (640, 480), "skyblue").save(directory / "sky.jpg")
    run_directory = tmp_path / "run"

    inspection = linepatrol.inspect(directory.parent, run_directory, effort="fast")

    assert [str(tower) for tower in inspection.flight.unassessed_towers] == ["tower-7"]
    lead, _ = read_html_text(run_directory / "report.html").split("Searched for:")
    assert "no component in 1 of 1 photos" in lead
    assert "linepatrol teach" in lead
    assert "tower-7 not assessed" in lead
    photos = openpyxl.load_workbook(run_directory / "findings.xlsx")["Photos"]
    assert photos["C2"].value == "no component recognised"

    (directory / "empty.jpg").touch()
    linepatrol.inspect(directory.parent, run_directory, effort="fast", lang="zh")
    assert read_csv_rows(run_directory / "not-inspected.csv")[0]["原因"].startswith("文件为空")
    assert "文件为空" in read_html_text(run_directory / "report.html")
