import linepatrol
from linepatrol import Review


def test_open_report_is_not_overwritten(run_directory):
    before = (run_directory / "findings.xlsx").read_bytes()
    (run_directory / "~$findings.xlsx").touch()
    Review(run_directory, "a").change("P1-1", state="rejected")
    assert linepatrol.report(run_directory, formats=["xlsx"]).inspection.reports == [
        run_directory / "findings-2.xlsx"
    ]
    assert (run_directory / "findings.xlsx").read_bytes() == before

    (run_directory / "~$findings.xlsx").unlink()
    linepatrol.report(run_directory, formats=["xlsx"])
    assert [path.name for path in run_directory.glob("*.xlsx")] == ["findings.xlsx"]
