"""Writing the reports of a reviewed run."""

import json
import re
import zipfile
from xml.etree import ElementTree

import docx
import openpyxl
import pytest

import linepatrol
from linepatrol import Review
from linepatrol.reports.tables import FINDING_COLUMNS
from support.run_helpers import read_csv_rows, read_html_text

UNSAFE_TEXT = '=cmd|<script>"绝缘子"\x07'


def test_all_formats_reflect_review_and_escape_text(run_directory):
    review = Review(run_directory, "复核员")
    review.change("P1-1", state="confirmed", grade="critical", phase="B", note=UNSAFE_TEXT)
    review.change("P4-1", state="rejected")
    expected_numbers, note = ["P1-1", "P3-1", "P5-1", "P6-1"], UNSAFE_TEXT[:-1]

    linepatrol.report(run_directory)

    rows = read_csv_rows(run_directory / "findings.csv")
    assert [row["finding"] for row in rows] == expected_numbers
    assert (rows[0]["note"], rows[0]["reviewer"]) == (f"'{UNSAFE_TEXT}", "复核员")
    page = (run_directory / "report.html").read_text(encoding="utf-8")
    assert (re.findall('<figure id="(.*?)"', page), "<script" in page) == (expected_numbers, False)

    workbook = openpyxl.load_workbook(run_directory / "findings.xlsx")
    cells = {heading.value: cell for heading, cell in zip(*workbook["Findings"][1:2], strict=True)}
    assert (cells["note"].data_type, cells["grade"].value) == ("s", "critical")
    assert (len(workbook["Findings"]._images), workbook["Rejected"]["A2"].value) == (4, "P4-1")

    document = docx.Document(run_directory / "report.docx")
    titles = document.element.xpath("//w:p[w:pPr/w:pStyle/@w:val='CardTitle']")
    assert [title.text[:4] for title in titles] == expected_numbers
    assert f"Note: {note}" in "".join(document.element.xpath("//w:t/text()"))
    assert (len(document.inline_shapes), document.tables[-1].cell(2, 1).text) == (8, "复核员")

    features = json.loads((run_directory / "findings.geojson").read_bytes())["features"]
    assert [feature["id"] for feature in features] == expected_numbers
    assert features[0]["geometry"]["coordinates"] == pytest.approx([114.25278, 34.50278], abs=1e-5)
    [placemark, *_] = ElementTree.parse(run_directory / "findings.kml").findall(".//{*}Placemark")
    assert placemark.findtext(".//{*}coordinates").startswith("114.2527")
    assert "&lt;script&gt;" in placemark.findtext("{*}description")
    assert features[0]["properties"]["note"].startswith(note)


def test_tower_attributes_follow_the_documented_columns(run_directory):
    tower_list = run_directory.parent / "towers.csv"
    tower_list.write_text(
        "line,tower,lat,lon,Asset ID,Grade,=1+1\nEast,1,34.5028,114.2528,007,steel,x\n"
        "East,9,34.6,114.3,A-9,wood,y\n"
    )
    expected = {"Asset ID": "007", "tower_Grade": "steel", "=1+1": "x"}

    linepatrol.report(run_directory, towers=tower_list)

    [row, *_] = read_csv_rows(run_directory / "findings.csv")
    assert [*row] == [*FINDING_COLUMNS, "Asset ID", "tower_Grade", "'=1+1"]
    assert (row["Asset ID"], row["grade"]) == ("'007", "general")
    features = json.loads((run_directory / "findings.geojson").read_bytes())["features"]
    assert features[0]["properties"].items() > expected.items()
    placemarks = ElementTree.parse(run_directory / "findings.kml").findall(".//{*}Placemark")
    first, last = (
        {data.get("name"): data.findtext("{*}value") for data in placemark.findall(".//{*}Data")}
        for placemark in (placemarks[0], placemarks[-1])
    )
    assert (first, last["Asset ID"]) == (expected, "A-9")
    sheet = openpyxl.load_workbook(run_directory / "findings.xlsx").worksheets[0]
    assert {
        a.value: b.value for a, b in zip(sheet[1], sheet[2], strict=True)
    }.items() > expected.items()
    assert {cell.data_type for cell in sheet[1] if cell.value} == {"s"}
    assert "Asset ID: 007" in read_html_text(run_directory / "report.html")
    assert "Asset ID: 007" in docx.Document(run_directory / "report.docx").element.xml


def test_report_language_is_persisted(run_directory):
    linepatrol.report(run_directory, formats=["docx"], lang="zh-CN")
    linepatrol.inspect(run_directory.parent / "flight", run_directory)
    assert read_csv_rows(run_directory / "findings.csv")[0]["等级"] == "一般"
    assert "一般（建议）" in read_html_text(run_directory / "report.html")  # noqa: RUF001
    assert (
        "巡检报告"
        in zipfile.ZipFile(run_directory / "report.docx").read("word/document.xml").decode()
    )


def test_office_and_map_files_reference_no_other_file(run_directory):
    linepatrol.report(run_directory, formats=["xlsx", "docx", "kml"])

    for filename in ("findings.xlsx", "report.docx"):
        with zipfile.ZipFile(run_directory / filename) as archive:
            names = archive.namelist()
            assert any("/media/" in name for name in names)
            assert not any(b"External" in archive.read(n) for n in names if n.endswith(".rels"))
    assert "href" not in (run_directory / "findings.kml").read_text(encoding="utf-8")
