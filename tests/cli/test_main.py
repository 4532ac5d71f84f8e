"""Error output, wildcards and console encoding of the entry point."""

import os
import shutil

import pytest

from linepatrol.cli.main import expand_wildcards

BROKEN_DISC_PHOTO = "tower-1/RENDER_0001.jpg"


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (["nowhere"], "nowhere': no such file"),
        (
            ["a.jpg", "--model", "hardwear"],
            "'hardwear': no such model. Pass corridor, corridor-open",
        ),
        (["a.jpg", "--model", "a.jpg"], "'a.jpg' is not an ONNX model"),
        (["a.jpg", "--model", "."], "contains no model.onnx"),
        (["a.jpg", "--effort", "quick"], "Unknown --effort 'quick'"),
        (["a.jpg", "--min-score", "50"], "from 0 to 1"),
        (["a.jpg", "--colour"], "No such option"),
    ],
)
def test_invalid_arguments_are_refused_in_one_line(
    run_cli, flight_directory, tmp_path, arguments, expected_message
):
    shutil.copy(flight_directory / BROKEN_DISC_PHOTO, tmp_path / "a.jpg")
    process = run_cli("detect", *arguments, cwd=tmp_path)
    assert (process.returncode, process.stdout, process.stderr.count("\n")) == (2, "", 1)
    assert expected_message in process.stderr


def test_windows_wildcards_are_expanded_and_brackets_are_not(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("Flight 1", "Flight [1]"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "a.jpg").touch()
    expanded = expand_wildcards(["Flight [1]", "Flight [1]/*.jpg", "no*", "%PATH%"])
    assert expanded == ["Flight [1]", f"Flight [1]{os.sep}a.jpg", "no*", "%PATH%"]


def test_chinese_paths_work_on_cp1252_console(run_cli, flight_directory, tmp_path):
    shutil.copytree(flight_directory / "tower-1", tmp_path / "东线")
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    process = run_cli("inspect", tmp_path / "东线", "--out", tmp_path / "报告", env=environment)
    assert (process.returncode, "report.html" in process.stdout) == (0, True)
